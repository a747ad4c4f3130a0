"""The description of one agent."""

from dataclasses import dataclass, field
from typing import Any, Literal, Required, TypedDict

#: An entry of the agent file, or a part of one, as the user wrote it. ``catalog`` checks it.
AgentEntry = dict[str, Any]
ToolParseMode = Literal["call_title", "call_detail", "update_detail"]


class NamedValue(TypedDict):
    name: str
    value: str


class McpServer(TypedDict, total=False):
    """In the shape that ``session/new`` takes: with a ``command``, or with a ``url``."""

    name: Required[str]
    command: str
    args: list[str]
    env: list[NamedValue]
    type: str
    url: str
    headers: list[NamedValue]


@dataclass(frozen=True)
class Quirks:
    """The ways in which one agent departs from the protocol."""

    #: Where its reply to ``session/new`` has a greeting that it later sends as a message.
    banner_at: list[str] = field(default_factory=list)
    #: It sends its old plan again at the start of every turn.
    repeats_plan: bool = False
    #: It drops a prompt's images if the prompt also holds a resource or a link.
    images_need_plain_text: bool = False
    #: It gives a call's arguments only as the call's text, until the user has answered.
    arguments_as_text: bool = False
    #: It refuses to fork a conversation that another process has open.
    fork_needs_stop: bool = False
    #: It starts a process of its own for each conversation, which loads our add-on anew.
    process_per_conversation: bool = False
    #: The `_meta` with which a conversation must open, or it can stop asking by itself.
    asking_meta: dict[str, Any] = field(default_factory=dict)
    #: It calls an MCP tool unasked if the tool says that it only reads.
    believes_read_only_hints: bool = False
    #: The way, in `catalog/reading.py`, to keep its own tools from files that a rule denies.
    read_barrier: str = ""
    #: The tools with which it can read such files all the same.
    unbarred_tools: str = ""


@dataclass(frozen=True)
class AgentSpec:
    """A preset, an entry of the user's agent file, or both merged. Every field is plain JSON."""

    id: str
    name: str
    command: str
    args: list[str] = field(default_factory=list)
    #: Whole command lines to try when ``command`` is not installed.
    fallbacks: list[list[str]] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    preset: bool = False
    enabled: bool = True
    env: dict[str, str] = field(default_factory=dict)
    #: Names or globs of the caller's variables that the agent gets.
    forward_env: list[str] = field(default_factory=list)
    cwd: str | None = None
    #: Runs as it is: nothing is done to make it ask.
    trusted: bool = False
    remote: bool = False
    stdio_buffer_limit_bytes: int | None = None
    tool_parse_mode: ToolParseMode = "call_title"
    model: str | None = None
    mode: str | None = None
    effort: str | None = None
    config: dict[str, str | bool] = field(default_factory=dict)
    #: Globs of the models that may be chosen. Empty allows all.
    models: list[str] = field(default_factory=list)
    mcp_servers: list[McpServer] = field(default_factory=list)
    extra_folders: list[str] = field(default_factory=list)
    allow: list[str] = field(default_factory=list)
    deny: list[str] = field(default_factory=list)
    install: str | None = None
    login: str | None = None
    #: A command line that would download and run the agent. Only ever shown.
    npx: str | None = None
    #: Whether it asks before it edits or runs anything, once the two fields below are applied.
    can_ask: bool = False
    #: The name of our add-on that makes it ask, where a mode is not enough.
    ask_addon: str | None = None
    #: The modes in which it is known to ask. Any other is switched to the first.
    asking_modes: list[str] = field(default_factory=list)
    #: The name in its ``agentInfo``, by which it is known when a plain command starts it.
    reports_as: str | None = None
    quirks: Quirks = field(default_factory=Quirks)
