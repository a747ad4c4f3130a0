"""How a typed answer is asked for, and where in a reply it lies."""

import json
import re

from .shapes import JsonSchema

#: How the prompt begins that asks for a better answer.
MISFIT = "That answer does not fit:\n"
_OPENING = re.compile(r"\s*(`{3,})[^`]*")


def instruction(schema: JsonSchema) -> str:
    return (
        "End your reply with one ```json code block that holds your answer and nothing else. "
        f"It must fit this JSON Schema:\n{json.dumps(schema)}"
    )


def answer_in(reply: str) -> str:
    """The reply's last code block, or else the whole reply."""
    answer, fence, lines = reply, "", list[str]()
    for line in reply.split("\n"):
        if not fence:
            if opening := _OPENING.fullmatch(line):
                fence, lines = opening[1], []
        elif line.strip() == fence:
            answer, fence = "\n".join(lines), ""
        else:
            lines.append(line)
    return answer


def last_said(messages: list[str]) -> str:
    """The reply proper, without the remarks between tool calls."""
    return next((each for each in reversed(messages) if each.strip()), "")
