"""A list of sessions, for the sidebar and its widget."""

from pathlib import PurePath

from ..wire import calls, commands
from ..wire.buttons import action
from ..wire.results import Summary
from .canvas import Canvas, clipped, note
from .chrome import activity_html, spans
from .content.escape import escape
from .words import money


def sessions_html(sessions: list[tuple[Summary, str | None]], *, in_lab: bool) -> str:
    """Each session comes with the path of its owner, if JupyterLab can open that."""
    rows = "".join(_row(session, path, in_lab) for session, path in reversed(sessions))
    empty = note("No sessions. In a notebook, run %load_ext jupyter_acp and %acp start demo.")
    return f'<ul class="jp-acp-sessions">{rows}</ul>' if rows else empty


def _row(session: Summary, path: str | None, in_lab: bool) -> str:
    status, owner = session.status, PurePath(session.owner or "")
    label = "Transcript" if in_lab else "Select"
    actions = [action(label, calls.OpenSession(session.id, session.name))]
    if in_lab and path and owner.suffix == ".ipynb":
        actions.append(action("Notebook", calls.OpenNotebook(path)))
    if status in ("running", "waiting"):
        actions.append(action("Stop", commands.CancelAll(session.id)))
    if status != "elsewhere":
        actions.append(action("Close", commands.Close(session.id)))
    cost = money(session.cost, session.currency) if session.cost else ""
    facts = [each for each in (session.agent, owner.name, cost) if each]
    title = note(clipped(session.title, 120)) if session.title else ""
    return (
        f'<li class="jp-acp-card"><div class="jp-acp-card-head"><strong>{escape(session.name)}'
        f"</strong>{activity_html(status.capitalize())}</div>{title}"
        f'<div class="jp-acp-facts">{spans(facts)}</div>'
        f'<div class="jp-acp-actions">{"".join(map(Canvas().button, actions))}</div></li>'
    )
