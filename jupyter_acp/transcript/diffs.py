"""A change to one file, and its hunks."""

from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from typing import NamedTuple

_CONTEXT = 3
# The shortest diff takes a bit of memory for each pair of lines.
_MOST_PAIRS = 100_000_000

_Change = tuple[range, range]
"""The indexes of some old lines, and of the new lines that replace them."""


class Line(NamedTuple):
    sign: str
    old: int | None
    new: int | None
    text: str
    """With its line ending, if it has one."""
    counterpart: str = ""
    """The line in the same place on the other side of the change."""


@dataclass(frozen=True)
class Hunk:
    old: range
    new: range
    lines: tuple[Line, ...]

    @property
    def header(self) -> str:
        old, new = (f"{side.start + bool(side)},{len(side)}" for side in (self.old, self.new))
        return f"@@ -{old} +{new} @@"


@dataclass(frozen=True)
class Diff:
    path: str
    old_text: str | None
    """None for a new file."""
    new_text: str

    @cached_property
    def hunks(self) -> tuple[Hunk, ...]:
        groups: list[list[_Change]] = []
        for change in self.changes:
            if not groups or change[0].start - groups[-1][-1][0].stop > 2 * _CONTEXT:
                groups.append([])
            groups[-1].append(change)
        return tuple(_hunk(*self._lines, group) for group in groups)

    @cached_property
    def added(self) -> int:
        return sum(len(new) for _, new in self.changes)

    @cached_property
    def removed(self) -> int:
        return sum(len(old) for old, _ in self.changes)

    @cached_property
    def crlf(self) -> bool:
        """Whether every line, old and new, ends as on Windows."""
        texts = (self.old_text or "", self.new_text)
        return all(text.count("\n") == text.count("\r\n") for text in texts)

    def unified(self) -> str:
        parts = [f"--- {'/dev/null' if self.old_text is None else self.path}\n+++ {self.path}\n"]
        for hunk in self.hunks:
            parts.append(hunk.header + "\n")
            for line in hunk.lines:
                note = "" if line.text.endswith("\n") else "\n\\ No newline at end of file\n"
                parts.append(line.sign + line.text + note)
        return "".join(parts)

    @cached_property
    def _lines(self) -> tuple[list[str], list[str]]:
        # Not `splitlines`, which also breaks at form feeds and lone carriage returns.
        return StringIO(self.old_text).readlines(), StringIO(self.new_text).readlines()

    @cached_property
    def changes(self) -> list[_Change]:
        from rapidfuzz.distance import Indel, Levenshtein

        # Numbered, because RapidFuzz would take lines with equal hashes to be equal.
        numbers: dict[str, int] = {}
        old, new = ([numbers.setdefault(x, len(numbers)) for x in side] for side in self._lines)
        if len(old) * len(new) <= _MOST_PAIRS:
            codes = Indel.opcodes(old, new)
        else:  # Nearly as short, in linear memory, and quick when little has changed.
            codes = Levenshtein.opcodes(old, new, score_hint=64)
        changes: list[_Change] = []
        for tag, old_start, old_end, new_start, new_end in codes.as_list():
            if tag != "equal":
                if changes and changes[-1][0].stop == old_start:
                    old_start, new_start = (side.start for side in changes.pop())
                changes.append((range(old_start, old_end), range(new_start, new_end)))
        return changes


def _hunk(old: list[str], new: list[str], changes: list[_Change]) -> Hunk:
    lines: list[Line] = []

    def context(start: int, stop: int, shift: int) -> None:
        lines.extend(Line(" ", i + 1, i + shift + 1, old[i]) for i in range(start, stop))

    start = position = max(changes[0][0].start - _CONTEXT, 0)
    new_start = start + changes[0][1].start - changes[0][0].start
    for gone, come in changes:
        context(position, gone.start, come.start - gone.start)
        for n, i in enumerate(gone):
            lines.append(Line("-", i + 1, None, old[i], new[come[n]] if n < len(come) else ""))
        for n, i in enumerate(come):
            lines.append(Line("+", None, i + 1, new[i], old[gone[n]] if n < len(gone) else ""))
        position = gone.stop
    stop, shift = min(position + _CONTEXT, len(old)), changes[-1][1].stop - position
    context(position, stop, shift)
    return Hunk(range(start, stop), range(new_start, stop + shift), tuple(lines))
