"""Each change to a session is logged, folded and announced here, in that order.

A turn is folded twice: from its true records, and from their masked twins for views.
"""

import asyncio
import contextlib
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import msgspec

from ...catalog.environment import Secret
from ...errors import NotFoundError
from ...loop import Signal
from ...rpc import encode
from ...transcript import records
from ...transcript.calls import begins_call
from ...transcript.fold import apply, fold
from ...transcript.records import End, Prompt, Record, Remark
from ...transcript.session import SessionState
from ...transcript.shapes import JsonSchema
from ...transcript.turn import TurnState
from ...wire.results import Summary
from . import masking
from .clock import Clock
from .holding import Holding
from .log import SessionLog, TakenOverError, parse_line
from .state import Patch, StateKeeper

HOST_ENDED = "The process that held this session ended in mid-turn. Prompt again to go on."
#: Finished turns beyond these are read back from the log when someone asks for them.
_RECENT_TURNS = 4
#: What a card says exactly as the state does.
_CARD_FIELDS = set(Summary.__struct_fields__) - {"agent", "host", "status", "pid"}
_TURN_LINE = re.compile(rb'\{"turn":(\d+),"type":"(\w+)"')


@dataclass
class TurnIndex:
    start: int
    end: int = 0
    #: Identifies the prompt and its cell, for Restart & Run All.
    key: str | None = None
    retry_of: int | None = None
    #: What its answer must fit.
    returns: JsonSchema | None = None
    reusable: bool = True
    stop_reason: str | None = None


