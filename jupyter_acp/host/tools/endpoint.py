"""Where agents reach the tools."""

import asyncio
import importlib
import secrets
import socket
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ...loop import spawn
from ...transcript.spec import McpServer, NamedValue
from .specs import SERVER_NAME

if TYPE_CHECKING:
    from .server import HttpServer, Tools

TOKEN_VARIABLE = "JUPYTER_ACP_TOOLS"


class Endpoint:
    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/mcp"
        self._tools: dict[str, Tools] = {}
        self._server: HttpServer | None = None
        #: Some agents go on without tools that are slow to answer, so await this before offering.
        self.started = spawn(self._start())

    def admit(self, tools: "Tools") -> str:
        token = secrets.token_hex(24)
        self._tools[token] = tools
        return token

    def revoke(self, token: str) -> None:
        self._tools.pop(token, None)
        if self._server:
            self._server.drop(token)

    def describe(self, token: str, *, http: bool) -> McpServer:
        """The entry for an agent's `mcpServers`."""
        if http:
            headers = [NamedValue(name="Authorization", value=f"Bearer {token}")]
            return {"type": "http", "name": SERVER_NAME, "url": self._url, "headers": headers}
        return {
            "name": SERVER_NAME,
            "command": sys.executable,
            "args": ["-P", str(Path(__file__).with_name("bridge.py")), self._url],
            "env": [{"name": TOKEN_VARIABLE, "value": token}],
        }

    async def _start(self) -> None:
        module = await asyncio.to_thread(importlib.import_module, f"{__package__}.server")
        self._server = module.HttpServer(self._listener, self._tools.get)
