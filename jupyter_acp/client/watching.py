"""Showing a turn to whoever waits for it."""

from collections.abc import Callable

from ..render.content.escape import plain
from ..transcript.records import Remark
from ..wire.commands import AddNotice, Form
from ..wire.results import Frame
from .reading import TurnReader
from .request import Request


class Watcher:
    """Follows one wait for a turn. This one shows nothing, and has nobody to ask."""

    #: The form of the frames that `show` takes.
    form: Form = "quiet"
    attended = False
    #: Whether the user sees the turn's notices, and its error, without our warning or raising.
    shows_notices = shows_errors = False
    #: Gives notices to add to a turn that the agent has ended, before it is last shown.
    epilogue: Callable[[TurnReader], list[Remark]] | None = None

    def begin(self, turn: TurnReader) -> None:
        pass

    def show(self, text: str) -> None:
        pass

    def ask(self, turn: TurnReader, request: Request) -> None:
        pass

    def tick(self) -> None:
        """Called often while the caller's thread is blocked."""

    def end(self, turn: TurnReader) -> None:
        pass


class Showing:
    """Hands a turn's frames to a watcher, each request once."""

    def __init__(self, turn: TurnReader, watcher: Watcher) -> None:
        self._turn, self._watcher = turn, watcher
        self._asked: set[str] = set()
        self._begun = self.seen = False

    def begin(self) -> None:
        if not self._begun:
            self._begun = True
            self._watcher.begin(self._turn)

    def take(self, frame: Frame) -> None:
        self.begin()
        self.seen = True
        if self._watcher.form == "text":
            self._watcher.show(frame.text)
        if self._watcher.attended and (new := set(frame.requests) - self._asked):
            self._asked |= new
            for request in self._turn.questions():
                if request.id in new:
                    self._watcher.ask(self._turn, request)
        if frame.done:
            if self._watcher.epilogue and not (frame.error or frame.cancelled):
                self._add(self._watcher.epilogue(self._turn))
            self.end()

    def _add(self, notices: list[Remark]) -> None:
        turn = self._turn
        said = [each.text for each in turn.notices] if notices and turn.reused else []
        for notice in (each for each in notices if each.text not in said):
            turn.link.call(AddNotice(*turn.address, notice))
            if self._watcher.form == "text":
                shown = turn.notices[-1]
                self._watcher.show(plain(f"{shown.text}\n{shown.detail}".strip()) + "\n")

    def end(self) -> None:
        if self._begun:
            self._begun = False
            self._watcher.end(self._turn)
