"""What several commands have in common."""

from typing import Annotated, Literal, TypeVar

from ..declaring import LOCAL, Command
from ..origin import Origin, Place

R = TypeVar("R")
#: With none, the caller is taken to be where the host itself is.
From = Annotated[Origin | None, LOCAL]
At = Annotated[Place | None, LOCAL]
Words = str | list[str] | None
#: "lab" is a list with JupyterLab's buttons. "events" alone carries true text.
Form = Literal["html", "lab", "text", "events", "masked events", "quiet"]


def listed(words: Words) -> list[str]:
    return [words] if isinstance(words, str) else list(words or ())


class OnSession(Command[R]):
    session: str


class OnAgent(OnSession[R]):
    """It may start the agent, which needs the session to have its environment."""


class OnTurn(OnSession[R]):
    turn: int
