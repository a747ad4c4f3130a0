"""Who may use the notebook tools: asking the user once, and remembering what they grant."""

from ...errors import AcpError
from ...transcript.entries import Request
from ...transcript.records import Question, Remark
from ...transcript.shapes import ToolUse
from ...transcript.turn import TurnState
from ...transcript.values import Json
from ...wire.buttons import SHOWN_SESSION, action
from ...wire.commands import Revoke
from ..journal.journal import Journal
from ..requests.requests import Requests, option

_TURN, _SESSION = "jupyter-turn", "jupyter-session"
_STANDING = [
    option(_TURN, "Allow for this turn", "allow_always"),
    option(_SESSION, "Allow for this session", "allow_always"),
]
_OPTIONS = [
    option("allow", "Allow", "allow_once"),
    *_STANDING,
    option("reject", "Reject", "reject_once"),
]


class Gate:
    """A `use` is a tool's name, its arguments, and the code or cell that they come to."""

    def __init__(self, journal: Journal, requests: Requests) -> None:
        self._journal, self._requests = journal, requests
        #: By tool: the turn for which it is allowed, or None for the whole session.
        self._standing: dict[str, int | None] = {}
        self._single_use: list[tuple[int, ToolUse]] = []

    @property
    def granted(self) -> list[str]:
        running = self._journal.unfinished
        return [name for name, turn in self._standing.items() if turn is None or turn in running]

    def revoke(self) -> None:
        self._standing.clear()
        self._single_use.clear()

    async def check(self, turn: TurnState, call_id: str, use: ToolUse) -> None:
        if (turn.number, use) in self._single_use:
            self._single_use.remove((turn.number, use))
            return
        request = await self._ask(turn, {"toolCallId": call_id}, use, _OPTIONS)
        if not _allowed(request):
            reason = f" ({request.answered_by})" if request.answered_by else ""
            raise AcpError(f"The user did not allow this{reason}.")

    async def answer_agent(
        self, turn: TurnState, call: Json, use: ToolUse, options: list[Json]
    ) -> str | None:
        """The agent asks before it calls us. A yes here spares the user our own question."""
        once = next(
            (each["optionId"] for each in options if each.get("kind") == "allow_once"), None
        )
        at = next((i for i, o in enumerate(options) if str(o.get("kind")).startswith("reject")), 0)
        offered = [*options[:at], *_STANDING, *options[at:]] if once else options
        request = await self._ask(turn, call, use, offered)
        if _allowed(request):
            self._single_use = [each for each in self._single_use if each[0] == turn.number]
            self._single_use.append((turn.number, use))
        chosen = request.choice.id if request.choice else None
        return once if chosen in (_TURN, _SESSION) else chosen

    async def _ask(self, turn: TurnState, call: Json, use: ToolUse, options: list[Json]) -> Request:
        name, standing = use["name"], ""
        if name == "list_variables":
            standing = "it shows no values"
        elif "error" in use:  # Only the call itself can tell the agent why.
            standing = "only to be told why it is refused"
        elif name in self.granted:
            standing = f"as granted for this {'turn' if self._standing[name] else 'session'}"
        question = Question("permission", options, call=call, tool=use)
        request = await self._requests.ask(turn, question, standing)
        if request.choice and request.choice.id in (_TURN, _SESSION):
            self._standing[name] = turn.number if request.choice.id == _TURN else None
            text = f"{name} is allowed for this {request.choice.id.removeprefix('jupyter-')}."
            revoke = action("Revoke", Revoke(SHOWN_SESSION, turn.number))
            self._journal.record(turn.number, Remark(text, action=revoke))
        return request


def _allowed(request: Request) -> bool:
    return request.choice is not None and request.choice.kind.startswith("allow")
