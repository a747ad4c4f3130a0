"""Commands for whoever shows turns and sessions."""

import asyncio
import os
from typing import Any

from ...errors import NotFoundError
from ...transcript.values import Json
from ..link import Link, command
from ..pages import Page
from ..session import Session
from ..views import HandleView, ListView, PageView, SessionView, TurnView
from .turns import saved

_OVERVIEW_SECONDS = 0.1


@command("view.open")
async def open_view(
    link: Link,
    view: str,
    session: str | None = None,
    turn: int | None = None,
    form: str = "html",
    shown_in: str | None = None,
    prompt: bool = False,
    reused: bool = False,
    turns: str = "none",
) -> Json:
    """Returns the first frame. `shown_in` is a notebook that must own the session.

    With no session, the view is the list of sessions.
    """
    if session is None:
        link.views[view] = ListView(link.host, in_lab=form == "lab")
        return await next_frame(link, view)
    found = link.host.find(session)
    await _check_owner(link, found, shown_in)
    if turn is None:
        link.views[view] = SessionView(found, turns)
    elif form == "html":
        link.views[view] = TurnView(found, found.journal.turn(turn), prompt=prompt, reused=reused)
    else:
        link.views[view] = HandleView(found, found.journal.turn(turn), form)
    return await next_frame(link, view)


@command("view.next")
async def next_frame(link: Link, view: str) -> Json:
    if view not in link.views:
        return {"ops": [], "closed": True}
    return await link.views[view].next()


@command("view.toggle")
def toggle(link: Link, view: str, key: str, open: bool) -> None:
    if isinstance(found := link.views.get(view), PageView):
        found.toggle(key, open)


@command("view.close")
def close(link: Link, view: str) -> None:
    if found := link.views.pop(view, None):
        found.close()


@command("page.saved")
async def saved_for_page(link: Link, session: str, shown_in: str | None, **turn: Any) -> Json:
    await _check_owner(link, link.host.find(session), shown_in)
    return await saved(link, session, **turn)


@command("page.announce")
def announce(link: Link, clients: list[str], documents: list[str]) -> None:
    """A page names the client ids that its kernel messages carry, and what it has open."""
    if jupyter := link.host.jupyter:
        paths = {os.path.realpath(jupyter.absolute(each)): each for each in documents}
        link.host.pages.announce(Page(link.peer, clients, paths))


@command("page.find")
def find_page(link: Link, client: str) -> bool:
    """Whether this kernel's caller, `client`, is such a page."""
    return link.kernel_id is not None and client in link.host.pages.clients


@command("page.overview")
async def overview(link: Link, after: int | None = None) -> Json:
    """The sessions that the host holds, once they have changed since the count `after`."""
    host = link.host
    if after is not None:
        await asyncio.sleep(_OVERVIEW_SECONDS)
        if after == host.activity.count:
            await host.activity.wait()
    sessions = [_overview(link, session) for session in host.held.values()]
    return {"count": host.activity.count, "sessions": sessions, "terminal": host.terminal}


async def _check_owner(link: Link, session: Session, shown_in: str | None) -> None:
    """A notebook may show its own sessions, and those that its kernel has attached to."""
    jupyter = link.host.jupyter
    if shown_in is None or jupyter is None or jupyter.absolute(shown_in) == session.state.owner:
        return
    attached = [await jupyter.notebook_of(each) for each in list(session.holders.values()) if each]
    if jupyter.absolute(shown_in) not in attached:
        raise NotFoundError("This output was copied from another notebook.")


def _overview(link: Link, session: Session) -> Json:
    journal = session.journal
    turns = [
        {
            "turn": turn.number,
            "version": turn.version if turn.done else None,
            "ended_at": turn.ended_at,
            "cell": turn.cell,
        }
        for turn in (*journal.recent, *journal.unfinished.values())
    ]
    waiting = [
        {"request": key, "turn": each.turn.number, "title": each.request.title[:200]}
        for key, each in session.requests.open.items()
        if not each.with_function
    ]
    path = link.host.page_path(session.state.owner)
    return {**session.summary(), "path": path, "turns": turns, "waiting": waiting}
