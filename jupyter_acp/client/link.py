"""A connection to a host: the server's if this kernel has one, or else one in this process."""

import asyncio
import contextlib
import json
import os
import threading
from collections.abc import Callable
from functools import cache, partial
from multiprocessing.util import Finalize
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from .. import forks
from .._version import WIRE_VERSION, __version__
from ..errors import HostError
from ..loop import LoopThread, spawn
from ..rpc import encode, pump
from ..storage import HOST_VARIABLE, hosts_dir
from ..wire.channel import Channel, Handlers
from ..wire.checking import plain
from ..wire.commands import Hello
from ..wire.declaring import Command
from ..wire.results import Greeting

if TYPE_CHECKING:
    from ..host.runner import Runner

R = TypeVar("R")
_links: dict[str, "Link"] = {}
_lock, _starting = threading.Lock(), threading.Lock()
_GONE = (
    "The process that held the session has stopped, or is on another machine. "
    "Run `%acp start` again (in Python: jupyter_acp.attach) to resume."
)
#: What a host may ask of this process. Handlers run on the client's loop.
HANDLERS: "Handlers[Link]" = Handlers()


@cache
def client_thread() -> LoopThread:
    return LoopThread("acp-client")


class Link:
    """Each process that uses it connects for itself, so it can be inherited or pickled."""

    def __init__(self, address: str, kernel_id: str | None) -> None:
        self._address, self._kernel_id = address, kernel_id
        self._openings: dict[LoopThread, asyncio.Task[tuple[Channel, Greeting]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _link, (self._address, self._kernel_id)

    @property
    def thread(self) -> LoopThread:
        with _starting:
            return client_thread()

    @property
    def closed(self) -> bool:
        opening = self._openings.get(self.thread)
        if opening is None or not opening.done():
            return False
        return opening.exception() is not None or opening.result()[0].closed

    @property
    def on_server(self) -> bool:
        """Whether the host is a Jupyter server's, and so outlives this process."""
        return self.greeting().server

    def greeting(self) -> Greeting:
        opening = self._openings.get(self.thread)
        return (
            opening.result() if opening and opening.done() else self.thread.run(self._opened())
        )[1]

    def call(self, command: Command[R]) -> R:
        return self.thread.run(self.request(command))

    async def request(self, command: Command[R]) -> R:
        """Only for use on the client's loop."""
        channel, _ = await self._opened()
        return await channel.request(command)

    def notify(self, command: Command[Any]) -> None:
        async def send() -> None:
            with contextlib.suppress(HostError):
                (await self._opened())[0].notify(command)

        self.thread.submit(send())

    def call_named(self, name: str, fields: dict[str, Any]) -> Any:
        return self.thread.run(self.request_named(name, plain(fields)))

    async def request_named(self, name: str, fields: dict[str, Any]) -> Any:
        """For passing on what is plain data on both sides. The host validates it."""
        channel, _ = await self._opened()
        return await channel.peer.request(name, fields)

    async def _opened(self) -> tuple[Channel, Greeting]:
        if (thread := self.thread) not in self._openings:
            self._openings[thread] = spawn(self._open())
        return await asyncio.shield(self._openings[thread])

    async def _open(self) -> tuple[Channel, Greeting]:
        try:
            details = json.loads(Path(self._address).read_text())
            channel = await self._connect(details["port"], details["token"])
        except (OSError, ValueError) as error:
            raise HostError(_GONE) from error
        return channel, await channel.request(Hello(WIRE_VERSION, __version__, self._kernel_id))

    async def _connect(self, port: int, token: str) -> Channel:
        reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=1 << 40)
        writer.write(token.encode())
        channel = Channel(lambda sent: writer.write(encode(sent)), partial(HANDLERS.serve, self))

        async def read() -> None:
            await pump(reader, channel.peer)
            writer.close()
            channel.peer.close(HostError(_GONE))

        spawn(read())
        return channel


def link_to(address: str, kernel_id: str | None = None) -> Link:
    """Raises if the host cannot be reached."""
    link = _link(address, kernel_id)
    link.greeting()
    return link


def _link(address: str, kernel_id: str | None) -> Link:
    with _lock:
        if address not in _links or _links[address].closed:
            _links[address] = Link(address, kernel_id)
        return _links[address]


def default_link(kernel_id: str | None) -> Link:
    address = os.environ.get(HOST_VARIABLE)
    # A kernel's own children inherit the variable, but the server knows nothing of them.
    link = _reachable(address, kernel_id) if address and kernel_id else None
    if link and link.greeting().knows_kernel:
        return link
    with _lock:
        runner = own_host(hosts_dir())
    return link_to(str(runner.address))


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

    runner = Runner()
    at_exit(lambda: runner.thread.run(runner.shut_down()), last=True)
    return runner


def at_exit(work: Callable[[], object], *, last: bool = False) -> None:
    """Unlike `atexit`, this serves a pool's workers too, and no forked child inherits it.

    It runs once the `multiprocessing` children have ended, since they may be using our sessions.
    """
    Finalize(None, work, exitpriority=-2 if last else -1)


def _forget() -> None:
    """A forked child has none of our threads."""
    global _lock, _starting
    _lock, _starting = threading.Lock(), threading.Lock()
    client_thread.cache_clear()
    own_host.cache_clear()


forks.in_child(_forget)
