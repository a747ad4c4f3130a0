"""Works out which front end is running this cell, and so how to show a turn and whom to ask."""

import os
import re
from functools import cache
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from traitlets import Enum
from traitlets.config import Configurable

from ..client.frontend import Frontend
from ..client.session import Session
from ..client.terminal import TerminalWatcher
from ..client.turn import Turn
from ..client.watching import Watcher
from ..errors import UsageError
from ..transcript.values import Json, dig, string
from .outputs import LabWatcher, StaticWatcher, lab_bundle

_MODES = ("auto", "lab", "widget", "text", "static")


class AcpDisplay(Configurable):
    mode = Enum(
        _MODES,
        default_value="auto",
        help="How turns are shown. The default is JUPYTER_ACP_DISPLAY, if that is set.",
    ).tag(config=True)


class KernelFrontend(Frontend):
    has_namespace = True

    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self.kernel: Any = getattr(shell, "kernel", None)
        self._display = AcpDisplay(parent=shell)
        shell.configurables.append(self._display)
        file = getattr(getattr(self.kernel, "parent", None), "connection_file", "")
        named = re.search(r"kernel-(.+)\.json$", file)
        self.kernel_id = named[1] if named else None
        #: Without a notebook, sessions belong to this folder, wherever %cd goes later.
        self._folder = os.getcwd()

    @property
    def request(self) -> Json:
        """The message that the kernel is handling."""
        return dict(self.kernel.get_parent("shell")) if self.kernel else {}

    @property
    def cell_id(self) -> str:
        metadata = self.request.get("metadata")
        return string(dig(metadata, "cellId") or dig(metadata, "colab", "cell_id"))

    @property
    def attended(self) -> bool:
        if self.kernel is None:
            return super().attended
        return self._chosen() != "static" and dig(self.request, "content", "allow_stdin") is not False

    def document(self) -> str:
        named = self.shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME")
        return named if isinstance(named, str) and os.path.isabs(named) else self._folder

    def page(self) -> Json | None:
        """Set if the request came from a page that has our lab extension."""
        client = string(dig(self.request, "header", "session"))
        page: Json | None = self.link.call("page.find", client=client)
        return page

    def mode(self) -> str:
        chosen = self._chosen()
        if chosen != "auto":
            return chosen
        if self.kernel is None:
            return "text"
        if self.page():
            return "lab"
        if not self.attended:
            return "static"
        return "text"

    def watcher(self, *, show: bool) -> Watcher:
        mode = self.mode()
        if mode == "lab":
            return LabWatcher(self.page() or {}, show=show, attended=self.attended)
        if mode == "static":
            return StaticWatcher(show=show)
        return TerminalWatcher(show=show, attended=self.attended, colour=self.kernel is not None)

    def bundle(self, turn: Turn, *, prompt: bool = False) -> Json:
        if self.mode() == "lab":
            return lab_bundle(turn, self.page() or {}, prompt=prompt)
        bundle: Json = turn.saved(prompt=prompt)["bundle"]
        return bundle

    def widget(self, session: Session) -> Any:
        return super().widget(session)

    def _chosen(self) -> str:
        mode = self._display.mode
        if mode == "auto" and (mode := os.environ.get("JUPYTER_ACP_DISPLAY") or mode) not in _MODES:
            raise UsageError(f"JUPYTER_ACP_DISPLAY is {mode!r}. Choose from: {', '.join(_MODES)}.")
        return str(mode)


@cache
def frontend_of(shell: InteractiveShell) -> KernelFrontend:
    return KernelFrontend(shell)
