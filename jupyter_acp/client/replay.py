"""Recording turns to a file that is fit to commit, and finding them there again."""

import asyncio
import hashlib
import json
import os
import re
import sys
import tempfile
import uuid
from pathlib import Path
from typing import Any

from ..errors import AcpError, ReplayMissError, UsageError
from ..loop import spawn
from ..render.saved import saved_bundle
from ..storage import replace_file
from ..transcript.fold import fold
from ..transcript.public import PUBLIC_FIELDS, public
from ..transcript.values import Json
from .link import Link

FORMAT = 1
_HERE = "${CWD}"


class Replay:
    """A turn's key covers its prompt, its attachments, and every turn before it since `start`."""

    def __init__(self, path: str | os.PathLike[str], cwd: str, *, strict: bool) -> None:
        self._path, self._cwd, self._strict = Path(path).expanduser().absolute(), cwd, strict
        self._stored = self._read()
        self._chain: list[Json] = []
        self._diverged = False
        self._recording: dict[int, asyncio.Task[None]] = {}
        #: Why the agent could not be started, which matters only once a turn is missing.
        self.unavailable: AcpError | None = None

    async def send(self, link: Link, session: str, prompt: Json, how: Json, *, rerun: bool) -> Json:
        named = [{**each, "uri": ""} for each in prompt.get("attachments", [])]
        before = self._chain[-1]["key"] if self._chain else ""
        identity = json.dumps([before, self._portable([prompt["text"], named])])
        entry: Json = {"key": hashlib.sha256(identity.encode()).hexdigest()[:32]}
        position = len(self._chain)
        stored = self._stored[position] if position < len(self._stored) else {}
        hit = stored.get("key") == entry["key"] and not (self._diverged or rerun)
        if hit:
            entry = stored
            prompt = {**prompt, "hints": [*prompt.get("hints", []), *self._differences(position)]}
            how["recorded"] = _mapped(
                public(stored["records"]), lambda s: s.replace(_HERE, self._cwd)
            )
        elif self._strict:
            raise ReplayMissError(
                f"{self._path.name} has no turn for this prompt after these earlier ones. "
                "Run once without --strict to record it."
            )
        elif self.unavailable:
            raise type(self.unavailable)(f"{self._path.name} has no such turn. {self.unavailable}")
        self._chain.append(entry)
        try:
            sent: Json = await link.request("turn.submit", session=session, prompt=prompt, **how)
        except AcpError:
            self._chain.remove(entry)
            raise
        if not hit:
            self._diverged = True
            address = {"session": session, "turn": sent["turn"]}
            self._recording[sent["turn"]] = spawn(self._record(link, address, entry))
        return sent

    async def recorded(self, number: int) -> None:
        if task := self._recording.pop(number, None):
            await asyncio.shield(task)

    async def _record(self, link: Link, address: Json, entry: Json) -> None:
        view = uuid.uuid4().hex
        frame = await link.request("view.open", view=view, form="quiet", **address)
        while not frame["done"]:
            frame = await link.request("view.next", view=view)
        link.notify("view.close", view=view)
        if frame["error"] or frame["cancelled"]:  # The next try takes its place.
            self._chain.remove(entry)
            return
        records = await link.request("turn.public", **address)
        paths = {Path(self._cwd, diff.path) for diff in fold(0, records).diffs}
        inside = sorted(path for path in paths if path.is_relative_to(self._cwd) and path.is_file())
        entry["files"] = {path.relative_to(self._cwd).as_posix(): _digest(path) for path in inside}
        entry["records"] = self._portable(records)
        document = {"format": FORMAT, "turns": [each for each in self._chain if "records" in each]}
        try:
            text = json.dumps(document, indent=1, ensure_ascii=False) + "\n"
            replace_file(self._path, text.encode(errors="replace"))
        except OSError as error:
            raise UsageError(f"{self._path} cannot be written: {error.strerror}.") from error

    def _differences(self, position: int) -> list[str]:
        """A file that is as a later turn left it has not strayed either."""
        later = [each["files"] for each in self._stored[position:]]
        return [
            f"{name} differs from what this turn left. Replaying makes no edits."
            for name in later[0]
            if _digest(Path(self._cwd, name))
            not in [files[name] for files in later if name in files]
        ]

    def _portable(self, value: Any) -> Any:
        places = {
            tempfile.gettempdir(): "${TMP}",
            os.path.expanduser("~"): "~",
            sys.prefix: "${PYTHON}",
            os.path.realpath(self._cwd): _HERE,
            self._cwd: _HERE,
        }
        if "/" in self._cwd[1:]:  # As opencode writes it in titles.
            places[self._cwd.removeprefix("/")] = _HERE
        known = sorted((each for each in places if len(each) > 1), key=len, reverse=True)
        pattern = re.compile(rf"(?<![\w+])({'|'.join(map(re.escape, known))})(?![\w+-])")
        return _mapped(value, lambda text: pattern.sub(lambda found: places[found[1]], text))

    def _read(self) -> list[Json]:
        if not self._path.exists() and not self._strict:
            return []
        try:
            document = json.loads(self._path.read_bytes().strip() or '{"format": 1, "turns": []}')
            if document["format"] > FORMAT:
                raise UsageError(f"{self._path} has a newer format. Upgrade jupyter-acp to use it.")
            for entry in document["turns"]:
                _check(entry)
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise UsageError(
                f"{self._path} is not a replay file that can be read ({type(error).__name__}: "
                f"{error}). Restore it, or record to a new file."
            ) from None
        turns: list[Json] = document["turns"]
        return turns


def _check(entry: Json) -> None:
    if unknown := {each["type"] for each in entry["records"]} - set(PUBLIC_FIELDS):
        raise ValueError(f"a record has the unknown type {unknown.pop()!r}")
    records = public(entry["records"])
    kinds = [each["type"] for each in records]
    whole = (
        kinds[0] == "prompt"
        and kinds[-1] == "end"
        and kinds.count("prompt") == kinds.count("end") == 1
    )
    if not (whole and isinstance(entry["key"], str) and isinstance(entry["files"], dict)):
        raise ValueError("a turn is incomplete")
    saved_bundle(fold(0, records), 1 << 20, private=True, prompt=True, reused=False)


def _mapped(value: Any, change: Any) -> Any:
    if isinstance(value, dict):
        return {
            key: item if key == "data" else _mapped(item, change) for key, item in value.items()
        }
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _digest(path: Path) -> str | None:
    """The same for either kind of line ending, which git may convert."""
    if not path.is_file():
        return None
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:32]
