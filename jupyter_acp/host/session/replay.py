"""Recording turns to a file that is fit to commit, and finding them there again."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ...errors import AcpError, ReplayMissError
from ...render.public import public
from ...transcript.answers import MISFIT, last_said
from ...transcript.endings import declined, finished
from ...transcript.fold import fold
from ...transcript.masks import LOST, MASK
from ...transcript.records import End, Prompt, Record
from ...transcript.turn import TurnState
from ..journal.journal import Journal
from .replay_file import Entry, ReplayFile


@dataclass
class Recorded:
    prompt: Prompt
    body: list[Record]
    end: End


@dataclass(eq=False)
class Slot:
    """One prompt's place among the turns."""

    #: The prompt and its attachments, without this machine's paths.
    asked: object
    entry: Entry | None = None
    #: The turn to show, if the file had it.
    recorded: Recorded | None = None


def worth_keeping(turn: TurnState, *, typed: bool) -> bool:
    """A run goes on past a turn that the user declined, unless it needs that turn's value."""
    return finished(turn) or (declined(turn) and not typed)


class Replay:
    """A turn's key covers its prompt, its attachments, and every turn before it since `start`."""

    def __init__(self, file: ReplayFile, unavailable: AcpError | None, *, strict: bool) -> None:
        self._file, self._strict = file, strict
        #: Why the agent could not be started, which matters only once a turn is missing.
        self._unavailable = unavailable
        self._slots: list[Slot] = []
        #: The places in the file that may yet be replayed.
        self._left = list(range(len(file.entries)))

    def take(self, prompt: Prompt, *, rerun: bool, typed: bool) -> Slot:
        named = [{**each, "uri": ""} for each in prompt.attachments]
        slot, entries = Slot(self._file.portable([prompt.text, named])), self._file.entries
        missing = "has no turn for this prompt after these earlier ones"
        at = None if rerun else self._next_like(prompt)
        if at is not None and entries[at].key == _key(entries[at - 1].key * bool(at), slot):
            stored = self._file.records_of(entries[at])
            turn, can_send = fold(0, stored), not (self._strict or self._unavailable)
            if typed and LOST in last_said(turn.messages("agent")):
                missing = "has this prompt's answer with a secret masked, so it is not the value"
            elif worth_keeping(turn, typed=typed) or not can_send:
                slot.entry, slot.recorded = (
                    entries[at],
                    self._recorded(prompt, stored, entries[at:]),
                )
                self._left.remove(at)
        if slot.recorded is None:
            self._allow_live_turn(missing)
        self._slots.append(slot)
        return slot

    def fill(self, slot: Slot, journal: Journal, turn: TurnState) -> None:
        file, kept = self._file, _for_the_file(journal.shown_records(turn.number))
        paths = sorted({Path(file.cwd, diff.path) for diff in turn.diffs})
        inside = (path for path in paths if path.is_relative_to(file.cwd) and path.is_file())
        names = [path.relative_to(file.cwd).as_posix() for path in inside]
        files = {journal.mask.hide(name): file.digest(name) for name in names}
        slot.entry = Entry("", files, file.portable(msgspec.to_builtins(kept)))
        if MASK in str(kept):
            slot.entry.masked = kept != _for_the_file(journal.records(turn.number))
        chain: list[Entry] = []
        for each in self._slots:
            if each.entry:
                chain.append(replace(each.entry, key=_key(chain[-1].key if chain else "", each)))
        file.write(chain)

    def _next_like(self, prompt: Prompt) -> int | None:
        """A retry comes before or after the next prompt by chance, so each has its own line."""
        entries, is_retry = self._file.entries, prompt.text.startswith(MISFIT)
        alike = (i for i in self._left if entries[i].prompt.startswith(MISFIT) == is_retry)
        return next(alike, None)

    def _allow_live_turn(self, missing: str) -> None:
        name = self._file.path.name
        if self._strict:
            raise ReplayMissError(f"{name} {missing}. Run it without --strict.")
        if self._unavailable:
            raise type(self._unavailable)(f"{name} has no such turn. {self._unavailable}")
        self._left.clear()

    def _recorded(self, prompt: Prompt, stored: list[Record], later: list[Entry]) -> Recorded:
        first, *body, end = stored
        assert isinstance(first, Prompt)
        assert isinstance(end, End)
        # A file that is as a later turn left it has not strayed either.
        strayed = [
            f"{name} differs from what this turn left. Replaying makes no edits."
            for name in later[0].files
            if self._file.digest(name) not in [e.files[name] for e in later if name in e.files]
        ]
        hints = [*prompt.hints, *strayed]
        shown = replace(prompt, agent=first.agent, at=first.at, hints=hints, replayed=True)
        return Recorded(shown, body, end)


def _for_the_file(records: list[Record]) -> list[Record]:
    """A log may have stragglers after a turn's end, and a file may not."""
    return public(sorted(records, key=lambda each: isinstance(each, End)))


def _key(before: str, slot: Slot) -> str:
    return hashlib.sha256(json.dumps([before, slot.asked]).encode()).hexdigest()[:32]
