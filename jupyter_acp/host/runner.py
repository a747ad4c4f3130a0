"""Runs a host on its own thread, behind a private loopback listener.

A server starts this whether or not anyone uses an agent, so the host itself is imported on demand.
"""

import asyncio
import contextlib
import hmac
import json
import secrets
import socket
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from traitlets.config import Config

from ..errors import HostError
from ..loop import LoopThread
from ..rpc import Send, encode, pump
from ..storage import hosts_dir, replace_file

if TYPE_CHECKING:
    from .caller import Caller
    from .host import Host, Jupyter

_TOKEN_SECONDS = 10


class Runner:
    def __init__(self, config: Config | None = None, jupyter: "Jupyter | None" = None) -> None:
        self._config, self._jupyter = config, jupyter
        self._host: Host | None = None
        self._token = secrets.token_hex(32).encode()
        listener = socket.create_server(("127.0.0.1", 0))
        details = {"port": listener.getsockname()[1], "token": self._token.decode()}
        try:
            self.address = _publish(json.dumps(details).encode())
        except HostError:
            listener.close()
            raise
        self.thread = LoopThread("acp-host", brief_jobs=True)
        self._server = self.thread.run(
            asyncio.start_server(self._serve, sock=listener, limit=1 << 40)
        )

    @property
    def host(self) -> "Host":
        """Only for use on the host's loop."""
        if self._host is None:
            from ..config import AcpConfig
            from . import commands  # noqa: F401
            from .host import Host

            self._host = Host(AcpConfig.load(self._config), str(self.address), self._jupyter)
        return self._host

    def caller(self, send: Send) -> "Caller":
        """Only for use on the host's loop."""
        from .caller import Caller

        return Caller(self.host, send)

    async def shut_down(self) -> None:
        with contextlib.suppress(OSError):
            self.address.unlink()
        self._server.close()
        if self._host:
            await self._host.shut_down()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            token = await asyncio.wait_for(reader.readexactly(len(self._token)), _TOKEN_SECONDS)
            if hmac.compare_digest(token, self._token):
                caller = self.caller(lambda message: writer.write(encode(message)))
                await pump(reader, caller.channel.peer)
                caller.close()
        except (OSError, asyncio.IncompleteReadError):
            pass
        finally:
            writer.close()


def _publish(details: bytes) -> Path:
    """Write the connection file. Others are given its path, so any folder will do."""
    name = f"{secrets.token_hex(8)}.json"
    try:
        replace_file(path := hosts_dir() / name, details, secret=True)
    except OSError as error:
        try:
            path = Path(tempfile.gettempdir(), f"jupyter-acp-{name}")
            replace_file(path, details, secret=True)
        except OSError:
            raise HostError(
                f"{hosts_dir()} cannot be written: {error.strerror}. Nor can the temporary folder. "
                "Make room, or set JUPYTER_RUNTIME_DIR to a folder that you can write to."
            ) from None
    return path
