"""A connection to a host: the server's if this kernel has one, or else one in this process."""

import asyncio
import atexit
import json
import os
import threading
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from .._version import WIRE_VERSION, __version__
from ..errors import HostError
from ..loop import LoopThread, spawn
from ..rpc import encode, pump
from ..storage import HOST_VARIABLE, hosts_dir
from ..wire.channel import Channel, Handlers
from ..wire.checking import plain
from ..wire.commands import Hello
from ..wire.declaring import Command

if TYPE_CHECKING:
    from ..host.runner import Runner

R = TypeVar("R")
_links: dict[str, "Link"] = {}
_lock = threading.RLock()
#: What a host may ask of this process. Handlers run on the client's loop.
HANDLERS: "Handlers[Link]" = Handlers()


@cache
def client_thread() -> LoopThread:
    return LoopThread("acp-client")


class Link:
    def __init__(self, address: str, kernel_id: str | None) -> None:
        self.thread = client_thread()
        try:
            details = json.loads(Path(address).read_text())
            self._channel = self.thread.run(self._connect(details["port"], details["token"]))
        except (OSError, ValueError) as error:
            raise HostError(f"The host of {address} is gone.") from error
        hello = self.call(Hello(WIRE_VERSION, __version__, kernel_id))
        #: Whether the host is a Jupyter server's, and so outlives this process.
        self.on_server, self.knows_kernel = hello.server, hello.knows_kernel

    @property
    def closed(self) -> bool:
        return self._channel.closed

    def call(self, command: Command[R]) -> R:
        return self.thread.run(self.request(command))

    async def request(self, command: Command[R]) -> R:
        """Only for use on the client's loop."""
        return await self._channel.request(command)

    def notify(self, command: Command[Any]) -> None:
        self.thread.loop.call_soon_threadsafe(self._channel.notify, command)

    def call_named(self, name: str, fields: dict[str, Any]) -> Any:
        return self.thread.run(self.request_named(name, plain(fields)))

    async def request_named(self, name: str, fields: dict[str, Any]) -> Any:
        """For passing on what is plain data on both sides. The host validates it."""
        return await self._channel.peer.request(name, fields)

    async def _connect(self, port: int, token: str) -> Channel:
        reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=1 << 40)
        writer.write(token.encode())
        channel = Channel(lambda sent: writer.write(encode(sent)), partial(HANDLERS.serve, self))

        async def read() -> None:
            await pump(reader, channel.peer)
            writer.close()
            advice = "Run `%acp start` again (in Python: jupyter_acp.attach) to resume."
            gone = HostError(f"The process that held the session has stopped. {advice}")
            channel.peer.close(gone)

        spawn(read())
        return channel


def link_to(address: str, kernel_id: str | None = None) -> Link:
    with _lock:
        if address not in _links or _links[address].closed:
            _links[address] = Link(address, kernel_id)
        return _links[address]


def default_link(kernel_id: str | None) -> Link:
    address = os.environ.get(HOST_VARIABLE)
    # A kernel's own children inherit the variable, but the server knows nothing of them.
    if address and kernel_id and (link := _reachable(address, kernel_id)) and link.knows_kernel:
        return link
    with _lock:
        return link_to(str(own_host(hosts_dir()).address))


def _reachable(address: str, kernel_id: str | None) -> Link | None:
    try:
        return link_to(address, kernel_id)
    except HostError as error:
        if error.__cause__ is None:  # It answered, and refused us.
            raise
        return None


@cache
def own_host(folder: Path) -> "Runner":
    """One per runtime directory, which is one per process unless the caller changes it."""
    from ..host.runner import Runner

    runner, pid = Runner(), os.getpid()
    atexit.register(lambda: pid == os.getpid() and runner.thread.run(runner.shut_down()))
    return runner


def _forget() -> None:
    """A forked child has none of our threads."""
    _links.clear()
    client_thread.cache_clear()
    own_host.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
