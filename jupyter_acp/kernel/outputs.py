"""Turns as cell outputs."""

import uuid
from abc import ABC, abstractmethod

from IPython.display import publish_display_data

from ..client.reading import TurnReader
from ..client.request import Request
from ..client.watching import Watcher
from ..render.text import clean
from ..wire.checking import plain
from ..wire.results import Bundle, Marker

#: Its data only names a turn. The page fetches the rest from the server.
MIME = "application/vnd.jupyter-acp.turn+json"
RUNNING = "This turn was still running when the notebook was saved."


class StaticWatcher(Watcher):
    """For a run with no front end: one output, when the turn has ended."""

    def __init__(self, *, show: bool) -> None:
        self.shows_notices = show

    def end(self, turn: TurnReader) -> None:
        if self.shows_notices:
            publish_display_data(turn.saved().bundle)


class LiveWatcher(Watcher, ABC):
    """An output that shows the turn as it goes, and is then replaced by its saved form."""

    def __init__(self, *, show: bool, attended: bool) -> None:
        self._show, self.attended = show, attended
        self._display_id: str | None = None

    def begin(self, turn: TurnReader) -> None:
        if self._show:
            self._publish(turn)

    def ask(self, turn: TurnReader, request: Request) -> None:
        self._publish(turn)

    def end(self, turn: TurnReader) -> None:
        if self._display_id:
            transient, self._display_id = {"display_id": self._display_id}, None
            publish_display_data(self.final(turn), transient=transient, update=True)

    @abstractmethod
    def live(self, turn: TurnReader) -> Bundle: ...

    def final(self, turn: TurnReader) -> Bundle:
        return turn.saved().bundle

    def _publish(self, turn: TurnReader) -> None:
        if self._display_id is None:
            self._display_id = uuid.uuid4().hex
            self.shows_notices = self.shows_errors = True
            bundle = {"text/plain": RUNNING, **self.live(turn)}
            publish_display_data(bundle, transient={"display_id": self._display_id})


class LabWatcher(LiveWatcher):
    def live(self, turn: TurnReader) -> Bundle:
        return {MIME: _marker(turn, None, prompt=False)}

    def final(self, turn: TurnReader) -> Bundle:
        return lab_bundle(turn, prompt=False)


class BackgroundWatcher(LiveWatcher):
    """For a background turn where nothing can stream. A typed question would race the user."""

    def __init__(self, *, attended: bool) -> None:
        super().__init__(show=True, attended=attended)

    def ask(self, turn: TurnReader, request: Request) -> None:
        options = " | ".join(each.id for each in request.options)
        print(clean(f"{turn.agent} asks: {request.title}\nAnswer with: %acp respond {options}"))

    def live(self, turn: TurnReader) -> Bundle:
        return {"text/plain": "The turn is running in the background."}


def lab_bundle(turn: TurnReader, *, prompt: bool) -> Bundle:
    saved = turn.saved(prompt=prompt)
    return {**saved.bundle, MIME: _marker(turn, saved.version, prompt=prompt)}


def _marker(turn: TurnReader, version: int | None, *, prompt: bool) -> object:
    return plain(Marker(*turn.address, version, prompt, turn.reused))
