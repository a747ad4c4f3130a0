"""Commands about one turn, or one of its requests."""

import asyncio
import time

from ...render.saved import saved_bundle
from ...transcript.fold import fold
from ...transcript.public import public
from ...transcript.snapshot import snapshot
from ...transcript.values import Json
from ..link import Link, command
from ..replaying import replay

_SMALL_BYTES, _PAGE_FIRST = 5000, 0.5


@command("turn.submit")
def submit(
    link: Link,
    session: str,
    prompt: Json,
    reuse: bool = False,
    unattended: bool = False,
    fresh: bool = False,
    recorded: list[Json] | None = None,
) -> Json:
    """An earlier turn can stand in for the prompt: with `reuse`, one of this session's that has
    its key and has not failed, and otherwise the `recorded` one."""
    found = link.host.claim(session)
    found.require_usable()
    if reuse:
        index = found.journal.index
        number = next((n for n in reversed(index) if index[n].key == prompt["key"]), None)
        if number and index[number].stop_reason != "error" and index[number].reusable:
            earlier = found.journal.turn(number)
            if not (earlier.cancel_requested or earlier.error):
                return {"turn": number, "reused": True}
    turn = replay(found, prompt, recorded) if recorded else found.turns.submit(prompt, fresh=fresh)
    if unattended:
        found.requests.leave_unattended(turn)
    return {"turn": turn.number, "reused": False}


@command("turn.get")
async def get(
    link: Link, session: str, turn: int, known: int | None = None, wait: float = 0
) -> Json | None:
    """None if the turn is still at the version `known`, after `wait` seconds if it is running."""
    journal = link.host.find(session).journal
    state = journal.turn(turn)
    if wait and state.version == known and not state.done:
        await journal.signal(turn).wait(wait)
    return None if state.version == known else snapshot(state)


@command("turn.public")
def public_records(link: Link, session: str, turn: int) -> list[Json]:
    return public(link.host.find(session).journal.records(turn))


@command("turn.saved")
async def saved(
    link: Link, session: str, turn: int, prompt: bool = False, reused: bool = False
) -> Json:
    """The turn as a notebook keeps it. It is drawn off the loop, from a copy of its own."""
    journal, config = link.host.find(session).journal, link.host.config
    records = journal.records(turn)

    def draw() -> Json:
        state = fold(turn, records)
        mode = journal.state.agent["tool_parse_mode"]
        bundle = saved_bundle(
            state,
            config.max_saved_bytes,
            private=config.save_private,
            mode=mode,
            prompt=prompt,
            reused=reused,
        )
        return {"bundle": bundle, "version": state.version if state.done else None}

    span = journal.index[turn]
    if span.end - span.start < _SMALL_BYTES:
        return draw()
    live = journal.turn(turn)
    if link.kernel_id and live.cell.get("client") in link.host.pages.clients and live.ended_at:
        # The two drawings would share one interpreter, and the user is looking at the page's.
        while not live.shown and (left := live.ended_at + _PAGE_FIRST - time.time()) > 0:
            await journal.signal(turn).wait(left)
    return await asyncio.to_thread(draw)


@command("turn.forget")
def forget(link: Link, session: str, turn: int) -> None:
    """Have its cell's next run send the prompt, even as the first run in a new kernel."""
    link.host.claim(session).journal.index[turn].reusable = False


@command("turn.cancel")
def cancel(link: Link, session: str, turn: int) -> None:
    found = link.host.claim(session)
    found.turns.cancel(found.journal.turn(turn))


@command("turn.interrupt")
def interrupt(link: Link, session: str, turn: int) -> bool:
    """Jupyter interrupts a kernel before it restarts it, and that must not cancel the turn."""
    jupyter = link.host.jupyter
    if jupyter and link.kernel_id and jupyter.is_stopping(link.kernel_id):
        return False
    cancel(link, session, turn)
    return True


@command("turn.unattended")
def leave_unattended(link: Link, session: str, turn: int) -> None:
    found = link.host.find(session)
    found.requests.leave_unattended(found.journal.turn(turn))


@command("turn.notice")
def notice(link: Link, session: str, turn: int, **fields: object) -> None:
    link.host.claim(session).journal.record(turn, "notice", **fields)


@command("request.respond")
def respond(
    link: Link, session: str, request: str, option: str, values: Json | None = None
) -> None:
    link.host.claim(session).requests.respond(request, option, "", values)
