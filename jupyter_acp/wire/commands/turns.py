"""Commands about one turn, or one of its requests."""

from typing import Annotated

from msgspec import Meta, Struct

from ...transcript.records import Remark
from ...transcript.shapes import Attachment, Cell, FormValue, JsonSchema
from ...transcript.snapshot import TurnSnapshot
from .. import results
from ..declaring import LOCAL, Command, command
from .base import At, OnAgent, OnSession, OnTurn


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
