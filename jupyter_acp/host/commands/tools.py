"""Commands about the kernel, the notebook and the delegates that a session works with."""

from dataclasses import replace

from ...errors import UsageError
from ...transcript.records import Prompt, Remark
from ...wire import calls, commands
from ...wire.results import RunnerReport, Summary
from .. import planning
from ..caller import HANDLERS, Caller
from ..requests.rules import parse_rules
from ..session.jobs import Serving, rerun_code


@HANDLERS.add
def revoke(caller: Caller, command: commands.Revoke) -> list[str]:
    session = caller.host.claim(command.session)
    had = session.tools.gate.granted
    session.tools.gate.revoke()
    if command.turn:
        session.journal.record(command.turn, Remark("The notebook tools will ask again."))
    return had


@HANDLERS.add
def granted(caller: Caller, command: commands.Granted) -> list[str]:
    return caller.host.find(command.session).tools.gate.granted


@HANDLERS.add
async def reload_modules(caller: Caller, command: commands.Reload) -> None:
    session = caller.host.claim(command.session)
    await session.tools.ask_kernel(calls.ReloadModules(command.modules))
    done = Remark(f"Reloaded {', '.join(command.modules)}.", "success")
    session.journal.record(command.turn, done)


@HANDLERS.add
async def rerun(caller: Caller, command: commands.RerunCode) -> None:
    session = caller.host.claim(command.session)
    await rerun_code(session.journal, session.tools, session.journal.turn(command.turn), ask=False)


@HANDLERS.add
def open_delegates(caller: Caller, command: commands.OpenDelegates) -> Summary:
    parse_rules([*command.allow, *command.deny])
    launches = planning.delegate_launches(command.delegates, command.origin, command.cwd or ".")
    if not launches:
        raise UsageError("No agent is installed. `jupyter acp agents` says how to install one.")
    first, session = next(iter(launches.values())), caller.host.create()
    session.offer_delegates(launches)
    with session.journal.editing() as state:
        state.name, state.cwd = "mcp", first.cwd
        state.agent = replace(first.spec, name="MCP client", allow=[], deny=[], extra_folders=[])
        state.options = {**state.options, "allow": command.allow, "deny": command.deny}
    turn = session.journal.begin(Prompt("jupyter acp mcp"))
    session.turns.add(turn, Serving())
    session.requests.decider = caller.channel
    session.requests.leave_unattended(turn)
    return session.summary()


@HANDLERS.add
async def delegate(caller: Caller, command: commands.Delegate) -> RunnerReport:
    session = caller.host.claim(command.session)
    turn = session.journal.turn(1)
    report = await session.tools.delegates.act(turn, command.arguments)
    denied = session.requests.denials.pop(turn.number, None)
    return {**report, "denied": str(denied)} if denied else report
