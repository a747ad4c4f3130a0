"""Viewers of turns and sessions.

A viewer asks for its next frame when it has shown the last, and gets all that changed since.
Nothing queues for it, so a slow or absent viewer costs nothing and stalls nobody.
"""

import asyncio
import contextlib
import time
from abc import ABC, abstractmethod

from msgspec.structs import replace

from ..loop import Signal
from ..render.canvas import Canvas
from ..render.live import Drawer, Drawing, SessionDrawer, TurnDrawer
from ..render.overview import CLOSED, LISTS, OPEN, rows_html
from ..render.text import TerminalDrawer
from ..transcript.entries import Message, Plan, ToolCall
from ..transcript.snapshot import call_snapshot
from ..transcript.turn import TurnState
from ..wire.results import Change, Frame, Op, Summary
from .host import Host
from .journal.log import SessionLog
from .session.session import Session

_FRAME_SECONDS = 1 / 60
#: Frames heavier than this are drawn off the loop.
_HEAVY = 30_000
#: Of the sessions closed last, how many are listed, and how many of those may keep their rows.
_CLOSED_LISTED, _CLOSED_IN_PLACE = 20, 3


class View(ABC):
    pace = _FRAME_SECONDS

    def __init__(self, signal: Signal) -> None:
        self.signal = signal
        self._now, self._sent_at = time.time, 0.0
        #: The last frame, without what it drew.
        self._sent: Frame | None = None
        self.closed = False

    async def next(self) -> Frame:
        while not self.closed:
            if self._burst_begins():
                self._sent_at = time.monotonic()
            # The first change after a pause goes out at once, and so does a question or the end.
            pause = self._sent_at + self.pace - time.monotonic()
            if pause > 0 and not (self._urgent() or self._behind()):
                await self.signal.wait(pause)
                continue
            fired = self.signal.count
            frame = await self._draw()
            if frame != self._sent:
                self._sent_at = time.monotonic()
                self._sent = replace(frame, ops=[], text="", events=[])
                return replace(frame, now=self._now())
            if fired == self.signal.count and not self._behind():
                await self.signal.wait()
        return Frame(closed=True)

    def close(self) -> None:
        self.closed = True
        self.signal.fire()

    def _urgent(self) -> bool:
        return False

    def _burst_begins(self) -> bool:
        return False

    def _behind(self) -> bool:
        return False

    @abstractmethod
    async def _draw(self) -> Frame:
        """What to show, and the facts that the viewer acts on."""


class ListView(View):
    pace = 0.3

    def __init__(self, host: Host, *, in_lab: bool) -> None:
        super().__init__(host.activity)
        self._host, self._in_lab = host, in_lab
        self._drawn: list[Op] = []
        #: A session that is closed in plain sight keeps its row.
        self._seen_open: set[str] = set()

    async def _draw(self) -> Frame:
        listed = [each for each in reversed(self._host.summaries()) if self._lists(each)]
        self._seen_open |= {each.id for each in listed if not each.closed}
        closed = sorted((each for each in listed if each.closed), key=self._changed_at)
        too_old = {each.id for each in closed[:-_CLOSED_LISTED]}
        in_place = self._seen_open - {each.id for each in closed[:-_CLOSED_IN_PLACE]}
        rows: dict[str, list[tuple[Summary, str | None]]] = {OPEN: [], CLOSED: []}
        for each in listed:
            if each.id not in too_old:
                group = OPEN if each.id in in_place else CLOSED
                rows[group].append((each, self._host.page_path(each.owner)))
        ops: list[Op] = [
            ("stream", group, "", rows_html(group, sessions, in_lab=self._in_lab))
            for group, sessions in rows.items()
        ]
        before, self._drawn = self._drawn, ops
        if not before:  # The lists themselves are drawn once, so that their fold stays as it is.
            return Frame(ops=[("stream", "root", "", LISTS), *ops])
        return Frame(ops=[] if ops == before else ops)

    def _lists(self, session: Summary) -> bool:
        """Leftovers of runs and delegates would crowd out the rest, so few of them are listed."""
        left_behind = (session.run and not session.pid) or (session.closed and not session.owner)
        seen = session.id in self._seen_open and (session.closed or session.id in self._host.held)
        return bool(session.name) and (seen or not left_behind)

    def _changed_at(self, session: Summary) -> float:
        with contextlib.suppress(OSError):
            return SessionLog(self._host.folder, session.id).path.stat().st_mtime
        return session.created_at


