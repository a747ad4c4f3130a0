"""Viewers of turns and sessions.

A viewer asks for its next frame when it has shown the last, and gets all that changed since.
Nothing queues for it, so a slow or absent viewer costs nothing and stalls nobody.
"""

import asyncio
import time
from abc import ABC, abstractmethod

from ..loop import Signal
from ..render.canvas import Canvas
from ..render.live import Drawer, Frame, SessionDrawer, TurnDrawer
from ..render.overview import sessions_html
from ..render.text import TerminalDrawer
from ..transcript.entries import Message, Plan, ToolCall
from ..transcript.snapshot import call_json
from ..transcript.turn import TurnState
from ..transcript.values import Json
from .host import Host
from .session import Session

_FRAME_SECONDS = 1 / 60
#: Frames heavier than this are drawn off the loop.
_HEAVY = 30_000


class View(ABC):
    pace = _FRAME_SECONDS

    def __init__(self, signal: Signal) -> None:
        self.signal = signal
        self._sent_at = 0.0
        self._sent_state: Json = {}
        self.closed = False

    async def next(self) -> Json:
        while not self.closed:
            if self._burst_begins():
                self._sent_at = time.monotonic()
            # The first change after a pause goes out at once, and so does a question or the end.
            pause = self._sent_at + self.pace - time.monotonic()
            if pause > 0 and not (self._urgent() or self._behind()):
                await self.signal.wait(pause)
                continue
            fired = self.signal.count
            ops, state = await self._draw()
            if ops or state != self._sent_state:
                self._sent_at, self._sent_state = time.monotonic(), state
                return {"ops": ops, "now": time.time(), **state}
            if fired == self.signal.count and not self._behind():
                await self.signal.wait()
        return {"ops": [], "closed": True}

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
    async def _draw(self) -> tuple[object, Json]:
        """What to show, and the facts that the viewer acts on."""


class ListView(View):
    pace = 0.3

    def __init__(self, host: Host, *, in_lab: bool) -> None:
        super().__init__(host.activity)
        self._host, self._in_lab, self._html = host, in_lab, ""

    async def _draw(self) -> tuple[object, Json]:
        host = self._host
        listed = [
            {**each, "path": host.page_path(each["owner"])}
            for each in host.summaries()
            if each["name"] and not each["closed"]
        ]
        # What unattended runs left behind would crowd out the rest.
        html = sessions_html([s for s in listed if s["pid"] or not s["run"]], in_lab=self._in_lab)
        same, self._html = html == self._html, html
        return [] if same else [("stream", "root", "", html)], {}


class InSession(View):
    def __init__(self, session: Session, turn: TurnState | None) -> None:
        super().__init__(session.journal.signal(turn.number if turn else 0))
        self.session, self._turn = session, turn

    def _urgent(self) -> bool:
        return bool(self.session.requests.open or (self._turn and self._turn.done))

    def _open_requests(self) -> list[str]:
        requests = self.session.requests.for_a_person(self._turn) if self._turn else []
        return [each.request_id for each in requests]


class PageView(InSession):
    drawer: Drawer

    def toggle(self, key: str, is_open: bool) -> None:
        self.drawer.toggle(key, is_open)
        self.signal.fire()

    @property
    def _live(self) -> bool:
        return self.session.launch is not None and not self.session.state.closed

    @staticmethod
    async def _ops(frame: Frame) -> object:
        return await asyncio.to_thread(frame.draw) if frame.weight > _HEAVY else frame.draw()


class TurnView(PageView):
    drawer: TurnDrawer
    #: Frames are not in step with the screen's, so at its own rate they would often miss one.
    pace = _FRAME_SECONDS / 2

    def __init__(self, session: Session, turn: TurnState, **head: bool) -> None:
        super().__init__(session, turn)
        canvas = Canvas(turn.cwd, tool_parse_mode=session.state.agent["tool_parse_mode"])
        self.drawer = TurnDrawer(turn, session.state, canvas, **head)
        self._waiting = False

    def _burst_begins(self) -> bool:
        """An agent follows an answer at once, so the two are shown in one step."""
        answered = self._waiting and not self._open_requests()
        self._waiting &= not answered
        return answered

    def _behind(self) -> bool:
        return self.drawer.behind

    async def _draw(self) -> tuple[object, Json]:
        turn = self.drawer.turn
        first = next(iter(self.session.journal.unfinished), None) == turn.number
        self._waiting = bool(self._open_requests())
        frame = self.drawer.capture(waiting=self._waiting, first_in_line=first, live=self._live)
        done = turn.done and not self.drawer.behind
        return await self._ops(frame), {"done": done}

    async def next(self) -> Json:
        if self._sent_state.get("done") and not self.drawer.turn.shown:
            self.drawer.turn.shown = True  # The page has the last frame, since it asks for more.
            self.signal.fire()
        return await super().next()


class SessionView(PageView):
    """Its strip, under all its turns if `turns` is "all". With "requests", only the open ones."""

    drawer: SessionDrawer

    def __init__(self, session: Session, turns: str) -> None:
        super().__init__(session, None)
        self._turns = turns
        self.drawer = SessionDrawer(session.state, Canvas(session.state.cwd))

    async def _draw(self) -> tuple[object, Json]:
        session, index = self.session, self.session.journal.index
        if self._turns == "requests":
            frame = self.drawer.capture_requests(
                [e.request for e in session.requests.open.values()]
            )
        else:
            frame = self.drawer.capture(
                session.status, len(index) * (self._turns == "all"), self._live
            )
        answered = next((number for number in reversed(index) if index[number].stop_reason), None)
        return await self._ops(frame), {"status": session.status, "answered": answered}


class HandleView(InSession):
    """For a caller that waits. `form` is "text" for a terminal, "events", or "quiet"."""

    def __init__(self, session: Session, turn: TurnState, form: str) -> None:
        super().__init__(session, turn)
        self._form, self._state = form, turn
        self._terminal = TerminalDrawer(turn)
        self._version = 0
        self._chunks: dict[str, int] = {}

    async def _draw(self) -> tuple[object, Json]:
        turn = self._state
        state: Json = {"done": turn.done, "requests": self._open_requests()}
        if turn.done:
            state |= {"error": turn.error, "cancelled": turn.cancel_requested}
        if self._form == "text":
            return self._terminal.draw(), state
        return self._events() if self._form == "events" else [], state

    def _events(self) -> list[Json]:
        events: list[Json] = []
        for entry in self._state.changed_since(self._version):
            if isinstance(entry, ToolCall) and not entry.hidden:
                events.append({"kind": "tool_call", "tool_call": call_json(entry)})
            elif isinstance(entry, Plan) and not entry.parent:
                events.append({"kind": "plan", "plan": [vars(item) for item in entry.items]})
            elif isinstance(entry, Message) and entry.role != "user" and not entry.parent:
                if text := "".join(entry.chunks[self._chunks.get(entry.id, 0) :]):
                    kind = "text" if entry.role == "agent" else "thought"
                    events.append({"kind": kind, "text": text})
                self._chunks[entry.id] = len(entry.chunks)
        self._version = self._state.version
        return events
