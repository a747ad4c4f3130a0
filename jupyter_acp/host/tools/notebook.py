"""A session's notebook, as the tools see it."""

import asyncio
import json
from pathlib import Path
from typing import TypeVar

import msgspec

from ...errors import AcpError
from ...render.outputs import cell_text
from ...transcript.session import SessionState
from ...transcript.shapes import NotebookCell, Output
from ...transcript.turn import TurnState
from ...wire import calls
from ..pages import Pages

R = TypeVar("R")
_MAX_TEXT = 200_000


class Notebook:
    def __init__(self, state: SessionState, pages: Pages) -> None:
        self._state, self._pages = state, pages
        #: Each cell's source as the agent last saw it.
        self._seen: dict[str, str] = {}
        #: The turn that last inserted a cell, and that cell.
        self._last_inserted = (0, "")

    async def read(self, turn: TurnState) -> str:
        if self._pages.showing(self._path):
            head, cells = "", await self._ask(turn, calls.ReadCells(self._path))
        else:
            head = "This is the notebook as last saved, without unsaved edits.\n\n"
            try:
                saved = json.loads(await asyncio.to_thread(Path(self._path).read_bytes))
                cells = msgspec.convert(saved["cells"], list[NotebookCell])
            except (OSError, ValueError, KeyError) as error:
                raise AcpError(f"The notebook cannot be read: {error}") from error
        self._seen |= {cell.get("id", ""): "".join(cell["source"]) for cell in cells}
        room = max(300, _MAX_TEXT // max(1, len(cells)))
        return head + "\n\n".join(cell_text(cell, min(room, 4000)) for cell in cells)

    async def cell(self, turn: TurnState, cell_id: str, *, as_seen: bool) -> tuple[str, str]:
        """Its type and its source."""
        (cell,) = await self._ask(turn, calls.ReadCells(self._path, id=cell_id))
        source = "".join(cell["source"])
        if as_seen and self._seen.get(cell_id, source) != source:
            raise AcpError("The user has changed that cell since you read it. Read it again.")
        return cell["cell_type"], source

    async def insert(self, turn: TurnState, source: str, kind: str, after: str | None) -> str:
        number, last = self._last_inserted
        below = [last] * (number == turn.number) + [turn.cell.get("id", "")]
        cell_id = await self._ask(turn, calls.InsertCell(self._path, source, kind, after, below))
        self._seen[cell_id] = source
        if after is None:
            self._last_inserted = (turn.number, cell_id)
        return cell_id

    async def edit(self, turn: TurnState, cell_id: str, old: str, new: str) -> None:
        await self._ask(turn, calls.EditCell(self._path, cell_id, old, new))
        self._seen[cell_id] = new

    async def show_outputs(self, turn: TurnState, cell_id: str, outputs: list[Output]) -> None:
        await self._ask(turn, calls.ShowOutputs(self._path, cell_id, outputs))

    @property
    def _path(self) -> str:
        return self._state.owner or ""

    async def _ask(self, turn: TurnState, call: calls.OnDocument[R]) -> R:
        return await self._pages.ask(call, turn.cell.get("client"))
