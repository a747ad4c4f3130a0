"""Tab completion for the magics: commands, options, their values, and prompts."""

import re
from typing import Any

from IPython.core.completer import CompletionContext, SimpleCompletion

from .. import catalog
from ..client.typing_aids import prompt_words
from ..errors import AcpError
from ..transcript import settings
from .commands import SUBCOMMANDS
from .prompting import CELL_PARSER
from .state import State

_NAME_A_SESSION = ("--to", "use", "status", "history", "cancel", "stop", "close", "delete", "log")


def complete(state: State, context: CompletionContext) -> dict[str, Any]:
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


def _candidates(
    state: State, context: CompletionContext, words: list[str], word: str
) -> list[str] | None:
    """None where the text is not ours."""
    in_cell = context.full_text.lstrip().startswith("%%acp")
    if in_cell and words[:1] != ["%%acp"]:
        first = not words and context.cursor_line <= 1
        if word.startswith("%"):
            return None
        return prompt_words(state.frontend, state.current, word, first=first)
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
        prompt_words(state.frontend, state.current, word, first=len(words) == 2)
        if name in ("ask", "fix")
        else []
    )


def _settings(state: State, word: str) -> list[str]:
    known, (name, equals, _) = state.session().state, word.partition("=")
    setting = settings.lookup(known.settings, name)
    if not (equals and setting):
        return [f"{each['id']}=" for each in known.settings]
    choices = [each["value"] for each in settings.allowed_choices(setting, known.agent.models)]
    return [f"{name}={value}" for value in choices or ("on", "off")]
