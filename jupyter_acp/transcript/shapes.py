"""The small pieces of JSON, of our own making, that records and messages are built from."""

from typing import Any, NotRequired, Required, TypedDict

from .values import Json

#: Keeps a whole number whole on its way through validation.
Number = int | float
JsonSchema = dict[str, Any]
#: One answer in a form.
FormValue = str | bool | Number | list[str] | None


class Attachment(TypedDict):
    """Has `text`, or `data` in base64, or else it is a link."""

    label: str
    uri: str
    mime: NotRequired[str]
    text: NotRequired[str]
    data: NotRequired[str]


class Cell(TypedDict, total=False):
    """The cell that sent a prompt, the page that ran it, and that execution."""

    id: str
    client: str
    run: str
    source: str


class Action(TypedDict):
    """A button, and the command that it sends."""

    label: str
    method: str
    params: dict[str, object]


class ErrorInfo(TypedDict):
    type: str
    message: str


class Silence(TypedDict):
    seconds: int
    stderr: str


class ToolUse(TypedDict, total=False):
    """A call to one of our own tools. Each step of the call adds fields."""

    name: str
    arguments: Json
    #: The source of the cell that the call edits or runs.
    cell: str
    reply: str
    #: What its code gave, as the protocol's content blocks.
    outputs: list[Json]
    raised: bool
    error: str


class Output(TypedDict, total=False):
    """One output of a cell, as a notebook file has it."""

    output_type: Required[str]
    name: str
    text: str | list[str]
    data: dict[str, Any]
    metadata: dict[str, Any]
    ename: str
    evalue: str
    traceback: list[str]


class NotebookCell(TypedDict, total=False):
    cell_type: Required[str]
    source: Required[str | list[str]]
    id: str
    execution_count: int | None
    outputs: list[Output]
