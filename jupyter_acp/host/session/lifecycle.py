"""Gives a session an agent when it needs one: starting it, and starting it again."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from ...catalog import Launch, require_startable
from ...errors import AcpError, UsageError
from ...loop import spawn
from ..agent.agent import Agent, Machine
from ..agent.background import Background
from ..journal.journal import Journal
from ..requests.requests import Requests
from ..tools.toolbox import Toolbox


class Lifecycle:
    def __init__(
        self,
        journal: Journal,
        requests: Requests,
        tools: Toolbox,
        machine: Machine,
        admit: Callable[[], None],
    ) -> None:
        self._journal, self._state, self._requests = journal, journal.state, requests
        self._tools, self._machine, self._admit = tools, machine, admit
        #: For the next process. No log has it, so a caller supplies it after a restart.
        self.launch: Launch | None = None
        #: The latest, whose process may have ended.
        self.agent: Agent | None = None
        self.background = Background(journal.wake)
        self._opening = asyncio.Lock()

    @property
    def running(self) -> Agent | None:
        return self.agent if self.agent and self.agent.alive else None

    @property
    def starting(self) -> bool:
        return self._opening.locked()

    def supply(self, launch: Launch) -> None:
        self.launch = launch
        self._journal.learn(launch.secrets)
        with self._journal.editing() as state:
            state.agent, state.cwd, state.env_names = launch.spec, launch.cwd, sorted(launch.env)

    def require_usable(self) -> Launch:
        if self._state.closed:
            raise UsageError(f"The session {self._state.name!r} is closed. Start another.")
        if self.launch is None:
            raise UsageError(
                f"The session {self._state.name!r} needs its environment again. "
                "Run its `%acp start` line."
            )
        return self.launch

    async def require_startable(self) -> Launch:
        """Comes before each new process."""
        await asyncio.to_thread(require_startable, launch := self.require_usable())
        self.require_usable()  # It may have been closed meanwhile.
        return launch

    @contextlib.asynccontextmanager
    async def exclusively(self) -> AsyncIterator[None]:
        """Nobody else starts or opens the agent meanwhile."""
        try:
            async with self._opening:
                yield
        finally:
            self._journal.wake()

    async def connected(self) -> Agent:
        """The agent, started if need be, whether or not it has a conversation."""
        async with self.exclusively():
            return await self.connect()

    async def ready(self, *, fresh: bool = False) -> Agent:
        """The agent, with the conversation open. With `fresh`, that is a new one."""
        anew = fresh and self._state.has_context
        if self.agent and self.agent.is_open and not (anew or self.starting):
            return self.agent

        async def work() -> Agent:
            async with self.exclusively():
                agent = await self.connect()
                if anew:
                    await agent.begin_anew()
                elif not agent.is_open:
                    await agent.open()
                return agent

        # A prompt that is cancelled leaves the agent starting, for the next one.
        task = spawn(work())
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(task)

    async def connect(self) -> Agent:
        """Only for use inside `exclusively`."""
        if running := self.running:
            return running
        await self._gone()  # Some agents refuse a conversation that another process has open.
        launch = await self.require_startable()
        self._admit()
        agent = Agent(
            launch, self._journal, self._requests, self._tools, self._machine, self.background
        )
        self.agent = agent
        self._tools.warm_up()
        await agent.greet()
        return agent

    async def stop(self, error: AcpError | None = None) -> None:
        """End the agent's process, and those of its delegates."""
        if self.agent:
            self.agent.stop(error)
        await self._tools.delegates.close_all()
        await self._gone()

    async def _gone(self) -> None:
        if self.agent and self.agent.gone:
            await asyncio.wait([self.agent.gone])
