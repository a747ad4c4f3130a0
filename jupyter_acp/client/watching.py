"""Showing a turn to whoever waits for it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..render.content.escape import plain
from ..transcript.values import Json
from .request import Request

if TYPE_CHECKING:
    from .turn import Turn


class Watcher:
    """Follows one wait for a turn. This one shows nothing, and has nobody to ask."""

    #: The form of the frames that `show` takes.
    form = "quiet"
    attended = False
    #: Whether the user sees the turn's notices, and its error, without our warning or raising.
    shows_notices = shows_errors = False
    #: Gives notices to add to a turn that has ended well, before it is shown for the last time.
    epilogue: Callable[["Turn"], list[Json]] | None = None

    def begin(self, turn: "Turn") -> None:
        pass

    def show(self, ops: Any) -> None:
        pass

    def ask(self, turn: "Turn", request: Request) -> None:
        pass

    def tick(self) -> None:
        """Called often while the caller's thread is blocked."""

    def end(self, turn: "Turn") -> None:
        pass


class Showing:
    """Hands a turn's frames to a watcher, each request once."""

    def __init__(self, turn: "Turn", watcher: Watcher) -> None:
        self._turn, self._watcher = turn, watcher
        self._asked: set[str] = set()
        self._begun = self.seen = False

    def begin(self) -> None:
        if not self._begun:
            self._begun = True
            self._watcher.begin(self._turn)

    def take(self, frame: Json) -> None:
        self.begin()
        self.seen = True
        if self._watcher.form == "text":
            self._watcher.show(frame["ops"])
        if self._watcher.attended and (new := set(frame["requests"]) - self._asked):
            self._asked |= new
            for request in self._turn.session.pending:
                if request.id in new:
                    self._watcher.ask(self._turn, request)
        if frame["done"]:
            if self._watcher.epilogue and not (frame["error"] or frame["cancelled"]):
                self._add(self._watcher.epilogue(self._turn))
            self.end()

    def _add(self, notices: list[Json]) -> None:
        said = [each.text for each in self._turn.notices] if notices and self._turn.reused else []
        for notice in (each for each in notices if each["text"] not in said):
            self._turn.session.call("turn.notice", turn=self._turn.number, **notice)
            if self._watcher.form == "text":
                self._watcher.show(
                    plain(f"{notice['text']}\n{notice.get('detail', '')}".strip()) + "\n"
                )

    def end(self) -> None:
        if self._begun:
            self._begun = False
            self._watcher.end(self._turn)
