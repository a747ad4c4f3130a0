"""Works out all that a start would do, and refuses what cannot be done. It changes nothing."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from .. import catalog
from ..catalog import AgentSpec, Launch, reading
from ..errors import AgentError, UsageError
from ..transcript.budget import Budget
from ..transcript.masks import LOST
from ..transcript.session import Options, SessionState
from ..wire.commands import Start, listed
from ..wire.origin import Origin
from .requests.rules import parse_rules, unreadable
from .session.replay import Replay
from .session.replay_file import ReplayFile
from .session.session import Session

#: Options that take effect at once, and those that an agent takes in only when it starts.
LIVE_OPTIONS = ("allow", "deny", "budget")
_PER_PROCESS = ("system", "trust", "delegates")
_SPEC_PER_PROCESS = ("command", "args", "trusted", "mcp_servers", "extra_folders", "forward_env")
_ADVICE = "Add --new to replace it, or --name to start another beside it."


@dataclass(frozen=True)
class Plan:
    launch: Launch
    options: Options
    chosen: dict[str, str | bool]
    delegates: dict[str, Launch]
    #: With one, the agent starts at the first prompt that needs it.
    replay: Replay | None

    @property
    def launches(self) -> list[Launch]:
        return [self.launch, *self.delegates.values()]


def find_spec(agent: str | None, command: list[str] | None, origin: Origin) -> AgentSpec:
    return catalog.choose(agent, command, origin.variables, Path(origin.agent_file))


def prepare(
    spec: AgentSpec,
    origin: Origin,
    cwd: str | None,
    env: Mapping[str, str] | None = None,
    trust: bool = False,
    *,
    named: bool = True,
) -> Launch:
    launch = catalog.prepare(
        spec,
        environ=origin.variables,
        cwd=cwd,
        python=origin.python,
        env=env,
        trust=trust,
        here=origin.folder,
    )
    return replace(launch, agent_file=Path(origin.agent_file) if named else None)


def plan(start: Start, origin: Origin, spec: AgentSpec, cwd: str | None) -> Plan:
    allow, deny = listed(start.allow), listed(start.deny)
    parse_rules([*allow, *deny, *spec.allow, *spec.deny])
    if start.budget:
        Budget.parse(start.budget)
    if start.strict and not start.replay:
        raise UsageError("--strict goes with --replay FILE.")
    spec = replace(spec, mcp_servers=[*spec.mcp_servers, *(start.mcp_servers or ())])
    launch, replay = _launch_and_replay(start, origin, spec, cwd)
    names = start.delegates.split(",") if isinstance(start.delegates, str) else start.delegates
    delegates = delegate_launches(list(filter(None, names or ())), origin, launch.process_cwd)
    if start.trust_folder:
        launch = _agreeing(launch)
        delegates = {name: _agreeing(each) for name, each in delegates.items()}
    options = Options(
        allow=allow,
        deny=deny,
        kernel=start.notebook_tools and origin.kernel is not None,
        lab=start.notebook_tools and origin.lab,
        delegates=list(delegates),
        budget=start.budget,
        system=start.system,
        trust=start.trust,
        command=start.command is not None,
        env=sorted(start.env or ()),
    )
    named = {"model": start.model, "mode": start.mode, "effort": start.effort}
    chosen = {**{name: value for name, value in named.items() if value}, **(start.config or {})}
    return Plan(launch, options, chosen, delegates, replay)


def delegate_launches(names: list[str], origin: Origin, cwd: str | None) -> dict[str, Launch]:
    specs = (catalog.find(name.strip(), Path(origin.agent_file)) for name in names)
    return {spec.id: prepare(spec, origin, None if spec.remote else cwd) for spec in specs}


def variables_again(state: SessionState, origin: Origin, env: Mapping[str, str]) -> dict[str, str]:
    """The log holds no values of variables, so a session that outlived its host needs them."""
    names, known = state.options["env"], {**origin.variables, **env}
    if missing := [name for name in names if name not in known]:
        raise UsageError(
            f"{state.name} was started with {', '.join(missing)}, whose values are never "
            "stored. Pass them again with env={...}."
        )
    return {**{name: known[name] for name in names}, **env}


def launch_again(state: SessionState, origin: Origin, env: Mapping[str, str]) -> Launch:
    named = not state.options["command"]
    spec = find_spec(state.agent.id, None, origin) if named else state.agent
    return prepare(spec, origin, state.cwd, env, state.options["trust"], named=named)


def require_whole(state: SessionState, launch: Launch) -> None:
    if LOST in "".join([*launch.argv, state.options["system"] or ""]):
        raise UsageError(
            f"{state.name} was started with a secret in its command or its system prompt, which "
            "is stored masked. Run its `%acp start` line again."
        )


def differences(session: Session, wanted: Plan) -> list[str]:
    """What differs from how the session was started, or a refusal of what cannot be changed."""
    state, launch, old = session.state, wanted.launch, session.lifecycle.launch
    running = session.lifecycle.running is not None
    fixed = {"agent": (state.agent.id, launch.spec.id), "folder": (state.cwd, launch.cwd)}
    if wanted.options["command"]:
        fixed["command"] = (_command(state.agent), _command(launch.spec))
    for what, (before, now) in fixed.items():
        if before != now and (state.turn_count or running):
            clash = session.journal.mask.hide(f"the {what} {before}, not {now}")
            raise UsageError(f"The session {state.name!r} has {clash}. {_ADVICE}")
    options, had = dict(wanted.options), dict(state.options)
    process = [key for key in _PER_PROCESS if options[key] != had[key]]
    process += [k for k in _SPEC_PER_PROCESS if getattr(launch.spec, k) != getattr(state.agent, k)]
    named = {*wanted.options["env"], *state.options["env"], *launch.spec.env, *state.agent.env}
    if old and any(old.env.get(name) != launch.env.get(name) for name in named):
        process.append("env")
    barred = unreadable([*wanted.options["deny"], *launch.spec.deny])
    if reading.needs_restart(launch, unreadable(session.requests.deny_rules), barred):
        process.append("rules against reading")
    busy, lossy = session.journal.unfinished, state.has_context and not state.resumable
    told_once = "system" in process and not state.offers("sessionCapabilities", "systemPrompt")
    if (process and running and (busy or lossy)) or (told_once and state.has_context):
        when = "while a turn runs" if busy else "without losing the conversation"
        raise UsageError(
            f"{', '.join(process)} cannot change in the session {state.name!r} {when}. {_ADVICE}"
        )
    return [key for key in LIVE_OPTIONS if options[key] != had[key]] + process


def _launch_and_replay(
    start: Start, origin: Origin, spec: AgentSpec, cwd: str | None
) -> tuple[Launch, Replay | None]:
    """With a replay file, the agent need not be installed."""
    missing = None
    try:
        launch = prepare(spec, origin, cwd, start.env, start.trust, named=start.command is None)
    except AgentError as error:
        if not start.replay:
            raise
        missing = error
        launch = prepare(replace(spec, command=sys.executable), origin, cwd, start.env, True)
        launch = replace(launch, argv=[""], spec=replace(launch.spec, command=spec.command))
    if not start.replay:
        return launch, None
    file = ReplayFile(start.replay, launch.cwd, origin, must_exist=start.strict)
    return launch, Replay(file, missing, strict=start.strict)


def _agreeing(launch: Launch) -> Launch:
    return replace(launch, agreed=tuple(catalog.consent.unagreed(launch)))


def _command(spec: AgentSpec) -> str:
    return " ".join([spec.command, *spec.args])
