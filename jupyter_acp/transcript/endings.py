"""Whether a turn finished. All that acts on how a turn ended asks here."""

from .entries import Request
from .records import End
from .turn import TurnState

#: The one stop reason of a turn that finished. One that we do not know is never taken for it.
FINISHED = "end_turn"


def stop_reason(turn: TurnState, end: End) -> str:
    """An agent may say "end_turn" though it was cancelled, or denied for want of a person."""
    if end.error:
        return "error"
    return "cancelled" if turn.cancel_requested else end.stop_reason


def finished(turn: TurnState) -> bool:
    """Only then is its reply an answer."""
    return turn.stop_reason == FINISHED


def declined(turn: TurnState) -> bool:
    """Some agents give up when told no. Such a turn did not finish, but nothing went wrong."""
    gave_up = turn.stop_reason == "cancelled" and not turn.cancel_requested
    return gave_up and any(map(_was_rejected, turn.of(Request)))


def _was_rejected(request: Request) -> bool:
    if request.choice:
        return request.choice.kind.startswith("reject")
    return request.state == "cancelled" and bool(request.answered_by)  # It offered no plain "no".
