"""What becomes of a prompt, whoever sent it: reused, replayed or sent, and asked again if unfit."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import msgspec

from ...config import AcpConfig
from ...errors import LimitError
from ...loop import spawn
from ...render.words import shortfall
from ...transcript.answers import MISFIT, answer_in, instruction, last_said
from ...transcript.endings import finished
from ...transcript.records import Prompt
from ...transcript.turn import TurnState
from ...wire.results import Verdict
from ..journal.journal import Journal
from ..requests.requests import Requests
from ..tools.toolbox import Toolbox
from .exchange import Exchange, Lingering, Readying
from .jobs import Replaying
from .lifecycle import Lifecycle
from .replay import Recorded, Replay, worth_keeping
from .reuse import earlier_turn
from .spending import Spending
from .turns import Turns
from .typed import Wanted
from .vetting import Vetting

_RETRIES = 2


@dataclass(frozen=True)
class Order:
    prompt: Prompt
    wanted: Wanted | None = None
    #: Whether an earlier turn with the prompt's key may stand in for it.
    reuse: bool = False
    #: Send it even if the replay file has it.
    rerun: bool = False
    fresh: bool = False
    unattended: bool = False
    #: Only a page takes the reply, and it shows late text by itself.
    live: bool = False
    #: How many answers that did not fit have come before.
    misfits: int = 0


class Prompting:
    def __init__(
        self,
        journal: Journal,
        requests: Requests,
        tools: Toolbox,
        lifecycle: Lifecycle,
        turns: Turns,
        config: AcpConfig,
    ) -> None:
        self._journal, self._requests, self._tools = journal, requests, tools
        self._lifecycle, self._turns, self._config = lifecycle, turns, config
        self._spending = Spending(journal, requests)
        self.replay: Replay | None = None
        self._verdicts: dict[int, asyncio.Task[Verdict]] = {}

    def submit(self, order: Order) -> tuple[TurnState, bool]:
        """The turn, and whether it is an earlier one."""
        self._lifecycle.require_usable()
        prompt, typed, replay = _as_sent(order), order.wanted is not None, self.replay
        slot = replay.take(prompt, rerun=order.rerun, typed=typed) if replay else None
        earlier = earlier_turn(self._journal, prompt.key, typed=typed) if order.reuse else None
        turn = earlier or self._begin(order, prompt, slot.recorded if slot else None)
        if order.unattended and not earlier:
            self._requests.leave_unattended(turn)
        if typed or slot:
            recording = (
                partial(replay.fill, slot) if replay and slot and not slot.recorded else None
            )
            followed, prior = replace(order, reuse=bool(earlier)), self._verdicts.get(turn.number)
            verdict = spawn(self._conclude(followed, turn, recording, prior))
            verdict.add_done_callback(lambda done: done.cancelled() or done.exception())
            self._verdicts[turn.number] = verdict
            self._turns.hold(turn, verdict)
        return turn, earlier is not None

    async def verdict(self, turn: TurnState) -> Verdict:
        """Waits for the turn to end, and for whatever follows from that."""
        await self._turns.ended(turn)
        if task := self._verdicts.get(turn.number):
            return await asyncio.shield(task)
        index = self._journal.index  # The turn is from before this process held the session.
        if retry := next((n for n in reversed(index) if index[n].retry_of == turn.number), None):
            return Verdict(retry=retry)
        schema = index[turn.number].returns
        return Verdict() if schema is None else (await self._judge(turn, Wanted(schema)))[0]

    def cancel(self, turn: TurnState) -> None:
        """The turn, or else the one in which the agent is asked for a better answer."""

        def cancel_retry(verdict: asyncio.Task[Verdict]) -> None:
            if not (verdict.cancelled() or verdict.exception()) and (n := verdict.result().retry):
                self.cancel(self._journal.turn(n))

        self._turns.cancel(turn)
        if verdict := self._verdicts.get(turn.number):
            verdict.add_done_callback(cancel_retry)

    def cancel_all(self) -> None:
        for number in list(self._turns.line):
            self.cancel(self._journal.turn(number))

    def _begin(self, order: Order, prompt: Prompt, recorded: Recorded | None) -> TurnState:
        journal, next_up = self._journal, order.misfits > 0
        if recorded:
            turn = journal.copy_turn(recorded.prompt, recorded.body)
            self._turns.add(turn, Replaying(journal, self._tools, recorded.end), next_up=next_up)
            return turn
        self._check_limits(prompt, queued=0 if next_up else len(journal.unfinished))
        turn = journal.begin(prompt)
        readying = Readying(self._lifecycle, fresh=order.fresh)
        steps = [self._spending, Vetting(self._lifecycle), readying]
        if not order.live or order.wanted or self.replay:
            steps.append(Lingering(self._lifecycle, self._config.late_update_wait))
        job = Exchange(journal, self._lifecycle, self._spending, self._tools.delegates)
        self._turns.add(turn, job, steps, next_up=next_up)
        return turn

    def _check_limits(self, prompt: Prompt, queued: int) -> None:
        config = self._config
        if queued > config.max_queued_prompts:
            raise LimitError(
                f"{config.max_queued_prompts} prompts already wait for {self._journal.state.name}. "
                "Let some finish, or raise AcpConfig.max_queued_prompts."
            )
        attached = (len(a.get("text", "")) + len(a.get("data", "")) for a in prompt.attachments)
        if len(prompt.text) + sum(attached) > config.max_record_bytes:
            raise LimitError("The prompt is larger than AcpConfig.max_record_bytes. Send less.")

    async def _conclude(
        self,
        order: Order,
        turn: TurnState,
        recording: Callable[[Journal, TurnState], None] | None,
        prior: asyncio.Task[Verdict] | None,
    ) -> Verdict:
        """`prior` is the work of a caller that had this turn before, and may ask again itself."""
        await self._turns.ended(turn)
        if prior:
            await asyncio.wait([prior])
        if recording and worth_keeping(turn, typed=order.wanted is not None):
            recording(self._journal, turn)
        if order.wanted is None:
            return Verdict()
        verdict, complaint = await self._judge(turn, order.wanted)
        if complaint is None or order.misfits == _RETRIES:
            return verdict
        retry, reused = self.submit(_asked_again(order, turn, complaint))
        return Verdict(retry=retry.number, retry_reused=reused)

    async def _judge(self, turn: TurnState, wanted: Wanted) -> tuple[Verdict, str | None]:
        """The verdict if no try were left, and what to tell the agent if one is."""
        answer, hide = answer_in(last_said(turn.messages("agent"))), self._journal.mask.hide
        if not finished(turn):  # The start of an answer may well fit: 12 for 1234.
            return Verdict(misfit=hide(shortfall(turn))), None
        complaint = await wanted.complaint(answer, self._config.request_timeout)
        if complaint is None:
            return Verdict(answer=answer), None
        misfit = f"{hide(complaint)}\nThe reply was:\n{hide(turn.text)[-2000:]}"
        return Verdict(misfit=misfit), await self._tools.secrets.withhold(complaint)


def _as_sent(order: Order) -> Prompt:
    if order.wanted is None:
        return order.prompt
    text = f"{order.prompt.text}\n\n{instruction(order.wanted.schema)}"
    return msgspec.structs.replace(order.prompt, text=text, returns=order.wanted.schema)


def _asked_again(order: Order, turn: TurnState, complaint: str) -> Order:
    first, misfits = order.prompt, order.misfits + 1
    key = first.key and f"{first.key.partition('+')[0]}+{misfits}"
    prompt = Prompt(MISFIT + complaint, cell=first.cell, key=key, retry_of=turn.number)
    return replace(order, prompt=prompt, misfits=misfits, rerun=False, fresh=False)
