"""Waiting for a turn: by blocking, by awaiting, or by iterating."""

import time
import uuid
import warnings
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, Self

from ..errors import (
    ReturnValueError,
    TurnCancelledError,
    TurnCutShortError,
    UsageError,
    WaitTimeoutError,
)
from ..render.words import shortfall
from ..rpc import revive
from ..transcript.answers import answer_in
from ..transcript.entries import PlanItem, ToolCall
from ..transcript.snapshot import TurnSnapshot, call_from
from ..wire import commands
from ..wire.checking import argument
from ..wire.commands import Form
from ..wire.results import Bundle, Card, Frame, Settled
from .frontend import Frontend
from .link import Link
from .reading import TurnReader
from .returns import Returns
from .watching import Showing, Watcher

#: How long an interrupted caller waits for the agent to stop.
_CANCEL_SECONDS = 1.2


class Restarting(KeyboardInterrupt):
    """The interrupt that Jupyter sends before it restarts the kernel. The turn goes on."""


@dataclass(frozen=True)
class Event:
    """More "text", more "thought", or a "tool_call" or the "plan" in its latest state."""

    kind: str
    text: str = ""
    tool_call: ToolCall | None = None
    plan: list[PlanItem] | None = None


class TurnWaiter(TurnReader):
    """Where the host asks again for a typed answer, this moves on to that turn."""

    def __init__(
        self,
        frontend: Frontend,
        link: Link,
        card: Card,
        number: int,
        reused: bool,
        returns: Returns | None,
    ) -> None:
        super().__init__(link, card, number, reused=reused)
        self._frontend, self._returns = frontend, returns
        self._warned_of: set[int] = set()
        #: Whether the host may yet ask again, and how many waits are following it.
        self._unsettled, self._waits = returns is not None, 0

    def snapshot(self) -> TurnSnapshot:
        """A typed turn is not done while a better answer is on its way."""
        while (turn := super().snapshot()).stop_reason and self._unsettled and not self._waits:
            self._move_on(self.number, self.link.call(commands.Settle(*self.address, True)))
        return turn

    @property
    def finished(self) -> bool:
        """Whether the agent came to the end of its work. A turn can be `done` without that."""
        return self.snapshot().finished

    def require_finished(self) -> None:
        """For a turn that is `done`."""
        turn = self.snapshot()
        if turn.error:
            raise revive(turn.error)
        if turn.cancel_requested:
            raise TurnCancelledError(shortfall(turn))
        if not turn.finished:
            advice = "Reword it." if turn.stop_reason == "refusal" else "Prompt again to go on."
            raise TurnCutShortError(f"{shortfall(turn)} {advice}")

    @property
    def value(self) -> Any:
        """The reply as the type given in `returns`. Waits for it."""
        return (self.wait() if self._returns else self).value_now()

    def value_now(self) -> Any:
        """The same without waiting, for a turn that is `done`."""
        if self._returns is None:
            raise UsageError("This turn has no value. Ask for one with returns=TYPE.")
        if not (turn := self.snapshot()).finished:
            raise self._no_value(f"There is no answer. {shortfall(turn)} Send the prompt again.")
        answer = answer_in(self.reply)
        if complaint := self._returns.complaint(answer):
            raise self._misfit(complaint)
        return self._returns.parse(answer)

    def wait(self, timeout: float | None = None) -> Self:
        """Block until the turn ends, and raise if it failed. An interrupt cancels it."""
        timeout = argument("timeout", timeout, float | None)
        return self.follow(self._frontend.watcher(show=False), timeout)

    def follow(self, watcher: Watcher, timeout: float | None = None) -> Self:
        for _ in self._watch(watcher, watcher.form, timeout):
            pass
        return self

    def __iter__(self) -> Iterator[Event]:
        for frame in self._watch(self._frontend.watcher(show=False), "events", None):
            yield from self._results(frame)

    def __await__(self) -> Generator[Any, None, Self]:
        async def finished() -> Self:
            async for _ in self._awatch("quiet"):
                pass
            return self

        return finished().__await__()

    async def __aiter__(self) -> AsyncIterator[Event]:
        async for frame in self._awatch("events"):
            for event in self._results(frame):
                yield event

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        return self._frontend.bundle(self)

    async def frames(self, form: Form, *, unattended: bool) -> AsyncGenerator[Frame, None]:
        """The one way to wait, under the blocking and async forms. Runs on the client's loop."""
        self._waits += 1
        try:
            while True:
                number, view = self.number, uuid.uuid4().hex
                if unattended:
                    self.leave_unattended()
                try:
                    target = commands.Target(session=self.card.id, turn=number, form=form)
                    yield (frame := await self.link.request(commands.OpenView(view, target)))
                    while not frame.done:
                        yield (frame := await self.link.request(commands.NextFrame(view)))
                finally:
                    self.link.notify(commands.CloseView(view))
                settled = await self.link.request(commands.Settle(self.card.id, number, True))
                self._move_on(number, settled)
                if self.number == number:
                    self._raise_if_failed(settled)
                    return
        finally:
            self._waits -= 1

    def _move_on(self, number: int, settled: Settled) -> None:
        if number != self.number:  # Another waiter has done so already.
            return
        if settled.retry and self._returns:
            self.number, self.reused, self._snapshot = settled.retry, settled.retry_reused, None
        else:
            self._snapshot, self._unsettled = settled.turn, False

    def _raise_if_failed(self, settled: Settled) -> None:
        if settled.turn.error:
            raise revive(settled.turn.error)
        if settled.misfit and settled.turn.finished and self._returns:
            raise self._misfit(settled.misfit)

    def _results(self, frame: Frame) -> Iterator[Event]:
        for event in events(frame):
            self._whole(event.text)
            yield event

    def _watch(self, watcher: Watcher, form: Form, timeout: float | None) -> Iterator[Frame]:
        deadline = None if timeout is None else time.monotonic() + timeout
        # A caller who waits for a limited time may mean to answer the requests afterwards.
        frames = self.frames(form, unattended=timeout is None and not watcher.attended)
        showing = Showing(self, watcher)
        step = None
        try:
            showing.begin()
            while True:
                step = self.link.thread.submit(next_frame(frames))
                # Even with no time to wait, the host is asked once.
                self._frontend.block(step, deadline if showing.seen else None, watcher)
                if not step.done() and not self.done:
                    raise self._timed_out(timeout or 0)
                if (frame := step.result()) is None:
                    return self._warn(watcher)
                showing.take(frame)
                yield frame
        except KeyboardInterrupt:
            self._interrupted(showing)
            raise
        finally:
            if step and not step.cancel():
                self.link.thread.submit(frames.aclose())

    async def _awatch(self, form: Form) -> AsyncIterator[Frame]:
        watcher, thread = self._frontend.watcher(show=False), self.link.thread
        showing, frames = Showing(self, watcher), self.frames(form, unattended=not watcher.attended)
        with self._frontend.awaiting():
            while frame := await thread.awaited(next_frame(frames)):
                showing.take(frame)
                yield frame
        self._warn(watcher)

    def _interrupted(self, showing: Showing) -> None:
        if not self.link.call(commands.Interrupt(*self.address)):
            raise Restarting from None

        async def stopped() -> None:
            async with aclosing(self.frames("quiet", unattended=False)) as frames:
                async for frame in frames:
                    if frame.done:
                        return

        waiting = self.link.thread.submit(stopped())
        self._frontend.block(waiting, time.monotonic() + _CANCEL_SECONDS, Watcher())
        waiting.cancel()
        showing.end()
        if not self.done:
            raise KeyboardInterrupt(
                "cancelled, but the agent is still running. It is stopped soon if it does not "
                "obey; `%acp stop` ends it now."
            ) from None

    def _warn(self, watcher: Watcher) -> None:
        """A caller who is shown nothing must still learn, say, that earlier context is gone."""
        if self._snapshot and not watcher.shows_notices and self.number not in self._warned_of:
            self._warned_of.add(self.number)
            for notice in self._snapshot.notices:
                if notice["level"] in ("warning", "error"):
                    warnings.warn(f"{notice['text']} {notice['detail']}".strip(), stacklevel=5)

    def _timed_out(self, timeout: float) -> WaitTimeoutError:
        asked = "".join(f" It waits for an answer to {r.title!r}." for r in self.questions())
        return WaitTimeoutError(
            f"The turn is still running after {timeout:g} s.{asked} Wait again, or cancel it."
        )

    def _misfit(self, reason: str) -> ReturnValueError:
        return self._no_value(f"The answer does not fit the type:\n{reason}")

    def _no_value(self, message: str) -> ReturnValueError:
        error = ReturnValueError(message)
        error.text = self._snapshot.text if self._snapshot else ""
        return error


async def next_frame(frames: AsyncGenerator[Frame, None]) -> Frame | None:
    return await anext(frames, None)


def events(frame: Frame) -> Iterator[Event]:
    for each in frame.events:
        call = call_from(each.tool_call) if each.tool_call else None
        yield Event(each.kind, each.text, call, each.plan)
