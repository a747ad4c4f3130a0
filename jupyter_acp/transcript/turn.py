"""One prompt and all that followed it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from .diffs import Diff
from .entries import Entry, Message, Plan, PlanItem, Request, Terminal, ToolCall
from .shapes import Attachment, Cell, ErrorInfo, Silence
from .values import Json, dig

E = TypeVar("E", bound=Entry)
Phase = Literal["queued", "preparing", "running", "finishing", "ended"]


@dataclass
class TurnState:
    number: int
    prompt: str = ""
    attachments: list[Attachment] = field(default_factory=list)
    cell: Cell = field(default_factory=Cell)
    agent: str = ""
    cwd: str = ""
    queued_at: float = 0.0
    started_at: float | None = None
    ended_at: float | None = None
    cancel_requested: bool = False
    stop_reason: str | None = None
    error: ErrorInfo | None = None
    #: The names of the model and the mode that the turn ran with.
    settings: dict[str, str] = field(default_factory=dict)
    usage: Json = field(default_factory=dict)
    replayed: bool = False
    #: How far the host has come with it. Never logged.
    phase: Phase = "queued"
    #: Set while the agent is silent. Never logged.
    silence: Silence | None = None
    #: A page has been sent all of the finished turn. Never logged.
    delivered: bool = False
    entries: dict[str, Entry] = field(default_factory=dict)
    terminals: dict[str, Terminal] = field(default_factory=dict)
    #: The call that shows each terminal.
    terminal_calls: dict[str, ToolCall] = field(default_factory=dict)
    #: By scope and the agent's id: the calls that it may still mean, the last spoken of first.
    namesakes: dict[tuple[str | None, str], list[ToolCall]] = field(default_factory=dict)
    #: The entries of the calls that a request has been about.
    asked_about: set[str] = field(default_factory=set)
    #: Goes up with every change, so a viewer can ask for all after the last number it saw.
    version: int = 0
    #: Goes up when an entry moves, which a viewer cannot patch.
    layout: int = 0
    _keyed: dict[tuple[type, str | None, str], Entry] = field(default_factory=dict)
    _changed: dict[str, int] = field(default_factory=dict)
    _last: dict[str | None, Entry] = field(default_factory=dict)

    @property
    def done(self) -> bool:
        return self.ended_at is not None

    def add(self, entry: E, key: str | None = None, scope: str | None = None) -> E:
        """Place a new entry last among its siblings. It ends the message before it."""
        self.finish_message(entry.parent)
        entry.id = f"e{len(self.entries)}"
        self.entries[entry.id] = self._last[entry.parent] = entry
        if key is not None:
            self._keyed[type(entry), scope, key] = entry
        return self.touch(entry)

    def find(self, kind: type[E], key: str, scope: str | None = None) -> E | None:
        entry = self._keyed.get((kind, scope, key))
        return entry if isinstance(entry, kind) else None

    def last(self, parent: str | None) -> Entry | None:
        return self._last.get(parent)

    def touch(self, entry: E) -> E:
        self.version += 1
        self._changed.pop(entry.id, None)
        self._changed[entry.id] = self.version
        return entry

    def finish_message(self, parent: str | None) -> None:
        if isinstance(last := self._last.get(parent), Message) and not last.finished:
            self.touch(last).finished = True

    def changed_since(self, version: int) -> list[Entry]:
        """The entries that changed after `version`, in order, at a cost that follows them."""
        ids = []
        for entry_id, changed in reversed(self._changed.items()):
            if changed <= version:
                break
            ids.append(entry_id)
        return [self.entries[each] for each in sorted(ids, key=lambda each: int(each[1:]))]

    def of(self, kind: type[E]) -> Iterator[E]:
        return (entry for entry in self.entries.values() if isinstance(entry, kind))

    def messages(self, role: str) -> list[str]:
        return [each.text for each in self.of(Message) if each.role == role and not each.parent]

    @property
    def text(self) -> str:
        return _joined(self.messages("agent"))

    @property
    def thoughts(self) -> str:
        return _joined(self.messages("thought"))

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [call for call in self.of(ToolCall) if not call.hidden]

    @property
    def diffs(self) -> list[Diff]:
        """The edits that went ahead, or may still."""
        return [diff for call in self.tool_calls if call.went_ahead for diff in call.diffs]

    @property
    def plan(self) -> list[PlanItem]:
        return [item for plan in self.of(Plan) if not plan.parent for item in plan.items]

    @property
    def code_run(self) -> list[str]:
        """The code that ran to its end in the kernel."""
        ran = (c for c in self.tool_calls if "outputs" in (c.notebook_tool or {}))
        return [call.code for call in ran if not dig(call.notebook_tool, "raised")]

    @property
    def open_requests(self) -> list[Request]:
        return [request for request in self.of(Request) if request.state == "open"]


def _joined(messages: list[str]) -> str:
    """Messages on either side of a tool call are separate paragraphs."""
    parts: list[str] = []
    for message in filter(None, messages):
        if parts and not (parts[-1][-1].isspace() or message[0].isspace()):
            parts.append("\n\n")
        parts.append(message)
    return "".join(parts)
