"""Works out which front end is running this cell, and so how to show a turn and whom to ask."""

import asyncio
import os
import threading
import uuid
from concurrent.futures import Future
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from traitlets import Enum
from traitlets.config import Configurable

from .. import forks, peeking
from ..client.frontend import Frontend
from ..client.link import Link
from ..client.reading import TurnReader
from ..client.session import Session
from ..client.terminal import TerminalWatcher
from ..client.watching import Watcher
from ..errors import UsageError
from ..transcript.shapes import Attachment, Cell
from ..transcript.values import dig, string
from ..wire.commands import IsPage
from ..wire.results import Bundle, Card
from . import references
from .main_thread import MainThread
from .outputs import LabWatcher, StaticWatcher, lab_bundle
from .tools import serve_tools

_MODES = ("auto", "lab", "widget", "text", "static")


class AcpDisplay(Configurable):
    mode = Enum(
        _MODES,
        default_value="auto",
        help="How turns are shown. The default is JUPYTER_ACP_DISPLAY, if that is set.",
    ).tag(config=True)


class KernelFrontend(Frontend):
    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self.kernel: Any = getattr(shell, "kernel", None)
        self._display = AcpDisplay(parent=shell)
        shell.configurables.append(self._display)  # type: ignore[arg-type]
        self.kernel_id = peeking.kernel_id(self.kernel)
        self._lab_client: str | None = None
        self.namespace_id: str | None = uuid.uuid4().hex
        self.main_thread = MainThread(peeking.connection_file(self.kernel) or None)
        serve_tools(shell, self.main_thread)
        #: Without a notebook, sessions belong to this folder, wherever %cd goes later.
        self._folder = os.getcwd()
        forks.in_child(self._leave_kernel)

    def _leave_kernel(self) -> None:
        """A forked child must not use the kernel's sockets, or run what an agent sent it."""
        self.kernel = self.namespace_id = None
        self.main_thread = MainThread(None)

    @property
    def request(self) -> dict[str, Any]:
        """The message that the kernel is handling."""
        return dict(self.kernel.get_parent("shell")) if self.kernel else {}

    @property
    def cell_id(self) -> str:
        metadata = self.request.get("metadata")
        return string(dig(metadata, "cellId") or dig(metadata, "colab", "cell_id"))

    def cell(self) -> Cell | None:
        """The cell that is running, where the front end names it."""
        if not self.cell_id:
            return None
        header, source = self.request["header"], string(dig(self.request, "content", "code"))
        return Cell(id=self.cell_id, client=header["session"], run=header["msg_id"], source=source)

    @property
    def attended(self) -> bool:
        if self.kernel is None:
            return super().attended
        return (
            self._chosen() != "static" and dig(self.request, "content", "allow_stdin") is not False
        )

    def document(self) -> str:
        named = self.shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME")
        return named if isinstance(named, str) and os.path.isabs(named) else self._folder

    def in_lab(self) -> bool:
        """Whether the request came from a page that has our lab extension."""
        client = string(dig(self.request, "header", "session"))
        if client != self._lab_client and self.kernel and self.link.call(IsPage(client)):
            self._lab_client = client
        return client == self._lab_client

    def block(self, future: Future[Any], deadline: float | None, watcher: Watcher) -> None:
        with self.main_thread.serving(None):
            future.add_done_callback(lambda _: self.main_thread.wake.set())
            super().block(future, deadline, watcher)

    def pause(self, future: Future[Any], seconds: float) -> None:
        if threading.current_thread() is not threading.main_thread():
            super().pause(future, seconds)
            return
        peeking.poll(self.kernel)
        self.main_thread.wake.wait(seconds)
        self.main_thread.wake.clear()
        self.main_thread.drain()

    def awaiting(self) -> AbstractContextManager[object]:
        return self.main_thread.serving(asyncio.get_running_loop())

    def mode(self) -> str:
        chosen = self._chosen()
        if chosen != "auto":
            return chosen
        if self.kernel is None:
            return "text"
        if self.in_lab():
            return "lab"
        if not self.attended:
            return "static"
        return "widget" if self.cell_id and peeking.possible(self.kernel) else "text"

    def watcher(self, *, show: bool) -> Watcher:
        mode = self.mode()
        if mode == "lab":
            return LabWatcher(show=show, attended=self.attended)
        if mode == "widget" and self.kernel:
            from .widget_watcher import WidgetWatcher

            return WidgetWatcher(show=show, attended=self.attended)
        if mode == "static":
            return StaticWatcher(show=show)
        return TerminalWatcher(show=show, attended=self.attended, colour=self.kernel is not None)

    def bundle(self, turn: TurnReader, *, prompt: bool = False) -> Bundle:
        if self.mode() == "lab":
            return lab_bundle(turn, prompt=prompt)
        bundle = turn.saved(prompt=prompt).bundle
        if self.mode() == "widget" and not turn.done:
            from ..widgets import TurnView

            return {**bundle, **TurnView(turn, prompt=prompt).bundle()}
        return bundle

    def widget(self, link: Link, session: Card) -> Any:
        from ..widgets import Conversation

        return Conversation(Session(self, link, session))

    def known(self, names: list[str]) -> dict[str, Attachment | None]:
        return references.known(self.shell, names)

    def completions(self, word: str, folder: str) -> list[str]:
        return references.completions(self.shell, word, folder)

    def _chosen(self) -> str:
        mode = self._display.mode
        if mode == "auto" and (mode := os.environ.get("JUPYTER_ACP_DISPLAY") or mode) not in _MODES:
            raise UsageError(f"JUPYTER_ACP_DISPLAY is {mode!r}. Choose from: {', '.join(_MODES)}.")
        return str(mode)


@cache
def frontend_of(shell: InteractiveShell) -> KernelFrontend:
    return KernelFrontend(shell)
