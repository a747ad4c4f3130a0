"""The websocket on which a page calls the host."""

import asyncio
import contextlib
import json
from typing import TYPE_CHECKING, Any

from jupyter_core.utils import ensure_async
from jupyter_server.auth.decorator import ws_authenticated
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.base.websocket import WebSocketMixin
from tornado import web, websocket

from ..host.runner import Runner
from ..rpc import Message
from ..transcript.values import mapping

if TYPE_CHECKING:
    from ..host.caller import Caller


class AcpSocket(WebSocketMixin, websocket.WebSocketHandler, JupyterHandler):
    auth_resource = "acp"
    _caller: "Caller"

    @ws_authenticated
    async def get(self, *args: Any, **kwargs: Any) -> None:
        allowed = self.authorizer.is_authorized(self, self.current_user, "execute", "acp")
        if not await ensure_async(allowed):
            raise web.HTTPError(403)
        await super().get(*args, **kwargs)

    def open(self, *args: str, **kwargs: str) -> None:
        super().open(*args, **kwargs)
        self.set_nodelay(True)
        runner: Runner = self.settings["acp_runner"]
        self._to_host, loop = runner.thread.loop.call_soon_threadsafe, asyncio.get_running_loop()

        def send(message: Message) -> None:
            loop.call_soon_threadsafe(self._write, json.dumps(message, separators=(",", ":")))

        self._to_host(lambda: setattr(self, "_caller", runner.caller(send)))

    def on_message(self, message: str | bytes) -> None:
        try:
            parsed = mapping(json.loads(message))
        except ValueError:
            self.close(1003, "Send JSON-RPC.")
        else:
            self._to_host(lambda: self._caller.channel.peer.receive(parsed))

    def on_close(self) -> None:
        if self.ping_callback:  # Or it keeps this handler alive until its next tick.
            self.ping_callback.stop()
        self._to_host(lambda: self._caller.close())

    def _write(self, text: str) -> None:
        with contextlib.suppress(websocket.WebSocketClosedError):
            self.write_message(text).add_done_callback(lambda sent: sent.exception())
