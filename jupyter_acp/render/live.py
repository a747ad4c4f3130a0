"""Keeps a page in step with a turn, by sending only what changed.

An op is `("stream", container, final, tail)`: in the element whose `data-acp` is `container`, drop
the last op's tail, append `final` for good, and append `tail`. The view's own root is "root".
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial

from ..transcript.entries import Entry, Message, Request, ToolCall
from ..transcript.session import SessionState
from ..transcript.settings import Setting
from ..transcript.turn import TurnState
from ..wire.buttons import SHOWN_SESSION, action
from ..wire.commands import CancelAll
from . import chrome, words
from .canvas import Canvas
from .content.escape import escape
from .content.stream import MarkdownStream, Op
from .entries import entry_html, streaming_html
from .requests import request_html

#: One frame's worth, so that no task in the page runs long.
_FRAME_CHARACTERS, _ENTRY_WEIGHT = 12_000, 100
_STRIP = (
    '<div class="jp-acp-strip"><span class="jp-acp-agent" data-acp="agent"></span>'
    '<span class="jp-acp-pickers" data-acp="pickers"></span>'
    '<span class="jp-acp-meters" data-acp="meters"></span>'
    '<span class="jp-acp-activity" role="status" data-acp="activity"></span>'
    '<span data-acp="stop"></span></div>'
)
_TURN = '<div data-acp="head"></div><div data-acp="entries"></div><div data-acp="foot"></div>'


@dataclass
class Drawing:
    """Steps that were captured on the host's loop, and can be drawn on any thread."""

    steps: list[Callable[[], list[Op]]] = field(default_factory=list)
    #: Roughly the characters that drawing has to read.
    weight: int = 0

    def draw(self) -> list[Op]:
        return [op for step in self.steps for op in step()]


class Drawer:
    """What turns and sessions have in common: a strip, and fragments that are sent once."""

    def __init__(self, state: SessionState, canvas: Canvas) -> None:
        self.state, self.canvas = state, canvas
        self._shown: dict[str, int] = {}
        self._opened: list[str] = []
        self._pickers: tuple[list[Setting] | None, str] = (None, "")

    def toggle(self, key: str, is_open: bool) -> None:
        self.canvas.toggled[key] = is_open
        if is_open and key in self.canvas.bodies:
            self._opened.append(key)

    def _begin(self) -> Drawing:
        drawing = Drawing(weight=10**6 * len(self._opened))
        drawing.steps += [partial(self._body, key) for key in self._opened]
        self._opened = []
        return drawing

    def _body(self, key: str) -> list[Op]:
        return [("stream", key, "", f"<div>{self.canvas.bodies[key]()}</div>")]

    def _set(self, container: str, html: str) -> list[Op]:
        if self._shown.get(container, hash("")) == hash(html):
            return []
        self._shown[container] = hash(html)
        return [("stream", container, "", html)]

    def _set_all(self, drawing: Drawing, fragments: dict[str, str]) -> None:
        drawing.steps += [partial(self._set, name, html) for name, html in fragments.items()]

    def _pickers_html(self) -> str:
        if self._pickers[0] is not self.state.settings:
            self._pickers = (self.state.settings, chrome.pickers_html(self.state))
        return self._pickers[1]


