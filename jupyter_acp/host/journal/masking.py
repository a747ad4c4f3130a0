"""Keeps the values of secret variables out of all that we log, draw or save.

A sealed text has each secret replaced by the mask and a keyed fingerprint. From that come both the
text that views show and, for whoever has the secret again, the true text.
"""

import hmac
import html
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from urllib.parse import quote

from ...catalog.environment import Secret
from ...transcript.masks import LOST, MASK

#: Or a word that ends in "s" would lack its last letter whenever the agent pauses.
_SHOWN_AT_ONCE = 2
#: How far before an ordinary word we look for its name, or for the start of a URL.
_CONTEXT = 300
#: A word that can be pronounced, or a number that someone might mean as a number.
_ORDINARY = re.compile(
    r"(?=.{,12}$)(?!.*(?i:[^aeiouy]{5}))(?:[A-Z]?[a-z]+|[A-Z]+)|(?=.{,10}$)\d+(?:\.\d+)?"
)
_BETWEEN = r"(?:(?:[^\w\n]|\b(?:is|was|set|to|bearer)\b){1,16}|\W{1,40}value\W{1,8})\Z"
#: Where a URL has its credentials: before an "@", and in its query.
_USER_INFO = re.compile(r"(?:://|[\w/]:)\Z")
_QUERY = re.compile(r"://[^\s\"'<>]*[?&#;][\w.-]+=\Z")
_SEALED = re.compile(r"(•*)•{6}(?:⟨([0-9a-f]*)⟩)?")
_MASK_IN_JSON = json.dumps(MASK)[1:-1].encode()


class Masker:
    def __init__(self, key: Callable[[], bytes]) -> None:
        self._key = key
        self.secrets: set[Secret] = set()
        #: By fingerprint. A mask that was in the true text has an empty one.
        self._values = {"": MASK}
        self._seals = {MASK: f"{MASK}⟨⟩", LOST: MASK}
        self._compile()

    def add(self, secrets: Iterable[Secret]) -> bool:
        """Returns whether any was new."""
        new = set(secrets) - self.secrets
        self.secrets |= new
        for value in (form for secret in new for form in _forms(secret.value)):
            for rest in (value[cut:] for cut in range(_SHOWN_AT_ONCE + 1)):
                fingerprint = hmac.digest(self._key(), ascii(rest).encode(), "sha256").hex()[:12]
                self._values[fingerprint], self._seals[rest] = rest, f"{MASK}⟨{fingerprint}⟩"
        if new:
            self._compile()
        return bool(new)

    def discard(self, secret: Secret) -> None:
        """From the next `add` on, since a token that was revoked is no secret."""
        self.secrets.discard(secret)

    @property
    def unmistakable(self) -> set[str]:
        """Each form of the secrets that are masked wherever they stand."""
        return self._forms - set(self._ordinary)

    def may_change(self, line: bytes) -> bool:
        """A quick look at a value that has been encoded as JSON."""
        return any(probe in line for probe in self._probes)

    def seal(self, value: Any, name: str = "") -> Any:
        """`name` is what the value is called where it stands."""
        if isinstance(value, str):
            lead = f"{name}=" * bool(name)
            text = lead + value
            return self.sealed(text, len(lead), len(text), self.spans(text, len(lead)))
        if isinstance(value, dict):
            called = value["name"] if isinstance(value.get("name"), str) else ""
            return {
                self.seal(key): self.seal(item, called if key == "value" else key)
                for key, item in value.items()
            }
        return [self.seal(item, name) for item in value] if isinstance(value, list) else value

    def hide(self, value: Any) -> Any:
        """A true value as views show it."""
        return shown(self.seal(value))

    def hide_cut(self, text: str) -> str:
        """The same, for text whose end was cut off, maybe inside a secret."""
        return str(shown(MaskedStream(self).feed(text)[1]))

    def restore(self, sealed: Any) -> Any:
        """The true value, with `LOST` for each secret that is not known now."""
        return _each_text(sealed, lambda found: found[1] + self._values.get(found[2], LOST))

    def spans(self, text: str, start: int) -> Iterator[tuple[int, int]]:
        while found := self._pattern.search(text, start):
            beside_name = self._ordinary.get(found[0])
            if beside_name is None or _given_away(found, beside_name):
                yield found.span()
                start = found.end()
            else:
                start = found.start() + 1

    def sealed(self, text: str, start: int, end: int, spans: Iterable[tuple[int, int]]) -> str:
        """That part of `text`. The first span may have begun a little before it."""
        parts = []
        for begins, ends in spans:
            secret = text[max(start, begins) : ends]
            parts += [text[start:begins], self._seals.get(secret, MASK)]
            start = ends
        return "".join([*parts, text[start:end]])

    def unfinished(self, text: str, start: int) -> int:
        """Where an ending of `text` begins that may yet grow into a secret, or else its length."""
        for index in range(max(start, len(text) - self._longest), len(text)):
            if text[index:] in self._prefixes:
                return index
        return len(text)

    def _compile(self) -> None:
        values = self._forms = {form for secret in self.secrets for form in _forms(secret.value)}
        self._ordinary: dict[str, re.Pattern[str]] = {}
        for word in filter(_ORDINARY.fullmatch, values):
            names = "|".join(re.escape(each.name) for each in self.secrets if each.value == word)
            self._ordinary[word] = re.compile(f"(?:{names}){_BETWEEN}", re.IGNORECASE)
        ordered = sorted([*values, MASK, LOST], key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, ordered)))
        self._probes = [json.dumps(each)[1:-1].encode() for each in [*values, MASK]]
        self._longest = max(map(len, values), default=0)
        # What follows an ordinary word decides too, so the whole word is still unfinished.
        self._prefixes = {each[:end] for each in values for end in range(1, len(each))}
        self._prefixes |= set(self._ordinary)


