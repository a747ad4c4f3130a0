"""Handles on a session, and on its turns."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Any, Literal

from ..catalog.environment import own_secrets
from ..errors import AcpError, NotFoundError, UsageError
from ..storage import write_file
from ..transcript.entries import Option
from ..transcript.session import SessionState
from ..wire import commands
from ..wire.calls import Decide
from ..wire.checking import argument
from ..wire.results import BackgroundJob, Card
from .context import Context, attachments
from .frontend import Frontend
from .link import HANDLERS, Link
from .request import Request
from .returns import Returns
from .waiting import TurnWaiter

Decider = Callable[[Request], str | Option | None]
_EXPORTS: dict[str, Literal["markdown", "html", "json"]] = {
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".json": "json",
}
_deciders: dict[str, Decider] = {}


class Turn(TurnWaiter):
    """One prompt and its reply. Its attributes grow until it is `done`."""

    def __init__(
        self, session: "Session", number: int, reused: bool = False, returns: Returns | None = None
    ) -> None:
        super().__init__(session.frontend, session.link, session.card, number, reused, returns)
        self.session = session


class Session:
    """The agent lives in the host, so dropping this only detaches. `close` ends the session."""

    def __init__(self, frontend: Frontend, link: Link, card: Card) -> None:
        self.frontend, self.link, self.card = frontend, link, card
        self.id, self.name, self.agent, self.cwd = card.id, card.name, card.agent, card.cwd

    @property
    def status(self) -> str:
        """ "starting", "idle", "running", "waiting" (for an answer), "stopped" or "closed"."""
        try:
            return self.link.call(commands.Summarize(self.id)).status
        except NotFoundError:
            return "closed"

    @property
    def pid(self) -> int | None:
        """The agent's process, while there is one."""
        return self.link.call(commands.Summarize(self.id)).pid

    @property
    def state(self) -> SessionState:
        """The agent's capabilities, settings, commands, title and usage."""
        return self.link.call(commands.GetState(self.id))

    @property
    def masked_state(self) -> SessionState:
        """The same, for printing."""
        return self.link.call(commands.GetState(self.id, masked=True))

    @property
    def turns(self) -> list[Turn]:
        count = self.link.call(commands.Summarize(self.id)).turn_count
        return [Turn(self, number) for number in range(1, count + 1)]

    @property
    def pending(self) -> list[Request]:
        found = self.link.call(commands.Pending(self.id))
        return [Request(self.link, self.id, each) for each in found]

    @property
    def jobs(self) -> list[BackgroundJob]:
        """What the agent's commands have left running in the background."""
        return self.link.call(commands.GetSession(self.id)).jobs

    def stop_job(self, pid: int) -> None:
        self.link.call(commands.StopJob(self.id, pid))

    def prompt(self, text: str, *, context: Context = (), returns: Any = None) -> Turn:
        """Send a prompt and wait for the reply. With `returns`, the turn has a typed `value`."""
        return self.submit(text, context=context, returns=returns).wait()

    def submit(self, text: str, *, context: Context = (), returns: Any = None) -> Turn:
        """Send a prompt and return at once. It queues behind any turn that is running."""
        prompt = commands.Submit(self.id, text=text, attachments=attachments(context))
        return self.send(prompt, returns)

    def send(self, prompt: commands.Submit, returns: Any = None) -> Turn:
        """For front ends, which have more to say of a prompt."""
        expected = None if returns is None else Returns(returns)
        if expected:
            prompt.returns, prompt.checker = expected.schema, expected.checker
        prompt.secrets = list(own_secrets())
        submitted = self.link.call(prompt)
        return Turn(self, submitted.number, submitted.reused, expected)

    def set(self, **settings: str | bool) -> None:
        """Change `model`, `mode`, `effort`, `fast`, or any other setting by its id."""
        valid = {name: argument(name, value, str | bool) for name, value in settings.items()}
        for name, value in valid.items():
            self.link.call(commands.Set(self.id, name, value))

    def rename(self, title: str) -> None:
        self.link.call(commands.Rename(self.id, title))

    def fork(self, name: str) -> "Session":
        """A new session that goes on from this conversation as it stands."""
        forked = self.link.call(commands.Fork(self.id, name, self.frontend.place()))
        if self.id in _deciders:
            _deciders[forked.id] = _deciders[self.id]
        return Session(self.frontend, self.link, forked)

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Write all of the conversation, private parts too, in the format of the path's suffix."""
        target = Path(argument("path", path, str)).expanduser()
        if target.suffix.lower() not in _EXPORTS:
            raise UsageError(f"{target.name} must end in .md, .html or .json.")
        text = self.link.call(commands.Export(self.id, _EXPORTS[target.suffix.lower()]))
        try:
            write_file(target, text.encode(errors="replace"))
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise UsageError(f"{target} cannot be written: {reason}.") from error
        return target

    def widget(self) -> Any:
        """The conversation and a prompt box, as an ipywidget."""
        return self.frontend.widget(self.link, self.card)

    def cancel(self) -> None:
        """Cancel the running turn and those that wait."""
        self.link.call(commands.CancelAll(self.id))

    def stop(self) -> None:
        """End the agent's process. The next prompt starts it again and resumes."""
        self.link.call(commands.Stop(self.id))

    def close(self) -> None:
        """End the session. Its log stays, and `resume=` reopens it."""
        if self.status != "closed":
            self.link.call(commands.Close(self.id))
        _deciders.pop(self.id, None)

    def delete(self) -> None:
        """End the session and delete its log."""
        self.link.call(commands.Close(self.id, forget=True))

    def call(self, command: str, /, **fields: object) -> Any:
        """Send any command about this session by its name, and return the answer as plain data."""
        return self.link.call_named(
            argument("command", command, str), {"session": self.id, **fields}
        )

    def decide_with(self, function: Decider) -> None:
        _deciders[self.id] = function

    def __enter__(self) -> "Session":
        self._opened_in = os.getpid()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if self._opened_in == os.getpid():  # A forked child leaves its parent's block on exit.
            self.close()

    def __repr__(self) -> str:
        return f"<Session {self.name} ({self.agent}): {self.status}>"


@HANDLERS.add
async def _decide(link: Link, call: Decide) -> str | None:
    if call.session not in _deciders:
        return None
    request = Request(link, call.session, call.request)
    return await asyncio.to_thread(_run_decider, _deciders[call.session], request)


def _run_decider(function: Decider, request: Request) -> str | None:
    try:  # On the function's own thread, because a future cannot carry a StopIteration.
        chosen = function(request)
    except Exception as error:
        raise AcpError(
            f"The permissions function raised {error!r}, so the answer was no."
        ) from error
    if isinstance(chosen, Option):
        return chosen.id
    return None if chosen is None else str(chosen)
