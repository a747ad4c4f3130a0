"""Recording turns to a file that is fit to commit, and finding them there again."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ...errors import AcpError, ReplayMissError
from ...transcript.answers import last_said
from ...transcript.fold import fold
from ...transcript.masks import LOST, MASK
from ...transcript.public import public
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
    """One prompt's place in the chain of turns."""

    chain: list["Slot"]
    file: ReplayFile
    key: str
    entry: Entry | None = None
    #: The turn to show, if the file had it.
    recorded: Recorded | None = None

    def fill(self, journal: Journal, turn: TurnState) -> None:
        cwd, kept = self.file.cwd, public(journal.shown_records(turn.number))
        paths = sorted({Path(cwd, diff.path) for diff in turn.diffs})
        inside = (path for path in paths if path.is_relative_to(cwd) and path.is_file())
        names = [path.relative_to(cwd).as_posix() for path in inside]
        files = {journal.mask.hide(name): self.file.digest(name) for name in names}
        self.entry = Entry(self.key, files, self.file.portable(msgspec.to_builtins(kept)))
        if MASK in str(kept):
            self.entry.masked = kept != public(journal.records(turn.number))
        self.file.write([each.entry for each in self.chain if each.entry])

    def give_up(self) -> None:
        self.chain.remove(self)


class Replay:
    """A turn's key covers its prompt, its attachments, and every turn before it since `start`."""

    def __init__(self, file: ReplayFile, unavailable: AcpError | None, *, strict: bool) -> None:
        self._file, self._strict = file, strict
        #: Why the agent could not be started, which matters only once a turn is missing.
        self._unavailable = unavailable
        self._chain: list[Slot] = []
        self._diverged = False

    def take(self, prompt: Prompt, *, rerun: bool, typed: bool) -> Slot:
        named = [{**each, "uri": ""} for each in prompt.attachments]
        before = self._chain[-1].key if self._chain else ""
        identity = json.dumps([before, self._file.portable([prompt.text, named])])
        slot = Slot(self._chain, self._file, hashlib.sha256(identity.encode()).hexdigest()[:32])
        later = self._file.entries[len(self._chain) :]
        missing = "has no turn for this prompt after these earlier ones"
        if later and later[0].key == slot.key and not (self._diverged or rerun):
            stored = self._file.records_of(later[0])
            if typed and LOST in last_said(fold(0, stored).messages("agent")):
                missing = "has this prompt's answer with a secret masked, so it is not the value"
            else:
                slot.entry, slot.recorded = later[0], self._recorded(prompt, stored, later)
        if slot.recorded is None:
            self._allow_live_turn(missing)
        self._chain.append(slot)
        return slot

    def _allow_live_turn(self, missing: str) -> None:
        name = self._file.path.name
        if self._strict:
            raise ReplayMissError(f"{name} {missing}. Run it without --strict.")
        if self._unavailable:
            raise type(self._unavailable)(f"{name} has no such turn. {self._unavailable}")
        self._diverged = True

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
        shown = msgspec.structs.replace(
            prompt, agent=first.agent, at=first.at, hints=[*prompt.hints, *strayed], replayed=True
        )
        return Recorded(shown, body, end)
