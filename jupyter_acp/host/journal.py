"""A session's record: each change is masked, logged, folded and announced here, in that order."""

import asyncio
import re
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from ..errors import NotFoundError
from ..loop import Signal
from ..transcript.fold import apply, fold
from ..transcript.session import SessionState
from ..transcript.turn import TurnState
from ..transcript.values import Json
from .log import SessionLog, parse_record
from .masking import Masker

HOST_ENDED = "The process that held this session ended in mid-turn. Prompt again to go on."
#: Finished turns beyond these are read back from the log when someone asks for them.
_RECENT_TURNS = 4
_TURN_LINE = re.compile(rb'\{"turn":(\d+),"type":"(\w+)"')
_CARD_FIELDS = (
    "id",
    "name",
    "owner",
    "run",
    "created_at",
    "closed",
    "cwd",
    "title",
    "turn_count",
    "agent_session",
    "cost",
    "currency",
)


@dataclass
class TurnIndex:
    start: int
    end: int = 0
    #: Identifies the prompt and its cell, for Restart & Run All.
    key: str | None = None
    reusable: bool = True
    stop_reason: str | None = None


class Journal:
    def __init__(self, log: SessionLog, address: str, announce: Callable[[], None]) -> None:
        self.log, self.state, self.mask = log, SessionState(log.path.stem), Masker()
        self.index: dict[int, TurnIndex] = {}
        self.unfinished: dict[int, TurnState] = {}
        self.recent: deque[TurnState] = deque(maxlen=_RECENT_TURNS)
        self._address, self._announce = address, announce
        self._loaded: WeakValueDictionary[int, TurnState] = WeakValueDictionary()
        self._signals: WeakValueDictionary[int, Signal] = WeakValueDictionary()
        self._flush_due = self._disk_failed = False
        self._card: Json = {}
        #: A delegate's records also go to its caller's turn.
        self.mirror: Callable[[Json], None] | None = None

    def load(self) -> None:
        for offset, line in self.log.scan():
            head = _TURN_LINE.match(line)
            if head and head[2] not in (b"prompt", b"end"):
                if entry := self.index.get(int(head[1])):
                    entry.end = offset + len(line)
            elif record := parse_record(line):
                self._note(record, offset, offset + len(line))

    def end_abandoned_turns(self) -> None:
        """Close what was running when the last host died, so that its buttons expire."""
        for number in [n for n, entry in self.index.items() if entry.stop_reason is None]:
            at = self.records(number)[-1]["at"]
            error = {"type": "HostError", "message": HOST_ENDED}
            self.record(number, "end", at=at, stop_reason="error", error=error)
        self.flush()

    def patch(self, **fields: Any) -> None:
        if changed := {k: v for k, v in fields.items() if getattr(self.state, k) != v}:
            self._append({"type": "session", "at": time.time(), "patch": self.mask(changed)})
            self.wake()

    def begin(self, **fields: Any) -> TurnState:
        number = self.state.turn_count + 1
        turn = self.unfinished[number] = self._loaded[number] = TurnState(number)
        self.record(number, "prompt", **fields)
        self.signal(number - 1).fire()
        return turn

    def copy_turn(self, records: list[Json], **changes: Any) -> TurnState:
        """Add a turn that took place elsewhere, with `changes` to its prompt."""
        bodies = [{k: v for k, v in each.items() if k not in ("turn", "type")} for each in records]
        turn = self.begin(**{**bodies[0], **changes})
        for record, body in zip(records[1:], bodies[1:], strict=True):
            self.record(turn.number, record["type"], **body)
        return turn

    def record(self, number: int, kind: str, /, **fields: Any) -> None:
        turn = self._loaded.get(number) or self.turn(number)
        record = {"turn": number, "type": kind, "at": time.time(), **self.mask(fields)}
        self._append(record)
        apply(turn, record)
        self.signal(number).fire()
        if self.mirror:
            self.mirror(record)
        if kind == "end":
            self.unfinished.pop(number, None)
            self.recent.append(turn)
            self.flush()
        if turn.done or kind not in ("update", "terminal"):
            self.wake()

    def turn(self, number: int) -> TurnState:
        turn = self._loaded.get(number)
        if turn is None:
            turn = self._loaded[number] = fold(number, self.records(number))
        return turn

    def records(self, number: int) -> list[Json]:
        if number not in self.index:
            raise NotFoundError(f"The session {self.state.name!r} has no turn {number}.")
        lines = self.log.read(self.index[number].start, self.index[number].end).split(b"\n")
        prefix = b'{"turn":%d,' % number
        return [r for line in lines if line.startswith(prefix) and (r := parse_record(line))]

    def signal(self, number: int) -> Signal:
        """Fires when that turn changes. Number 0 is for the session as a whole."""
        return self._signals.setdefault(number, Signal())

    def wake(self) -> None:
        """Tell whoever shows the session's status or settings."""
        for number in {0, self.state.turn_count, *self.unfinished}:
            self.signal(number).fire()
        self._announce()

    def card(self) -> Json:
        card = {name: getattr(self.state, name) for name in _CARD_FIELDS}
        return {**card, "agent": self.state.agent.get("id", ""), "host": self._address}

    def flush(self) -> None:
        self._flush_due = False
        if not self.log.locked:
            return
        try:
            self.log.flush()
            if (card := self.card()) != self._card:
                self.log.write_card(card)
                self._card = card
            self._disk_failed = False
        except OSError as error:
            if not self._disk_failed and self.index:
                self._disk_failed = True
                text = f"The session's log cannot be written: {error.strerror}."
                detail = f"It is kept in memory until there is room in {self.log.path.parent}."
                self.record(max(self.index), "notice", level="error", text=text, detail=detail)

    def _append(self, record: Json) -> None:
        start = self.log.size
        self.log.append(record)
        self._note(record, start, self.log.size)
        if not self._flush_due:
            self._flush_due = True
            asyncio.get_running_loop().call_soon(self.flush)

    def _note(self, record: Json, start: int, end: int) -> None:
        if record["type"] == "session":
            vars(self.state).update(record["patch"])
        elif record["type"] == "prompt":
            self.index[record["turn"]] = TurnIndex(start, end, record.get("key"))
            self.state.turn_count = record["turn"]
        elif entry := self.index.get(record.get("turn", 0)):
            entry.end = end
            if record["type"] == "end":
                entry.stop_reason = record["stop_reason"]
