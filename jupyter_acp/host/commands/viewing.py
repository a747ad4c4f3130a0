"""Commands for whoever shows turns and sessions."""

import asyncio
import os
import time

from ...errors import LogError, NotFoundError
from ...render.saved import saved_bundle
from ...render.unmasking import true_code as find_true_code
from ...transcript.fold import fold
from ...transcript.masks import LOST
from ...wire import commands
from ...wire.results import Frame, Holdings, Saved, SessionSummary, TurnSummary, Waiting
from ..caller import HANDLERS, Caller
from ..host import Host
from ..pages import Page
from ..session.session import Session
from ..views import HandleView, ListView, PageView, SessionView, TurnView, View

_OVERVIEW_SECONDS = 0.1
_SMALL_BYTES, _PAGE_FIRST = 5000, 0.5


@HANDLERS.add
async def open_view(caller: Caller, command: commands.OpenView) -> Frame:
    view = caller.views[command.view] = await _view(caller.host, command.target)
    return await view.next()


@HANDLERS.add
async def next_frame(caller: Caller, command: commands.NextFrame) -> Frame:
    view = caller.views.get(command.view)
    return await view.next() if view else Frame(closed=True)


@HANDLERS.add
def toggle(caller: Caller, command: commands.Toggle) -> None:
    if isinstance(view := caller.views.get(command.view), PageView):
        view.toggle(command.key, command.open)


@HANDLERS.add
def close(caller: Caller, command: commands.CloseView) -> None:
    if view := caller.views.pop(command.view, None):
        view.close()


@HANDLERS.add
async def saved(caller: Caller, command: commands.GetSaved) -> Saved:
    """A large turn is drawn off the loop, from a copy of its own."""
    host, number = caller.host, command.turn
    journal = (await _shown_session(host, command.session, command.shown_in)).journal
    records = journal.shown_records(number)

    def draw() -> Saved:
        turn = fold(number, records)
        bundle = saved_bundle(
            turn,
            host.config.max_saved_bytes,
            private=host.config.save_private,
            mode=journal.state.agent.tool_parse_mode,
            prompt=command.prompt,
            reused=command.reused,
        )
        return Saved(dict(bundle), turn.version if turn.done else None)

    span = journal.entry(number)
    if span.end - span.start < _SMALL_BYTES:
        return draw()
    live = journal.shown(number)
    if caller.kernel_id and live.cell.get("client") in host.pages.clients and live.ended_at:
        # The two drawings would share one interpreter, and the user is looking at the page's.
        deadline = time.monotonic() + _PAGE_FIRST - max(0, time.time() - live.ended_at)
        while not live.delivered and (left := deadline - time.monotonic()) > 0:
            await journal.signal(number).wait(left)
    return await asyncio.to_thread(draw)


@HANDLERS.add
def true_code(caller: Caller, command: commands.TrueCode) -> str:
    journal, number = caller.host.find(command.session).journal, command.turn
    found = find_true_code(command.code, journal.shown(number), journal.turn(number))
    if len(found) != 1 or LOST in (code := found.pop()):
        raise LogError(
            "This code has a secret masked, and its value is not known here. Run the session's "
            "`%acp start` line, or copy the code and fill in the value."
        )
    return code


@HANDLERS.add
def announce(caller: Caller, command: commands.Announce) -> None:
    if jupyter := caller.host.jupyter:
        paths = {os.path.realpath(jupyter.absolute(each)): each for each in command.documents}
        caller.host.pages.announce(Page(caller.channel, command.clients, paths))


@HANDLERS.add
def is_page(caller: Caller, command: commands.IsPage) -> bool:
    return caller.kernel_id is not None and command.client in caller.host.pages.clients


@HANDLERS.add
async def overview(caller: Caller, command: commands.Overview) -> Holdings:
    host = caller.host
    if command.after is not None:
        await asyncio.sleep(_OVERVIEW_SECONDS)
        if command.after == host.activity.count:
            await host.activity.wait()
    sessions = [_overview(host, session) for session in host.held.values()]
    return Holdings(host.activity.count, sessions, host.terminal)


async def _view(host: Host, target: commands.Target) -> View:
    if target.session is None:
        return ListView(host, in_lab=target.form == "lab")
    session = await _shown_session(host, target.session, target.shown_in)
    if target.turn is None:
        return SessionView(session, target.turns)
    if target.form == "html":
        return TurnView(session, target.turn, prompt=target.prompt, reused=target.reused)
    return HandleView(session, target.turn, target.form)


async def _shown_session(host: Host, session_id: str, shown_in: str | None) -> Session:
    """A notebook may show its own sessions, and those that its kernel has attached to."""
    session, jupyter = host.find(session_id), host.jupyter
    if shown_in is None or jupyter is None or jupyter.absolute(shown_in) == session.state.owner:
        return session
    attached = [await jupyter.notebook_of(each) for each in list(session.holders.values()) if each]
    if jupyter.absolute(shown_in) not in attached:
        raise NotFoundError("This output was copied from another notebook.")
    return session


def _overview(host: Host, session: Session) -> SessionSummary:
    journal = session.journal
    turns = []
    for turn in (*journal.recent, *journal.unfinished.values()):
        version = journal.shown(turn.number).version if turn.done else None
        turns.append(TurnSummary(turn.number, version, turn.cell.get("client")))
    waiting = [
        Waiting(key, each.turn.number, each.shown.title[:200])
        for key, each in session.requests.open.items()
        if not each.with_function
    ]
    path, card = host.page_path(session.state.owner), journal.card().public()
    return SessionSummary(**card, status=session.status, path=path, turns=turns, waiting=waiting)
