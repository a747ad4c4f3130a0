"""Commands about the user's account with an agent: logging in, and the agent's own sessions."""

import asyncio
import contextlib

from ...catalog import Launch
from ...errors import AcpError, AuthRequiredError, UsageError
from ...loop import spawn
from ...rpc import RpcError
from ...transcript.values import Json, mapping, mappings, string, strings
from ..link import Link, command
from ..session import Session

_AUTH_STATES = ("authenticated", "unauthenticated", "not_required")


@command("auth.login")
async def login(link: Link, session: str, method: str | None = None) -> Json:
    """Either the turn in which the agent logs in, or a command that the user must run."""
    found = link.host.claim(session)
    connection = await found.connected()
    methods = {string(m.get("id")): m for m in mappings(connection.hello.get("authMethods"))}
    if method is None and len(methods) == 1:
        (method,) = methods
    if method not in methods:
        rows = (f"\n  %acp login {key}  # {string(m.get('name'))}" for key, m in methods.items())
        advice = "".join(rows) or f" none. {found.state.agent['login'] or ''}"
        raise UsageError(f"Choose a way to log in to {connection.name}. It offers:{advice}")
    _require_idle(found)
    if methods[method].get("type") == "terminal":
        return await _terminal_login(link, found, methods[method])

    async def authenticate() -> Json:
        found.intake.turn = turn  # The agent may ask the user to visit an address.
        found.journal.record(turn.number, "start", settings={})
        await connection.call("authenticate", {"methodId": method}, "silence_timeout")
        found.journal.record(turn.number, "notice", level="success", text="Logged in.")
        await found.ready()
        return {"stop_reason": "end_turn"}

    turn = found.turns.begin({"text": f"%acp login {method}"})
    found.turns.track(turn, spawn(authenticate()))
    return {"turn": turn.number}


@command("auth.logout")
async def logout(link: Link, session: str) -> None:
    found = link.host.claim(session)
    connection = await found.connected()
    if not found.state.offers("auth", "logout"):
        raise UsageError(f"{connection.name} offers no logout here. Use its own command.")
    _require_idle(found)
    await connection.call("logout", {})
    await found.stop()


@command("agent.examine")
async def examine(link: Link, launch: Json) -> Json:
    """Open a session that leaves no trace with us, and report what the agent says of itself."""
    session = link.host.create()
    session.supply(Launch(**launch))
    session.journal.patch(options={"allow": [], "deny": []})
    state, login, error = session.state, "unknown", None
    try:
        connection = await session.connected()
        if state.offers("auth", "status"):
            with contextlib.suppress(RpcError):
                said = (await connection.call("auth/status", {})).get("state")
                login = str(said) if said in _AUTH_STATES else login
        await session.ready()
    except AcpError as failure:
        error = str(failure)
        login = "unauthenticated" if isinstance(failure, AuthRequiredError) else login
    finally:
        await asyncio.shield(session.discard())
    info = mapping(state.hello.get("agentInfo"))
    return {
        "version": f"{string(info.get('name'))} {string(info.get('version'))}".strip(),
        "login": login,
        "login methods": [string(m.get("id")) for m in mappings(state.hello.get("authMethods"))],
        "capabilities": _offered(mapping(state.hello.get("agentCapabilities"))),
        "settings": [each["id"] for each in state.settings],
        "error": error,
    }


@command("agent.sessions")
async def agent_sessions(link: Link, session: str, everywhere: bool = False) -> list[Json]:
    found = link.host.claim(session)
    connection = await found.connected()
    if not found.state.offers("sessionCapabilities", "list"):
        raise UsageError(f"{connection.name} cannot list its sessions. `%acp sessions` lists ours.")
    params: Json = {} if everywhere else {"cwd": found.state.cwd}
    listed, cursors = [], {""}
    while True:
        page = await connection.call("session/list", params)
        listed += mappings(page.get("sessions"))
        if (cursor := string(page.get("nextCursor"))) in cursors:
            return found.journal.mask(listed)
        cursors.add(cursor)
        params["cursor"] = cursor


@command("agent.delete")
async def delete_agent_session(link: Link, session: str, agent_session: str) -> None:
    found = link.host.claim(session)
    connection = await found.connected()
    if not found.state.offers("sessionCapabilities", "delete"):
        raise UsageError(f"{connection.name} cannot delete its sessions.")
    await connection.call("session/delete", {"sessionId": agent_session})


def _offered(capabilities: Json) -> list[str]:
    names = []
    for name, value in capabilities.items():
        if name != "_meta" and value is not None and value is not False:
            short = name.removesuffix("Capabilities")
            names += [f"{short}.{each}" for each in _offered(mapping(value))] or [name] * (
                short == name
            )
    return names


def _require_idle(session: Session) -> None:
    if session.journal.unfinished:
        raise UsageError(f"{session.state.name} is in a turn. Let it finish, or `%acp cancel`.")


async def _terminal_login(link: Link, session: Session, method: Json) -> Json:
    """Runs our own command for the agent, and never one that the agent names."""
    launch, jupyter = session.launch, link.host.jupyter
    assert launch
    await session.stop()  # The next prompt starts a process that sees the new login.
    argv = [*launch.argv, *strings(method.get("args"))]
    extra = {name: string(value) for name, value in mapping(method.get("env")).items()}
    env = {**launch.env, **extra}
    terminal = await jupyter.open_terminal(argv, env, launch.process_cwd) if jupyter else None
    if terminal:
        link.host.show_terminal(terminal)
    return {"argv": argv, "env": extra, "terminal": terminal}
