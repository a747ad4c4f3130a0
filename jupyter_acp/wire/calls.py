"""What is asked of a kernel, a script or a page: by the host, by a button, or by a widget."""

from typing import TypeVar

from ..transcript.shapes import Attachment, NotebookCell, Output
from ..transcript.snapshot import RequestSnapshot
from .declaring import Command, command

R = TypeVar("R")


# Of a kernel or a script


@command("request.decide")
class Decide(Command[str | None]):
    """Have the caller's `permissions` function choose an option."""

    session: str
    request: RequestSnapshot


@command("answer.check")
class CheckAnswer(Command[str | None]):
    """Answers with what to tell the agent, if the answer does not fit the caller's type."""

    checker: str
    answer: str


@command("kernel.run")
class RunCode(Command[list[Output]]):
    code: str


@command("kernel.variables")
class DescribeVariables(Command[str]):
    pass


@command("kernel.secrets")
class ListSecrets(Command[list[tuple[str, str]]]):
    """The names and values that the kernel's process now holds, for the host to mask."""


@command("kernel.reload")
class ReloadModules(Command[None]):
    modules: list[str]


@command("kernel.mentions")
class Mentioned(Command[dict[str, Attachment | None]]):
    """Those of the `@` names that the kernel knows."""

    names: list[str]


# Of a page, about a document that it has open


class OnDocument(Command[R]):
    path: str


@command("document.unsaved")
class UnsavedText(OnDocument[str | None]):
    pass


@command("document.reload")
class ReloadDocument(OnDocument[None]):
    pass


@command("notebook.read")
class ReadCells(OnDocument[list[NotebookCell]]):
    """Every cell, or the one with that `id`, or the one `above` another."""

    id: str | None = None
    above: str | None = None


@command("notebook.insert")
class InsertCell(OnDocument[str]):
    """Under the cell `after`, or else under the first of `below` that exists."""

    source: str
    type: str
    after: str | None
    below: list[str]


@command("notebook.edit")
class EditCell(OnDocument[None]):
    id: str
    old: str
    source: str


@command("notebook.outputs")
class ShowOutputs(OnDocument[None]):
    id: str
    outputs: list[Output]


# Of a page, by one of its buttons


@command("page.run_again")
class RunAgain(Command[None]):
    session: str
    turn: int


@command("page.open_session")
class OpenSession(Command[None]):
    session: str
    name: str


@command("page.open_notebook")
class OpenNotebook(Command[None]):
    path: str


# Of a kernel, by a widget


@command("widget.select")
class Select(Command[None]):
    session: str


@command("widget.complete")
class Complete(Command[list[str]]):
    word: str
    first: bool


@command("widget.submit")
class SubmitText(Command[None]):
    text: str
