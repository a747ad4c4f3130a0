"""Carries out a start. It is planned, then tried, and only then committed."""

import asyncio
from dataclasses import dataclass, replace
from typing import Literal

from ..catalog import AgentSpec, consent, environment
from ..errors import AuthRequiredError
from ..transcript import settings
from ..transcript.records import End, Prompt, Update
from ..transcript.values import dig, string
from ..wire.commands import Start
from ..wire.origin import Origin, Place
from ..wire.results import Summary
from . import planning
from .caller import Caller
from .journal.journal import Journal
from .planning import Plan
from .requests.rules import unreadable
from .session.session import Session

_RESTARTED = "[The user's Jupyter kernel has restarted. Variables from before may be gone.]"


@dataclass(frozen=True)
class Outcome:
    session: Session
    how: Literal["started", "reattached", "resumed"]
    changed: list[str]


async def start(caller: Caller, command: Start) -> Outcome:
    origin = caller.origin(command.origin)
    place = await caller.place(origin.place)
    spec = await asyncio.to_thread(planning.find_spec, command.agent, command.command, origin)
    name = command.name or (spec.id if command.name_after_agent else None)
    async with caller.host.naming(name, place):
        return await _Start(caller, command, origin, place, name).carry_out(spec)


class _Start:
    def __init__(
        self, caller: Caller, command: Start, origin: Origin, place: Place, name: str | None
    ) -> None:
        self._caller, self._host, self._command = caller, caller.host, command
        self._origin, self._place, self._name = origin, place, name
        #: The session that has the name now.
        self._namesake = self._host.named(name, place) if name else None

    async def carry_out(self, spec: AgentSpec) -> Outcome:
        command, namesake, cwd = self._command, self._namesake, self._command.cwd
        if namesake and not (cwd or spec.cwd or command.new):  # A later %cd moves no session.
            cwd = namesake.cwd
        plan = await asyncio.to_thread(planning.plan, command, self._origin, spec, cwd)
        target = None if command.new else self._target(spec)
        outcome = await (self._reopen(target, plan) if target else self._create(plan))
        self._commit(outcome.session, plan)
        if namesake and namesake.id != outcome.session.state.id and namesake.status != "elsewhere":
            await self._host.claim(namesake.id).close()
        return outcome

    def _target(self, spec: AgentSpec) -> Summary | None:
        """The session of ours that this start goes on with."""
        resume = self._command.resume
        if not resume:
            return self._namesake
        for each in reversed(self._host.summaries()):
            by_prefix = len(resume) >= 8 and each.id.startswith(resume)
            if by_prefix or (each.agent_session, each.agent) == (resume, spec.id):
                return each
        return None

    async def _create(self, plan: Plan) -> Outcome:
        session, resume = self._host.create(), self._command.resume
        self._apply(session, plan)
        try:
            async with session.lifecycle.exclusively():
                if resume:
                    history = await (await session.lifecycle.connect()).adopt(resume)
                    _record_history(session.journal, history)
                else:
                    await _open(session, plan)
        except BaseException as error:
            if isinstance(error, AuthRequiredError) and not (resume or self._namesake):
                self._commit(session, plan)  # So that `%acp login` has an agent to talk to.
            else:
                await asyncio.shield(session.discard())
            raise
        return Outcome(session, "started", [])

    async def _reopen(self, target: Summary, plan: Plan) -> Outcome:
        with self._host.claiming(target.id) as session:
            session.journal.learn(plan.launch.secrets)  # Or its state could not be compared.
            async with session.lifecycle.exclusively():
                changed, before = planning.differences(session, plan), session.state.settings
                if session.lifecycle.running and set(changed) - set(planning.LIVE_OPTIONS):
                    await self._rehearse(session, plan)
                    await session.lifecycle.stop()
                agent = session.lifecycle.running
                if agent and agent.is_open:
                    await agent.set(plan.chosen)
                    self._apply(session, plan)
                else:
                    await self._open_tentatively(session, plan)
        for name in plan.chosen:
            old, new = (settings.lookup(each, name) for each in (before, session.state.settings))
            changed += [name] * (dig(old, "value") != dig(new, "value"))
        return Outcome(session, "reattached" if agent else "resumed", changed)

    async def _rehearse(self, session: Session, plan: Plan) -> None:
        """A process that works is not stopped for one that would fail to start."""
        stand_in = self._host.create(counted=False)
        try:
            stand_in.lifecycle.supply(plan.launch)
            with stand_in.journal.editing() as state:
                kept = {k: v for k, v in session.state.chosen.items() if k in ("model", "mode")}
                state.options, state.chosen = plan.options, kept | plan.chosen
            async with stand_in.lifecycle.exclusively():
                await _open(stand_in, plan)
        finally:
            await asyncio.shield(stand_in.discard())

    async def _open_tentatively(self, session: Session, plan: Plan) -> None:
        launch = session.lifecycle.launch
        try:
            with session.journal.tentatively():
                self._apply(session, plan)
                await _open(session, plan)
        except BaseException:
            session.lifecycle.launch = launch
            raise

    def _apply(self, session: Session, plan: Plan) -> None:
        session.lifecycle.supply(plan.launch)
        with session.journal.editing() as state:
            state.name = self._name or f"{plan.launch.spec.id}-{state.id[:4]}"
            state.owner, state.run, state.closed = self._place.owner, self._place.run, False
            if plan.options["system"] != state.options["system"]:
                state.preamble = [e for e in state.preamble if e != state.options["system"]]
            state.options = plan.options
            state.chosen = settings.remembered(state.settings, state.chosen, plan.chosen)

    def _commit(self, session: Session, plan: Plan) -> None:
        """Nothing here can fail."""
        caller = self._caller
        session.offer_delegates(plan.delegates)
        session.prompting.replay = plan.replay
        caller.replays += filter(None, [plan.replay])
        session.requests.decider = caller.channel if self._command.decides else None
        _hold(caller, session, self._origin.kernel)
        session.requests.apply_rules()
        _remember_yes(session.journal, plan)
        spec = plan.launch.spec
        if spec.quirks.unbarred_tools and unreadable(session.requests.deny_rules):
            session.journal.defer_notice(
                f"{spec.name} does not ask about its {spec.quirks.unbarred_tools}, so your rules "
                "against reading do not hold for those. Move the files out of its reach."
            )


