"""A connection to a host: the server's if this kernel has one, or else one in this process."""

import asyncio
import atexit
import json
import os
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._version import WIRE_VERSION, __version__
from ..errors import HostError
from ..loop import LoopThread, spawn
from ..rpc import METHOD_NOT_FOUND, Peer, RpcError, encode, pump
from ..storage import HOST_VARIABLE, hosts_dir
from ..transcript.values import Json

if TYPE_CHECKING:
    from ..host.runner import Runner

_links: dict[str, "Link"] = {}
_lock = threading.RLock()
#: What a host may ask of this process, by method. Handlers run on the client's loop.
HANDLERS: dict[str, Callable[..., Any]] = {}


@cache
def client_thread() -> LoopThread:
    return LoopThread("acp-client")


class Link:
    def __init__(self, address: str, kernel_id: str | None) -> None:
        self.thread = client_thread()
        try:
            self._peer = self.thread.run(self._connect(json.loads(Path(address).read_text())))
        except (OSError, ValueError) as error:
            raise HostError(f"The host of {address} is gone.") from error
        hello = self.call("hello", wire=WIRE_VERSION, version=__version__, kernel=kernel_id)
        #: Whether the host is a Jupyter server's, and so outlives this process.
        self.on_server: bool = hello["server"]
        self.knows_kernel: bool = hello["knows_kernel"]

    @property
    def closed(self) -> bool:
        return self._peer.closed is not None

    def call(self, method: str, /, **params: Any) -> Any:
        return self.thread.run(self.request(method, **params))

    async def request(self, method: str, /, **params: Any) -> Any:
        """Only for use on the client's loop."""
        return await self._peer.request(method, params)

    def notify(self, method: str, /, **params: Any) -> None:
        self.thread.loop.call_soon_threadsafe(self._peer.notify, method, params)

    async def _connect(self, details: Json) -> Peer:
        reader, writer = await asyncio.open_connection("127.0.0.1", details["port"], limit=1 << 40)
        writer.write(details["token"].encode())
        peer = Peer(lambda message: writer.write(encode(message)), _handle)

        async def read() -> None:
            await pump(reader, peer)
            writer.close()
            advice = "Run `%acp start` again (in Python: jupyter_acp.attach) to resume."
            peer.close(HostError(f"The process that held the session has stopped. {advice}"))

        spawn(read())
        return peer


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


def _handle(method: str, params: Json) -> Any:
    if method not in HANDLERS:
        raise RpcError(METHOD_NOT_FOUND, f"This caller cannot do {method}.")
    return HANDLERS[method](**params)


def _forget() -> None:
    """A forked child has none of our threads."""
    _links.clear()
    client_thread.cache_clear()
    own_host.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
