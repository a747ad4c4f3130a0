"""Starting a session, and attaching to one."""

import os
from collections.abc import Mapping, Sequence
from typing import TypedDict

from ..errors import UsageError
from ..transcript.spec import McpServer
from ..wire import commands
from ..wire.checking import argument, checked, plain, unknown_option
from ..wire.results import Started
from .frontend import Frontend
from .link import link_to
from .session import Decider, Session


class StartOptions(TypedDict, total=False):
    """The fields of `commands.Start`, in all the forms that a Python caller may give them."""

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
    trust_folder: bool
    budget: str | float | None
    new: bool
    resume: str | None
    delegates: str | Sequence[str] | None
    replay: str | os.PathLike[str] | None
    strict: bool
    mcp_servers: Sequence[McpServer] | None
    notebook_tools: bool


def start_command(
    agent: str | None, command: Sequence[str | os.PathLike[str]] | None, given: StartOptions
) -> commands.Start:
    """Raises for an option that is unknown or of the wrong type."""
    for name in given.keys() - StartOptions.__annotations__.keys():
        raise unknown_option(name, list(StartOptions.__annotations__))
    if isinstance(command, str):
        raise UsageError("Give command as a list: command=['agent', '--acp'].")
    fields = {name: value for name, value in given.items() if name != "permissions"}
    start: commands.Start = checked(
        plain({**fields, "agent": agent, "command": command}), commands.Start
    )
    permissions = given.get("permissions", "ask")
    if callable(permissions):
        start.decides = True
    elif isinstance(permissions, list | tuple):
        start.allow = commands.listed(start.allow) + argument("permissions", permissions, list[str])
    elif not isinstance(permissions, str) or permissions not in ("ask", "allow", "deny"):
        raise UsageError(
            f'permissions is "ask", "allow", "deny", a list of rules or a function, '
            f"not {permissions!r}."
        )
    elif permissions == "allow":
        start.allow = [*commands.listed(start.allow), "all"]
    elif permissions == "deny":
        start.deny = [*commands.listed(start.deny), "all"]
    return start


def start(
    frontend: Frontend,
    agent: str | None,
    command: Sequence[str | os.PathLike[str]] | None,
    given: StartOptions,
    *,
    name_after_agent: bool = False,
) -> tuple[Session, Started]:
    """The session, and the host's account of how it came by it."""
    wanted, link = start_command(agent, command, given), frontend.link
    wanted.origin, wanted.name_after_agent = frontend.origin(), name_after_agent
    started = link.call(wanted)
    session = Session(frontend, link, started)
    if callable(permissions := given.get("permissions")):
        session.decide_with(permissions)
    return session, started


def attach(frontend: Frontend, wanted: str, env: Mapping[str, str] | None = None) -> Session:
    session = handle(frontend, wanted)
    session.link.call(commands.Attach(session.id, plain(env), frontend.origin()))
    return session


def handle(frontend: Frontend, wanted: str) -> Session:
    """Enough to read or end a session, even if its agent could not be started now."""
    # A script may name any notebook's session.
    card = frontend.link.call(commands.Find(wanted, frontend.place(), not frontend.namespace_id))
    link = link_to(card.host, frontend.kernel_id) if card.status == "elsewhere" else frontend.link
    return Session(frontend, link, card)


def name_or_command(agent: str | Sequence[str]) -> tuple[str | None, list[str] | None]:
    valid = argument("agent", agent, str | list[str])
    return (valid, None) if isinstance(valid, str) else (None, valid)
