"""Wires the host into a Jupyter server."""

import asyncio
import os
from typing import Any

from jupyter_server.extension.application import ExtensionApp

from ..errors import HostError
from ..host.runner import Runner
from ..storage import HOST_VARIABLE
from .bridge import ServerBridge
from .handler import AcpHandler
from .socket import AcpSocket

_CONTENTS_EVENTS = "https://events.jupyter.org/jupyter_server/contents_service/v1"


class AcpExtension(ExtensionApp):
    name = "acp"
    _runner: Runner | None = None

    def initialize_settings(self) -> None:
        assert self.serverapp
        self._bridge = ServerBridge(self.serverapp)
        try:
            self._runner = Runner(self.serverapp.config, self._bridge)
        except HostError as error:
            self.log.error("This server cannot hold agents' sessions. %s", error)
            return
        self.settings["acp_runner"] = self._runner
        os.environ[HOST_VARIABLE] = str(self._runner.address)
        assert self.serverapp.event_logger
        self.serverapp.event_logger.add_listener(
            schema_id=_CONTENTS_EVENTS, listener=self._on_contents
        )

    def initialize_handlers(self) -> None:
        if self._runner:
            self.handlers = [("api/acp/socket", AcpSocket), ("api/acp/(.*)", AcpHandler)]

    async def _start_jupyter_server_extension(self, serverapp: Any) -> None:
        self._bridge.loop = asyncio.get_running_loop()

    async def stop_extension(self) -> None:
        if self._runner:
            await self._runner.thread.awaited(self._runner.shut_down())

    async def _on_contents(self, logger: Any, schema_id: str, data: dict[str, Any]) -> None:
        """Sessions follow a rename, and a new notebook never inherits a deleted one's."""
        if (runner := self._runner) and data["action"] in ("rename", "delete"):
            old = self._bridge.absolute(data.get("source_path", data["path"]))
            new = self._bridge.absolute(data["path"]) if data["action"] == "rename" else None
            runner.thread.loop.call_soon_threadsafe(lambda: runner.host.move(old, new))
