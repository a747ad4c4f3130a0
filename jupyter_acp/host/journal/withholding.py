"""Masks what goes from a kernel or a notebook to an agent.

The log needs a secret whole, to put it back. This is for good, so it also masks what is left of one
that was cut or wrapped, and the password of any URL.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Any

from ...catalog.environment import Secret
from ...transcript.masks import MASK
from .masking import Masker

_Span = tuple[int, int]
#: A shorter part of a secret may be there by chance, unless a cut is next to it.
_LONG_PART, _AT_CUT = 16, range(4, 32)
#: What pandas, reprlib and we ourselves put in place of text that is left out.
_CUT = re.compile(r"(?<!\.)\.{3,}+|…|\n?\[[\d,]+ characters left out\]\n?")
#: What colours, and the wrapping of a long line or literal, put inside a value.
_BREAK = re.compile(r"""(\x1b\[[\d;]*m|['"]?\r?\n[ \t]*(?:b?['"])?)""")
#: Code has `{password}`, `$PASSWORD` or the like there, and SQLAlchemy prints stars.
_NO_PLACEHOLDER = r"(?![{<•]|' ?\+|\$[{(]|\$[A-Z_]+[@&\s]|%[s(]|\*+@)"
_USER = rf"""://[^\s/:,"<>\[]{{0,256}}:{_NO_PLACEHOLDER}(?!\d+[^\w@!#$%&*+=^~-])"""
_SECRET_FIELD = "password|passwd|pwd|(?:access_)?token|api_?key|client_secret|AccountKey|sig"
#: A password before its "@", one that is cut at its end or at its start, one in a query or a
#: connection string, and one in libpq's form.
_IN_URL = [
    re.compile(pattern)
    for pattern in (
        rf"""{_USER}((?:(?!://)[^\s@"<>]){{1,4096}}+(?:@[^\s/@'",<>]{{1,256}}){{0,4}})@""",
        rf"""{_USER}([^\s/@"<>]{{1,256}}?)(?:{_CUT.pattern})""",
        rf"""(?:{_CUT.pattern})([^\s/@'"<>\]]{{1,256}})@\w""",
        rf"""[?&;](?i:{_SECRET_FIELD})={_NO_PLACEHOLDER}([^\s&;#'"<>\\]+)""",
        rf"""\b(?:host|port|user|dbname)=[^\s,]+ +password={_NO_PLACEHOLDER}([^\s'"<>\\]+)""",
    )
]


def withhold(value: Any, secrets: Iterable[Secret]) -> Any:
    """`value` is text, or JSON that holds some."""
    return _withholder(frozenset(secrets)).apply(value)


class _Withholder:
    def __init__(self, secrets: frozenset[Secret]) -> None:
        self._mask = Masker(lambda: b"")
        self._mask.add(secrets)
        joined = {each: _BREAK.sub("", each) for each in self._mask.unmistakable}
        # With its line ending gone, a short value may be an ordinary word.
        self._values = {new for old, new in joined.items() if new == old or len(new) >= _LONG_PART}
        self._heads = {each[:length] for each in joined for length in _AT_CUT}
        self._tails = {each[-length:] for each in joined for length in _AT_CUT}

    def apply(self, value: Any) -> Any:
        return self._rest(self._mask.hide(value))

    def _rest(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._rest(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._rest(item) for item in value]
        if not isinstance(value, str):
            return value
        passwords = (found.span(1) for pattern in _IN_URL for found in pattern.finditer(value))
        return _masked(value, [*passwords, *self._at_cuts(value), *self._across_breaks(value)])

    def _at_cuts(self, text: str) -> Iterator[_Span]:
        for start, end in (cut.span() for cut in _CUT.finditer(text)):
            for length in _AT_CUT:
                if length <= start and text[start - length : start] in self._heads:
                    yield start - length, start
                if end + length <= len(text) and text[end : end + length] in self._tails:
                    yield end, end + length

    def _across_breaks(self, text: str) -> Iterator[_Span]:
        pieces = _BREAK.split(text) if self._values else [""]
        joined = "".join(pieces[::2])
        starts = [0, *accumulate(map(len, pieces[::2]))]
        skipped = [0, *accumulate(map(len, pieces[1::2]))]

        def in_text(index: int) -> int:
            return index + skipped[bisect_right(starts, index) - 1]

        for value in self._values:
            for start, end in _parts(value, joined):
                yield in_text(start), in_text(end - 1) + 1


_withholder = lru_cache(maxsize=8)(_Withholder)


def _parts(value: str, text: str) -> Iterator[_Span]:
    """Where `text` has all of `value`, or a long part. Any such part holds one of its blocks."""
    least, size = min(len(value), _LONG_PART), min(len(value), _LONG_PART // 2)
    for offset in range(0, len(value) - size + 1, size):
        end = 0
        while (start := text.find(value[offset : offset + size], end)) >= 0:
            shift, end = start - offset, start + size
            while start > max(shift, 0) and text[start - 1] == value[start - 1 - shift]:
                start -= 1
            while end < min(shift + len(value), len(text)) and text[end] == value[end - shift]:
                end += 1
            if end - start >= least:
                yield start, end
            else:
                end = shift + offset + 1


def _masked(text: str, spans: list[_Span]) -> str:
    parts, position = list[str](), 0
    for start, end in sorted(spans):
        if start > position or not parts:
            parts += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*parts, text[position:]])
