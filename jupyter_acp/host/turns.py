"""Runs a session's turns, one at a time: the queue, cancelling, silence and the budget."""

import asyncio
import logging
import time
from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING

from ..errors import AcpError, AuthRequiredError, LimitError
from ..loop import spawn
from ..rpc import describe
from ..transcript import settings
from ..transcript.budget import Budget
from ..transcript.recap import recap
from ..transcript.turn import TurnState
from ..transcript.values import Json, mapping, number, string
from .connection import Connection
from .conversation import text_block
from .prompts import prompt_blocks
from .requests import option

if TYPE_CHECKING:
    from .session import Session

#: Agents report usage just before they end a turn, which is then better left to end.
_BUDGET_GRACE = 0.5


class Turns:
    def __init__(self, session: "Session") -> None:
        self._session, self._journal, self._state = session, session.journal, session.journal.state
        self._config = session.host.config
        self._tasks: dict[int, asyncio.Task[Json]] = {}
        self._one_at_a_time = asyncio.Lock()
        #: The turn whose prompt the agent is working on.
        self._sent: tuple[TurnState, Connection] | None = None
        self._deadline: asyncio.TimerHandle | None = None
        self._paused_for_budget = False
        self.notices: list[Json] = []
        self.ended_at = 0.0

    def submit(self, prompt: Json, *, fresh: bool = False) -> TurnState:
        """Queue a turn. A `fresh` one gets a conversation of its own."""
        if len(self._tasks) > self._config.max_queued_prompts:
            raise LimitError(
                f"{self._config.max_queued_prompts} prompts already wait for {self._state.name}. "
                "Let some finish, or raise AcpConfig.max_queued_prompts."
            )
        parts = [prompt, *prompt.get("attachments", [])]
        size = sum(len(each.get(key, "")) for each in parts for key in ("text", "data"))
        if size > self._config.max_record_bytes:
            raise LimitError("The prompt is larger than AcpConfig.max_record_bytes. Send less.")
        turn = self.begin(prompt)
        # The log has them masked; the agent gets them as the user gave them.
        as_given = replace(turn, prompt=prompt["text"], attachments=prompt.get("attachments", []))
        self.track(turn, spawn(self._run(turn, as_given, fresh)))
        return turn

    def begin(self, prompt: Json) -> TurnState:
        return self._journal.begin(agent=self._state.agent["name"], cwd=self._state.cwd, **prompt)

    def track(self, turn: TurnState, task: asyncio.Task[Json]) -> None:
        """End `turn` when `task` does, with the fields that it returns."""
        self._tasks[turn.number] = task
        task.add_done_callback(lambda _: self._end(turn, task))

    def cancel(self, turn: TurnState) -> None:
        if turn.number not in self._tasks or turn.cancel_requested:
            return
        self._journal.record(turn.number, "cancel")
        if self._sent and self._sent[0] is turn:
            self._interrupt()
        else:
            self._tasks[turn.number].cancel()

    def cancel_all(self) -> list[asyncio.Task[Json]]:
        for turn in list(self._journal.unfinished.values()):
            self.cancel(turn)
        return list(self._tasks.values())

    def abandon(self, error: AcpError) -> list[asyncio.Task[Json]]:
        """End every turn as having failed, not as having been stopped by the user."""
        self._session.requests.close_all("expired")
        for turn, task in self._tasks.items():
            self._session.requests.denials[turn] = error
            task.cancel()
        return list(self._tasks.values())

    def defer_notice(self, text: str, detail: str = "") -> None:
        """Say something at the start of the next turn."""
        self.notices.append({"level": "warning", "text": text, "detail": detail})

    def note_usage(self) -> None:
        if turn := self._session.intake.turn:
            usage = {**self._state.context, "cost": self._state.cost}
            self._journal.record(
                turn.number, "usage", usage=usage | {"currency": self._state.currency}
            )
        if self._sent and self._over_budget():
            asyncio.get_running_loop().call_later(_BUDGET_GRACE, self._pause, self._sent)

    async def _run(self, turn: TurnState, as_given: TurnState, fresh: bool) -> Json:
        async with self._one_at_a_time:
            return {"stop_reason": await self._converse(turn, as_given, fresh)}

    async def _converse(self, turn: TurnState, as_given: TurnState, fresh: bool) -> str:
        if not await self._may_spend(turn):
            return "cancelled"
        connection = await self._session.ready(fresh=fresh)
        if self._session.intake.turn:
            # Chunks carry no turn id, so stragglers of the last turn must arrive first.
            await asyncio.sleep(self.ended_at + self._config.late_update_wait - time.monotonic())
            connection = await self._session.ready()
        blocks = self._start(turn, as_given)
        while True:
            reason = await self._exchange(turn, connection, blocks)
            if reason != "cancelled" or turn.cancel_requested or not self._paused_for_budget:
                return reason
            if not await self._may_spend(turn):
                return "cancelled"
            connection = await self._session.ready()
            blocks = [text_block("You were paused. Continue where you stopped.")]

    def _start(self, turn: TurnState, as_given: TurnState) -> list[Json]:
        self._journal.record(turn.number, "start", settings=settings.labels(self._state.settings))
        blocks, unsent = prompt_blocks(as_given, as_given.prompt, self._state)
        for label in unsent:
            self.defer_notice(f"{label} was not sent: {turn.agent} cannot take such content.")
        while self.notices:
            self._journal.record(turn.number, "notice", **self.notices.pop(0))
        earlier = map(self._journal.turn, range(turn.number - 1, 0, -1))
        if replayed := list(takewhile(lambda each: each.replayed, earlier)):
            self._journal.patch(preamble=[*self._state.preamble, recap(replayed)])
        if not turn.prompt.startswith("/"):  # A slash command has to come first.
            blocks[:0] = [text_block(f"{each}\n\n") for each in self._state.preamble]
            self._journal.patch(preamble=[])
        self._journal.patch(has_context=True)
        return blocks

    async def _exchange(self, turn: TurnState, connection: Connection, blocks: list[Json]) -> str:
        intake = self._session.intake
        intake.turn, self._sent, self._paused_for_budget = turn, (turn, connection), False
        watcher = spawn(self._watch_silence(turn, connection))
        params = {"sessionId": self._state.agent_session, "prompt": blocks}
        try:
            response = await connection.call("session/prompt", params, None)
        except AcpError as error:
            if isinstance(error, AuthRequiredError):  # A new process will see the new login.
                self._journal.patch(has_context=self._answered_before())
                connection.stop()
            if turn.cancel_requested or self._paused_for_budget:
                return "cancelled"
            raise
        finally:
            watcher.cancel()
            if self._deadline:
                self._deadline.cancel()
            intake.release_held_text()
            self._session.tools.delegates.cancel()
            self._sent, self.ended_at = None, time.monotonic()
        reported = mapping(response.get("usage")).items()
        if tokens := {key: value for key, value in reported if number(value) is not None}:
            self._journal.record(turn.number, "usage", usage=tokens)
            self._journal.patch(tokens=self._state.tokens + tokens.get("totalTokens", 0))
        self._say_if_unmetered(turn)
        return string(response.get("stopReason"), "end_turn")

    def _say_if_unmetered(self, turn: TurnState) -> None:
        state, budget = self._state, self._budget
        if budget and not (state.tokens if budget.in_tokens else state.cost is not None):
            unit = "tokens" if budget.in_tokens else "cost"
            text = f"{turn.agent} has reported no {unit}, so the budget limits nothing."
            self._journal.record(turn.number, "notice", level="warning", text=text)

    def _answered_before(self) -> bool:
        return any(each.stop_reason not in (None, "error") for each in self._journal.index.values())

    def _end(self, turn: TurnState, task: asyncio.Task[Json]) -> None:
        del self._tasks[turn.number]
        requests = self._session.requests
        error = None if task.cancelled() else task.exception()
        end: Json = {"settings": settings.labels(self._state.settings), "stop_reason": "cancelled"}
        if task.cancelled() and turn.number in requests.denials and not turn.cancel_requested:
            end["stop_reason"] = "error"
        elif not task.cancelled():
            end |= {"stop_reason": "error"} if error else task.result()
        if error and not isinstance(error, AcpError):
            logging.getLogger(__name__).error("A turn failed", exc_info=error)
            error = AcpError(f"jupyter-acp failed: {error!r}. Please report this.")
        error = error or requests.denials.get(turn.number)
        requests.denials.pop(turn.number, None)
        requests.close_all("expired" if error else "withdrawn", turn)
        if isinstance(error, AcpError):
            end["error"] = describe(error)
        self._journal.record(turn.number, "end", **end)

    def _interrupt(self) -> None:
        assert self._sent
        turn, connection = self._sent
        connection.peer.notify("session/cancel", {"sessionId": self._state.agent_session})
        self._session.tools.delegates.cancel()
        self._session.requests.close_all("cancelled", turn)

        def stop_agent() -> None:
            text = f"{turn.agent} ignored the cancel and was stopped. The next prompt restarts it."
            self._journal.record(turn.number, "notice", level="warning", text=text)
            connection.stop(grace=0.2)

        if self._deadline:
            self._deadline.cancel()
        loop = asyncio.get_running_loop()
        self._deadline = loop.call_later(self._config.cancel_timeout, stop_agent)

    async def _watch_silence(self, turn: TurnState, connection: Connection) -> None:
        config, busy_at, version = self._config, time.monotonic(), turn.version
        while True:
            await asyncio.sleep(min(1.0, config.silence_notice / 2))
            if self._session.requests.open or self._session.tools.busy or turn.version != version:
                busy_at, version = time.monotonic(), turn.version
            quiet = time.monotonic() - max(busy_at, connection.heard_at)
            silence = None
            if quiet >= config.silence_notice:
                silence = {"seconds": int(quiet), "stderr": connection.stderr_tail()}
            if silence != turn.silence:
                turn.silence = silence
                self._journal.signal(turn.number).fire()
            if quiet >= config.silence_timeout:
                connection.stop(
                    LimitError(
                        f"{turn.agent} was silent for {quiet:.0f} s and was stopped. If it needs "
                        f"longer, raise AcpConfig.silence_timeout.\n{connection.stderr_tail()}"
                    )
                )

    @property
    def _budget(self) -> Budget | None:
        given = self._state.options.get("budget")
        return Budget.parse(given) if given else None

    def _over_budget(self) -> Budget | None:
        state, budget = self._state, self._budget
        if budget and budget.spent(state.cost, state.tokens) - state.budget_base >= budget.amount:
            return budget
        return None

    def _pause(self, sent: tuple[TurnState, Connection]) -> None:
        """The protocol has no pause, so the turn is cancelled and later told to go on."""
        if self._sent is sent and not self._paused_for_budget and self._over_budget():
            self._paused_for_budget = True
            self._interrupt()

    async def _may_spend(self, turn: TurnState) -> bool:
        state, budget = self._state, self._over_budget()
        if budget is None:
            return True
        spent = budget.spent(state.cost, state.tokens)
        amount = budget.format(budget.amount, state.currency)
        title = f"{budget.format(spent, state.currency)} spent, and the budget is {amount}."
        options = [
            option("continue", f"Allow another {amount}", "allow_once"),
            option("stop", "Stop", "reject_once"),
        ]
        answer = await self._session.requests.ask(turn, "budget", title=title, options=options)
        if answer.choice and answer.choice.id == "continue":
            self._journal.patch(budget_base=spent)
            return True
        self._journal.record(turn.number, "cancel")
        return False
