"""Commands about the kernel and the notebook that a session works in."""

import time

from ...catalog import Launch
from ...transcript.values import Json
from ..link import Link, command
from ..replaying import rerun_code


@command("tools.revoke")
def revoke(link: Link, session: str, turn: int | None = None) -> list[str]:
    found = link.host.claim(session)
    granted = found.tools.gate.granted
    found.tools.gate.revoke()
    if turn:
        found.journal.record(turn, "notice", text="The notebook tools will ask again.")
    return granted


@command("tools.granted")
def granted(link: Link, session: str) -> list[str]:
    return link.host.find(session).tools.gate.granted


@command("tools.reload")
async def reload_modules(link: Link, session: str, turn: int, modules: list[str]) -> None:
    found = link.host.claim(session)
    await found.tools.ask_kernel("kernel.reload", modules=modules)
    found.journal.record(turn, "notice", level="success", text=f"Reloaded {', '.join(modules)}.")


@command("tools.rerun")
async def rerun(link: Link, session: str, turn: int) -> None:
    """The user's click is the permission."""
    found = link.host.claim(session)
    await rerun_code(found, found.journal.turn(turn), ask=False)


@command("notebook.above")
async def cell_above(link: Link, place: Json, client: str, cell: str) -> Json | None:
    path, params = await link.owner(place), {"above": cell}
    cells = await link.host.pages.ask(path, client, "notebook.read", params)
    return next(iter(cells), None)


@command("delegates.open")
def open_delegates(link: Link, launches: dict[str, Json], options: Json) -> str:
    """A session with no agent of its own, whose one turn lasts while an MCP client delegates."""
    session = link.host.create()
    session.tools.delegates.launches = {name: Launch(**each) for name, each in launches.items()}
    first = next(iter(session.tools.delegates.launches.values()))
    spec = {**first.spec, "name": "MCP client", "allow": [], "deny": [], "extra_folders": []}
    session.journal.patch(
        name="mcp", agent=spec, cwd=first.cwd, options=options, created_at=time.time()
    )
    session.intake.turn = session.turns.begin({"text": "jupyter acp mcp"})
    session.requests.decider = link.peer
    session.requests.leave_unattended(session.intake.turn)
    return session.state.id


@command("delegates.act")
async def act(link: Link, session: str, arguments: Json) -> Json:
    found = link.host.claim(session)
    assert found.intake.turn
    report = await found.tools.delegates.act(found.intake.turn, arguments)
    denied = found.requests.denials.pop(found.intake.turn.number, None)
    return {**report, "denied": str(denied)} if denied else report
