"""Where the caller is: who can be asked, and how a turn is shown. This is a plain script's."""

import concurrent.futures
import contextlib
import os
import sys
import time
import uuid
from typing import TYPE_CHECKING, Any

from ..transcript.values import Json
from .link import Link, default_link
from .watching import Watcher

if TYPE_CHECKING:
    from .turn import Turn

_RUN = uuid.uuid4().hex


class Frontend:
    kernel_id: str | None = None
    #: Set where agents can be offered the caller's variables. A new process has a new one.
    namespace_id: str | None = None

    @property
    def link(self) -> Link:
        return default_link(self.kernel_id)

    @property
    def attended(self) -> bool:
        return bool(sys.stdin and sys.stdin.isatty())

    def place(self) -> Json:
        """What sessions started here belong to."""
        return {"owner": self.document() or os.getcwd(), "run": None if self.attended else _RUN}

    def in_lab(self) -> bool:
        return False

    def awaiting(self) -> contextlib.AbstractContextManager[object]:
        """Entered while the caller's event loop waits for a turn."""
        return contextlib.nullcontext()

    def document(self) -> str | None:
        return None

    def watcher(self, *, show: bool) -> Watcher:
        """Without `show`, the turn appears only if it asks something."""
        from .terminal import TerminalWatcher

        return TerminalWatcher(show=show, attended=self.attended)

    def block(
        self, future: concurrent.futures.Future[Any], deadline: float | None, watcher: Watcher
    ) -> None:
        """Return when `future` is done or the monotonic `deadline` has passed."""
        while not future.done() and (deadline is None or time.monotonic() < deadline):
            self.pause(future, 0.02)
            watcher.tick()

    def pause(self, future: concurrent.futures.Future[Any], seconds: float) -> None:
        concurrent.futures.wait([future], seconds)

    def bundle(self, turn: "Turn") -> Json:
        bundle: Json = turn.saved()["bundle"]
        return bundle
