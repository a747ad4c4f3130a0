"""Changing one member of a JSON5 object in its text, so that comments and layout survive."""

import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_TOKEN = re.compile(
    r"""(?P<comment>//[^\r\n]*|/\*.*?\*/)|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
    r"""|[{}\[\]:,]|[^\s{}\[\]:,/"']+""",
    re.DOTALL,
)


@dataclass(frozen=True)
class Member:
    """Where in the text the key starts, the value starts, and the value or its comma ends."""

    key: str
    start: int
    value: int
    end: int
    comma: bool


def tokens(text: str, start: int = 0) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(text, start) if not token["comment"])


def members(text: str, start: int = 0) -> list[Member]:
    """The members of the first object at or after ``start``, in a text that is known to parse."""
    import json5

    found, depth = [], 0
    run: list[re.Match[str]] = []
    for token in tokens(text, start):
        depth -= token[0] in ("}", "]")
        if depth:
            run.append(token)
        if run and (depth == 0 or (depth == 1 and token[0] == ",")):
            (key,) = json5.loads(f"{{{run[0][0]}: 0}}")
            found.append(Member(key, run[0].start(), run[2].start(), run[-1].end(), depth == 1))
            run = []
        depth += token[0] in ("{", "[")
        if depth == 0:
            break
    return found


def replace(text: str, member: Member, value: Any) -> str:
    """Comments inside the old value move above the member."""
    indent = _indent(text, member)
    new = _written(member.key, value, indent) + "," * member.comma
    return text[: member.start] + _comments(text, member) + new + text[member.end :]


def delete(text: str, member: Member) -> str:
    """Comments inside the value stay behind."""
    before = text[: member.start] + _comments(text, member)
    after = text[member.end :]
    if before.rstrip(" \t").endswith("\n") and after.startswith("\n"):
        return before.rstrip(" \t") + after[1:]
    return before + after


def append(text: str, key: str, value: Any) -> str:
    """Add a member to the outermost object."""
    existing = members(text)
    if existing and not (last := existing[-1]).comma:
        text = f"{text[: last.end]},{text[last.end :]}"
    close = [*tokens(text)][-1].start()
    return f"{text[:close].rstrip()}\n  {_written(key, value, '  ')}\n{text[close:]}"


def _written(key: str, value: Any, indent: str) -> str:
    text = f"{json.dumps(key, ensure_ascii=False)}: "
    text += json.dumps(value, indent=2, ensure_ascii=False)
    return textwrap.indent(text, indent).lstrip()


def _indent(text: str, member: Member) -> str:
    line = text[: member.start].rpartition("\n")[2]
    return line[: len(line) - len(line.lstrip())]


def _comments(text: str, member: Member) -> str:
    inside = _TOKEN.finditer(text, member.start, member.end)
    return "".join(f"{t[0]}\n{_indent(text, member)}" for t in inside if t["comment"])
