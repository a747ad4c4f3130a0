"""Changing a JSON5 text to hold another value, in only those places where the two differ."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_TOKEN = re.compile(
    rf"(?P<comment>{_COMMENT})"
    r"""|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[{}\[\]:,]|[^\s{}\[\]:,/"']+""",
    re.DOTALL,
)
_REST_OF_LINE = re.compile(rf"(?:[ \t]*(?:{_COMMENT}))*(?:[ \t]*(?=[\r\n]))?", re.DOTALL)
LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class _Item:
    """Where a member of an object or a list starts, its value starts and ends, and its comma is."""

    start: int
    value: int
    end: int
    comma: int | None


def tokens(text: str, start: int = 0) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(text, start) if not token["comment"])


def line_end(text: str) -> str:
    return found[0] if (found := LINE_END.search(text)) else "\n"


def rewritten(text: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    """`old` is what the text holds, in the text's order. No comment is ever deleted."""
    editor = _Editor(text)
    editor.change_object(next(tokens(text)).start(), old, new)
    return editor.text


class _Editor:
    """An object or a list goes by the place of its opening bracket, which no edit in it moves."""

    def __init__(self, text: str) -> None:
        self.text, self._newline = text, line_end(text)
        self._step = next(iter(re.findall(r"[\r\n]([ \t]+)[\"'\w]", text)), "  ")

    def change_object(self, at: int, old: dict[str, Any], new: dict[str, Any]) -> None:
        # Additions come first, so that they can take their layout from what is about to go.
        for index, key in enumerate([key for key in new if key not in old], len(old)):
            self._insert(at, index, f"{_written(key)}: ", new[key])
        for index, key in reversed([*enumerate(old)]):
            if key in new:
                self._change(at, index, old[key], new[key])
            else:
                self._delete(at, index)

    def _change_list(self, at: int, old: list[Any], new: list[Any]) -> None:
        matcher = SequenceMatcher(None, [*map(_canonical, old)], [*map(_canonical, new)], False)
        for _, first, last, new_first, new_last in reversed(matcher.get_opcodes()):
            for index, value in enumerate(new[new_first:new_last], first):
                if index < last:
                    self._change(at, index, old[index], value)
                else:
                    self._insert(at, index, "", value)
            for index in reversed(range(first + new_last - new_first, last)):
                self._delete(at, index)

    def _change(self, at: int, index: int, old: Any, new: Any) -> None:
        if _canonical(old) == _canonical(new):
            return
        item = self._items(at)[index]
        if isinstance(old, dict) and isinstance(new, dict):
            self.change_object(item.value, old, new)
        elif isinstance(old, list) and isinstance(new, list):
            self._change_list(item.value, old, new)
        else:
            self._put(item.value, item.end, self._comments(item.value, item.end) + _written(new))

    def _insert(self, at: int, index: int, label: str, value: Any) -> None:
        items = self._items(at)
        if not items:
            self._fill(at, label, value)
            return
        neighbour = items[max(index - 1, 0)]
        comma = "," * (index == 0 or neighbour.comma is not None)
        after = at + 1 if index == 0 else (neighbour.comma or neighbour.end - 1) + 1
        if self._begins_line(neighbour.start):
            self._add_line(after, self._indent(neighbour.start), label, value, comma)
        elif index == 0:
            self._put(neighbour.start, neighbour.start, f"{label}{_written(value)}, ")
        else:
            self._put(after, after, f" {label}{_written(value)}{comma}")
        if not comma:
            self._put(neighbour.end, neighbour.end, ",")

    def _fill(self, at: int, label: str, value: Any) -> None:
        close = next(tokens(self.text, at + 1)).start()
        if LINE_END.search(self.text, at, close):
            last = len(self.text[:close].rstrip())
            self._add_line(last, self._indent(at) + self._step, label, value, "")
        else:
            self._put(close, close, label + _written(value))

    def _add_line(self, after: int, indent: str, label: str, value: Any, comma: str) -> None:
        """A comment at the end of the line stays on its line."""
        rest = _REST_OF_LINE.match(self.text, after)
        after = rest.end() if rest else after
        lines = f"\n{label}{_written(value, self._step if isinstance(value, dict) else None)}"
        self._put(after, after, lines.replace("\n", self._newline + indent) + comma)

    def _delete(self, at: int, index: int) -> None:
        items = self._items(at)
        item, before = items[index], items[index - 1] if index else None
        if item.comma:
            self._put(item.comma, item.comma + 1, "")
        start, end = item.start, item.end
        comments = self._comments(start, end)
        if not comments:
            left, right = self.text[:start].rstrip(" \t"), self.text[end:].lstrip(" \t")
            if self._begins_line(start) and LINE_END.match(right):
                start = len(left.removesuffix("\n").removesuffix("\r"))
                end = len(self.text) - len(right)
            elif before and not self._begins_line(start):
                start = len(left)
            elif item.comma:
                end = len(self.text) - len(right)
        self._put(start, end, comments)
        if before and before.comma and not item.comma:  # Strict JSON stays strict.
            self._put(before.comma, before.comma + 1, "")

    def _items(self, at: int) -> list[_Item]:
        found, depth, value = [], 0, 2 * (self.text[at] == "{")
        run: list[re.Match[str]] = []
        for token in tokens(self.text, at + 1):
            if depth or token[0] not in (",", "}", "]"):
                depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
                run.append(token)
                continue
            comma = token.start() if token[0] == "," else None
            if run:
                found.append(_Item(run[0].start(), run[value].start(), run[-1].end(), comma))
            if comma is None:
                break
            run = []
        return found

    def _comments(self, start: int, end: int) -> str:
        inside = _TOKEN.finditer(self.text, start, end)
        return "".join(t[0] + self._newline + self._indent(start) for t in inside if t["comment"])

    def _line_before(self, at: int) -> str:
        return LINE_END.split(self.text[:at])[-1]

    def _begins_line(self, at: int) -> bool:
        return not self._line_before(at).strip()

    def _indent(self, at: int) -> str:
        line = self._line_before(at)
        return line.removesuffix(line.lstrip())

    def _put(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new + self.text[end:]


def _canonical(value: Any) -> str:
    """For comparing, since to Python `True` is 1."""
    return json.dumps(value, sort_keys=True)


def _written(value: Any, step: str | None = None) -> str:
    text = json.dumps(value, indent=step, ensure_ascii=False)
    # JSON5 takes the first two for line ends, and UTF-8 cannot hold the rest.
    return re.sub("[\u2028\u2029\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)
