"""Tab completion for the magics: commands, options, their values, and prompts."""

import re

from IPython.core.completer import CompletionContext, SimpleCompletion

from .. import catalog
from ..client.session import Session
from ..errors import AcpError
from ..transcript import settings
from ..transcript.values import Json
from . import references
from .commands import SUBCOMMANDS
from .prompting import CELL_PARSER
from .state import State

_NAME_A_SESSION = ("--to", "use", "status", "history", "cancel", "stop", "close", "delete", "log")


def complete(state: State, context: CompletionContext) -> Json:
    before = context.text_until_cursor
    word = re.split(r"\s", before)[-1]
    try:
        candidates = _candidates(state, context, before.removesuffix(word).split(), word)
    except AcpError:
        candidates = []
    if candidates is None:
        return {"completions": []}
    # IPython replaces its own idea of the word, which stops at `@`, `-`, `=` and the like.
    keep = len(word) - len(context.token)
    found = [
        SimpleCompletion(each[keep:], type="acp") for each in candidates if each.startswith(word)
    ]
    return {"completions": found, "suppress": True, "ordered": True}


def prompt_words(state: State, session: Session | None, word: str, *, first: bool) -> list[str]:
    """What a word of a prompt may become."""
    if word.startswith("@"):
        return references.completions(state, word, session.cwd if session else ".")
    if word.startswith("/") and first and session:
        names = (f"/{each['name']}" for each in session.state.commands)
        return [name for name in names if name.startswith(word)]
    return []


def _candidates(
    state: State, context: CompletionContext, words: list[str], word: str
) -> list[str] | None:
    """None where the text is not ours."""
    in_cell = context.full_text.lstrip().startswith("%%acp")
    if in_cell and words[:1] != ["%%acp"]:
        first = not words and context.cursor_line <= 1
        return prompt_words(state, state.current, word, first=first) if word[:1] != "%" else None
    if words[:1] not in (["%acp"], ["%%acp"]):
        return None
    if words == ["%acp"]:
        return list(SUBCOMMANDS)
    name = "ask" if in_cell else words[1]
    if name not in SUBCOMMANDS or "--" in words or words[-1] in ("--cwd", "--replay", "export"):
        return None
    if word.startswith("-"):
        return (CELL_PARSER if in_cell else SUBCOMMANDS[name].parser).flags
    if words[-1] == "--to" or (words[-1] in _NAME_A_SESSION and len(words) == 2):
        return state.names()
    if name in ("start", "doctor") and len(words) == 2:
        return [spec.id for spec in catalog.load().values() if spec.enabled]
    if name == "set":
        return _settings(state, word)
    return (
        prompt_words(state, state.current, word, first=len(words) == 2)
        if name in ("ask", "fix")
        else []
    )


def _settings(state: State, word: str) -> list[str]:
    known, (name, equals, _) = state.session().state, word.partition("=")
    setting = settings.lookup(known.settings, name)
    if not (equals and setting):
        return [f"{each['id']}=" for each in known.settings]
    choices = [each["value"] for each in settings.allowed_choices(setting, known.agent["models"])]
    return [f"{name}={value}" for value in choices or ("on", "off")]