class Journal:
    def __init__(self, log: SessionLog, address: str, announce: Callable[[], None]) -> None:
        self.log, self.mask = log, masking.Masker(lambda: log.key)
        self._keeper = StateKeeper(log.path.stem, self.mask, self._write_patch)
        self.state, self.shown_state = self._keeper.true, self._keeper.shown
        self.clock = Clock()
        self.index: dict[int, TurnIndex] = {}
        self.unfinished: dict[int, TurnState] = {}
        self.recent: deque[TurnState] = deque(maxlen=_RECENT_TURNS)
        #: What to say at the start of the next turn.
        self.deferred: list[Remark] = []
        #: A delegate's records also go to its caller's turn.
        self.mirror: Callable[[Record], None] | None = None
        self._address, self._announce = address, announce
        self._true: WeakValueDictionary[int, TurnState] = WeakValueDictionary()
        self._shown: WeakValueDictionary[int, TurnState] = WeakValueDictionary()
        #: Keeps the shown twins of the unfinished and the recent turns in memory.
        self._twins: dict[int, TurnState] = {}
        self._holding: dict[int, Holding] = {}
        self._signals: WeakValueDictionary[int, Signal] = WeakValueDictionary()
        self._flush_due = self._disk_failed = False
        self._card: Summary | None = None

    def load(self) -> None:
        patches: Patch = {}
        for offset, line in self.log.scan():
            head = _TURN_LINE.match(line)
            if head is None:
                stored = parse_line(line) or {}
                patches |= stored["patch"] if stored.get("type") == "session" else {}
            else:
                whole = head[2] in (b"prompt", b"end")
                record = _read(line, masking.shown) if whole else None
                self._index(int(head[1]), record, offset, offset + len(line))
        self._keeper.load(patches)

    def end_abandoned_turns(self) -> None:
        """Close what was running when the last host died, so that its buttons expire."""
        for number in [n for n, entry in self.index.items() if entry.stop_reason is None]:
            end = End("error", error={"type": "HostError", "message": HOST_ENDED})
            end.at = self.records(number)[-1].at
            self.record(number, end)
        self.flush()

    def learn(self, secrets: Iterable[Secret]) -> None:
        """Mask these from now on, and put them back where the log has their masks."""
        if self.mask.add(secrets):
            self._keeper.restore()
            self._true = WeakValueDictionary(self.unfinished)

    @contextlib.contextmanager
    def editing(self) -> Iterator[SessionState]:
        """The one way to change the state."""
        yield self.state
        self._keeper.save()

    @contextlib.contextmanager
    def tentatively(self) -> Iterator[None]:
        """Edits made inside are logged and shown only if it ends well, and are else undone."""
        deferred = list(self.deferred)
        try:
            with self._keeper.tentatively():
                yield
        except BaseException:
            self.deferred = deferred
            raise

    def defer_notice(self, text: str, detail: str = "") -> None:
        self.deferred.append(Remark(text, "warning", detail))

    def begin(self, prompt: Prompt) -> TurnState:
        number = self.state.turn_count + 1
        if not self.unfinished:
            self.clock.reset()
        turn = self.unfinished[number] = self._true[number] = TurnState(number)
        self._twins[number] = self._shown[number] = TurnState(number)
        agent, cwd = prompt.agent or self.state.agent.name, prompt.cwd or self.state.cwd
        self.record(number, msgspec.structs.replace(prompt, agent=agent, cwd=cwd))
        self.signal(number - 1).fire()
        return turn

    def copy_turn(self, prompt: Prompt, rest: Iterable[Record]) -> TurnState:
        """Add a turn that took place elsewhere."""
        turn = self.begin(prompt)
        for record in rest:
            self.record(turn.number, record)
        return turn

    def record(self, number: int, record: Record) -> None:
        ended = not isinstance(record, Prompt) and bool(self.entry(number).stop_reason)
        record.at = record.at or self.clock.now()
        holding = self._holding.get(number) or self._holding.setdefault(number, Holding(self.mask))
        new_call = number in self.unfinished and begins_call(self.unfinished[number], record)
        for true, sealed in holding.take(record, ended=ended, new_call=new_call):
            self._write(number, true, sealed)

    def release_held_text(self, number: int, child: str | None = None) -> None:
        """The agent, or that delegate, has stopped speaking in that turn."""
        holding = self._holding.get(number)
        for true, sealed in holding.end_message(child) if holding else ():
            self._write(number, true, sealed)

    def note_usage(self, number: int) -> None:
        self.record(number, records.Usage(self.state.usage))

    @property
    def running(self) -> TurnState | None:
        return next((each for each in self.unfinished.values() if each.phase == "running"), None)

    def entry(self, number: int) -> TurnIndex:
        if number not in self.index:
            raise NotFoundError(f"The session {self.state.name!r} has no turn {number}.")
        return self.index[number]

    def turn(self, number: int) -> TurnState:
        """The true turn: for agents, rules and results."""
        turn = self._true.get(number)
        return turn or self._true.setdefault(number, fold(number, self.records(number)))

    def shown(self, number: int) -> TurnState:
        """The turn with its secrets masked: for all that is drawn or saved."""
        turn = self._shown.get(number)
        return turn or self._shown.setdefault(number, fold(number, self.shown_records(number)))

    def records(self, number: int) -> list[Record]:
        return self._stored(number, self.mask.restore)

    def shown_records(self, number: int) -> list[Record]:
        return self._stored(number, masking.shown)

    def signal(self, number: int) -> Signal:
        """Fires when that turn changes. Number 0 is for the session as a whole."""
        return self._signals.get(number) or self._signals.setdefault(number, Signal())

    def wake(self) -> None:
        """Tell whoever shows the session's status or settings."""
        for number in {0, self.state.turn_count, *self.unfinished}:
            self.signal(number).fire()
        self._announce()

    def card(self) -> Summary:
        state = self.shown_state
        same = {name: getattr(state, name) for name in _CARD_FIELDS}
        return Summary(**same, agent=state.agent.id, host=self._address)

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
                if isinstance(error, TakenOverError):
                    detail = "What happens here is not saved. Export it if you need it."
                self.record(max(self.index), Remark(text, "error", detail))

    def _stored(self, number: int, unseal: Callable[[Any], Any]) -> list[Record]:
        entry, prefix = self.entry(number), b'{"turn":%d,' % number
        lines = self.log.read(entry.start, entry.end).split(b"\n")
        return [r for line in lines if line.startswith(prefix) and (r := _read(line, unseal))]

    def _write(self, number: int, true: Record, sealed: Record | None) -> None:
        line = _line(number, sealed or true)
        if sealed is None and self.mask.may_change(line):
            line = _line(number, sealed := records.mapped(true, self.mask.seal))
        start = self.log.size
        self._append(line)
        self._index(number, true, start, self.log.size)
        if turn := self._true.get(number):
            apply(turn, true)
        if twin := self._shown.get(number):
            apply(twin, records.mapped(sealed, masking.shown) if sealed else true)
        self.signal(number).fire()
        if self.mirror:
            self.mirror(true)
        if isinstance(true, End):
            self._retire(number)
        streamed = isinstance(true, records.Update | records.TerminalOutput)
        if not streamed or number not in self.unfinished:
            self.wake()

    def _retire(self, number: int) -> None:
        if turn := self.unfinished.pop(number, None):
            self.recent.append(turn)
        kept = {*self.unfinished, *(each.number for each in self.recent)}
        self._twins = {n: twin for n, twin in self._twins.items() if n in kept}
        self._holding = {n: holding for n, holding in self._holding.items() if n in kept}
        self.flush()

    def _write_patch(self, patch: Patch) -> None:
        self._append(encode({"type": "session", "at": self.clock.now(), "patch": patch}))
        self.wake()

    def _append(self, line: bytes) -> None:
        self.log.append(line)
        if not self._flush_due:
            self._flush_due = True
            asyncio.get_running_loop().call_soon(self.flush)

    def _index(self, number: int, record: Record | None, start: int, end: int) -> None:
        if isinstance(record, Prompt):
            self.index[number] = TurnIndex(start, end, record.key, record.retry_of, record.returns)
            self.state.turn_count = self.shown_state.turn_count = number
        elif entry := self.index.get(number):
            entry.end = end
            if isinstance(record, End):
                entry.stop_reason = record.stop_reason


def _line(number: int, record: Record) -> bytes:
    return encode({"turn": number, **msgspec.to_builtins(record)})


def _read(line: bytes, unseal: Callable[[Any], Any]) -> Record | None:
    """None for a record that was cut short, or is of a type that this version does not know."""
    stored = parse_line(line)
    try:
        return records.read(unseal(stored) if masking.has_seals(line) else stored)
    except ValueError:
        return None
