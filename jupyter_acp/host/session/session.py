"""One session as the host holds it. This wires its parts together; none of them knows of it."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from ...catalog import Launch
from ...errors import AcpError, UsageError
from ...transcript.records import Prompt
from ...wire.channel import Channel
from ...wire.results import Summary
from ..agent.agent import Machine
from ..journal.journal import Journal
from ..requests.requests import Requests
from ..tools.delegates import Delegates
from ..tools.endpoint import Endpoint
from ..tools.toolbox import Toolbox
from .lifecycle import Lifecycle
from .prompting import Order, Prompting
from .turns import Turns


@dataclass(frozen=True)
class Services:
    """What a session needs of its host."""

    machine: Machine
    endpoint: Callable[[], Endpoint]
    #: Called before an agent's process starts. It raises if there is no room for one.
    admit: Callable[[], None]
    create: Callable[[], "Session"]
    release: Callable[["Session"], None]


class Session:
    def __init__(self, journal: Journal, services: Services) -> None:
        machine, self._services = services.machine, services
        self.journal, self.state = journal, journal.state
        self.requests = requests = Requests(journal)
        delegates = Delegates(journal, requests, machine.config, self._hire)
        self.tools = Toolbox(journal, requests, delegates, machine.pages, services.endpoint)
        self.lifecycle = Lifecycle(journal, requests, self.tools, machine, services.admit)
        self.turns = Turns(journal, requests)
        self.prompting = Prompting(
            journal, requests, self.tools, self.lifecycle, self.turns, machine.config
        )
        #: The kernels and scripts that have a handle, each with its kernel's id.
        self.holders: dict[Channel, str | None] = {}
        self.used_at = time.monotonic()

    @property
    def status(self) -> str:
        if self.state.closed:
            return "closed"
        if self.requests.open:
            return "waiting"
        if self.journal.unfinished:
            return "running"
        if self.lifecycle.starting:
            return "starting"
        return "idle" if self.lifecycle.running else "stopped"

    def summary(self) -> Summary:
        agent = self.lifecycle.running
        pid = agent.pid if agent else None
        return msgspec.structs.replace(self.journal.card(), status=self.status, pid=pid)

    def offer_delegates(self, launches: dict[str, Launch]) -> None:
        self.tools.delegates.launches = launches
        self.journal.learn(secret for each in launches.values() for secret in each.secrets)

    def send(self, text: str) -> None:
        self.prompting.submit(Order(Prompt(text)))

    def require_idle(self) -> None:
        if self.journal.unfinished:
            raise UsageError(f"{self.state.name} is in a turn. Let it finish, or `%acp cancel`.")

    def cancel_all(self) -> int:
        self.prompting.cancel_all()
        return len(self.turns.tasks)

    async def stop(self, error: AcpError | None = None) -> None:
        """End the agent's process. Its turns are cancelled, or else fail with `error`."""
        if error:
            self.turns.abandon(error)
        else:
            self.cancel_all()
        turns = self.turns.tasks
        await self.lifecycle.stop(error)
        if turns:
            await asyncio.wait(turns)

    async def close(self) -> None:
        await self._end()
        self._services.release(self)

    async def discard(self) -> None:
        """Close it, and delete its log."""
        await self._end()
        self.journal.log.delete()
        self._services.release(self)

    async def _end(self) -> None:
        self._mark_closed()
        self.cancel_all()
        if agent := self.lifecycle.running:
            await agent.close()
        await self.stop()
        async with self.lifecycle.exclusively():  # A start under way may have undone all that.
            self._mark_closed()
            await self.lifecycle.stop()
        if self.requests.callers is None:  # A delegate's jobs are its caller's.
            await self.lifecycle.background.stop_all()

    def _mark_closed(self) -> None:
        with self.journal.editing() as state:
            state.closed = True

    def _hire(self, launch: Launch) -> "Session":
        delegate = self._services.create()
        delegate.lifecycle.supply(launch)
        delegate.requests.callers = self.requests
        delegate.lifecycle.background = self.lifecycle.background
        return delegate
