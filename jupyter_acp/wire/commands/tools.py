"""Commands about the notebook tools, and delegates."""

from typing import Annotated

from ...transcript.values import Json
from .. import results
from ..declaring import LOCAL, Command, command
from ..origin import Origin
from .base import OnSession, OnTurn


@command("tools.granted", "GET sessions/{id}/grants")
class Granted(OnSession[list[str]]):
    """The notebook tools that are allowed for this turn or this session."""


@command("tools.revoke", "DELETE sessions/{id}/grants")
class Revoke(OnSession[list[str]]):
    """Have the notebook tools ask again. Answers with those that had been allowed."""

    turn: Annotated[int | None, LOCAL] = None


@command("tools.reload")
class Reload(OnTurn[None]):
    modules: list[str]


@command("tools.rerun")
class RerunCode(OnTurn[None]):
    """Run the turn's code again in this kernel. The user's click is the permission."""


@command("delegates.open")
class OpenDelegates(Command[results.Summary], kw_only=True):
    """A session with no agent of its own, whose one turn lasts while an MCP client delegates."""

    delegates: list[str]
    cwd: str | None
    allow: list[str]
    deny: list[str]
    origin: Origin


@command("delegates.act")
class Delegate(OnSession[results.RunnerReport]):
    arguments: Json
