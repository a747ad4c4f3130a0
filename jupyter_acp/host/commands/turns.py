"""Commands about one turn, or one of its requests."""

import asyncio
import contextlib
from functools import partial

import msgspec

from ... import attachments
from ...errors import UsageError
from ...transcript.masks import as_result
from ...transcript.records import Prompt
from ...transcript.shapes import Attachment
from ...transcript.snapshot import TurnSnapshot, snapshot
from ...wire import calls, commands
from ...wire.results import Expanded, Settled, Submitted
from ..caller import HANDLERS, Caller
from ..session import mentions
from ..session.prompting import Order
from ..session.session import Session
from ..session.typed import Wanted, check_schema

#: How long a prompt from outside the kernel waits to hear of its variables.
_KERNEL_SECONDS = 5


@HANDLERS.add
async def submit(caller: Caller, command: commands.Submit) -> Submitted:
    session, run = caller.host.claim(command.session), command.run
    if not command.text.strip():
        raise UsageError("The prompt is empty.")
    prompt, reuse, wanted = await _with_context(session, command), False, None
    if command.returns is not None:
        wanted = Wanted(command.returns, caller.channel, command.checker)
        if command.checker is None:
            await asyncio.to_thread(check_schema, command.returns)
    sent = Prompt(run.reminder) if run and run.reminder else prompt
    if run and run.cell:
        sent.key, is_new = caller.runs.note(session.state.id, prompt, run, run.cell)
        sent.cell, reuse = run.cell, is_new and not command.rerun
    live = run is not None and run.live
    order = Order(sent, wanted, reuse, command.rerun, command.fresh, command.unattended, live)
    turn, reused = session.prompting.submit(order)
    shown = snapshot(session.journal.shown(turn.number))
    return Submitted(**msgspec.structs.asdict(shown), reused=reused)


@HANDLERS.add
async def expand(caller: Caller, command: commands.Expand) -> Expanded:
    above, cell = None, command.cell
    if cell:
        read = calls.ReadCells((await caller.place(command.place)).owner, above=cell.get("id"))
        above = partial(caller.host.pages.ask, read, cell.get("client"))
    return await mentions.expand(command.text, command.folders, command.known, above)


@HANDLERS.add
async def get(caller: Caller, command: commands.GetTurn) -> TurnSnapshot:
    journal = caller.host.find(command.session).journal
    turn = journal.shown(command.turn)
    if turn.version == command.after and not turn.done:
        await journal.signal(turn.number).wait(command.wait)
    return snapshot(turn)


@HANDLERS.add
def read(caller: Caller, command: commands.ReadTurn) -> TurnSnapshot | None:
    journal = caller.host.find(command.session).journal
    turn = journal.turn(command.turn)
    return None if turn.version == command.known else snapshot(turn, journal.shown(turn.number))


@HANDLERS.add
async def settle(caller: Caller, command: commands.Settle) -> Settled:
    session = caller.host.find(command.session)
    turn = session.journal.turn(command.turn)
    verdict = msgspec.structs.asdict(await session.prompting.verdict(turn))
    if not command.waits_only:
        as_result(turn.text, turn.number, session.state.name)
    return Settled(**verdict, turn=snapshot(turn, session.journal.shown(turn.number)))


@HANDLERS.add
def forget(caller: Caller, command: commands.Forget) -> None:
    caller.host.claim(command.session).journal.entry(command.turn).reusable = False


@HANDLERS.add
def cancel(caller: Caller, command: commands.Cancel) -> None:
    session = caller.host.claim(command.session)
    session.prompting.cancel(session.journal.turn(command.turn))


@HANDLERS.add
def interrupt(caller: Caller, command: commands.Interrupt) -> bool:
    jupyter = caller.host.jupyter
    if jupyter and caller.kernel_id and jupyter.is_stopping(caller.kernel_id):
        return False
    cancel(caller, commands.Cancel(command.session, command.turn))
    return True


@HANDLERS.add
def leave_unattended(caller: Caller, command: commands.LeaveUnattended) -> None:
    session = caller.host.find(command.session)
    session.requests.leave_unattended(session.journal.turn(command.turn))


@HANDLERS.add
def add_notice(caller: Caller, command: commands.AddNotice) -> None:
    caller.host.claim(command.session).journal.record(command.turn, command.notice)


@HANDLERS.add
def respond(caller: Caller, command: commands.Respond) -> None:
    requests = caller.host.claim(command.session).requests
    requests.respond(command.request, command.option, "", command.values)


async def _with_context(session: Session, command: commands.Submit) -> Prompt:
    context = command.context
    if isinstance(context, list):
        context = {f"item {number}": text for number, text in enumerate(context, 1)}
    attached = [*(attachments.of_text(*each) for each in context.items()), *command.attachments]
    found = Expanded([], [])
    if command.mentions:
        known = await _known_to_kernel(session, attachments.mentioned(command.text))
        found = await mentions.expand(command.text, [session.state.cwd], known)
    session.tools.secrets.learn(command.secrets)
    attached = await session.tools.secrets.withhold_attached(attached + found.attachments)
    return Prompt(command.text, attachments=attached, hints=command.hints + found.hints)


async def _known_to_kernel(session: Session, names: list[str]) -> dict[str, Attachment | None]:
    kernel = session.tools.kernel
    if not names or kernel is None or kernel.closed:
        return {}
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_KERNEL_SECONDS):
            return await kernel.request(calls.Mentioned(names))
    raise UsageError("The kernel is busy, so its variables cannot be attached. Nothing was sent.")
