"""All that can be asked of the host. A docstring here is the command's entry in OpenAPI.

A GET route needs only the right to read, so what it answers has secrets masked.
"""

from typing import Annotated, Literal, TypeVar

from msgspec import Meta, Struct

from ..catalog.form import AgentForm
from ..transcript.records import Remark
from ..transcript.session import SessionState
from ..transcript.shapes import Attachment, Cell, FormValue, JsonSchema, Number
from ..transcript.snapshot import RequestSnapshot, TurnSnapshot
from ..transcript.spec import AgentEntry, McpServer
from ..transcript.values import Json
from . import results
from .declaring import LOCAL, Command, command
from .origin import Origin, Place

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


@command("hello")
class Hello(Command[results.Greeting], forbid_unknown_fields=False):
    wire: int
    version: str
    kernel: str | None = None


# Agents


@command("agents.list", "GET agents")
class ListAgents(Command[list[results.AgentCard]]):
    """The agents, each with the user's `entry` for it. Stored values of variables are null."""


@command("agents.save", "PUT agents", body="entries")
class SaveAgents(Command[list[results.AgentCard]]):
    """Add or replace several entries of the agent file. If one is wrong, none is saved."""

    entries: dict[str, AgentEntry]


@command("agent.get", "GET agents/{id}")
class GetAgent(Command[results.AgentCard]):
    """One agent."""

    agent: str


@command("agent.save", "PUT agents/{id}", body="entry")
class SaveAgent(Command[results.AgentCard]):
    """Add or replace one entry of the agent file. A null keeps a variable's stored value."""

    agent: str
    entry: AgentEntry


@command("agent.form")
class GetAgentForm(Command[AgentForm]):
    """An agent's entry as the text of a form."""

    agent: str


@command("agent.add")
class AddAgent(Command[None]):
    """Add an agent, unless its id already stands for one."""

    agent: str
    saved: AgentForm


@command("agent.edit")
class EditAgent(Command[None]):
    """Change in the agent file what differs between the form as it was shown and as it is saved."""

    agent: str
    shown: AgentForm
    saved: AgentForm


@command("agent.enable")
class EnableAgent(Command[None]):
    agent: str
    enabled: bool


@command("agent.remove", "DELETE agents/{id}")
class RemoveAgent(Command[None]):
    """Remove one of the user's agents, or reset a preset."""

    agent: str


@command("agent.examine", "POST agents/{id}/test")
class Examine(Command[results.Report]):
    """Start the agent, and report what it offers or why it failed. No prompt is sent."""

    agent: str | None = None
    command: Annotated[list[str] | None, LOCAL] = None
    origin: From = None


# Sessions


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


# Turns


class CellRun(Struct, kw_only=True):
    """The cell that sends a prompt. With the prompt, this finds the turn again after a restart."""

    #: None where the front end does not name its cells, and so no turn is reused.
    cell: Cell | None
    #: The magic's own options, as they were typed.
    returns: str | None = None
    until: str | None = None
    attempt: int = 1
    #: Sent in place of the prompt, to an agent that has had it and has not yet met `until`.
    reminder: str = ""
    #: Only a page takes the reply, and it shows late text by itself, so the turn ends at once.
    live: bool = False


@command("turn.submit", "POST sessions/{id}/turns", status=202)
class Submit(OnAgent[results.Submitted], kw_only=True):
    """Queue a prompt, and return its turn at once."""

    text: str
    context: list[str] | dict[str, str] = []
    attachments: list[Attachment] = []
    mentions: Annotated[bool, Meta(description="Attach what each @name stands for.")] = False
    returns: Annotated[
        JsonSchema | None, Meta(description="A JSON Schema that the answer must fit.")
    ] = None
    fresh: Annotated[bool, Meta(description="Begin a conversation of its own.")] = False
    rerun: Annotated[bool, Meta(description="Send it even if it has been answered.")] = False
    unattended: Annotated[bool, Meta(description="Deny what no rule allows.")] = False
    hints: Annotated[list[str], LOCAL] = []
    #: Names the caller's own check of answers, which may be stricter than the schema.
    checker: Annotated[str | None, LOCAL] = None
    run: Annotated[CellRun | None, LOCAL] = None
    #: The names and values that the caller's environment now holds, to be masked.
    secrets: Annotated[list[tuple[str, str]], LOCAL] = []


