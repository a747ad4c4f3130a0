"""What the host answers."""

from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from msgspec import Struct, field

from ..catalog import AgentInfo
from ..transcript.entries import PlanItem
from ..transcript.settings import Setting
from ..transcript.shapes import Attachment, ErrorInfo
from ..transcript.snapshot import CallSnapshot, RequestSnapshot, TurnSnapshot
from ..transcript.spec import AgentEntry

#: In the element named second: drop the last tail, append the third for good, append the fourth.
Op = tuple[str, str, str, str]
#: A notebook output's data, by MIME type.
Bundle = dict[str, object]


class Greeting(Struct):
    #: Whether the host is a Jupyter server's, and so outlives the caller.
    server: bool
    knows_kernel: bool


class Card(Struct, kw_only=True):
    """What a list of sessions says of one."""

    id: str
    name: str
    agent: str
    owner: str | None
    created_at: float
    closed: bool
    cwd: str
    title: str
    turn_count: int
    agent_session: str | None
    cost: float | None
    currency: str

    def public(self) -> dict[str, Any]:
        """The fields of a plain `Card`, whichever kind this one is."""
        return {name: getattr(self, name) for name in Card.__struct_fields__}


class Summary(Card, kw_only=True):
    """Stored beside each log, as its index card."""

    run: str | None
    #: The connection file of the host that last held it.
    host: str
    status: str = "stopped"
    pid: int | None = None


class BackgroundJob(Struct, frozen=True):
    """What one of the agent's commands has left running."""

    pid: int
    command: str


class Details(Card, kw_only=True):
    status: str
    pid: int | None
    settings: list[Setting]
    pending: list[RequestSnapshot]
    jobs: list[BackgroundJob]


class Started(Details, kw_only=True):
    how: Literal["started", "reattached", "resumed"]
    #: The options and settings that differ from before.
    changed: list[str]
    notices: list[str]


@dataclass(frozen=True)
class SessionInfo:
    id: str
    name: str
    agent: str
    status: str
    title: str
    #: The notebook or the folder that it belongs to, and whether that is the caller's.
    owner: str | None
    here: bool
    cwd: str
    pid: int | None
    turn_count: int
    cost: float | None
    currency: str


@dataclass(frozen=True)
class AgentCard(AgentInfo):
    #: The user's own entry, in which stored values of variables are null.
    entry: AgentEntry


class Report(Struct, kw_only=True):
    """Whether an agent starts. `error` is null if it opened a session."""

    agent: str
    own_version: str = field(name="jupyter-acp")
    error: str | None = None
    host: str
    command: list[str] = []
    version: str = ""
    login: str = ""
    login_methods: list[str] = field(name="login methods", default_factory=list)
    capabilities: list[str] = []
    settings: list[str] = []
    seconds: float = 0


class Login(Struct, kw_only=True):
    """The turn in which the agent logs in, or else a command that the user must run."""

    turn: int | None = None
    argv: list[str] = []
    env: dict[str, str] = {}
    #: The Jupyter terminal in which that command is running.
    terminal: str | None = None


class Diagnostics(Struct):
    path: str
    stderr: str
    #: The latest lines, each with where it came from.
    protocol: list[tuple[str, str]]


class Expanded(Struct):
    attachments: list[Attachment]
    #: One for each name that matches nothing.
    hints: list[str]


class Submitted(TurnSnapshot, kw_only=True):
    #: Whether this is an earlier turn, shown in place of sending its prompt again.
    reused: bool


class Verdict(Struct, kw_only=True):
    """What became of a typed answer."""

    #: The turn in which the agent was asked for a better one.
    retry: int | None = None
    retry_reused: bool = False
    #: Why it does not fit, once no try is left.
    misfit: str | None = None
    #: The answer, as JSON text, if it fits.
    answer: str | None = None


class Settled(Verdict, kw_only=True):
    turn: TurnSnapshot


class Saved(Struct):
    bundle: Bundle
    #: That of the finished turn which the bundle saves, or null while it runs.
    version: int | None


class Marker(Struct):
    """What an output has under our MIME type. It only names a turn."""

    session: str
    turn: int
    #: That of the finished turn which the output saves, or null while it runs.
    version: int | None
    prompt: bool
    reused: bool


class UnsavedRun(Struct, kw_only=True):
    """The latest execution of a prompt cell, with turns that the notebook's file may lack."""

    id: str
    source: str
    #: The page that ran it.
    client: str
    #: The ids of the cells that were above it, nearest first.
    above: list[str]
    #: All of its turns, each as "ID/NUMBER".
    turns: list[str]
    unsaved: list[Marker]


class Change(Struct, omit_defaults=True):
    """More "text", more "thought", or a "tool_call" or the "plan" in its latest state."""

    kind: str
    text: str = ""
    tool_call: CallSnapshot | None = None
    plan: list[PlanItem] | None = None


class Frame(Struct, kw_only=True):
    """All that has changed in a view since its last frame."""

    #: What to show, in whichever of these three forms the view has.
    ops: list[Op] = []
    text: str = ""
    events: list[Change] = []
    #: The host's clock, in seconds.
    now: float = 0
    closed: bool = False
    done: bool = False
    #: The open requests that wait for a person.
    requests: list[str] = []
    error: ErrorInfo | None = None
    cancelled: bool = False
    #: For a view of a session: its status, and the last turn that has ended.
    status: str = ""
    answered: int | None = None


class TurnSummary(Struct):
    turn: int
    version: int | None
    #: The page whose cell sent it, if a cell did.
    client: str | None


class Waiting(Struct):
    request: str
    turn: int
    title: str


class SessionSummary(Card, kw_only=True):
    status: str
    #: Its notebook or folder, relative to the server's root.
    path: str | None
    turns: list[TurnSummary]
    waiting: list[Waiting]


class LoginTerminal(Struct):
    name: str
    #: Pages that have seen no later count than this should show it.
    count: int


class Holdings(Struct):
    count: int
    sessions: list[SessionSummary]
    terminal: LoginTerminal | None


class RunnerRequest(TypedDict):
    title: str
    options: dict[str, str]


class RunnerReport(TypedDict, total=False):
    """What the `acp_runner` tool tells the agent that called it."""

    runners: list[str]
    started: dict[str, str]
    runner: str
    status: str
    reply: str
    edited: list[str]
    error: str
    request: RunnerRequest
    denied: str
