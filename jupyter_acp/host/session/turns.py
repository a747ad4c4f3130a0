"""Runs a session's turns one at a time, each through the same phases.

A turn is "queued" until it is first in line. While it is "preparing", each of its steps does its
part before the turn. Its job is then "running". While it is "finishing", the steps do their part
after the turn, in reverse order and however it went. Only then has it "ended".
"""

import asyncio
import contextlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from ...errors import AcpError
from ...loop import spawn
from ...rpc import describe
from ...transcript import settings
from ...transcript.records import Cancel, End
from ...transcript.turn import TurnState
from ..journal.journal import Journal
from ..requests.requests import Requests


class Step:
    """Work that surrounds a turn."""

    async def before(self, turn: TurnState) -> None:
        """It may end the turn here, by raising or by recording a `Cancel`."""

    async def after(self, turn: TurnState) -> None:
        """Runs if `before` returned. A cancel does not cut it short."""


class Job(ABC):
    """What one turn does."""

    @abstractmethod
    async def run(self, turn: TurnState) -> End: ...

    def interrupt(self, turn: TurnState) -> bool:
        """Have `run` return soon. False means that it should be cancelled as a task."""
        return False


class Turns:
    def __init__(self, journal: Journal, requests: Requests) -> None:
        self._journal, self._requests = journal, requests
        self._jobs: dict[int, tuple[Job, asyncio.Task[End]]] = {}
        #: By number. The first is being served, or has ended and is holding up the rest.
        self.line: list[int] = []
        self._holds: dict[int, asyncio.Future[Any]] = {}

    def add(
        self, turn: TurnState, job: Job, steps: Sequence[Step] = (), *, next_up: bool = False
    ) -> None:
        """Queue a turn that the journal has begun. `next_up` puts it ahead of those that wait."""
        self.line.insert(1 if next_up else len(self.line), turn.number)
        task = spawn(self._serve(turn, job, steps))
        self._jobs[turn.number] = (job, task)
        task.add_done_callback(lambda _: self._end(turn, task))

    def hold(self, turn: TurnState, work: asyncio.Future[Any]) -> None:
        """No later turn begins until `work`, which follows on from this one, is done."""
        if turn.number in self._jobs:
            self._holds[turn.number] = work

    async def ended(self, turn: TurnState) -> None:
        while not turn.done:
            await self._journal.signal(0).wait()

    def cancel(self, turn: TurnState) -> None:
        """Once its job is over, there is nothing left to cancel."""
        if turn.number not in self._jobs or turn.cancel_requested or turn.phase == "finishing":
            return
        self._journal.record(turn.number, Cancel())
        job, task = self._jobs[turn.number]
        if not job.interrupt(turn):
            task.cancel()

    @property
    def tasks(self) -> list[asyncio.Task[End]]:
        """One for each turn that has not ended."""
        return [task for _, task in self._jobs.values()]

    def abandon(self, error: AcpError) -> None:
        """End every turn as having failed, not as having been stopped by the user."""
        self._requests.close_all("expired")
        for number, (_, task) in self._jobs.items():
            self._requests.denials[number] = error
            task.cancel()

    async def _serve(self, turn: TurnState, job: Job, steps: Sequence[Step]) -> End:
        while self.line[0] != turn.number:
            await self._journal.signal(turn.number).wait()
        turn.phase = "preparing"
        async with contextlib.AsyncExitStack() as afterwards:
            try:
                for step in steps:
                    await step.before(turn)
                    afterwards.push_async_callback(step.after, turn)
                    if turn.cancel_requested:
                        return End("cancelled")
                turn.phase = "running"
                return await job.run(turn)
            finally:
                turn.phase = "finishing"

    def _end(self, turn: TurnState, task: asyncio.Task[End]) -> None:
        del self._jobs[turn.number]
        denial = self._requests.denials.pop(turn.number, None)
        error = None if task.cancelled() else task.exception()
        if task.cancelled():
            end = End("error" if denial and not turn.cancel_requested else "cancelled")
        else:
            end = End("error") if error else task.result()
        if error and not isinstance(error, AcpError):
            logging.getLogger(__name__).error("A turn failed", exc_info=error)
            error = AcpError(f"jupyter-acp failed: {error!r}. Please report this.")
        if isinstance(error := error or denial, AcpError):
            end.error = describe(error)
        if end.settings is None:
            end.settings = settings.labels(self._journal.state.settings)
        self._requests.close_all("expired" if error else "withdrawn", turn)
        self._journal.record(turn.number, end)
        if hold := self._holds.pop(turn.number, None):
            hold.add_done_callback(lambda _: self._leave(turn.number))
        else:
            self._leave(turn.number)

    def _leave(self, number: int) -> None:
        self.line.remove(number)
        if self.line:
            self._journal.signal(self.line[0]).fire()
