"""A cell's turn in a widget, for front ends without our lab extension."""

import threading
import time

from ..client.reading import TurnReader
from ..client.request import Request
from ..client.terminal import TerminalWatcher
from ..widgets import TurnView
from ..wire.results import Bundle
from .outputs import LiveWatcher

#: A front end that has not drawn the widget by then is taken to have no widgets.
_PATIENCE = 6.0


class WidgetWatcher(LiveWatcher):
    def __init__(self, *, show: bool, attended: bool) -> None:
        super().__init__(show=show, attended=attended)
        self._widget: TurnView | None = None
        self._shown_at = 0.0
        self._unanswered: list[tuple[TurnReader, Request]] = []

    def live(self, turn: TurnReader) -> Bundle:
        self._widget, self._shown_at = TurnView(turn), time.monotonic()
        return {"text/plain": f"{turn.agent} is working…", **self._widget.bundle()}

    def ask(self, turn: TurnReader, request: Request) -> None:
        super().ask(turn, request)
        self._unanswered.append((turn, request))

    def tick(self) -> None:
        widget, waited = self._widget, time.monotonic() - self._shown_at
        can_type = threading.current_thread() is threading.main_thread()
        if self._unanswered and widget and not widget.seen and waited > _PATIENCE and can_type:
            widget.close()  # A typed question must never race a button.
            TerminalWatcher(show=False, attended=True, colour=True).ask(*self._unanswered.pop(0))

    def end(self, turn: TurnReader) -> None:
        super().end(turn)
        self._unanswered.clear()
        if self._widget:
            self._widget.close()
