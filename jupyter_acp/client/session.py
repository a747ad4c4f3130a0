"""A handle on a session."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any

from ..errors import AcpError, NotFoundError, UsageError
from ..storage import replace_file
from ..transcript.entries import Option
from ..transcript.session import SessionState
from ..transcript.values import Json
from .context import Context, attachments
from .frontend import Frontend
from .link import HANDLERS, Link
from .request import Request
from .returns import Returns
from .turn import Turn

if TYPE_CHECKING:
    from .replay import Replay

Decider = Callable[[Request], str | Option | None]
EXPORTS = {".md": "markdown", ".markdown": "markdown", ".html": "html", ".json": "json"}
_deciders: dict[str, tuple[Link, Decider]] = {}


class Session:
    """The agent lives in the host, so dropping this only detaches. `close` ends the session."""

    def __init__(self, frontend: Frontend, link: Link, session_id: str) -> None:
        self.frontend, self.link, self.id = frontend, link, session_id
        summary = self.call("session.summary")
        self.name: str = summary["name"]
        self.agent: str = summary["agent"]
        self.cwd: str = summary["cwd"]
        self.replay: Replay | None = None

    @property
    def status(self) -> str:
        """ "starting", "idle", "running", "waiting" (for an answer), "stopped" or "closed"."""
        try:
            return str(self.call("session.summary")["status"])
        except NotFoundError:
            return "closed"

    @property
    def pid(self) -> int | None:
        """The agent's process, while there is one."""
        pid: int | None = self.call("session.summary")["pid"]
        return pid

    @property
    def state(self) -> SessionState:
        """The agent's capabilities, settings, commands, title and usage."""
        return SessionState(**self.call("session.state"))

    @property
    def turns(self) -> list[Turn]:
        count = self.call("session.summary")["turn_count"]
        return [Turn(self, number) for number in range(1, count + 1)]

    @property
    def pending(self) -> list[Request]:
        return [Request(self.link, self.id, each) for each in self.call("session.pending")]

    def prompt(self, text: str, *, context: Context = (), returns: Any = None) -> Turn:
        """Send a prompt and wait for the reply. With `returns`, the turn has a typed `value`."""
        return self.submit(text, context=context, returns=returns).wait()

    def submit(self, text: str, *, context: Context = (), returns: Any = None) -> Turn:
        """Send a prompt and return at once. It queues behind any turn that is running."""
        return self.submit_prepared({"text": text, "attachments": attachments(context)}, returns)

    def submit_prepared(self, prompt: Json, returns: Any = None, **how: bool) -> Turn:
        if not isinstance(prompt["text"], str) or not prompt["text"].strip():
            raise UsageError("The prompt is empty, or is not a string.")
        expected = None if returns is None else Returns(returns)
        if expected:
            prompt = {**prompt, "text": f"{prompt['text']}\n\n{expected.instruction}"}
        number, reused = self.link.thread.run(self.send(prompt, **how))
        turn = Turn(self, number, reused=reused)
        turn.expect(expected, prompt, how.get("unattended", False))
        return turn

    async def send(self, prompt: Json, *, rerun: bool = False, **how: bool) -> tuple[int, bool]:
        if self.replay:
            sent = await self.replay.send(self.link, self.id, prompt, how, rerun=rerun)
        else:
            sent = await self.link.request("turn.submit", session=self.id, prompt=prompt, **how)
        return sent["turn"], sent["reused"]

    async def finished(self, turn: Turn) -> None:
        """Called on the client's loop whenever a wait for one of this handle's turns ends."""
        if self.replay:
            await self.replay.recorded(turn.number)

    def set(self, **settings: str | bool) -> None:
        """Change `model`, `mode`, `effort`, `fast`, or any other setting by its id."""
        for name, value in settings.items():
            self.call("session.set", name=name, value=value)

    def rename(self, title: str) -> None:
        self.call("session.rename", title=title)

    def fork(self, name: str) -> "Session":
        """A new session that goes on from this conversation as it stands."""
        forked = self.call("session.fork", name=name, place=self.frontend.place())
        if self.id in _deciders:
            _deciders[forked] = _deciders[self.id]
        return Session(self.frontend, self.link, forked)

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Write all of the conversation, private parts too, in the format of the path's suffix."""
        target = Path(path).expanduser()
        if target.suffix.lower() not in EXPORTS:
            raise UsageError(f"{target.name} must end in .md, .html or .json.")
        text = self.call("session.export", kind=EXPORTS[target.suffix.lower()])
        try:
            replace_file(target, text.encode(errors="replace"))
        except OSError as error:
            raise UsageError(f"{target} cannot be written: {error.strerror}.") from error
        return target

    def widget(self) -> Any:
        """The conversation and a prompt box, as an ipywidget."""
        from ..widgets import Conversation

        return Conversation(self)

    def cancel(self) -> None:
        """Cancel the running turn and those that wait."""
        self.call("session.cancel")

    def stop(self) -> None:
        """End the agent's process. The next prompt starts it again and resumes."""
        self.call("session.stop")

    def close(self) -> None:
        """End the session. Its log stays, and `resume=` reopens it."""
        if self.status != "closed":
            self.call("session.close")
        _deciders.pop(self.id, None)

    def delete(self) -> None:
        """End the session and delete its log."""
        self.call("session.delete")

    def call(self, method: str, /, **params: Any) -> Any:
        return self.link.call(method, session=self.id, **params)

    def decide_with(self, function: Decider) -> None:
        _deciders[self.id] = (self.link, function)

    def __enter__(self) -> "Session":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Session {self.name} ({self.agent}): {self.status}>"


async def _decide(session: str, request: Json) -> str | None:
    if session not in _deciders:
        return None
    link, function = _deciders[session]
    return await asyncio.to_thread(_run_decider, function, Request(link, session, request))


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


HANDLERS["request.decide"] = _decide
