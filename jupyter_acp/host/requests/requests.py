"""Open questions. Each gets exactly one answer: from a rule, from a person, or from a cancel."""

import asyncio
import shlex
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...errors import AcpError, BudgetError, PermissionNeededError, UsageError
from ...loop import spawn
from ...transcript.entries import Option, Request, ToolCall
from ...transcript.records import Answer, Question
from ...transcript.shapes import FormValue
from ...transcript.snapshot import request_snapshot
from ...transcript.turn import TurnState
from ...transcript.values import Json
from ...wire.calls import Decide
from ...wire.channel import Channel
from ..journal.journal import Journal
from . import forms
from .rules import READING_KINDS, parse_rules, rule_for

NOBODY = "nobody to ask"


def option(option_id: str, name: str, kind: str) -> Json:
    return {"optionId": option_id, "name": name, "kind": kind}


@dataclass
class OpenRequest:
    turn: TurnState
    question: Question
    #: Rules and the agent go by the true request, and people see the other.
    request: Request
    shown: Request
    settled: asyncio.Future[Request]
    #: A caller's function has it, so nobody else need be asked yet.
    with_function: bool = False


class Requests:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.open: dict[str, OpenRequest] = {}
        #: Turns whose caller has said that nobody is there to ask.
        self.unattended: set[int] = set()
        #: What such a turn raises when it ends.
        self.denials: dict[int, AcpError] = {}
        #: A caller who gave a `permissions` function.
        self.decider: Channel | None = None
        #: For a delegate: asks in its caller's turn instead.
        self.superior: Callable[[Question], asyncio.Future[Request]] | None = None
        #: For a delegate: its caller's, whose deny rules hold for it too.
        self.callers: Requests | None = None
        #: By delegate, the folder that it works in.
        self.delegate_folders: dict[str | None, str] = {}
        self._passed_up: list[asyncio.Future[Request]] = []

    def ask(
        self, turn: TurnState, question: Question, granted: str = ""
    ) -> asyncio.Future[Request]:
        """Resolves to the closed request. Cancelling the future withdraws it.

        `granted` is a reason to allow it unless a rule denies it.
        """
        if self.superior:
            self._passed_up.append(asked := self.superior(question))
            return asked
        journal, request_id = self._journal, uuid.uuid4().hex[:12]
        turn, shown_turn = journal.turn(turn.number), journal.shown(turn.number)
        question.id = request_id
        journal.record(turn.number, question)
        request, shown = turn.find(Request, request_id), shown_turn.find(Request, request_id)
        assert request
        assert shown
        settled: asyncio.Future[Request] = asyncio.get_running_loop().create_future()
        entry = self.open[request_id] = OpenRequest(turn, question, request, shown, settled)
        settled.add_done_callback(lambda _: self._close(Answer(request_id, "withdrawn")))
        if turn.cancel_requested and not turn.done:
            self._close(Answer(request_id, "cancelled"))
        elif self._answer_by_rule(entry, granted):
            pass
        elif question.kind == "permission" and self.decider and not self.decider.closed:
            entry.with_function = True
            spawn(self._ask_function(self.decider, entry))
        elif turn.number in self.unattended:
            self._deny_unattended(turn, request)
        return settled

    def respond(
        self, request_id: str, option_id: str, by: str, values: dict[str, FormValue] | None = None
    ) -> None:
        entry = self.open.get(request_id)
        if entry is None:
            raise UsageError("That request is no longer open: it was answered, or it expired.")
        request = entry.request
        if option_id not in (ids := [each.id for each in request.options]):
            raise UsageError(f"{option_id!r} is not an option. Choose from: {', '.join(ids)}.")
        answer = Answer(request_id, "answered", option_id, by)
        if request.kind == "form" and option_id == "accept":
            answer.values = forms.validate(request.schema, values or {})
        self._close(answer)

    def close_all(self, state: str, turn: TurnState | None = None) -> None:
        for request_id, entry in list(self.open.items()):
            if turn is None or entry.turn is turn:
                self._close(Answer(request_id, state))
        while self._passed_up:
            self._passed_up.pop().cancel()

    def leave_unattended(self, turn: TurnState) -> None:
        if not turn.done:
            self.unattended.add(turn.number)
            for request in self.for_a_person(turn.number):
                self._deny_unattended(turn, request)

    def for_a_person(self, number: int) -> list[Request]:
        entries = self.open.values()
        return [e.request for e in entries if e.turn.number == number and not e.with_function]

    @property
    def deny_rules(self) -> list[str]:
        state, inherited = self._journal.state, self.callers.deny_rules if self.callers else []
        return [*state.options["deny"], *state.agent.deny, *inherited]

    def denial(
        self, call: ToolCall, more: Sequence[str] = (), *, asked: bool = True, start: str = ""
    ) -> str:
        """The rule that denies `call`, in words. `all` bars no read that was not asked about."""
        state = self._journal.state
        for rule in parse_rules([*state.options["deny"], *state.agent.deny, *more]):
            spared = not asked and rule.text == "all" and call.kind in READING_KINDS
            if not spared and rule.denies(call, state.folders, start):
                return f"rule --deny {shlex.quote(rule.text)}"
        return self.callers.denial(call, asked=asked, start=state.cwd) if self.callers else ""

    def apply_rules(self) -> None:
        for entry in list(self.open.values()):
            self._answer_by_rule(entry)

    def _close(self, answer: Answer) -> None:
        if entry := self.open.pop(answer.id, None):
            self._journal.record(entry.turn.number, answer)
            if not entry.settled.done():
                entry.settled.set_result(entry.request)

    async def _ask_function(self, decider: Channel, entry: OpenRequest) -> None:
        turn, request = entry.turn, entry.request
        try:
            chosen = await decider.request(
                Decide(self._journal.state.id, request_snapshot(request))
            )
            if chosen is not None and not entry.settled.done():
                self.respond(request.request_id, chosen, "permissions function")
        except AcpError as error:
            if not decider.closed and not entry.settled.done():
                self.denials.setdefault(turn.number, error)
                self._reject(request, "the permissions function failed")
        entry.with_function = False
        if not entry.settled.done() and turn.number in self.unattended:
            self._deny_unattended(turn, request)
        self._journal.signal(turn.number).fire()

    def _answer_by_rule(self, entry: OpenRequest, granted: str = "") -> bool:
        state, request, call = self._journal.state, entry.request, entry.request.call
        if call is None:
            return False
        start = self.delegate_folders.get(entry.question.child, "")
        if denial := self.denial(call, entry.question.deny, start=start):
            self._reject(request, denial)
            return True
        rules = parse_rules([*state.options["allow"], *state.agent.allow])
        reasons = (
            f"rule --allow {shlex.quote(r.text)}" for r in rules if r.allows(call, state.folders)
        )
        once, reason = _first(request, "allow_once"), next(reasons, granted)
        if once and reason:
            self.respond(request.request_id, once.id, reason)
        return bool(once and reason)

    def _reject(self, request: Request, by: str) -> None:
        if once := _first(request, "reject_once"):
            self.respond(request.request_id, once.id, by)
        else:  # "Always" would outlast the rule, in the agent's own settings.
            self._close(Answer(request.request_id, "cancelled", by=by))

    def _deny_unattended(self, turn: TurnState, request: Request) -> None:
        error: AcpError = BudgetError(f"{request.title} Start with a larger --budget to go on.")
        if request.kind != "budget":
            advice = "Put the answer in the prompt, or run this where someone can reply."
            if request.call:
                rule = self._journal.mask.hide(rule_for(request.call, self._journal.state.folders))
                advice = (
                    f"To allow it, start with --allow {shlex.quote(rule)} "
                    f"(in Python: permissions=[{rule!r}])."
                )
            title = self._journal.mask.hide(request.title)  # Quoting could disguise a secret.
            error = PermissionNeededError(
                f"{request.asker or turn.agent} asked about {title!r}, and with nobody "
                f"to ask the answer was no. {advice}"
            )
        self.denials.setdefault(turn.number, error)
        self._reject(request, NOBODY)


def _first(request: Request, kind: str) -> Option | None:
    return next((each for each in request.options if each.kind == kind), None)
