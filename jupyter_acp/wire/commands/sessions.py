"""Commands about a session as a whole."""

from typing import Annotated, Literal

from msgspec import Meta

from ...transcript.session import SessionState
from ...transcript.shapes import Number
from ...transcript.snapshot import RequestSnapshot
from ...transcript.spec import McpServer
from ...transcript.values import Json
from .. import results
from ..declaring import LOCAL, Command, command
from ..origin import Place
from .base import At, From, OnAgent, OnSession, Words


@command("hello")
class Hello(Command[results.Greeting], forbid_unknown_fields=False):
    wire: int
    version: str
    kernel: str | None = None


@command("session.start", "POST sessions", status=201)
class Start(Command[results.Started], kw_only=True):
    """Start an agent, or reattach to the session of that name. A failure changes nothing."""

    agent: str | None = None
    command: list[str] | None = None
    name: str | None = None
    cwd: Annotated[str | None, Meta(description="Relative to the server's root.")] = None
    env: dict[str, str] | None = None
    model: str | None = None
    mode: str | None = None
    effort: str | None = None
    config: dict[str, str | bool] | None = None
    system: str | None = None
    allow: Words = None
    deny: Words = None
    trust: bool = False
    trust_folder: Annotated[
        bool, Meta(description="Agree to what the folder's settings now loosen or run.")
    ] = False
    budget: str | Number | None = None
    new: bool = False
    resume: str | None = None
    delegates: Words = None
    replay: str | None = None
    strict: bool = False
    mcp_servers: list[McpServer] | None = None
    notebook_tools: bool = True
    name_after_agent: Annotated[bool, LOCAL] = False
    #: Whether the caller has a function that answers permission requests.
    decides: Annotated[bool, LOCAL] = False
    origin: From = None


@command("session.attach", "POST sessions/{id}/attach")
class Attach(OnSession[None]):
    """Give a session whose host has restarted the values of the variables that it began with."""

    env: dict[str, str] | None = None
    origin: From = None


@command("session.find")
class Find(Command[results.Summary]):
    """The session that a caller means by a name, or by the start of an id."""

    name: str
    place: At = None
    #: Whether a name may be that of a session which belongs elsewhere.
    anywhere: bool = True


@command("session.names")
class Names(Command[list[str]]):
    """The names of the sessions that a start from this place would reattach to."""

    place: Place


@command("session.list", "GET sessions")
class ListSessions(Command[list[results.SessionInfo]]):
    """The sessions on this machine, oldest first."""

    closed: bool = False
    place: At = None


@command("session.summary")
class Summarize(OnSession[results.Summary]):
    pass


@command("session.get", "GET sessions/{id}")
class GetSession(OnSession[results.Details]):
    """A session's status, settings and open requests."""


@command("session.state", "POST sessions/{id}/state")
class GetState(OnSession[SessionState]):
    """The agent's capabilities, settings, commands, title and usage."""

    masked: bool = False


@command("session.pending", "POST sessions/{id}/pending")
class Pending(OnSession[list[RequestSnapshot]]):
    """The open requests, with their true text."""


@command("session.set", "POST sessions/{id}/settings")
class Set(OnAgent[None]):
    """Change the model, the mode, the effort, or another setting by its id."""

    name: str
    value: str | bool


@command("session.rename", "POST sessions/{id}/title")
class Rename(OnAgent[None]):
    """Give the conversation a title."""

    title: str


@command("session.fork", "POST sessions/{id}/forks", status=201)
class Fork(OnAgent[results.Details]):
    """Start a session that goes on from this conversation as it stands."""

    name: Annotated[str, Meta(min_length=1)]
    place: At = None


@command("session.cancel", "POST sessions/{id}/cancel")
class CancelAll(OnSession[int]):
    """Cancel the running turn and those that wait. Answers with their number."""


@command("session.stop", "POST sessions/{id}/stop")
class Stop(OnSession[None]):
    """End the agent's process. The next prompt starts it again and resumes."""


@command("job.stop", "DELETE sessions/{id}/jobs/{pid}")
class StopJob(OnSession[None]):
    """End what one of the agent's commands has left running in the background."""

    pid: int


@command("session.close", "DELETE sessions/{id}")
class Close(OnSession[None]):
    """Close a session."""

    forget: Annotated[bool, Meta(description="Also delete the session's log.")] = False


@command("session.reopen")
class Reopen(OnSession[None]):
    """Undo a close. The session is then stopped, and its next prompt resumes."""


@command("session.export", "GET sessions/{id}/export")
class Export(OnSession[str]):
    """All of the conversation as one document, private parts too."""

    kind: Literal["markdown", "html", "json"] = "markdown"


@command("session.log", "POST sessions/{id}/log")
class Diagnose(OnSession[results.Diagnostics]):
    """The agent's stderr and the latest protocol messages, with secrets masked."""


@command("auth.login", "POST sessions/{id}/login")
class LogIn(OnAgent[results.Login]):
    """Log in to the agent, by one of the methods that it offers."""

    method: str | None = None


@command("auth.logout", "POST sessions/{id}/logout")
class LogOut(OnAgent[None]):
    """Log out of the agent."""


@command("agent.sessions", "POST sessions/{id}/stored")
class ListStored(OnAgent[list[Json]]):
    """The conversations that the agent itself has stored, as it describes them."""

    everywhere: bool = False


@command("agent.delete", "DELETE sessions/{id}/stored/{agent_session}")
class DeleteStored(OnAgent[None]):
    """Delete a conversation that the agent itself has stored."""

    agent_session: str
