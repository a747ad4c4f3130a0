"""A list of sessions, for the sidebar and its widget."""

from pathlib import PurePath

from ..transcript.values import Json
from .canvas import Canvas, clipped, note
from .chrome import activity_html, spans
from .content.escape import escape
from .words import money


def sessions_html(sessions: list[Json], *, in_lab: bool) -> str:
    rows = "".join(_row(each, in_lab) for each in reversed(sessions))
    empty = note("No sessions. In a notebook, run %load_ext jupyter_acp and %acp start demo.")
    return f'<ul class="jp-acp-sessions">{rows}</ul>' if rows else empty


def _row(session: Json, in_lab: bool) -> str:
    def button(label: str, method: str, **params: object) -> str:
        return Canvas().button(label, "jp-acp-button", method, session=session["id"], **params)

    status, owner = session["status"], PurePath(session["owner"] or "")
    buttons = [
        button("Transcript" if in_lab else "Select", "page.open_session", name=session["name"])
    ]
    if in_lab and session["path"] and owner.suffix == ".ipynb":
        buttons.append(button("Notebook", "page.open_notebook", path=session["path"]))
    if status in ("running", "waiting"):
        buttons.append(button("Stop", "session.cancel"))
    if status != "elsewhere":
        buttons.append(button("Close", "session.close"))
    facts = [session["agent"], owner.name] + (
        [money(session["cost"], session["currency"])] if session["cost"] else []
    )
    title = note(clipped(session["title"], 120)) if session["title"] else ""
    return (
        f'<li class="jp-acp-card"><div class="jp-acp-card-head"><strong>{escape(session["name"])}'
        f"</strong>{activity_html(status.capitalize())}</div>{title}"
        f'<div class="jp-acp-facts">{spans([each for each in facts if each])}</div>'
        f'<div class="jp-acp-actions">{"".join(buttons)}</div></li>'
    )
