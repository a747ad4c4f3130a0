"""For prompts that a person types: what their `@` names stand for, and how a word may go on."""

from ..attachments import mentioned
from ..transcript.shapes import Cell
from ..wire.commands import Expand
from ..wire.results import Expanded
from .frontend import Frontend
from .session import Session


def expand(frontend: Frontend, text: str, folder: str, cell: Cell | None = None) -> Expanded:
    """With a `cell`, `@above` is read from its notebook."""
    if not (names := mentioned(text)):
        return Expanded([], [])
    known = frontend.known([name for name in names if not (cell and name == "above")])
    folders, place = [folder, frontend.folder()], frontend.place()
    return frontend.link.call(
        Expand(text=text, folders=folders, known=known, cell=cell, place=place)
    )


def prompt_words(
    frontend: Frontend, session: Session | None, word: str, *, first: bool
) -> list[str]:
    """What a word of a prompt may become."""
    if word.startswith("@"):
        return frontend.completions(word, session.cwd if session else ".")
    if word.startswith("/") and first and session:
        names = (f"/{each['name']}" for each in session.state.commands)
        return [name for name in names if name.startswith(word)]
    return []
