"""Keeps an edit that the user allows from wiping out what they did while it waited.

Many agents write files themselves, from a text that they read before they asked. The last moment
at which we can stop that is our answer.
"""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from ...rpc import RpcError
from ...transcript.entries import WRITING_KINDS, ToolCall
from ...transcript.masks import adds_mask
from ...transcript.turn import TurnState
from .files import Files, confine, text_of
from .serving import MASK_ADVICE, Serving


@dataclass(frozen=True)
class _Version:
    stamp: tuple[int, int] | None
    text: str | None


Versions = dict[Path, _Version]


class Edits:
    def __init__(self, serving: Serving, files: Files) -> None:
        self._serving, self._files = serving, files
        #: By file: why we said no in the user's place, which a permission's answer cannot carry.
        self._explanations: dict[Path, str] = {}

    async def look(self, call: ToolCall) -> Versions | None:
        """Before the user is asked. None means that the answer is no, and nobody need be asked."""
        versions = await self._versions(call)
        for path, version in versions.items():
            self._explanations.pop(path, None)  # It has tried again, and the user may now say no.
            new = "".join(d.new_text for d in call.diffs if self._full(d.path) == path)
            old = "".join(d.old_text or "" for d in call.diffs if self._full(d.path) == path)
            if adds_mask(old or version.text or "", new):
                self._decline(path, "the text has a mask where a secret was", MASK_ADVICE)
                return None
            if obstacle := await self._obstacle(path):
                name = self._serving.short(path)
                self._serving.tell(f"{name} cannot take this edit: {obstacle}.", "warning")
        return versions

    async def is_still_safe(self, call: ToolCall, before: Versions) -> bool:
        """After the user has said yes."""
        for path, now in (await self._versions(call)).items():
            was = before[path]
            same = now.stamp == was.stamp or (now.text is not None and now.text == was.text)
            olds = [d.old_text for d in call.diffs if self._full(d.path) == path]
            if not (same or _applies(olds, was.text, now.text)):
                advice = "The user did not reject it. Read the file again, and redo your edit."
                self._decline(path, "the file changed while the request waited", advice)
                return False
        return True

    def show(self, turn: TurnState) -> None:
        """An editor that missed the agent's own write could only overwrite it, or be reverted."""
        edits = (call for call in turn.of(ToolCall) if call.kind in WRITING_KINDS)
        for path in {path for call in edits if not call.rejected for path in call.paths}:
            self._files.show(self._full(path))

    def take_explanations(self) -> list[str]:
        """What the agent should be told of edits that it has not made since."""
        explanations, self._explanations = self._explanations, {}
        return list(explanations.values())

    def _decline(self, path: Path, reason: str, advice: str) -> None:
        text = f"The edit of {self._serving.short(path)} was held back, because {reason}."
        self._serving.tell(f"{text} The agent is told why.", "warning")
        self._explanations[path] = f"{text} {advice}"

    async def _obstacle(self, path: Path) -> str:
        try:
            if self._files.in_use:
                confine(str(path), self._serving.folders)
        except RpcError:
            return "it is outside the session's folders"
        return await self._files.obstacle(str(path))

    async def _versions(self, call: ToolCall) -> Versions:
        paths = dict.fromkeys(map(self._full, call.paths))
        return await asyncio.to_thread(lambda: {path: _version(path) for path in paths})

    def _full(self, path: str) -> Path:
        return Path(os.path.realpath(Path(self._serving.folders[0], path.replace("\0", ""))))


def _version(path: Path) -> _Version:
    try:
        status = path.stat()
    except OSError:
        return _Version(None, None)
    return _Version((status.st_mtime_ns, status.st_size), text_of(path))


def _applies(olds: list[str | None], before: str | None, now: str | None) -> bool:
    """Whether the edit was made for the file as it is now, or replaces passages still in it."""
    if not olds or before is None or now is None:
        return False
    was, text = _bare(before), _bare(now)
    passages = [_bare(each or "") for each in olds]
    return all(each == text or (each not in ("", was) and each in text) for each in passages)


def _bare(text: str) -> str:
    """Without what agents leave out of their diffs."""
    return text.replace("\r\n", "\n").strip("\ufeff\n")
