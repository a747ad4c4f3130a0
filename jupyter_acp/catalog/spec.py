"""The description of one agent."""

from dataclasses import dataclass, field
from typing import Any, Literal

Json = dict[str, Any]
ToolParseMode = Literal["call_title", "call_detail", "update_detail"]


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
    #: In the shape that ``session/new`` takes.
    mcp_servers: list[Json] = field(default_factory=list)
    extra_folders: list[str] = field(default_factory=list)
    allow: list[str] = field(default_factory=list)
    deny: list[str] = field(default_factory=list)
    install: str | None = None
    login: str | None = None
    #: A command line that would download and run the agent. Only ever shown.
    npx: str | None = None
    #: Whether it asks before it edits or runs anything, once the three fields below are applied.
    can_ask: bool = False
    #: The name of our add-on that makes it ask, where a mode is not enough.
    ask_addon: str | None = None
    ask_mode: str | None = None
    unasking_modes: list[str] = field(default_factory=list)