class TurnDrawer(Drawer):
    def __init__(self, turn: TurnState, state: SessionState, canvas: Canvas, **head: bool) -> None:
        super().__init__(state, canvas)
        self.turn, self._head = turn, head
        self._layout, self._version = -1, 0
        self._due: dict[str, Entry] = {}
        self._placed: set[str] = set()
        #: For each message that is arriving: its stream, the chunks taken and the text not drawn.
        self._streams: dict[str, tuple[MarkdownStream, int, str]] = {}

    @property
    def behind(self) -> bool:
        return bool(self._due)

    def capture(self, *, waiting: bool, first_in_line: bool, live: bool) -> Drawing:
        turn, drawing = self.turn, self._begin()
        if self._layout != turn.layout:
            self._layout, self._version = turn.layout, 0
            self._shown, self._placed, self._streams, self._due = {}, set(), {}, {}
            drawing.steps.append(lambda: [("stream", "root", "", _TURN + _STRIP)])
            head = partial(chrome.head_html, turn, self.canvas, **self._head)
            drawing.steps.append(lambda: self._set("head", head()))
        self._due |= {entry.id: entry for entry in turn.changed_since(self._version)}
        self._version, room = turn.version, _FRAME_CHARACTERS
        while self._due and room > 0:
            entry = next(iter(self._due.values()))
            self._place(entry, drawing)
            room -= _ENTRY_WEIGHT + self._capture_entry(entry, drawing, room)
        drawing.weight += _FRAME_CHARACTERS - room
        activity = chrome.activity(turn, waiting, first_in_line)
        self._set_all(
            drawing, self._chrome("Working" if self._due and turn.done else activity, live)
        )
        return drawing

    def _place(self, entry: Entry, drawing: Drawing) -> None:
        unplaced = []
        while entry.id not in self._placed:
            self._placed.add(entry.id)
            unplaced.append(entry)
            entry = self.turn.entries[entry.parent or entry.id]
        ops: list[Op] = [
            ("stream", each.parent or "entries", _wrapper(each.id), "") for each in unplaced[::-1]
        ]
        drawing.steps.append(lambda: ops)

    def _capture_entry(self, entry: Entry, drawing: Drawing, room: int) -> int:
        own = f"{entry.id}.own"
        if isinstance(entry, Message) and not (entry.role == "thought" and entry.finished):
            return self._capture_message(entry, drawing, room)
        del self._due[entry.id]
        self._streams.pop(entry.id, None)
        html = partial(entry_html, copy(entry), self.canvas, self.turn.agent)
        drawing.steps.append(lambda: self._set(own, html()))
        call = entry if isinstance(entry, ToolCall) else getattr(entry, "call", None)
        sizes = [diff.size for diff in call.diffs] if call else []
        drawing.weight += sum(sizes) // 50
        return sum(min(size, 400) for size in sizes)

    def _capture_message(self, message: Message, drawing: Drawing, room: int) -> int:
        container = f"{message.id}.text"
        if message.id not in self._streams:
            self._streams[message.id] = (MarkdownStream(container), 0, "")
            html = streaming_html(message, container)
            drawing.steps.append(partial(self._set, f"{message.id}.own", html))
        stream, taken, backlog = self._streams[message.id]
        text = backlog + "".join(message.chunks[taken:])
        self._streams[message.id] = (stream, len(message.chunks), text[room:])
        drawing.steps.append(partial(stream.feed, text[:room]))
        if len(text) <= room:
            del self._due[message.id]
            if message.finished:
                drawing.steps.append(stream.close)
        return min(len(text), room)

    def _chrome(self, activity: str, live: bool) -> dict[str, str]:
        turn, state = self.turn, self.state
        # In a conversation, where prompts are shown, the session's own strip has the pickers.
        current = (
            live and not self._head["prompt"] and (not turn.done or turn.number == state.turn_count)
        )
        usage = turn.usage if turn.done else {**state.context, "cost": state.cost, **turn.usage}
        meters = chrome.spans(
            words.meters({"currency": state.currency, **usage}) + chrome.elapsed(turn)
        )
        if turn.started_at and not turn.done:
            meters += f'<span data-since="{turn.started_at}"></span>'
        return {
            "foot": chrome.foot_html(turn, self.canvas),
            "agent": escape(turn.agent),
            "pickers": self._pickers_html() if current else chrome.spans([*turn.settings.values()]),
            "meters": meters,
            "activity": chrome.activity_html(activity),
            "stop": chrome.stop_button(turn, self.canvas),
        }


class SessionDrawer(Drawer):
    def __init__(self, state: SessionState, canvas: Canvas) -> None:
        super().__init__(state, canvas)
        self._turns = 0
        self._requests: set[str] = set()

    def capture_requests(self, requests: list[Request]) -> Drawing:
        """Each has a place of its own, so that a new one leaves a half-filled form alone."""
        drawing, known = self._begin(), self._requests
        self._requests = {each.request_id for each in requests}
        ops: list[Op] = [("stream", key, "", "") for key in known - self._requests]
        for request in (each for each in requests if each.request_id not in known):
            key = request.request_id
            html = request_html(replace(request, id=key), self.canvas, self.state.agent.name)
            ops += [
                ("stream", "root", f'<div data-acp="{key}"></div>', ""),
                ("stream", key, "", html),
            ]
        drawing.steps.append(lambda: ops)
        return drawing

    def capture(self, status: str, turns: int, live: bool) -> Drawing:
        """The strip, under a place for each turn, which the page fills when it comes into view."""
        state, drawing = self.state, self._begin()
        self._set_all(
            drawing, {"root": f'<div class="jp-acp-turns" data-acp="turns"></div>{_STRIP}'}
        )
        places = "".join(f'<div data-turn="{n + 1}"></div>' for n in range(self._turns, turns))
        self._turns = turns
        drawing.steps.append(lambda: [("stream", "turns", places, "")] if places else [])
        busy = status in ("running", "waiting")
        stop = self.canvas.button(action("Stop", CancelAll(SHOWN_SESSION)), chrome.STOP_BUTTON)
        fragments = {
            "agent": escape(state.name),
            "pickers": self._pickers_html() * live,
            "meters": chrome.spans(words.meters(state.usage)),
            "activity": chrome.activity_html(status.capitalize()),
            "stop": stop * busy,
        }
        self._set_all(drawing, fragments)
        return drawing


def _wrapper(entry_id: str) -> str:
    own = f'<div data-acp="{entry_id}.own"></div>'
    return f'<div class="jp-acp-entry" data-acp="{entry_id}">{own}</div>'
