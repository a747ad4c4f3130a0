"""One session as the host holds it: its journal, and its agent while that runs."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

from ..catalog import Launch
from ..errors import AcpError, UsageError
from ..loop import spawn
from ..render.saved import warm_up
from ..rpc import Peer
from ..transcript.values import Json
from .connection import Connection
from .conversation import Conversation, initialize
from .intake import Intake
from .journal import Journal
from .requests import Requests
from .tools.toolbox import Toolbox
from .turns import Turns

if TYPE_CHECKING:
    from .host import Host

T = TypeVar("T")


class Session:
    def __init__(self, host: "Host", journal: Journal) -> None:
        self.host, self.journal, self.state = host, journal, journal.state
        #: Has the values of environment variables, so a handle supplies it after a restart.
        self.launch: Launch | None = None
        #: The latest agent process, which may have ended.
        self.connection: Connection | None = None
        self.intake, self.requests, self.turns = Intake(self), Requests(journal), Turns(self)
        self.tools = Toolbox(self)
        #: The links of the kernels and scripts that have a handle, each with its kernel's id.
        self.holders: dict[Peer, str | None] = {}
        self.used_at = time.monotonic()
        self._open = False
        self._opening = asyncio.Lock()
        self._ending: set[asyncio.Future[Any]] = set()

    @property
    def running(self) -> bool:
        return self.connection is not None and self.connection.alive

    @property
    def status(self) -> str:
        if self.state.closed:
            return "closed"
        if self.requests.open:
            return "waiting"
        if self.journal.unfinished:
            return "running"
        if self._opening.locked():
            return "starting"
        return "idle" if self.running else "stopped"

    @property
    def folders(self) -> list[str]:
        extra = map(os.path.expanduser, self.state.agent["extra_folders"])
        return [self.state.cwd, *(os.path.normpath(os.path.join(self.state.cwd, e)) for e in extra)]

    def summary(self) -> Json:
        pid = self.connection.pid if self.connection and self.running else None
        return {**self.journal.card(), "status": self.status, "pid": pid}

    def supply(self, launch: Launch) -> None:
        self.launch = launch
        self.journal.mask.add(launch.secrets)
        self.journal.patch(agent=launch.spec, cwd=launch.cwd, env_names=sorted(launch.env))

    def require_usable(self) -> None:
        if self.state.closed:
            raise UsageError(f"The session {self.state.name!r} is closed. Start another.")
        if self.launch is None:
            raise UsageError(
                f"The session {self.state.name!r} needs its environment again. "
                "Run its `%acp start` line."
            )

    async def connected(self) -> Connection:
        """The agent's process, started if need be, whether or not it has a conversation."""
        async with self._opening:
            return await self._connect()

    async def ready(self, *, fresh: bool = False) -> Connection:
        """The agent's process, with the conversation open."""
        if fresh and self.state.has_context:
            await self.open_with(Conversation.begin)
        elif not (self._open and self.running) or self._opening.locked():
            await self.open_with(self._open_once)
        assert self.connection
        return self.connection

    async def open_with(self, opener: Callable[[Conversation], Awaitable[T]]) -> T:
        async def work() -> T:
            try:
                async with self._opening:
                    connection = await self._connect()
                    try:
                        result = await opener(Conversation(self, connection))
                    except AcpError:
                        connection.stop()
                        raise
                    self._open = True
                    return result
            finally:
                self.journal.wake()

        # A prompt that is cancelled leaves the agent starting, and never half set up.
        task = spawn(work())
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(task)

    async def change(self, name: str, value: str | bool) -> None:
        name = await Conversation(self, await self.ready()).change(name, value)
        chosen = {**self.state.chosen, name: value}
        self.journal.patch(chosen=chosen)

    async def stop(self, error: AcpError | None = None) -> None:
        """End the agent's process. Its turns are cancelled, or else fail with `error`."""
        turns = self.turns.abandon(error) if error else self.turns.cancel_all()
        if self.connection:
            self.connection.stop(error)
        await self.tools.delegates.close_all()
        if pending := [*turns, *self._ending]:
            await asyncio.wait(pending)

    async def close(self) -> None:
        self.journal.patch(closed=True)
        self.turns.cancel_all()
        connection = self.connection
        if connection and self._open and self.state.offers("sessionCapabilities", "close"):
            closing = connection.call("session/close", {"sessionId": self.state.agent_session})
            await asyncio.gather(asyncio.wait_for(closing, 2), return_exceptions=True)
        await self.stop()

    async def discard(self) -> None:
        """Close it, and delete its log."""
        await self.close()
        self.journal.log.delete()
        self.host.release(self)

    async def _open_once(self, conversation: Conversation) -> None:
        if not self._open:
            await conversation.open()

    async def _connect(self) -> Connection:
        if self.connection and self.running:
            return self.connection
        self.require_usable()
        assert self.launch
        if self._ending:  # Some agents refuse a conversation that another process has open.
            await asyncio.wait(self._ending)
        self.host.check_capacity()
        self.intake, host = Intake(self), self.host
        connection = self.connection = Connection(
            self.launch,
            host.config,
            host.watchdog,
            self.journal.mask,
            self.intake.handle,
            self._ended,
        )
        if host.jupyter:
            spawn(asyncio.to_thread(warm_up))
        if self.tools.offered():
            host.endpoint()  # It loads while the agent does.
        try:
            await initialize(connection)
        except BaseException:
            connection.stop(grace=0)
            raise
        self.journal.patch(hello=connection.hello)
        return connection

    def _ended(self) -> None:
        assert self.connection
        self._open = False
        self.intake.release_held_text()
        self.requests.close_all("expired")
        self.tools.revoke_token()
        ending = asyncio.gather(self.connection.stop(), *self.intake.terminals.release_all())
        self._ending.add(ending)
        ending.add_done_callback(self._ending.discard)
        self.journal.wake()
