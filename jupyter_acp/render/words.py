"""How states and amounts are put into words, for HTML and text alike."""

from ..transcript.endings import finished
from ..transcript.entries import Request, ToolCall
from ..transcript.snapshot import TurnSnapshot
from ..transcript.turn import TurnState
from ..transcript.values import Json

STOP_REASONS = {
    "max_tokens": "The reply was cut short: the model reached its token limit.",
    "max_turn_requests": "The agent stopped at its limit of model requests for one turn.",
    "refusal": "The agent refused. This prompt is left out of the conversation from here on.",
}
_CALL_STATES = {"pending": "pending", "in_progress": "running", "completed": "done"}
_REQUEST_STATES = {
    "open": "Waiting for an answer",
    "cancelled": "Cancelled",
    "withdrawn": "Withdrawn",
    "expired": "Expired",
}


def call_state(call: ToolCall) -> str:
    if call.rejected:
        return "rejected"
    if (call.notebook_tool or {}).get("raised"):
        return "raised"
    if call.abandoned and not call.finished:
        return "unfinished"
    codes = [each.exit.get("exitCode") for each in call.terminals.values() if each.exit]
    if code := next((each for each in codes if isinstance(each, int) and each), None):
        return f"exit {code}"
    return _CALL_STATES.get(call.status, call.status)


def outcome(request: Request) -> str:
    said = request.choice.name if request.choice else _REQUEST_STATES[request.state]
    return f"{said} ({request.answered_by})" if request.answered_by else said


def ending(turn: TurnState) -> str:
    """What to say about how a turn ended, if it was not the usual way."""
    if turn.error or not turn.done:
        return ""
    if turn.stop_reason == "cancelled":
        return "Stopped." if turn.cancel_requested else "The agent ended the turn here."
    if not finished(turn):
        return shortfall(turn)
    if not turn.entries and not turn.prompt.startswith(("/", "%")):
        return "The agent ended the turn without a reply. `%acp log` may show why."
    return ""


def shortfall(turn: TurnState | TurnSnapshot) -> str:
    """Why a turn that has ended did not finish."""
    if turn.error:
        return turn.error["message"]
    if turn.cancel_requested:
        return "The turn was stopped."
    if turn.stop_reason == "cancelled":
        return "The agent ended the turn before it had finished."
    unknown = f"The agent did not say that it had finished (stop reason: {turn.stop_reason})."
    return STOP_REASONS.get(str(turn.stop_reason), unknown)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.{int(seconds < 10)}f} s"


def count(amount: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if amount >= size:
            return f"{amount / size:.1f}".removesuffix(".0") + suffix
    return f"{amount:.0f}"


def money(amount: float, currency: str) -> str:
    digits = f"{amount:.{4 if 0 < amount < 0.01 else 2}f}"
    return f"${digits}" if currency == "USD" else f"{digits} {currency}".strip()


def meters(usage: Json) -> list[str]:
    found = []
    if usage.get("used") is not None and usage.get("size"):
        found.append(f"{count(usage['used'])} of {count(usage['size'])} context")
    elif usage.get("totalTokens"):
        found.append(f"{count(usage['totalTokens'])} tokens")
    if usage.get("cost"):
        found.append(money(usage["cost"], usage.get("currency", "")))
    return found
