"""Commands about a session as a whole."""

import asyncio
from dataclasses import asdict

from ...errors import UsageError
from ...render.export import export as draw_export
from ...transcript.fold import fold
from ...transcript.snapshot import request_json
from ...transcript.values import Json, string
from ..link import Link, command


@command("session.list")
async def list_sessions(link: Link, place: Json | None = None) -> list[Json]:
    """Each says whether it belongs `here`, to the caller's notebook or folder."""
    owner = await link.owner(place) if place else None
    return [{**each, "here": each["owner"] == owner} for each in link.host.summaries()]


@command("session.summary")
def summary(link: Link, session: str) -> Json:
    return link.host.find(session).summary()


@command("session.state")
def state(link: Link, session: str) -> Json:
    return asdict(link.host.find(session).state)


@command("session.pending")
def pending(link: Link, session: str) -> list[Json]:
    return [request_json(each.request) for each in link.host.find(session).requests.open.values()]


@command("session.set")
async def set_value(link: Link, session: str, name: str, value: str | bool) -> None:
    await link.host.claim(session).change(name, value)


@command("session.rename")
async def rename(link: Link, session: str, title: str) -> None:
    found = link.host.claim(session)
    if found.state.offers("sessionCapabilities", "title") and found.state.has_context:
        connection = await found.ready()
        params = {"sessionId": found.state.agent_session, "title": title}
        title = string((await connection.call("session/set_title", params)).get("title"), title)
    found.journal.patch(title=title)


@command("session.cancel")
def cancel(link: Link, session: str) -> int:
    return len(link.host.claim(session).turns.cancel_all())


@command("session.stop")
async def stop(link: Link, session: str) -> None:
    await link.host.claim(session).stop()


@command("session.close")
async def close(link: Link, session: str) -> None:
    if not link.host.find(session).state.closed:
        found = link.host.claim(session)
        await found.close()
        link.host.release(found)


@command("session.delete")
async def delete(link: Link, session: str) -> None:
    """Also from the agent's own list, where the agent allows that and can be reached."""
    found = link.host.claim(session)
    state = found.state
    reachable = found.launch and not state.closed and state.has_context
    try:
        if reachable and state.offers("sessionCapabilities", "delete"):
            found.turns.cancel_all()
            connection = await found.connected()
            await connection.call("session/delete", {"sessionId": state.agent_session})
    finally:
        await found.discard()


@command("session.log")
def log(link: Link, session: str) -> Json:
    found = link.host.find(session)
    connection = found.connection
    return {
        "path": str(found.journal.log.path),
        "stderr": connection.stderr_tail(200) if connection else "",
        "protocol": connection.trace() if connection else [],
    }


@command("session.export")
async def export(link: Link, session: str, kind: str) -> str:
    if kind not in ("markdown", "html", "json"):
        raise UsageError(f"{kind!r} is not a format. Choose markdown, html or json.")
    journal = link.host.find(session).journal
    card = {key: value for key, value in journal.card().items() if key not in ("host", "run")}
    records = {number: journal.records(number) for number in journal.index}
    turns = (fold(number, each) for number, each in records.items())
    return await asyncio.to_thread(lambda: "".join(draw_export(kind, card, turns)))
