"""One type for each record of a turn. `docs/log-format.md` describes how they are stored."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from .shapes import Action, Attachment, Cell, ErrorInfo, FormValue, JsonSchema, ToolUse
from .values import Json

#: The role of the speaker, by the kind of update that carries a piece of a message.
ROLES = {
    "agent_message_chunk": "agent",
    "agent_thought_chunk": "thought",
    "user_message_chunk": "user",
    "session_message_chunk": "user",
}


class _Record(msgspec.Struct, kw_only=True, omit_defaults=True):
    #: Seconds since the epoch. The journal fills it in.
    at: float = 0
    #: The subagent or delegate that it comes from.
    child: str | None = None


class Prompt(_Record, tag="prompt"):
    text: str
    agent: str = ""
    cwd: str = ""
    attachments: list[Attachment] = []
    hints: list[str] = []
    cell: Cell = msgspec.field(default_factory=Cell)
    #: Identifies the prompt and its cell, for Restart & Run All.
    key: str | None = None
    replayed: bool = False
    #: What the answer must fit, and the turn whose answer did not.
    returns: JsonSchema | None = None
    retry_of: int | None = None


class Start(_Record, tag="start"):
    #: The names of the model and the mode.
    settings: dict[str, str]


class Update(_Record, tag="update"):
    update: Json


class Question(_Record, tag="request"):
    """A "permission", a "form", a "url" to visit, or the "budget"."""

    kind: str
    options: list[Json]
    id: str = ""
    title: str = ""
    call: Json | None = None
    tool: ToolUse | None = None
    schema: Json = {}
    url: str = ""
    #: The delegate that asks, and its own deny rules.
    asker: str = ""
    deny: list[str] = []


class Answer(_Record, tag="answer"):
    id: str
    state: str
    option: str | None = None
    by: str = ""
    values: dict[str, FormValue] = {}


class TerminalOutput(_Record, tag="terminal"):
    id: str
    data: str
    exit: Json | None


class ToolStep(_Record, tag="tool"):
    call: Json
    tool: ToolUse


class Usage(_Record, tag="usage"):
    usage: Json


class Remark(_Record, tag="notice"):
    text: str
    level: str = "info"
    detail: str = ""
    action: Action | None = None


class Cancel(_Record, tag="cancel"):
    """The user asked to stop."""


class End(_Record, tag="end"):
    stop_reason: str
    settings: dict[str, str] | None = None
    error: ErrorInfo | None = None


Record = (
    Prompt
    | Start
    | Update
    | Question
    | Answer
    | TerminalOutput
    | ToolStep
    | Usage
    | Remark
    | Cancel
    | End
)
R = TypeVar("R", bound=_Record)


def read(stored: object) -> Record:
    """Raises a `ValueError` for what is no record."""
    record: Record = msgspec.convert(stored, Record)
    return record


def mapped(record: R, change: Callable[[Any], Any]) -> R:
    """With `change` applied to each field."""
    fields = msgspec.structs.asdict(record)
    return msgspec.structs.replace(record, **{k: change(value) for k, value in fields.items()})


def chunk_text(record: Record) -> str | None:
    """The text of a record that is a piece of a message."""
    if not isinstance(record, Update):
        return None
    kind, content = record.update.get("sessionUpdate"), record.update.get("content")
    if not (isinstance(kind, str) and kind in ROLES and isinstance(content, dict)):
        return None
    text = content.get("text")
    return text if content.get("type") == "text" and isinstance(text, str) else None


def with_text(chunk: Update, text: str) -> Update:
    update = {**chunk.update, "content": {**chunk.update["content"], "text": text}}
    return Update(update, at=chunk.at, child=chunk.child)