def attach(caller: Caller, session_id: str, origin: Origin, env: dict[str, str]) -> None:
    with caller.host.claiming(session_id) as session:
        if launch := session.lifecycle.launch:
            given = {name: env[name] for name in session.state.options["env"] if name in env}
            secrets = launch.secrets | environment.secrets(given.items())
            session.lifecycle.supply(replace(launch, env=launch.env | given, secrets=secrets))
        else:
            given = planning.variables_again(session.state, origin, env)
            session.journal.learn(environment.secrets(given.items()))
            launch = planning.launch_again(session.state, origin, given)
            session.journal.learn(launch.secrets)
            planning.require_whole(session.state, launch)
            names = session.state.options["delegates"]
            session.offer_delegates(planning.delegate_launches(names, origin, launch.process_cwd))
            session.lifecycle.supply(launch)
        _hold(caller, session, origin.kernel)


async def _open(session: Session, plan: Plan) -> None:
    state = session.state
    if plan.replay is None:
        if plan.delegates and plan.launch.must_ask:  # One refusal shows all that a yes covers.
            await asyncio.to_thread(consent.require_agreed, *plan.launches)
        agent = await session.lifecycle.connect()
        await agent.open(settings.remembered(state.settings, plan.chosen))
    elif state.settings:  # No agent starts yet, but the last one said what it offers.
        for name in plan.chosen.keys() & {"model", "mode"}:
            settings.resolve(state.settings, name, plan.chosen[name], state.agent.models)


def _remember_yes(journal: Journal, plan: Plan) -> None:
    """It is shown, since the option may have been left in a cell from an earlier day."""
    agreed = dict.fromkeys(finding for launch in plan.launches for finding in launch.agreed)
    if not agreed:
        return
    try:
        consent.remember(agreed)
        text = "You now trust these settings of the folder:"
    except OSError as error:
        text = f"Your yes could not be stored ({error}), so it holds for this session only:"
    journal.defer_notice(text, f"\n{consent.describe(agreed)}")


def _hold(caller: Caller, session: Session, kernel: str | None) -> None:
    """`kernel` names the process whose variables the agent may use."""
    session.holders[caller.channel] = caller.kernel_id
    if kernel and not (session.tools.kernel and not session.tools.kernel.closed):
        session.tools.kernel = caller.channel
        with session.journal.editing() as state:
            restarted = state.has_context and state.kernel not in (None, kernel)
            if restarted and _RESTARTED not in state.preamble:
                state.preamble = [*state.preamble, _RESTARTED]
            state.kernel = kernel


def _record_history(journal: Journal, history: list[Update]) -> None:
    """Each run of the user's chunks begins a turn."""
    turns: list[tuple[list[str], list[Update]]] = []
    for record in history:
        from_user = record.update.get("sessionUpdate") == "user_message_chunk" and not record.child
        if not turns or (from_user and turns[-1][1]):
            turns.append(([], []))
        if from_user:
            turns[-1][0].append(string(dig(record.update, "content", "text")))
        else:
            turns[-1][1].append(record)
    for prompt, updates in turns:
        journal.copy_turn(Prompt("".join(prompt)), [*updates, End("end_turn")])
