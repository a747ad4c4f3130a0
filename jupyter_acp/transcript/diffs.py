"""A change to one file, and its hunks."""

from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from itertools import groupby
from typing import Annotated, ClassVar, NamedTuple, NoReturn, TypedDict

import msgspec

from ..errors import LogError

_CONTEXT = 3
# The shortest diff takes a bit of memory for each pair of lines.
_MOST_PAIRS = 100_000_000

_Count = Annotated[int, msgspec.Meta(ge=0, le=1 << 40)]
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


class HunkData(TypedDict):
    #: How many lines of the old text come before it, and of the new.
    old: _Count
    new: _Count
    #: Each is a sign, a space, and the text.
    lines: list[str]


class ExcerptData(TypedDict):
    path: str
    hunks: list[HunkData]
    crlf: bool


@dataclass(frozen=True)
class Diff:
    #: Whether it has the two texts, and not only its hunks.
    whole: ClassVar[bool] = True

    path: str
    old_text: str | None
    """None for a new file."""
    new_text: str

    @property
    def is_new(self) -> bool:
        return self.old_text is None

    @property
    def size(self) -> int:
        return len(self.old_text or "") + len(self.new_text)

    @property
    def shows_every_line(self) -> bool:
        return sum(len(hunk.old) for hunk in self.hunks) == len(self._lines[0])

    def excerpt(self) -> ExcerptData:
        hunks = [
            HunkData(
                old=h.old.start, new=h.new.start, lines=[f"{x.sign} {x.text}" for x in h.lines]
            )
            for h in self.hunks
        ]
        return ExcerptData(path=self.path, hunks=hunks, crlf=self.crlf)

    @cached_property
    def hunks(self) -> tuple[Hunk, ...]:
        groups: list[list[_Change]] = []
        for change in self.changes:
            if not groups or change[0].start - groups[-1][-1][0].stop > 2 * _CONTEXT:
                groups.append([])
            groups[-1].append(change)
        return tuple(_hunk_around(*self._lines, group) for group in groups)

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
        parts = [f"--- {'/dev/null' if self.is_new else self.path}\n+++ {self.path}\n"]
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


class Excerpt(Diff):
    """A diff of which only the hunks are known, as a replay file has it."""

    whole = False

    def __init__(self, data: ExcerptData) -> None:
        hunks = tuple(
            _hunk(each["old"], each["new"], [(line[:1], line[2:]) for line in each["lines"]])
            for each in data["hunks"]
        )
        signs = [line.sign for hunk in hunks for line in hunk.lines]
        counts = {"added": signs.count("+"), "removed": signs.count("-")}
        vars(self).update(counts, path=data["path"], hunks=hunks, crlf=data["crlf"])

    @property
    def old_text(self) -> NoReturn:
        raise LogError(
            f"This turn was replayed, and its file holds only the lines of {self.path} that the "
            "diff shows. Use `unified()`, or read the file itself."
        )

    new_text = old_text

    @property
    def is_new(self) -> bool:
        return False

    @property
    def size(self) -> int:
        return len(self.unified())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Excerpt) and self.excerpt() == other.excerpt()

    def __hash__(self) -> int:
        return hash((self.path, self.hunks))

    def __repr__(self) -> str:
        return f"<Excerpt of a diff of {self.path}: +{self.added} -{self.removed}>"


def _hunk_around(old: list[str], new: list[str], changes: list[_Change]) -> Hunk:
    signed: list[tuple[str, str]] = []
    start = position = max(changes[0][0].start - _CONTEXT, 0)
    for gone, come in changes:
        signed += [(" ", text) for text in old[position : gone.start]]
        signed += [("-", old[i]) for i in gone] + [("+", new[i]) for i in come]
        position = gone.stop
    signed += [(" ", text) for text in old[position : position + _CONTEXT]]
    return _hunk(start, start + changes[0][1].start - changes[0][0].start, signed)


def _hunk(old_start: int, new_start: int, signed: list[tuple[str, str]]) -> Hunk:
    lines: list[Line] = []
    old, new = old_start, new_start
    for _, group in groupby(signed, key=lambda each: each[0] in ("+", "-")):
        run = list(group)
        gone, come = (iter([text for sign, text in run if sign == side]) for side in "-+")
        for sign, text in run:
            if sign == "-":
                lines.append(Line(sign, old := old + 1, None, text, next(come, "")))
            elif sign == "+":
                lines.append(Line(sign, None, new := new + 1, text, next(gone, "")))
            else:
                lines.append(Line(" ", old := old + 1, new := new + 1, text))
    return Hunk(range(old_start, old), range(new_start, new), tuple(lines))
