"""Where the caller is: who can be asked, and how a turn is shown. This is a plain script's."""

import concurrent.futures
import contextlib
import os
import sys
import time
import uuid
from typing import Any

from .. import forks
from ..errors import UsageError
from ..transcript.shapes import Attachment
from ..wire.origin import Origin, Place, this_process, working_folder
from ..wire.results import Bundle, Card
from .link import Link, default_link
from .reading import TurnReader
from .terminal import TerminalWatcher
from .watching import Watcher

_RUN = uuid.uuid4().hex


class Frontend:
    kernel_id: str | None = None
    #: Set where agents can be offered the caller's variables. A new process has a new one.
    namespace_id: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A handle that is sent to another process is a plain script's there."""
        return Frontend, ()

    @property
    def link(self) -> Link:
        return default_link(self.kernel_id)

    @property
    def attended(self) -> bool:
        return bool(sys.stdin and sys.stdin.isatty())

    def folder(self) -> str:
        return working_folder()

    def place(self) -> Place:
        return Place(
            self.document() or self.folder(), None if self.attended else f"{_RUN}-{os.getpid()}"
        )

    def origin(self) -> Origin:
        return this_process(self.place(), self.folder(), self.namespace_id, self.in_lab())

    def in_lab(self) -> bool:
        return False

    def awaiting(self) -> contextlib.AbstractContextManager[object]:
        """Entered while the caller's event loop waits for a turn."""
        return contextlib.nullcontext()

    def document(self) -> str | None:
        return None

    def watcher(self, *, show: bool) -> Watcher:
        """Without `show`, the turn appears only if it asks something."""
        return TerminalWatcher(show=show, attended=self.attended)

    def block(
        self, future: concurrent.futures.Future[Any], deadline: float | None, watcher: Watcher
    ) -> None:
        """Return when `future` is done or the monotonic `deadline` has passed."""
        while not future.done() and (deadline is None or time.monotonic() < deadline):
            self.pause(future, 0.02)
            watcher.tick()
            forks.note_waiting()

    def pause(self, future: concurrent.futures.Future[Any], seconds: float) -> None:
        concurrent.futures.wait([future], seconds)

    def bundle(self, turn: TurnReader) -> Bundle:
        return turn.saved().bundle

    def widget(self, link: Link, session: Card) -> Any:
        raise UsageError("This front end cannot show a widget.")

    def known(self, names: list[str]) -> dict[str, Attachment | None]:
        """Those of a prompt's `@` names that stand for something in the caller's namespace."""
        return {}

    def completions(self, word: str, folder: str) -> list[str]:
        """What a word that starts with `@` may become."""
        return []
