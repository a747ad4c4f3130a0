"""A session's notebook, as the tools see it."""

import asyncio
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import AcpError
from ...render.outputs import cell_text
from ...transcript.turn import TurnState
from ...transcript.values import Json

if TYPE_CHECKING:
    from ..session import Session

_MAX_TEXT = 200_000


class Notebook:
    def __init__(self, session: "Session") -> None:
        self._session = session
        #: Each cell's source as the agent last saw it.
        self._seen: dict[str, str] = {}
        #: The turn that last inserted a cell, and that cell.
        self._last_inserted = (0, "")

    async def read(self, turn: TurnState) -> str:
        path = self._session.state.owner or ""
        if self._session.host.pages.showing(path):
            head, cells = "", await self._ask(turn, "notebook.read")
        else:
            head = "This is the notebook as last saved, without unsaved edits.\n\n"
            try:
                cells = json.loads(await asyncio.to_thread(Path(path).read_bytes))["cells"]
            except (OSError, ValueError, KeyError) as error:
                raise AcpError(f"The notebook cannot be read: {error}") from error
        self._seen |= {cell.get("id", ""): "".join(cell["source"]) for cell in cells}
        room = max(300, _MAX_TEXT // max(1, len(cells)))
        return head + "\n\n".join(cell_text(cell, min(room, 4000)) for cell in cells)

    async def source(self, turn: TurnState, cell_id: str, *, as_seen: bool) -> str:
        (cell,) = await self._ask(turn, "notebook.read", id=cell_id)
        source = "".join(cell["source"])
        if as_seen and self._seen.get(cell_id, source) != source:
            raise AcpError("The user has changed that cell since you read it. Read it again.")
        return source

    async def insert(self, turn: TurnState, source: str, kind: str, after: str | None) -> str:
        number, last = self._last_inserted
        below = [last] * (number == turn.number) + [turn.cell.get("id")]
        params = {"source": source, "type": kind, "after": after, "below": below}
        cell_id = str(await self._ask(turn, "notebook.insert", **params))
        self._seen[cell_id] = source
        if after is None:
            self._last_inserted = (turn.number, cell_id)
        return cell_id

    async def edit(self, turn: TurnState, cell_id: str, old: str, new: str) -> None:
        await self._ask(turn, "notebook.edit", id=cell_id, old=old, source=new)
        self._seen[cell_id] = new

    async def show_outputs(self, turn: TurnState, cell_id: str, outputs: list[Json]) -> None:
        await self._ask(turn, "notebook.outputs", id=cell_id, outputs=outputs)

    async def _ask(self, turn: TurnState, method: str, **params: Any) -> Any:
        pages, path = self._session.host.pages, self._session.state.owner or ""
        return await pages.ask(path, turn.cell.get("client"), method, params)
