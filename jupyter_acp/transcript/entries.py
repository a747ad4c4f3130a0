"""The typed entries that a turn is made of. Enumerations are open strings, as in ACP v2."""

import shlex
from dataclasses import dataclass, field
from typing import Any

from .diffs import Diff
from .shapes import Action, FormValue, ToolUse
from .values import Json, dig, mapping, string, strings

#: Characters of a terminal's output that stay in memory. The log has all of it.
TERMINAL_TAIL = 1 << 20
TOOL_KINDS = (
    "read",
    "edit",
    "delete",
    "move",
    "search",
    "execute",
    "think",
    "fetch",
    "switch_mode",
    "other",
)
WRITING_KINDS = ("edit", "delete", "move")
_PATH_KEYS = (
    *("file_path", "filePath", "filepath", "path", "notebook_path"),
    *("destination", "new_path", "move_path"),
)
_TOOL_LABELS = {
    "list_variables": "List the kernel's variables",
    "run_python": "Run Python in the kernel",
    "read_notebook": "Read the notebook, with its outputs",
    "insert_cell": "Insert a cell",
    "edit_cell": "Edit a cell",
    "run_cell": "Run a cell",
}


@dataclass(kw_only=True)
class Entry:
    id: str = ""
    #: The entry that this one is nested under.
    parent: str | None = None


@dataclass(kw_only=True)
class Message(Entry):
    """Text from the agent ("agent"), its reasoning ("thought"), or from someone else ("user")."""

    role: str = "agent"
    chunks: list[str] = field(default_factory=list)
    message_id: str | None = None
    finished: bool = False

    @property
    def text(self) -> str:
        return "".join(self.chunks)


@dataclass(kw_only=True)
class Media(Entry):
    """A content block of a message that is not text."""

    block: Json = field(default_factory=dict)


@dataclass
class Terminal:
    output: str = ""
    truncated: bool = False
    exit: Json | None = None

    def extended(self, data: str, exit: Json | None) -> "Terminal":
        output = self.output + data
        truncated = self.truncated or len(output) > TERMINAL_TAIL
        return Terminal(output[-TERMINAL_TAIL:], truncated, exit or self.exit)


@dataclass(kw_only=True)
class CallFacts(Entry):
    """What a tool call has in common with its snapshot."""

    call_id: str = ""
    title: str = ""
    name: str = ""
    kind: str = "other"
    status: str = "pending"
    content: list[Json] = field(default_factory=list)
    locations: list[Json] = field(default_factory=list)
    raw_input: Any = None
    raw_output: Any = None
    terminals: dict[str, Terminal] = field(default_factory=dict)
    #: Only a permission request has mentioned it so far, or the plan stands in for it.
    hidden: bool = False
    awaiting: bool = False
    rejected: bool = False
    #: The turn ended and the agent never said how the call did.
    abandoned: bool = False
    #: Which of our tools the agent says, in a field other than the title, that it is calling.
    jupyter_tool: str = ""
    #: Set where the call went to one of our own tools: its name, arguments and outputs.
    notebook_tool: ToolUse | None = None


@dataclass(kw_only=True)
class ToolCall(CallFacts):
    """Fields are replaced and never changed in place, so a shallow copy is a snapshot."""

    diffs: list[Diff] = field(default_factory=list)

    @property
    def finished(self) -> bool:
        return self.status not in ("pending", "in_progress")

    @property
    def known_kind(self) -> str:
        return self.kind if self.kind in TOOL_KINDS else "other"

    @property
    def label(self) -> str:
        ours = _TOOL_LABELS.get(string(dig(self.notebook_tool, "name")))
        if f"/{self.title}" in self.paths:  # Outside a git repository, opencode drops the slash.
            return f"/{self.title}"
        return ours or self.title or self.name or self.kind.capitalize()

    @property
    def went_ahead(self) -> bool:
        return not self.rejected and self.status not in ("failed", "cancelled")

    @property
    def code(self) -> str:
        """What a call to one of our tools runs, or puts in a new cell."""
        tool = self.notebook_tool or {}
        where = {"run_python": ("arguments", "code"), "insert_cell": ("arguments", "source")}
        return string(dig(tool, *{**where, "run_cell": ("cell",)}.get(tool.get("name", ""), ("",))))

    @property
    def command(self) -> str:
        """The shell command that the call runs, if it runs one."""
        if self.notebook_tool or dig(self.raw_input, "server"):  # Codex calls MCP tools "execute".
            return ""
        command = dig(self.raw_input, "command") or dig(self.raw_input, "cmd")
        if isinstance(command, list):
            return shlex.join(strings(command))
        if isinstance(command, str):
            return shlex.join([command, *args]) if (args := self._arguments) else command
        return self.title if self.kind == "execute" else ""

    @property
    def _arguments(self) -> list[str]:
        return strings(dig(self.raw_input, "args"))

    @property
    def paths(self) -> list[str]:
        """Every file that the call says it touches."""
        found = [diff.path for diff in self.diffs]
        found += [string(location.get("path")) for location in self.locations]
        found += [string(mapping(self.raw_input).get(key)) for key in _PATH_KEYS]
        return [path for path in dict.fromkeys(found) if path]

    @property
    def output(self) -> str:
        """The text that the call produced."""
        texts = [string(dig(item, "content", "text")) for item in self.content]
        return "\n".join(filter(None, [*texts, *(t.output for t in self.terminals.values())]))


@dataclass(frozen=True)
class PlanItem:
    content: str
    status: str = "pending"
    priority: str = "medium"


@dataclass(kw_only=True)
class Plan(Entry):
    items: list[PlanItem] = field(default_factory=list)
    markdown: str = ""


@dataclass(frozen=True)
class Option:
    """One of the answers that a request offers."""

    id: str
    name: str
    kind: str

    @property
    def option_id(self) -> str:
        return self.id


@dataclass(kw_only=True)
class RequestFacts(Entry):
    """What a request has in common with its snapshot."""

    request_id: str = ""
    kind: str = "permission"
    title: str = ""
    #: The delegate that asks, if it is not the turn's own agent.
    asker: str = ""
    options: list[Option] = field(default_factory=list)
    schema: Json = field(default_factory=dict)
    url: str = ""
    #: "open", "answered", "cancelled", "withdrawn" or "expired".
    state: str = "open"
    answered_by: str = ""
    values: dict[str, FormValue] = field(default_factory=dict)


@dataclass(kw_only=True)
class Request(RequestFacts):
    """A question for the user: a "permission", a "form", a "url" to visit, or the "budget"."""

    #: The call as it stood when the agent asked, which is what the user decides on.
    call: ToolCall | None = None
    choice: Option | None = None


@dataclass(kw_only=True)
class Notice(Entry):
    level: str = "info"
    text: str = ""
    detail: str = ""
    #: A button that the live view offers with it.
    action: Action | None = None


@dataclass(kw_only=True)
class Compaction(Entry):
    status: str = "in_progress"
    summary: str = ""


@dataclass(kw_only=True)
class Subagent(Entry):
    """An agent that works for this one. Its entries are nested under this entry."""

    title: str = ""
    description: str = ""
    state: str = ""


@dataclass(kw_only=True)
class Unknown(Entry):
    """An update that this version does not understand, kept as it came."""

    update: Json = field(default_factory=dict)
