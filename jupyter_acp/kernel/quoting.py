"""Quotes on a magic's line, and telling when an option's value lacks them."""

import ast
import re
import shlex
from itertools import takewhile

_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
#: The kinds of value, by their names in the help, that are Python.
_PYTHON = ("EXPR", "TYPE")
_OPERATOR = re.compile(r"[=<>&|]|!=")
_MENTION_OR_COMMAND = re.compile(r"@\w|/[^\W\d]")
_MOST_WORDS = 50


def quote(text: str) -> str:
    return shlex.quote(text) if '"' in text else f'"{text}"'


def unquote(typed: str, kind: str = "") -> str:
    """The quotes within Python, as in `df['a']`, are its own."""
    if kind in _PYTHON and not _is_quoted(typed):
        return typed
    return _QUOTED.sub(lambda each: each[1] or each[2] or "", typed)


def overflow(kind: str, typed: str, following: list[str], *, may_be_prompt: bool) -> list[str]:
    """Those of the words that follow a value which read as more of it."""
    if not following:
        return []
    if kind in _PYTHON:
        counts = range(min(len(following), _MOST_WORDS), 0, -1)
        longest = next((n for n in counts if _parses(" ".join([typed, *following[:n]]))), 0)
        if _OPERATOR.match(following[0]):
            return following[: longest or 2]
        # Prose can be Python by chance: `int in total`, or `ok @df`.
        is_prose = _is_quoted(typed) or kind == "TYPE" or _MENTION_OR_COMMAND.match(following[0])
        return [] if may_be_prompt and is_prose and _parses(typed) else following[:longest]
    # Nothing shows where a shell command ends.
    is_open = kind == "COMMAND" or typed.startswith("execute:") or typed.endswith(",")
    if not is_open or _QUOTED.search(typed):
        return []
    if not may_be_prompt:
        return following
    return [following[0], *takewhile(lambda word: word.startswith("-"), following[1:])]


def _is_quoted(typed: str) -> bool:
    return not _QUOTED.sub("", typed)


def _parses(text: str) -> bool:
    try:
        ast.parse(text, mode="eval")
    except (SyntaxError, ValueError):
        return False
    return True
