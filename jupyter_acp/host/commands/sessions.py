"""Commands about a session as a whole."""

import asyncio
from dataclasses import fields
from typing import Any

from ..._version import WIRE_VERSION, __version__
from ...errors import HostError, NotFoundError, UsageError
from ...render.export import export as draw_export
from ...transcript.fold import fold
from ...transcript.session import SessionState
from ...transcript.snapshot import RequestSnapshot, request_snapshot
from ...wire import commands
from ...wire.origin import Place
from ...wire.results import (
    BackgroundJob,
    Card,
    Details,
    Diagnostics,
    Greeting,
    SessionInfo,
    Started,
    Summary,
)
from .. import forking, starting
from ..caller import HANDLERS, Caller
from ..session.session import Session


@HANDLERS.add
def hello(caller: Caller, command: commands.Hello) -> Greeting:
    if command.wire != WIRE_VERSION:
        raise HostError(
            f"This is jupyter-acp {command.version}, and the Jupyter server runs {__version__}. "
            "Install the same version in both environments, restart what changed, and reload "
            "the page."
        )
    jupyter, kernel = caller.host.jupyter, command.kernel
    caller.kernel_id = kernel if kernel and jupyter and jupyter.knows(kernel) else None
    return Greeting(server=jupyter is not None, knows_kernel=caller.kernel_id is not None)


@HANDLERS.add
async def start(caller: Caller, command: commands.Start) -> Started:
    outcome = await starting.start(caller, command)
    journal = outcome.session.journal
    notices = journal.mask.hide([f"{e.text} {e.detail}".rstrip() for e in journal.deferred])
    details = _details(outcome.session)
    return Started(**details, how=outcome.how, changed=outcome.changed, notices=notices)


@HANDLERS.add
def attach(caller: Caller, command: commands.Attach) -> None:
    if not caller.host.find(command.session).state.closed:
        origin = caller.origin(command.origin)
        starting.attach(caller, command.session, origin, command.env or {})


@HANDLERS.add
async def fork(caller: Caller, command: commands.Fork) -> Details:
    source, place = caller.host.claim(command.session), await caller.place(command.place)
    return Details(**_details(await forking.fork(caller, source, command.name, place)))


@HANDLERS.add
async def find(caller: Caller, command: commands.Find) -> Summary:
    wanted, owner = command.name, (await caller.place(command.place)).owner
    cards = caller.host.summaries()[::-1]
    here = [each for each in cards if each.owner == owner and not each.closed]
    found = [each for each in here if each.name == wanted]
    found = found or [each for each in cards if len(wanted) >= 8 and each.id.startswith(wanted)]
    if not found and command.anywhere:
        found = [each for each in cards if each.name == wanted and not each.closed]
        if len({each.owner for each in found}) > 1:
            ids = ", ".join(f"{each.id[:8]} ({each.owner})" for each in found)
            raise UsageError(f"Several sessions are called {wanted!r}. Use an id: {ids}.")
    if not found:
        names = ", ".join(dict.fromkeys(each.name for each in here)) or "none"
        raise NotFoundError(
            f"There is no session {wanted!r}. Sessions here: {names}. Start one with `%acp start`."
        )
    return found[0]


@HANDLERS.add
async def names(caller: Caller, command: commands.Names) -> list[str]:
    place = await caller.place(command.place)
    return list(dict.fromkeys(each.name for each in caller.host.open_at(place)))


@HANDLERS.add
async def list_sessions(caller: Caller, command: commands.ListSessions) -> list[SessionInfo]:
    owner = (await caller.place(command.place)).owner
    copied = [each.name for each in fields(SessionInfo) if each.name != "here"]
    return [
        SessionInfo(**{name: getattr(each, name) for name in copied}, here=each.owner == owner)
        for each in caller.host.summaries()
        if command.closed or not each.closed
    ]


@HANDLERS.add
def summarize(caller: Caller, command: commands.Summarize) -> Summary:
    return caller.host.find(command.session).summary()


@HANDLERS.add
def get(caller: Caller, command: commands.GetSession) -> Details:
    return Details(**_details(caller.host.find(command.session)))


