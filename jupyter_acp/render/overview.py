"""A list of sessions, for the sidebar and its widget.

A row's height and the places of its buttons are the same in every state, so that no button comes
to lie where another was.
"""

from pathlib import PurePath
from typing import Any

from ..wire import calls, commands
from ..wire.declaring import Command
from ..wire.results import Summary
from .canvas import clipped, note, sends
from .chrome import activity_html, spans
from .content.escape import escape
from .words import money

OPEN, CLOSED = "open", "closed"
LISTS = (
    f'<ul class="jp-acp-sessions" data-acp="{OPEN}"></ul>'
    '<details class="jp-acp-closed"><summary>Recently closed</summary>'
    f'<ul class="jp-acp-sessions" data-acp="{CLOSED}"></ul></details>'
)
_EMPTY = {
    OPEN: "No sessions. In a notebook, run %load_ext jupyter_acp and %acp start demo.",
    CLOSED: "None.",
}


def rows_html(group: str, sessions: list[tuple[Summary, str | None]], *, in_lab: bool) -> str:
    """Each session comes with the path of its owner, if JupyterLab can open that."""
    rows = "".join(_row(session, path, in_lab) for session, path in sessions)
    return rows or f'<li data-row="{group}">{note(_EMPTY[group])}</li>'


def _row(session: Summary, path: str | None, in_lab: bool) -> str:
    id, status, owner = session.id, session.status, PurePath(session.owner or "")
    buttons = [_button("Transcript" if in_lab else "Select", calls.OpenSession(id, session.name))]
    if in_lab:
        is_notebook = bool(path) and owner.suffix == ".ipynb"
        buttons.append(_button("Notebook", calls.OpenNotebook(path or ""), usable=is_notebook))
    buttons += [
        _button("Reopen", commands.Reopen(id))
        if session.closed
        else _button("Stop", commands.CancelAll(id), usable=status in ("running", "waiting")),
        _button("Close", commands.Close(id), usable=status not in ("closed", "elsewhere")),
    ]
    cost = money(session.cost, session.currency) if session.cost else ""
    facts = [each for each in (session.agent, owner.name) if each]
    turns = f"{session.turn_count} turn{'s' * (session.turn_count != 1)}"
    title = clipped(session.title.strip(), 120) or turns
    whole = "\n".join([session.name, " · ".join(facts), title])
    return (
        f'<li class="jp-acp-card" data-row="{id}"><div title="{escape(whole)}">'
        f'<div class="jp-acp-card-head"><strong>{escape(session.name)}</strong>'
        f"{activity_html(status.capitalize())}</div>"
        f'<div class="jp-acp-facts jp-acp-about">{spans([title, cost])}</div>'
        f'<div class="jp-acp-facts">{spans(facts)}</div></div>'
        f'<div class="jp-acp-actions">{"".join(buttons)}</div></li>'
    )


def _button(label: str, command: Command[Any], *, usable: bool = True) -> str:
    does = sends(command) if usable else " disabled"
    return f'<button type="button" class="jp-acp-button"{does}>{label}</button>'
