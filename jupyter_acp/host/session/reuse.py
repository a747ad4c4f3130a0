"""Restart & Run All: finding the turn that has already answered a cell."""

import hashlib
import json
from collections import Counter

from ...transcript.answers import last_said
from ...transcript.endings import finished
from ...transcript.masks import LOST
from ...transcript.records import Prompt
from ...transcript.shapes import Cell
from ...transcript.turn import TurnState
from ...wire.commands import CellRun
from ..journal.journal import Journal


class Runs:
    """The prompts that one caller has sent from cells. A kernel that restarts is a new caller."""

    def __init__(self) -> None:
        self._keys: set[str] = set()
        #: The execution that sent the latest prompt, and how often it has sent each.
        self._repeats: tuple[str | None, Counter[str]] = (None, Counter())

    def note(self, session: str, prompt: Prompt, run: CellRun, cell: Cell) -> tuple[str, bool]:
        """The prompt's key, which logs store, and whether this caller is new to it."""
        asked = [prompt.text, prompt.attachments, run.returns, run.until, run.attempt]
        identity = json.dumps([session, cell.get("id"), asked])
        digest = hashlib.sha256(identity.encode()).hexdigest()[:32]
        if self._repeats[0] != cell.get("run"):
            self._repeats = (cell.get("run"), Counter())
        self._repeats[1][digest] += 1  # A loop that sends one prompt gets a key for each time.
        key = f"{digest}.{self._repeats[1][digest]}"
        is_new = key not in self._keys
        self._keys.add(key)
        return key, is_new


def earlier_turn(journal: Journal, key: str | None, *, typed: bool) -> TurnState | None:
    """The latest turn with that key, if it can stand in for its prompt."""
    index = journal.index
    number = next((n for n in reversed(index) if index[n].key == key), None)
    if not (key and number and index[number].reusable):
        return None
    turn = journal.turn(number)
    value_is_lost = typed and LOST in last_said(turn.messages("agent"))
    may_finish = finished(turn) or not (turn.done or turn.cancel_requested)
    return turn if may_finish and not value_is_lost else None
