"""A handle on one prompt and its reply."""

import asyncio
import time
import uuid
import warnings
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..errors import HostError, NotFoundError, ReturnValueError, UsageError, WaitTimeoutError
from ..rpc import revive
from ..transcript.diffs import Diff
from ..transcript.entries import Notice, PlanItem, ToolCall
from ..transcript.snapshot import call_from
from ..transcript.values import Json
from .returns import RETRIES, Returns
from .watching import Showing, Watcher

if TYPE_CHECKING:
    from .session import Session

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


class Turn:
    """Its attributes show the turn as it stands, so they grow until it is `done`."""

    def __init__(self, session: "Session", number: int, *, reused: bool = False) -> None:
        self.session, self.number = session, number
        #: Whether this is an earlier turn, shown in place of sending its prompt again.
        self.reused = reused
        self._link, self._frontend = session.link, session.frontend
        self._snapshot: Json = {}
        self._returns: Returns | None = None
        self._sent: Json = {}
        self._retries, self._unattended = 0, False
        self._settling = asyncio.Lock()

    def expect(self, returns: Returns | None, sent: Json, unattended: bool) -> None:
        """`sent` is what was submitted, on which a request for a better reply is modelled."""
        self._returns, self._sent, self._unattended = returns, sent, unattended

    @property
    def prompt(self) -> str:
        return str(self._get("prompt"))

    @property
    def agent(self) -> str:
        return str(self._get("agent"))

    @property
    def text(self) -> str:
        return str(self._get("text"))

    @property
    def thoughts(self) -> str:
        return str(self._get("thoughts"))

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [call_from(each) for each in self._get("tool_calls")]

    @property
    def diffs(self) -> list[Diff]:
        """The edits that went ahead. A rejected one is still on its tool call."""
        return [diff for call in self.tool_calls if call.went_ahead for diff in call.diffs]

    @property
    def plan(self) -> list[PlanItem]:
        return [PlanItem(**each) for each in self._get("plan")]

    @property
    def notices(self) -> list[Notice]:
        return [Notice(**each) for each in self._get("notices")]

    @property
    def usage(self) -> Json:
        """What the agent reported, in the protocol's names. `cost` is the session's so far."""
        return dict(self._get("usage"))

    @property
    def stop_reason(self) -> str | None:
        """None until the turn is done, and "error" if it failed."""
        reason: str | None = self._get("stop_reason")
        return reason

    @property
    def done(self) -> bool:
        return self.stop_reason is not None

    @property
    def cancelled(self) -> bool:
        """Whether the user stopped it. An agent may also say "cancelled" after a rejection."""
        return bool(self._get("cancel_requested"))

    @property
    def seconds(self) -> float | None:
        """How long the agent took, once the turn is done."""
        ended, started = self._get("ended_at"), self._snapshot["started_at"]
        return float(ended - started) if ended and started else None

    @property
    def reply(self) -> str:
        """The last message alone, without the remarks between tool calls."""
        self._get("messages")
        return reply_of(self._snapshot)

    @property
    def replayed(self) -> bool:
        return bool(self._get("replayed"))

    @property
    def value(self) -> Any:
        """The reply as the type given in `returns`. Waits for it."""
        if self._returns is None:
            raise UsageError("This turn has no value. Ask for one with returns=TYPE.")
        reply = reply_of(self.wait()._snapshot)
        if complaint := self._returns.complaint(reply):
            raise self._misfit(complaint)
        return self._returns.parse(reply)

    def cancel(self) -> None:
        self._link.call("turn.cancel", **self.address)

    def wait(self, timeout: float | None = None) -> "Turn":
        """Block until the turn ends, and raise if it failed. An interrupt cancels it."""
        return self.follow(self._frontend.watcher(show=False), timeout)

    def follow(self, watcher: Watcher, timeout: float | None = None) -> "Turn":
        for _ in self._watch(watcher, watcher.form, timeout):
            pass
        return self

    def __iter__(self) -> Iterator[Event]:
        for frame in self._watch(self._frontend.watcher(show=False), "events", None):
            yield from events(frame)

    def __await__(self) -> Generator[Any, None, "Turn"]:
        async def finished() -> Turn:
            async for _ in self._awatch("quiet"):
                pass
            return self

        return finished().__await__()

    async def __aiter__(self) -> AsyncIterator[Event]:
        async for frame in self._awatch("events"):
            for event in events(frame):
                yield event

    @property
    def address(self) -> Json:
        return {"session": self.session.id, "turn": self.number}

    def leave_unattended(self) -> None:
        self._link.notify("turn.unattended", **self.address)

    def saved(self, *, prompt: bool = False) -> Json:
        saved: Json = self._link.call(
            "turn.saved", prompt=prompt, reused=self.reused, **self.address
        )
        return saved

    def _repr_mimebundle_(self, **_: object) -> Json:
        return self._frontend.bundle(self)

    def __repr__(self) -> str:
        return f"<Turn {self.number} of {self.session.name}: {self.stop_reason or 'running'}>"

    def __str__(self) -> str:
        return self.text

    async def frames(self, form: str, *, unattended: bool) -> AsyncGenerator[Json, None]:
        """The one way to wait, under the blocking and async forms. Runs on the client's loop."""
        while True:
            number, view = self.number, uuid.uuid4().hex
            if unattended:
                self.leave_unattended()
            try:
                frame = await self._link.request("view.open", view=view, form=form, **self.address)
                yield frame
                while not frame["done"]:
                    yield (frame := await self._link.request("view.next", view=view))
            finally:
                self._link.notify("view.close", view=view)
            async with self._settling:
                if number == self.number and not await self._settle():
                    return

    async def _settle(self) -> bool:
        """Raise if the turn failed. Returns whether it was sent back for a better reply."""
        await self._refresh()
        data = self._snapshot
        await self.session.finished(self)
        if data["error"]:
            raise revive(data["error"])
        if self._returns is None or data["cancel_requested"]:
            return False
        complaint = self._returns.complaint(reply_of(data))
        if complaint is None:
            return False
        if self._retries == RETRIES:
            raise self._misfit(complaint)
        self._retries += 1
        text = f"That answer does not fit:\n{complaint}\n\n{self._returns.instruction}"
        key = self._sent.get("key") and f"{self._sent['key']}+{self._retries}"
        prompt = {"text": text, "key": key, "cell": self._sent.get("cell", {})}
        self.number, self.reused = await self.session.send(
            prompt, reuse=self.reused, unattended=self._unattended
        )
        self._snapshot = {}
        return True

    def _watch(self, watcher: Watcher, form: str, timeout: float | None) -> Iterator[Json]:
        deadline = None if timeout is None else time.monotonic() + timeout
        # A caller who waits for a limited time may mean to answer the requests afterwards.
        frames = self.frames(form, unattended=timeout is None and not watcher.attended)
        showing = Showing(self, watcher)
        step = None
        try:
            showing.begin()
            while True:
                step = self._link.thread.submit(_next(frames))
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
                self._link.thread.submit(frames.aclose())

    async def _awatch(self, form: str) -> AsyncIterator[Json]:
        watcher, thread = self._frontend.watcher(show=False), self._link.thread
        showing, frames = Showing(self, watcher), self.frames(form, unattended=not watcher.attended)
        with self._frontend.awaiting():
            while frame := await thread.awaited(_next(frames)):
                showing.take(frame)
                yield frame
        self._warn(watcher)

    def _interrupted(self, showing: Showing) -> None:
        if not self._link.call("turn.interrupt", **self.address):
            raise Restarting from None

        async def stopped() -> None:
            async with aclosing(self.frames("quiet", unattended=False)) as frames:
                async for frame in frames:
                    if frame["done"]:
                        return

        waiting = self._link.thread.submit(stopped())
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
        if not watcher.shows_notices:
            for notice in self._snapshot["notices"]:
                if notice["level"] in ("warning", "error") and not self._snapshot.get("warned"):
                    warnings.warn(f"{notice['text']} {notice['detail']}".strip(), stacklevel=5)
            self._snapshot["warned"] = True

    def _timed_out(self, timeout: float) -> WaitTimeoutError:
        asked = "".join(f" It waits for an answer to {r.title!r}." for r in self.session.pending)
        return WaitTimeoutError(
            f"The turn is still running after {timeout:g} s.{asked} Wait again, or cancel it."
        )

    def _misfit(self, complaint: str) -> ReturnValueError:
        text = self._snapshot["text"]
        error = ReturnValueError(
            f"The answer does not fit the type:\n{complaint}\nThe reply was:\n{text[-2000:]}"
        )
        error.text = text
        return error

    def _get(self, name: str) -> Any:
        self._link.thread.run(self._refresh())
        return self._snapshot[name]

    async def _refresh(self) -> None:
        try:
            known = self._snapshot.get("version")
            newer = await self._link.request("turn.get", known=known, **self.address)
            self._snapshot = newer or self._snapshot
        except (HostError, NotFoundError):
            if not self._snapshot.get("stop_reason"):
                raise


async def _next(frames: AsyncGenerator[Json, None]) -> Json | None:
    return await anext(frames, None)


def events(frame: Json) -> Iterator[Event]:
    for each in frame["ops"]:
        call = call_from(each["tool_call"]) if "tool_call" in each else None
        plan = [PlanItem(**item) for item in each["plan"]] if "plan" in each else None
        yield Event(each["kind"], each.get("text", ""), call, plan)


def reply_of(snapshot: Json) -> str:
    return next((each for each in reversed(snapshot["messages"]) if each.strip()), "")
