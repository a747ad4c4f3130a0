"""The public functions: the client's, for whichever front end the caller is in."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from .catalog import AgentInfo
from .client import listing, opening
from .client.context import Context, attachments
from .client.frontend import Frontend
from .client.link import Link
from .client.listing import Table
from .client.opening import StartOptions
from .client.request import Request
from .client.session import Session, Turn
from .wire.checking import argument
from .wire.results import Card, SessionInfo

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from .client.comparing import Comparison
    from .client.mapping import Results

__all__ = ["Request", "Session", "Turn", "agents", "attach", "compare", "map", "sessions", "start"]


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


def map(
    agent: str | Sequence[str],
    prompts: Iterable[str],
    *,
    returns: Any = None,
    concurrency: int = 4,
    executor: "Executor | None" = None,
    timeout: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
    **options: Unpack[StartOptions],
) -> "Results":
    """Send each prompt in a conversation of its own, and return the results in order.

    `agent` is a name, or a command as a list. Nobody is asked anything, so give `permissions` for
    what the agent may do. `timeout` is per prompt, and `budget` is for all of them together.
    """
    from .client.mapping import Job, run_map

    job = Job.of(agent, returns, timeout, options)
    progress = argument("progress", progress, bool | None)
    shown = _frontend().attended if progress is None else progress
    return run_map(job, prompts, concurrency, executor, checkpoint, options.get("budget"), shown)


def compare(
    agents: Sequence[str] | Mapping[str, str | Sequence[str]],
    prompt: str,
    *,
    check: str | None = None,
    context: Context = (),
    **options: Unpack[StartOptions],
) -> "Comparison":
    """Give one task to several agents, each in a git worktree that has your uncommitted work.

    `check` is a shell command to run in each. `.apply(name)` on the result keeps one's changes.
    """
    from .client.comparing import compare

    return compare(_frontend(), agents, prompt, attachments(context), check, options, show=False)


class _Script(Frontend):
    def widget(self, link: Link, session: Card) -> Any:
        from .widgets import Conversation

        return Conversation(Session(self, link, session))


def _frontend() -> Frontend:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return _Script()
    from .kernel.frontend import frontend_of

    return frontend_of(shell)