@HANDLERS.add
def state(caller: Caller, command: commands.GetState) -> SessionState:
    journal = caller.host.find(command.session).journal
    return journal.shown_state if command.masked else journal.state


@HANDLERS.add
def pending(caller: Caller, command: commands.Pending) -> list[RequestSnapshot]:
    requests = caller.host.find(command.session).requests
    return [request_snapshot(each.request) for each in requests.open.values()]


@HANDLERS.add
async def set_value(caller: Caller, command: commands.Set) -> None:
    agent = await caller.host.claim(command.session).lifecycle.ready()
    await agent.set({command.name: command.value})


@HANDLERS.add
async def rename(caller: Caller, command: commands.Rename) -> None:
    session, title = caller.host.claim(command.session), command.title
    if session.state.offers("sessionCapabilities", "title") and session.state.has_context:
        title = await (await session.lifecycle.ready()).set_title(title)
    async with session.lifecycle.exclusively():  # Or a start that fails would take it back.
        with session.journal.editing() as state:
            state.title = title


@HANDLERS.add
def cancel_all(caller: Caller, command: commands.CancelAll) -> int:
    return caller.host.claim(command.session).cancel_all()


@HANDLERS.add
async def stop(caller: Caller, command: commands.Stop) -> None:
    await caller.host.claim(command.session).stop()


@HANDLERS.add
async def stop_job(caller: Caller, command: commands.StopJob) -> None:
    await caller.host.claim(command.session).lifecycle.background.stop(command.pid)


@HANDLERS.add
async def close(caller: Caller, command: commands.Close) -> None:
    if command.forget:
        await _delete(caller.host.claim(command.session))
        return
    async with _closing(caller, command.session):
        if not caller.host.find(command.session).state.closed:
            await caller.host.claim(command.session).close()


@HANDLERS.add
async def reopen(caller: Caller, command: commands.Reopen) -> None:
    host = caller.host
    card = host.find(command.session).summary()
    place = Place(card.owner or "", card.run)
    async with _closing(caller, card.id), host.naming(card.name, place):
        if not host.find(card.id).state.closed:
            return
        if host.named(card.name, place):
            raise UsageError(f"Another session there is now called {card.name!r}. Close it first.")
        session = host.claim(card.id)
        with session.journal.editing() as state:
            state.closed = False
        session.holders = {c: kernel for c, kernel in session.holders.items() if not c.closed}
        if not session.holders:  # Any process may take it up.
            host.release(session)


@HANDLERS.add
def diagnose(caller: Caller, command: commands.Diagnose) -> Diagnostics:
    session = caller.host.find(command.session)
    agent = session.lifecycle.agent
    stderr, protocol = agent.diagnostics() if agent else ("", [])
    return Diagnostics(str(session.journal.log.path), stderr, protocol)


@HANDLERS.add
async def export(caller: Caller, command: commands.Export) -> str:
    journal = caller.host.find(command.session).journal
    card = Card(**journal.card().public())
    records = {number: journal.shown_records(number) for number in journal.index}
    turns = (fold(number, each) for number, each in records.items())
    return await asyncio.to_thread(lambda: "".join(draw_export(command.kind, card, turns)))


def _closing(caller: Caller, session_id: str) -> asyncio.Lock:
    """A session shows as closed before its agent has gone, and must not be reopened until then."""
    return caller.host.naming(session_id, Place(""))


def _details(session: Session) -> dict[str, Any]:
    summary, hide = session.summary(), session.journal.mask.hide
    return {
        **summary.public(),
        "status": summary.status,
        "pid": summary.pid,
        "settings": session.journal.shown_state.settings,
        "pending": [request_snapshot(each.shown) for each in session.requests.open.values()],
        "jobs": [BackgroundJob(j.pid, hide(j.command)) for j in session.lifecycle.background.jobs],
    }


async def _delete(session: Session) -> None:
    """Also from the agent's own list, where the agent allows that and can be reached."""
    state = session.state
    reachable = session.lifecycle.launch and not state.closed and state.has_context
    try:
        if reachable and state.agent_session and state.offers("sessionCapabilities", "delete"):
            session.cancel_all()
            await (await session.lifecycle.connected()).account.delete(state.agent_session)
    finally:
        await session.discard()
