"""Lists of sessions and agents, which display as tables."""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from .. import catalog
from ..catalog import AgentInfo
from ..render.content.escape import escape, plain
from ..render.words import money
from ..wire.commands import ListSessions
from ..wire.results import SessionInfo
from .frontend import Frontend

T = TypeVar("T")


class Table(list[T]):
    """A list that shows its items as rows."""

    def __init__(self, items: Iterable[T], row: Callable[[T], dict[str, str]], empty: str) -> None:
        super().__init__(items)
        self._row, self._empty = row, empty

    def _cells(self) -> list[list[str]]:
        rows = [self._row(item) for item in self]
        columns = [name for name in rows[0] if any(row[name] for row in rows)]
        return [columns, *([row[name] for name in columns] for row in rows)]

    def __repr__(self) -> str:
        if not self:
            return self._empty
        cells = [[plain(" ".join(cell.split())) for cell in row] for row in self._cells()]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str | None:
        def row(tag: str, cells: list[str]) -> str:
            drawn = (f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells)
            return f"<tr>{''.join(drawn)}</tr>"

        if not self:
            return None
        head, *body = self._cells()
        return (
            f'<table class="mathjax_ignore tex2jax_ignore"><thead>{row("th", head)}</thead>'
            f"<tbody>{''.join(row('td', cells) for cells in body)}</tbody></table>"
        )


def sessions(frontend: Frontend, *, closed: bool, here: bool = False) -> Table[SessionInfo]:
    def row(each: SessionInfo) -> dict[str, str]:
        return {
            "name": each.name,
            "agent": each.agent,
            "status": each.status,
            "turns": str(each.turn_count),
            "cost": money(each.cost, each.currency) if each.cost else "",
            "title": each.title,
            "belongs to": "" if here else each.owner or "",
            "id": each.id[:8],
        }

    found = frontend.link.call(ListSessions(closed, frontend.place()))
    wanted = (each for each in found if each.here or not here)
    return Table(wanted, row, "No sessions. Start one with `%acp start demo`.")


def agents() -> Table[AgentInfo]:
    def row(each: AgentInfo) -> dict[str, str]:
        state = "installed" if each.installed else "not installed"
        return {
            "agent": each.id,
            "state": state if each.enabled else "disabled",
            "to install": "" if each.installed else each.install or "",
            "to log in": each.login or "",
        }

    return Table(catalog.survey(os.environ), row, "No agents.")
