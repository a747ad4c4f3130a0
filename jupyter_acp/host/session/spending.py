"""A session's budget: asking before a turn that would go past it."""

from ...transcript.budget import Budget
from ...transcript.records import Cancel, Question, Remark
from ...transcript.turn import TurnState
from ..journal.journal import Journal
from ..requests.requests import NOBODY, Requests, option
from .turns import Step


class Spending(Step):
    def __init__(self, journal: Journal, requests: Requests) -> None:
        self._journal, self._state, self._requests = journal, journal.state, requests

    @property
    def exceeded(self) -> Budget | None:
        state, budget = self._state, self._budget
        if budget and budget.spent(state.cost, state.tokens) - state.budget_base >= budget.amount:
            return budget
        return None

    async def before(self, turn: TurnState) -> None:
        """Ends the turn, unless there is room in the budget or the user makes some."""
        state, budget = self._state, self.exceeded
        if budget is None:
            return
        spent = budget.spent(state.cost, state.tokens)
        amount = budget.format(budget.amount, state.currency)
        title = f"{budget.format(spent, state.currency)} spent, and the budget is {amount}."
        options = [
            option("continue", f"Allow another {amount}", "allow_once"),
            option("stop", "Stop", "reject_once"),
        ]
        answer = await self._requests.ask(turn, Question("budget", options, title=title))
        if answer.choice and answer.choice.id == "continue":
            with self._journal.editing():
                state.budget_base = spent
        elif answer.answered_by == NOBODY:
            raise self._requests.denials[turn.number]
        else:
            self._journal.record(turn.number, Cancel())

    async def after(self, turn: TurnState) -> None:
        state, budget = self._state, self._budget
        if budget is None or not turn.entries or turn.cancel_requested:
            return
        if not (state.tokens if budget.in_tokens else state.cost is not None):
            unit = "tokens" if budget.in_tokens else "cost"
            text = f"{turn.agent} has reported no {unit}, so the budget limits nothing."
            self._journal.record(turn.number, Remark(text, "warning"))

    @property
    def _budget(self) -> Budget | None:
        given = self._state.options["budget"]
        return Budget.parse(given) if given else None
