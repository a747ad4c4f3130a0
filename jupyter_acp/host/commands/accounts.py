"""Commands about the user's account with an agent: logging in, and the agent's own sessions."""

from ...transcript.records import Prompt
from ...transcript.values import Json, mapping, string, strings
from ...wire import commands
from ...wire.results import Login
from ..caller import HANDLERS, Caller
from ..host import Host
from ..session.jobs import LoggingIn
from ..session.session import Session


@HANDLERS.add
async def log_in(caller: Caller, command: commands.LogIn) -> Login:
    session = caller.host.claim(command.session)
    agent = await session.lifecycle.connected()
    method = agent.account.choose_method(command.method)
    session.require_idle()
    if agent.account.methods[method].get("type") == "terminal":
        return await _terminal_login(caller.host, session, agent.account.methods[method])
    turn = session.journal.begin(Prompt(f"%acp login {method}"))
    session.turns.add(turn, LoggingIn(session.journal, session.lifecycle, agent, method))
    return Login(turn=turn.number)


@HANDLERS.add
async def log_out(caller: Caller, command: commands.LogOut) -> None:
    session = caller.host.claim(command.session)
    agent = await session.lifecycle.connected()
    session.require_idle()
    await agent.account.log_out()
    await session.stop()


@HANDLERS.add
async def list_stored(caller: Caller, command: commands.ListStored) -> list[Json]:
    session = caller.host.claim(command.session)
    agent = await session.lifecycle.connected()
    stored = await agent.account.stored(None if command.everywhere else session.state.cwd)
    return list(session.journal.mask.hide(stored))


@HANDLERS.add
async def delete_stored(caller: Caller, command: commands.DeleteStored) -> None:
    agent = await caller.host.claim(command.session).lifecycle.connected()
    await agent.account.delete(command.agent_session)


async def _terminal_login(host: Host, session: Session, method: Json) -> Login:
    """Runs our own command for the agent, and never one that the agent names."""
    launch, hide = await session.lifecycle.require_startable(), session.journal.mask.hide
    await session.stop()  # The next prompt starts a process that sees the new login.
    argv = [*launch.argv, *strings(method.get("args"))]
    extra = {name: string(value) for name, value in mapping(method.get("env")).items()}
    terminal = None
    if host.jupyter:
        terminal = await host.jupyter.open_terminal(argv, launch.env | extra, launch.process_cwd)
    if terminal:
        host.show_terminal(terminal)
    return Login(argv=hide(argv), env=hide(extra), terminal=terminal)
