"""Commands as buttons carry them."""

from typing import Any

from ..transcript.shapes import Action
from .checking import plain
from .declaring import Command

#: As a button's `session`, this leaves it to the view that shows the button.
SHOWN_SESSION = ""


def action(label: str, command: Command[Any]) -> Action:
    params = {key: value for key, value in plain(command).items() if value is not None}
    if params.get("session") == SHOWN_SESSION:
        del params["session"]
    return Action(label=label, method=command.declared.name, params=params)