@command("prompt.expand")
class Expand(Command[results.Expanded], kw_only=True):
    """What the `@` names in a text stand for."""

    text: str
    #: Where files are looked for, in order.
    folders: list[str]
    #: The names that the caller's kernel knows. None is for one that is not to be attached.
    known: dict[str, Attachment | None] = {}
    cell: Cell | None = None
    place: At = None


@command("turn.get", "GET sessions/{id}/turns/{number}")
class GetTurn(OnTurn[TurnSnapshot]):
    """A turn as it stands. Pass its `version` as `after` to wait for the next change."""

    after: int | None = None
    wait: Annotated[float, Meta(ge=0, le=300, description="The most seconds to wait.")] = 30


@command("turn.read")
class ReadTurn(OnTurn[TurnSnapshot | None]):
    """A turn with its true text, or None if it is still at the version `known`."""

    known: int | None = None


@command("turn.settle", "POST sessions/{id}/turns/{number}/result")
class Settle(OnTurn[results.Settled]):
    """Wait for the turn to end. Answers with its true text, and what became of a typed answer."""

    #: The caller itself refuses a text with a mask in it, if it comes to use the text.
    waits_only: Annotated[bool, LOCAL] = False


@command("turn.saved")
class GetSaved(OnTurn[results.Saved]):
    """The turn as a notebook keeps it. `shown_in` is a notebook that must own the session."""

    prompt: bool = False
    reused: bool = False
    shown_in: str | None = None


@command("turn.code")
class TrueCode(OnTurn[str]):
    """The true text of a block of code that a view shows with a mask in it."""

    code: str


@command("turn.cancel", "POST sessions/{id}/turns/{number}/cancel")
class Cancel(OnTurn[None]):
    """Cancel a turn."""


@command("turn.interrupt")
class Interrupt(OnTurn[bool]):
    """Cancel a turn, unless the interrupt is the one with which Jupyter restarts a kernel."""


@command("turn.forget")
class Forget(OnTurn[None]):
    """Have its cell's next run send the prompt, even as the first run in a new kernel."""


@command("turn.unattended")
class LeaveUnattended(OnTurn[None]):
    pass


@command("turn.notice")
class AddNotice(OnTurn[None]):
    notice: Remark


@command("request.respond", "POST sessions/{id}/requests/{request}")
class Respond(OnSession[None]):
    """Answer an open request with one of its options."""

    request: str
    option: str
    values: dict[str, FormValue] | None = None


# The notebook tools, and delegates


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


# Views and pages


class Target(Struct, kw_only=True, omit_defaults=True):
    """What a view shows: a turn, a session, or with neither the list of sessions."""

    session: str | None = None
    turn: int | None = None
    form: Form = "html"
    #: Which of a session's turns to show above its strip.
    turns: Literal["none", "all", "requests"] = "none"
    prompt: bool = False
    reused: bool = False
    #: A notebook that must own the session.
    shown_in: str | None = None


@command("view.open")
class OpenView(Command[results.Frame]):
    """Answers with the first frame."""

    view: str
    target: Target


@command("view.next")
class NextFrame(Command[results.Frame]):
    view: str


@command("view.toggle")
class Toggle(Command[None]):
    view: str
    key: str
    open: bool


@command("view.close")
class CloseView(Command[None]):
    view: str


@command("page.announce")
class Announce(Command[None]):
    """A page names the client ids that its kernel messages carry, and what it has open."""

    clients: list[str]
    documents: list[str]


@command("page.outline")
class ReportOutline(Command[None]):
    """A notebook's cell ids in order, and its turns, each as "ID/NUMBER"."""

    path: str
    cells: list[str]
    shown: list[str]
    removed: list[str]
    #: The page has closed it, and so gives up what it had not saved.
    closed: bool = False


@command("page.unsaved")
class ListUnsaved(Command[list[results.UnsavedRun]]):
    """What has run in a notebook since its file was saved, from top to bottom."""

    path: str
    saved_at: float


@command("page.find")
class IsPage(Command[bool]):
    """Whether this kernel's caller, `client`, is a page that has announced itself."""

    client: str


@command("page.overview")
class Overview(Command[results.Holdings]):
    """The sessions that the host holds, once they have changed since the count `after`."""

    after: int | None = None
