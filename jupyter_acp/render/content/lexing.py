"""Pygments, without its slow look-ups and its slow inputs."""

import functools
import threading
from collections.abc import Iterable

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, get_all_lexers
from pygments.token import STANDARD_TYPES, _TokenType

from .escape import escape

Run = tuple[str, str]
"""A token class, empty for plain text, and the text."""

LONGEST_LINE = 500
LARGEST_TEXT = 50_000

# Errors are plain too: a fragment of a file is full of false ones.
_UNSTYLED = {"n", "nx", "w", "p", "x", "err"}
# Endings that several lexers claim, or none.
_ENDINGS = {"*.h": "c", "*.m": "matlab", "*.pl": "perl", "*.ipynb": "json", "*.txt": ""}
_LOADING = threading.Lock()


@functools.cache
def _index() -> tuple[dict[str, str], dict[str, str]]:
    """Languages by alias and by file pattern. Pygments would scan every installed package."""
    aliases = {"ipython": "python", "ipython3": "python", "jsonc": "json"}
    patterns: dict[str, str] = {}
    for _, names, globs, _ in get_all_lexers(plugins=False):
        if names and names[0] != "text":
            aliases.update(dict.fromkeys(names, names[0]))
            for glob in globs:
                if glob not in patterns or glob[2:].lower() in names:
                    patterns[glob] = names[0]
    return aliases, patterns | _ENDINGS


def language_of(path: str) -> str:
    """The language that a file's name suggests, or an empty string."""
    name = path.replace("\\", "/").rpartition("/")[2]
    patterns = _index()[1]
    ending = "*." + name.rpartition(".")[2] if "." in name else name
    return patterns.get(name) or patterns.get(ending) or patterns.get(ending.lower(), "")


def language_named(name: str) -> str:
    """The one name of a language given by alias or file ending, or an empty string."""
    return _index()[0].get(name.lower()) or language_of("." + name)


@functools.cache
def _lexer(language: str) -> type[Lexer]:
    with _LOADING:  # The first instance compiles the class's rules, which is not thread-safe.
        lexer: type[Lexer] = find_lexer_class_by_name(language)
        lexer()
    return lexer


@functools.cache
def _style(token: _TokenType) -> str:
    while token not in STANDARD_TYPES and token.parent is not None:
        token = token.parent
    name = STANDARD_TYPES[token]
    return "" if name in _UNSTYLED else name


def lex(text: str, language: str) -> list[Run]:
    """Runs that add up to `text` and a final newline, which many lexers need."""
    text += "\n"
    if not language or len(text) > LARGEST_TEXT or max(map(len, text.split("\n"))) > LONGEST_LINE:
        return [("", text)]
    # Code blocks within Markdown would have their languages looked up the slow way.
    tokens = _lexer(language)(handlecodeblocks=False).get_tokens_unprocessed(text)
    runs = [(_style(token), value) for _, token, value in tokens]
    # A few lexers drop or rewrite text, and what is shown must be what was sent.
    return runs if "".join(value for _, value in runs) == text else [("", text)]


def clip(runs: Iterable[Run], start: int, end: int) -> list[Run]:
    """The runs for a slice of the text."""
    clipped, offset = [], 0
    for style, text in runs:
        if offset >= end:
            break
        if offset + len(text) > start:
            clipped.append((style, text[max(start - offset, 0) : end - offset]))
        offset += len(text)
    return clipped


def spans(runs: Iterable[Run]) -> str:
    """HTML for runs, with neighbours of one style joined."""
    parts, current = [], ""
    for style, text in runs:
        if style != current:
            if current:
                parts.append("</span>")
            if style:
                parts.append(f'<span class="{style}">')
            current = style
        parts.append(text if text.isalnum() or text == " " else escape(text))
    return "".join(parts) + ("</span>" if current else "")
