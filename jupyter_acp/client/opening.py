"""Starting a session, and attaching to one."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, TypedDict

from .. import catalog
from ..errors import AgentError, NotFoundError, UsageError
from ..transcript.values import Json
from .frontend import Frontend
from .link import link_to
from .session import Decider, Session

if TYPE_CHECKING:
    from .replay import Replay


class StartOptions(TypedDict, total=False):
    name: str | None
    cwd: str | os.PathLike[str] | None
    env: Mapping[str, str] | None
    model: str | None
    mode: str | None
    effort: str | None
    config: Mapping[str, str | bool] | None
    system: str | None
    permissions: str | Sequence[str] | Decider
    allow: str | Sequence[str] | None
    deny: str | Sequence[str] | None
    trust: bool
    budget: str | float | None
    new: bool
    resume: str | None
    delegates: str | Sequence[str] | None
    replay: str | os.PathLike[str] | None
    strict: bool
    mcp_servers: Sequence[Json] | None
    notebook_tools: bool


def start(
    frontend: Frontend,
    agent: str | None,
    command: Sequence[str | os.PathLike[str]] | None,
    given: StartOptions,
    *,
    name_after_agent: bool = False,
) -> tuple[Session, Json]:
    """The session, and the host's account of how it came by it."""
    check_names(given)
    spec, link, place = find_spec(agent, command), frontend.link, frontend.place()
    name = given.get("name") or (spec.id if name_after_agent else None)
    cwd = os.fspath(given.get("cwd") or "") or None
    if name and not (cwd or spec.cwd or given.get("new")):  # A later %cd moves no session.
        cwd = (link.call("session.lookup", name=name, place=place) or {}).get("cwd")
    trust, env = given.get("trust", False), given.get("env") or {}
    spec = replace(spec, mcp_servers=[*spec.mcp_servers, *(given.get("mcp_servers") or ())])
    launch, replay = _prepare(spec, cwd, given)
    tools = given.get("notebook_tools", True)
    permissions = given.get("permissions", "ask")
    named_delegates = given.get("delegates") or []
    if isinstance(named_delegates, str):
        named_delegates = named_delegates.split(",")
    delegates = [catalog.find(each.strip()).id for each in named_delegates]
    options = {
        **rules(permissions, given),
        "kernel": tools and frontend.namespace_id is not None,
        "lab": tools and frontend.in_lab(),
        "delegates": delegates,
        "budget": given.get("budget"),
        "system": given.get("system"),
        "trust": trust,
        "command": command is not None,
        "env": sorted(env),
    }
    named = {"model": given.get("model"), "mode": given.get("mode"), "effort": given.get("effort")}
    report = link.call(
        "session.start",
        launch=asdict(launch),
        name=name,
        place=place,
        options=options,
        chosen={**{k: v for k, v in named.items() if v}, **(given.get("config") or {})},
        new=given.get("new", False),
        resume=given.get("resume"),
        lazy=replay is not None,
        decides=callable(permissions),
        kernel=frontend.namespace_id,
        delegates=delegate_launches(delegates, launch.process_cwd),
    )
    session = Session(frontend, link, report["id"])
    session.replay = replay
    if callable(permissions):
        session.decide_with(permissions)
    return session, report


def attach(frontend: Frontend, wanted: str, env: Mapping[str, str] | None = None) -> Session:
    session = handle(frontend, wanted)
    if session.status == "closed":
        return session
    if not session.call("session.attach", kernel=frontend.namespace_id)["supplied"]:
        launch = _relaunch(session, env or {})
        delegates = delegate_launches(session.state.options["delegates"], launch.process_cwd)
        session.call("session.attach", launch=asdict(launch), delegates=delegates)
    return session


def delegate_launches(names: Sequence[str], cwd: str) -> dict[str, Json]:
    """Made here, because only the caller has the environment that they need."""
    launches = {}
    for spec in map(catalog.find, names):
        folder = None if spec.remote else cwd
        launches[spec.id] = asdict(prepare(spec, folder))
    return launches


def handle(frontend: Frontend, wanted: str) -> Session:
    """Enough to read or end a session, even if its agent could not be started now."""
    card = _find_card(frontend, wanted)
    elsewhere = card["status"] == "elsewhere"
    link = link_to(card["host"], frontend.kernel_id) if elsewhere else frontend.link
    return Session(frontend, link, card["id"])


