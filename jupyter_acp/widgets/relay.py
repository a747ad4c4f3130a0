"""A widget that carries frames from the host to its views, and their clicks back."""

import asyncio
import contextlib
from collections import OrderedDict
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from IPython.core.getipython import get_ipython

from ..client.link import Link
from ..errors import AcpError, UsageError
from ..kernel import peeking
from ..transcript.values import Json

#: The kernel's output channel drops messages above a rate, so frames are spaced.
_FRAME_SECONDS = 0.04
_REMEMBERED = 10_000
_RELAYED = (
    "view.toggle",
    "request.respond",
    "turn.cancel",
    "session.cancel",
    "session.set",
    "session.stop",
    "session.close",
    "tools.revoke",
    "tools.reload",
    "tools.rerun",
)
_SHEETS = sorted(files("jupyter_acp.render").joinpath("style").iterdir(), key=str)


class Relay(anywidget.AnyWidget):
    _esm = (Path(__file__).with_name("static") / "widget.js").read_text("utf-8")
    _css = "".join(sheet.read_text("utf-8") for sheet in _SHEETS)
    #: The parameters of the host's `view.open`.
    _target = traitlets.Dict().tag(sync=True)
    _composer = traitlets.Bool(False).tag(sync=True)

    def __init__(self, link: Link, target: Json, **traits: Any) -> None:
        super().__init__(_target=target, **traits)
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

    def bundle(self) -> Json:
        view = {"version_major": 2, "version_minor": 0, "model_id": self.model_id}
        return {"application/vnd.jupyter.widget-view+json": view}

    def close(self) -> None:
        if self.comm is not None:
            peeking.LISTENERS.pop(self.model_id, None)
            for view in list(self._views):
                self._link.notify("view.close", view=view)
        super().close()

    def on_request(self, method: str, params: Json) -> Any:
        """A request for this kernel and not for the host. It waits until the kernel is free."""
        raise UsageError(f"This widget cannot do {method}.")

    def _delivered(self, message: Json) -> None:
        if message["method"].startswith("widget."):
            with self._replying(message) as reply:
                reply["result"] = self.on_request(message["method"], message["params"])
        else:
            self._receive(message)

    def _receive(self, message: Json) -> None:
        if not message["method"].startswith("widget."):
            self._link.thread.submit(self._relay(message))

    async def _relay(self, message: Json) -> None:
        if message["id"] in self._handled:  # Seen once by peeking, and now delivered.
            return
        self._handled[message["id"]], self.seen = None, True
        if len(self._handled) > _REMEMBERED:
            self._handled.popitem(last=False)
        method, params = message["method"], message["params"]
        with self._replying(message) as reply:
            if method == "view.open":
                await self._follow(params)
            elif method in (*_RELAYED, "view.close"):
                reply["result"] = await self._link.request(method, **params)
            else:
                raise UsageError(f"A widget cannot do {method}.")

    async def _follow(self, params: Json) -> None:
        self._views.add(view := params["view"])
        try:
            frame = await self._link.request("view.open", **params)
            while not frame.get("closed"):
                self.send({"view": view, "frame": frame})
                await asyncio.sleep(_FRAME_SECONDS)
                frame = await self._link.request("view.next", view=view)
        finally:
            self._views.discard(view)

    @contextlib.contextmanager
    def _replying(self, message: Json) -> Iterator[Json]:
        reply = {"id": message["id"]}
        try:
            yield reply
        except AcpError as error:
            reply["error"] = str(error)
        self.send(reply)
