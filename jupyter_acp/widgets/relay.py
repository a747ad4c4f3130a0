"""A widget that carries frames from the host to its views, and their clicks back."""

import asyncio
import contextlib
from collections import OrderedDict
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any, TypedDict

import anywidget
import msgspec
import traitlets
from IPython.core.getipython import get_ipython

from .. import peeking
from ..client.link import Link
from ..errors import AcpError, UsageError
from ..wire import commands
from ..wire.checking import checked
from ..wire.declaring import DECLARED, Command
from ..wire.results import Bundle

#: The kernel's output channel drops messages above a rate, so frames are spaced.
_FRAME_SECONDS = 0.04
_REMEMBERED = 10_000
_RELAYED = (
    commands.Toggle,
    commands.CloseView,
    commands.Respond,
    commands.Cancel,
    commands.CancelAll,
    commands.Set,
    commands.Stop,
    commands.Close,
    commands.Reopen,
    commands.Revoke,
    commands.Reload,
    commands.RerunCode,
)
_SHEETS = sorted(files("jupyter_acp.render").joinpath("style").iterdir(), key=str)


class _Message(TypedDict):
    id: str
    method: str
    params: object


class Relay(anywidget.AnyWidget):
    _esm = (Path(__file__).with_name("static") / "widget.js").read_text("utf-8")
    _css = "".join(sheet.read_text("utf-8") for sheet in _SHEETS)
    #: What the view shows.
    _target = traitlets.Dict().tag(sync=True)
    _composer = traitlets.Bool(False).tag(sync=True)

    def __init__(self, link: Link, target: commands.Target, **traits: Any) -> None:
        super().__init__(_target=msgspec.to_builtins(target), **traits)
        self._link = link
        self._handled: OrderedDict[str, None] = OrderedDict()
        self._views: set[str] = set()
        #: Whether any front end has drawn this widget.
        self.seen = False
        self.on_msg(lambda _, message, buffers: self._delivered(message))
        peeking.tap(getattr(get_ipython(), "kernel", None))
        peeking.LISTENERS[self.model_id] = self._receive

    def __repr__(self) -> str:
        return f"<jupyter_acp.widgets.{type(self).__name__}>"

    def bundle(self) -> Bundle:
        view = {"version_major": 2, "version_minor": 0, "model_id": self.model_id}
        return {"application/vnd.jupyter.widget-view+json": view}

    def close(self) -> None:
        if self.comm is not None:
            peeking.LISTENERS.pop(self.model_id, None)
            for view in list(self._views):
                self._link.notify(commands.CloseView(view))
        super().close()

    def on_call(self, call: Command[Any]) -> Any:
        """A call for this kernel and not for the host. It waits until the kernel is free."""
        raise UsageError(f"This widget cannot do {call.declared.name}.")

    def _delivered(self, message: _Message) -> None:
        if message["method"].startswith("widget."):
            with self._replying(message) as reply:
                reply["result"] = self.on_call(_command(message))
        else:
            self._receive(message)

    def _receive(self, message: _Message) -> None:
        if not message["method"].startswith("widget."):
            self._link.thread.submit(self._relay(message))

    async def _relay(self, message: _Message) -> None:
        if message["id"] in self._handled:  # Seen once by peeking, and now delivered.
            return
        self._handled[message["id"]], self.seen = None, True
        if len(self._handled) > _REMEMBERED:
            self._handled.popitem(last=False)
        with self._replying(message) as reply:
            command = _command(message)
            if isinstance(command, commands.OpenView):
                await self._follow(command)
            elif type(command) in _RELAYED:
                reply["result"] = await self._link.request(command)
            else:
                raise UsageError(f"A widget cannot do {command.declared.name}.")

    async def _follow(self, opening: commands.OpenView) -> None:
        self._views.add(view := opening.view)
        try:
            frame = await self._link.request(opening)
            while not frame.closed:
                self.send({"view": view, "frame": msgspec.to_builtins(frame)})
                await asyncio.sleep(_FRAME_SECONDS)
                frame = await self._link.request(commands.NextFrame(view))
        finally:
            self._views.discard(view)

    @contextlib.contextmanager
    def _replying(self, message: _Message) -> Iterator[dict[str, object]]:
        reply: dict[str, object] = {"id": message["id"]}
        try:
            yield reply
        except AcpError as error:
            reply["error"] = str(error)
        self.send(reply)


def _command(message: _Message) -> Command[Any]:
    if message["method"] not in DECLARED:
        raise UsageError(f"A widget cannot do {message['method']}.")
    command: Command[Any] = checked(message["params"], DECLARED[message["method"]].kind)
    return command