def _find_card(frontend: Frontend, wanted: str) -> Json:
    cards: list[Json] = frontend.link.call("session.list", place=frontend.place())[::-1]
    here = [each for each in cards if each["here"] and not each["closed"]]
    found = [each for each in here if each["name"] == wanted]
    found = found or [each for each in cards if len(wanted) >= 8 and each["id"].startswith(wanted)]
    if not found and not frontend.namespace_id:  # A script may name any notebook's session.
        found = [each for each in cards if each["name"] == wanted and not each["closed"]]
        if len({each["owner"] for each in found}) > 1:
            ids = ", ".join(f"{each['id'][:8]} ({each['owner']})" for each in found)
            raise UsageError(f"Several sessions are called {wanted!r}. Use an id: {ids}.")
    if not found:
        names = ", ".join(dict.fromkeys(each["name"] for each in here)) or "none"
        raise NotFoundError(
            f"There is no session {wanted!r}. Sessions here: {names}. Start one with `%acp start`."
        )
    return found[0]


def name_or_command(agent: str | Sequence[str]) -> tuple[str | None, list[str] | None]:
    return (agent, None) if isinstance(agent, str) else (None, list(agent))


def find_spec(
    agent: str | None, command: Sequence[str | os.PathLike[str]] | None
) -> catalog.AgentSpec:
    if command is not None:
        if agent or isinstance(command, str) or not command:
            raise UsageError(
                "Give either an agent's name or a command, as a list: command=['agent', '--acp'] "
                "in Python, or `%acp start -- agent --acp`."
            )
        return catalog.command_spec([os.fspath(each) for each in command])
    agent = agent or catalog.default_agent(os.environ)
    if not agent:
        raise UsageError(
            "Name an agent, as in `%acp start demo` or, in a shell, `--agent demo`. "
            "`%acp agents` and `jupyter acp agents` list them."
        )
    return catalog.find(agent)


def prepare(spec: catalog.AgentSpec, cwd: str | None, **more: Any) -> catalog.Launch:
    return catalog.prepare(spec, environ=os.environ, cwd=cwd, python=sys.executable, **more)


def _prepare(
    spec: catalog.AgentSpec, cwd: str | None, given: StartOptions
) -> tuple[catalog.Launch, "Replay | None"]:
    """With a replay file, the agent need not be installed."""
    path, strict, missing = given.get("replay"), given.get("strict", False), None
    if strict and not path:
        raise UsageError("--strict goes with --replay FILE.")
    try:
        launch = prepare(spec, cwd, env=given.get("env"), trust=given.get("trust", False))
    except AgentError as error:
        if not path:
            raise
        missing = error
        launch = prepare(replace(spec, command=sys.executable), cwd, trust=True)
        launch = replace(launch, argv=[""], spec={**launch.spec, "command": spec.command})
    if not path:
        return launch, None
    from .replay import Replay

    replay = Replay(path, launch.cwd, strict=strict)
    replay.unavailable = missing
    return launch, replay


def _relaunch(session: Session, env: Mapping[str, str]) -> catalog.Launch:
    """The log holds no values of variables, so a session that outlived its host needs them."""
    state = session.state
    options, known = state.options, {**os.environ, **env}
    if missing := [name for name in options["env"] if name not in known]:
        raise UsageError(
            f"{session.name} was started with {', '.join(missing)}, whose values are never "
            "stored. Pass them again with env={...}."
        )
    spec = catalog.AgentSpec(**state.agent) if options["command"] else catalog.find(session.agent)
    given = {**{name: known[name] for name in options["env"]}, **env}
    return prepare(spec, state.cwd, env=given, trust=options["trust"])


def rules(permissions: str | Sequence[str] | Decider, given: StartOptions) -> Json:
    def listed(rules: str | Sequence[str] | None) -> list[str]:
        return [rules] if isinstance(rules, str) else list(rules or ())

    allow, deny = listed(given.get("allow")), listed(given.get("deny"))
    if permissions in ("allow", "deny"):
        (allow if permissions == "allow" else deny).append("all")
    elif isinstance(permissions, list | tuple) and all(isinstance(r, str) for r in permissions):
        allow += permissions
    elif permissions != "ask" and not callable(permissions):
        raise UsageError(
            f'permissions is "ask", "allow", "deny", a list of rules or a function, '
            f"not {permissions!r}."
        )
    return {"allow": allow, "deny": deny}


def check_names(given: StartOptions) -> None:
    known = list(StartOptions.__annotations__)
    for name in set(given) - set(known):
        advice = ", ".join(get_close_matches(name, known) or known)
        raise UsageError(f"There is no option {name!r}. Did you mean: {advice}?")
