"""The public functions: the client's, for whichever front end the caller is in."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Unpack

from .client import listing, opening
from .client.frontend import Frontend
from .client.listing import AgentInfo, SessionInfo, Table
from .client.opening import StartOptions
from .client.request import Request
from .client.session import Session
from .client.turn import Turn

__all__ = ["Request", "Session", "Turn", "agents", "attach", "sessions", "start"]


def start(
    agent: str | None = None,
    *,
    command: Sequence[str | os.PathLike[str]] | None = None,
    **options: Unpack[StartOptions],
) -> Session:
    """Start an agent by name, or any `command` that speaks ACP, and return its session.

    With a `name`, an interactive caller gets back the session that already has it. `permissions`
    is "ask", "deny", "allow", a list of rules to allow, or a function from a request to an
    option's id. `docs/python.md` lists the other options.
    """
    return opening.start(_frontend(), agent, command, options)[0]


def attach(name: str, *, env: Mapping[str, str] | None = None) -> Session:
    """A handle on an existing session, by its name in this notebook or folder, or by its id.

    If the session's host has restarted, `env` supplies the values that `start` was given.
    """
    return opening.attach(_frontend(), name, env)


def sessions(*, closed: bool = False) -> Table[SessionInfo]:
    """The sessions on this machine, oldest first."""
    return listing.sessions(_frontend(), closed=closed)


def agents() -> Table[AgentInfo]:
    """The presets and the user's own agents, and whether each is installed."""
    return listing.agents()


def _frontend() -> Frontend:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return Frontend()
    from .kernel.frontend import frontend_of

    return frontend_of(shell)
