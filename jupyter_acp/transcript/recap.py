"""Earlier turns, told to an agent that did not take part in them."""

from collections.abc import Iterable

from .endings import finished
from .turn import TurnState

_MAX_CHARACTERS = 100_000


def recap(newest_first: Iterable[TurnState]) -> str:
    parts: list[str] = []
    room = _MAX_CHARACTERS
    for turn in newest_first:
        if turn.stop_reason == "refusal":  # The protocol leaves it out of the conversation.
            continue
        cut = "" if finished(turn) else f"\n[This turn did not finish: {turn.stop_reason}.]"
        calls = "".join(f"[{call.title}: {call.status}]\n" for call in turn.tool_calls)
        part = f"<user>\n{turn.prompt}\n</user>\n<you>\n{calls}{turn.text}{cut}\n</you>"
        parts.append(part[-room:])
        if (room := room - len(part)) <= 0:
            parts.append("[Earlier text is left out.]")
            break
    head = "This conversation began earlier. For context only, here is what was said:"
    return "\n".join([head, *reversed(parts), "The user's new message follows."])
