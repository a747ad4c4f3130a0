"""The job of an ordinary turn: its prompt goes to the agent, and the agent works until it stops."""

import asyncio
from itertools import takewhile

from ...errors import AcpError
from ...loop import spawn
from ...transcript import settings
from ...transcript.endings import FINISHED
from ...transcript.recap import recap
from ...transcript.records import End, Start
from ...transcript.turn import TurnState
from ...transcript.values import Json
from ..agent.agent import Agent
from ..journal.journal import Journal
from ..tools.delegates import Delegates
from .lifecycle import Lifecycle
from .spending import Spending
from .turns import Job, Step

#: Agents report usage just before they end a turn, which is then better left to end.
_BUDGET_GRACE = 0.5
#: How often in one turn an agent is told why we held back its edits, and so may try again.
_MOST_EXPLANATIONS = 3
#: An agent that never stops talking must not hold its turn open.
_MOST_LATE_WAITS = 10


class Readying(Step):
    """Has the agent running, with its conversation open. A `fresh` turn gets one of its own."""

    def __init__(self, lifecycle: Lifecycle, *, fresh: bool) -> None:
        self._lifecycle, self._fresh = lifecycle, fresh

    async def before(self, turn: TurnState) -> None:
        agent = await self._lifecycle.ready(fresh=self._fresh)
        await agent.await_stragglers()


class Lingering(Step):
    """Keeps the turn open for text that trails the agent's response, so that its readers get it."""

    def __init__(self, lifecycle: Lifecycle, seconds: float) -> None:
        self._lifecycle, self._seconds = lifecycle, seconds

    async def after(self, turn: TurnState) -> None:
        heard = None
        for _ in range(_MOST_LATE_WAITS):
            if not (turn.started_at and self._lifecycle.running) or turn.text == heard:
                return
            heard = turn.text
            await asyncio.sleep(self._seconds)


class Exchange(Job):
    def __init__(
        self, journal: Journal, lifecycle: Lifecycle, spending: Spending, delegates: Delegates
    ) -> None:
        self._journal, self._lifecycle = journal, lifecycle
        self._spending, self._delegates = spending, delegates
        #: Set while it has the prompt.
        self._agent: Agent | None = None
        self._paused = False

    async def run(self, turn: TurnState) -> End:
        agent = await self._lifecycle.ready()
        reason = await self._send(turn, agent, self._first_content(turn, agent))
        explained = 0
        while not turn.cancel_requested:
            more = agent.edits.take_explanations() * (explained < _MOST_EXPLANATIONS)
            explained += bool(more)
            if reason == "cancelled" and self._paused:
                more.append("You were paused. Continue where you stopped.")
            if more:
                await self._spending.before(turn)
            if not more or turn.cancel_requested:
                break
            agent = await self._lifecycle.ready()
            reason = await self._send(turn, agent, agent.content(["\n\n".join(more)], [])[0])
        agent.edits.take_explanations()
        # Lingering is no part of the time that it took.
        return End(reason, at=self._journal.clock.now())

    def interrupt(self, turn: TurnState) -> bool:
        if self._agent:
            self._agent.cancel(turn)
            self._delegates.cancel()
        return self._agent is not None

    def _first_content(self, turn: TurnState, agent: Agent) -> list[Json]:
        journal = self._journal
        journal.record(turn.number, Start(settings.labels(journal.state.settings)))
        with journal.editing() as state:
            earlier = map(journal.turn, range(turn.number - 1, 0, -1))
            if replayed := list(takewhile(lambda each: each.replayed, earlier)):
                state.preamble = [*state.preamble, recap(replayed)]
            preamble = []
            if not turn.prompt.startswith("/"):  # A slash command has to come first.
                preamble, state.preamble = [f"{each}\n\n" for each in state.preamble], []
            state.has_context = True
        content, unsent = agent.content([*preamble, turn.prompt], turn.attachments)
        for label in unsent:
            journal.defer_notice(f"{label} was not sent: {turn.agent} cannot take such content.")
        while journal.deferred:
            journal.record(turn.number, journal.deferred.pop(0))
        return content

    async def _send(self, turn: TurnState, agent: Agent, content: list[Json]) -> str:
        self._agent, self._paused = agent, False
        meter = spawn(self._pause_when_over_budget(turn))
        try:
            reason = await agent.prompt(turn, content)
            return "cancelled" if self._paused and reason == FINISHED else reason
        except AcpError:
            if turn.cancel_requested or self._paused:
                return "cancelled"
            raise
        finally:
            meter.cancel()
            self._agent = None
            self._delegates.cancel()
            if not agent.launch.spec.remote:
                agent.edits.show(turn)

    async def _pause_when_over_budget(self, turn: TurnState) -> None:
        """The protocol has no pause, so the turn is cancelled and later told to go on."""
        while not self._paused:
            if self._spending.exceeded:
                await asyncio.sleep(_BUDGET_GRACE)
                self._paused = bool(self._spending.exceeded)
            else:
                await self._journal.signal(0).wait()
        self.interrupt(turn)