class MaskedStream:
    """Text that arrives in pieces, any of which may end in the middle of a secret."""

    def __init__(self, mask: Masker) -> None:
        self._mask, self._text = mask, ""
        #: In `_text`: where the search for secrets goes on, and how much has been given out.
        self._searched = self._given = 0

    def feed(self, piece: str, *, last: bool = False) -> tuple[str, str]:
        """The text that can go out now: true, and sealed."""
        mask, text, spans = self._mask, self._text + piece, []
        held = len(text) if last else mask.unfinished(text, self._searched)
        early = _SHOWN_AT_ONCE
        for span in mask.spans(text, self._searched):
            if span[0] >= held:  # As it stands, what is held is a secret.
                early = 0
                break
            spans.append(span)
            if span[1] > held:
                held = mask.unfinished(text, span[1])
        start, end = self._given, max(self._given, min(len(text), held + early))
        kept = max(0, held - _CONTEXT)
        self._text, self._searched, self._given = text[kept:], held - kept, end - kept
        return text[start:end], mask.sealed(text, start, end, spans)


def shown(sealed: Any) -> Any:
    return _each_text(sealed, lambda found: found[1] + MASK)


def has_seals(line: bytes) -> bool:
    return _MASK_IN_JSON in line


def _forms(value: str) -> set[str]:
    """As it is, and as it looks inside JSON, a Python literal, HTML and a URL."""
    data = value.encode(errors="replace")
    literals = {repr(value)[1:-1], repr(f'"{value}')[2:-1], repr(data)[2:-1]}
    return {value, json.dumps(value)[1:-1], *literals, html.escape(value), quote(data, safe="")}


def _given_away(word: re.Match[str], beside_name: re.Pattern[str]) -> bool:
    """Whether an ordinary word stands where it can only be the secret."""
    before = word.string[max(0, word.start() - _CONTEXT) : word.start()]
    after = word.string[word.end() : word.end() + 1]
    if after.isalnum() or after == "_":
        return False
    in_url = (_USER_INFO if after == "@" else _QUERY).search(before)
    return bool(in_url or beside_name.search(before))


def _each_text(value: Any, replace: Callable[[re.Match[str]], str]) -> Any:
    if isinstance(value, str):
        return _SEALED.sub(replace, value) if MASK in value else value
    if isinstance(value, dict):
        return {_each_text(key, replace): _each_text(item, replace) for key, item in value.items()}
    return [_each_text(item, replace) for item in value] if isinstance(value, list) else value