class InSession(View):
    def __init__(self, session: Session, turn: TurnState | None) -> None:
        super().__init__(session.journal.signal(turn.number if turn else 0))
        self.session, self._turn, self._now = session, turn, session.journal.clock.now

    def _urgent(self) -> bool:
        return bool(self.session.requests.open or (self._turn and self._turn.done))

    def _open_requests(self) -> list[str]:
        requests = self.session.requests.for_a_person(self._turn.number) if self._turn else []
        return [each.request_id for each in requests]


class PageView(InSession):
    drawer: Drawer

    def toggle(self, key: str, is_open: bool) -> None:
        self.drawer.toggle(key, is_open)
        self.signal.fire()

    @property
    def _live(self) -> bool:
        return self.session.lifecycle.launch is not None and not self.session.state.closed

    @staticmethod
    async def _ops(drawing: Drawing) -> list[Op]:
        return await asyncio.to_thread(drawing.draw) if drawing.weight > _HEAVY else drawing.draw()


class TurnView(PageView):
    drawer: TurnDrawer
    #: Frames are not in step with the screen's, so at its own rate they would often miss one.
    pace = _FRAME_SECONDS / 2

    def __init__(self, session: Session, number: int, **head: bool) -> None:
        turn, state = session.journal.shown(number), session.journal.shown_state
        super().__init__(session, turn)
        canvas = Canvas(turn.cwd, tool_parse_mode=state.agent.tool_parse_mode)
        self.drawer = TurnDrawer(turn, state, canvas, **head)
        self._waiting = False

    def _burst_begins(self) -> bool:
        """An agent follows an answer at once, so the two are shown in one step."""
        answered = self._waiting and not self._open_requests()
        self._waiting &= not answered
        return answered

    def _behind(self) -> bool:
        return self.drawer.behind

    async def _draw(self) -> Frame:
        turn = self.drawer.turn
        first = self.session.turns.line[:1] == [turn.number]
        self._waiting = bool(self._open_requests())
        drawing = self.drawer.capture(waiting=self._waiting, first_in_line=first, live=self._live)
        done = turn.done and not self.drawer.behind
        return Frame(ops=await self._ops(drawing), done=done)

    async def next(self) -> Frame:
        turn = self.drawer.turn
        if self._sent and self._sent.done and not turn.delivered:
            turn.delivered = True  # The page has the last frame, since it asks for more.
            self.signal.fire()
        return await super().next()


class SessionView(PageView):
    """Its strip, under all its turns if `turns` is "all". With "requests", only the open ones."""

    drawer: SessionDrawer

    def __init__(self, session: Session, turns: str) -> None:
        super().__init__(session, None)
        self._turns = turns
        self.drawer = SessionDrawer(session.journal.shown_state, Canvas(session.state.cwd))

    async def _draw(self) -> Frame:
        session, index = self.session, self.session.journal.index
        if self._turns == "requests":
            drawing = self.drawer.capture_requests(
                [e.shown for e in session.requests.open.values()]
            )
        else:
            turns = len(index) * (self._turns == "all")
            drawing = self.drawer.capture(session.status, turns, self._live)
        answered = next((number for number in reversed(index) if index[number].stop_reason), None)
        return Frame(ops=await self._ops(drawing), status=session.status, answered=answered)


class HandleView(InSession):
    """For a caller that waits: as text for a terminal, as events, or quietly."""

    def __init__(self, session: Session, number: int, form: str) -> None:
        self._form, self._shown = form, session.journal.shown(number)
        super().__init__(session, self._shown)
        #: A handle's events are results, like its text.
        self._source = session.journal.turn(number) if form == "events" else self._shown
        self._terminal = TerminalDrawer(self._shown)
        self._version = 0
        self._chunks: dict[str, int] = {}

    async def _draw(self) -> Frame:
        turn = self._shown
        frame = Frame(done=turn.done, requests=self._open_requests())
        if turn.done:
            frame.error, frame.cancelled = turn.error, turn.cancel_requested
        if self._form == "text":
            frame.text = self._terminal.draw()
        elif self._form.endswith("events"):
            frame.events = self._events()
        return frame

    def _events(self) -> list[Change]:
        events: list[Change] = []
        for entry in self._source.changed_since(self._version):
            if isinstance(entry, ToolCall) and not entry.hidden:
                events.append(Change("tool_call", tool_call=call_snapshot(entry)))
            elif isinstance(entry, Plan) and not entry.parent:
                events.append(Change("plan", plan=entry.items))
            elif isinstance(entry, Message) and entry.role != "user" and not entry.parent:
                if text := "".join(entry.chunks[self._chunks.get(entry.id, 0) :]):
                    events.append(Change("text" if entry.role == "agent" else "thought", text))
                self._chunks[entry.id] = len(entry.chunks)
        self._version = self._source.version
        return events
