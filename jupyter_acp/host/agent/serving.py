"""What the files and the terminals that we serve have in common: rules, and telling the user."""

from pathlib import Path
from typing import NoReturn

from ...render.canvas import clipped, shorten
from ...rpc import INVALID_PARAMS, RpcError
from ...transcript.entries import ToolCall
from ...transcript.records import Record, Remark
from ...transcript.values import Json
from ..journal.journal import Journal
from ..requests.requests import Requests
from .intake import Intake

MASK_ADVICE = (
    "Six bullets stand for a secret that you were not shown. Leave that part as it is, or read the "
    "value from the environment when the code runs."
)


class Serving:
    def __init__(self, journal: Journal, requests: Requests, intake: Intake) -> None:
        self._journal, self._requests, self._intake = journal, requests, intake

    @property
    def folders(self) -> list[str]:
        return self._journal.state.folders

    @property
    def turn_number(self) -> int | None:
        return self._intake.turn.number if self._intake.turn else None

    def short(self, path: Path | str) -> str:
        return shorten(str(path), self._journal.state.cwd)

    def admit(self, params: Json, call: ToolCall) -> None:
        """Deny rules hold whether or not the agent has asked."""
        self._intake.speaker(params)
        if reason := self._requests.denial(call, asked=False):
            title = clipped(self._journal.mask.hide(call.title))
            self.refuse(f"{title} was refused by the {reason}.", "The user does not allow it.")

    def refuse(self, text: str, advice: str) -> NoReturn:
        """The user is told `text`, and the agent gets the `advice` too."""
        self.tell(text, "warning")
        raise RpcError(INVALID_PARAMS, f"{text} {advice}")

    def tell(self, text: str, level: str = "info") -> None:
        self.record(self.turn_number, Remark(text, level))

    def record(self, turn: int | None, record: Record) -> None:
        if turn and self._journal.log.locked:
            self._journal.record(turn, record)
