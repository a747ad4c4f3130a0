"""Commands for views and pages."""

from typing import Literal

from msgspec import Struct

from .. import results
from ..declaring import Command, command
from .base import Form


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
