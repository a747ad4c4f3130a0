"""Keeps the values of secret variables out of all that we log, draw or save."""

import json
import os
import re
from collections.abc import Iterable
from typing import Any, TypeVar

T = TypeVar("T")
MASK = "••••••"
#: Or a word that ends in "s" would lack its last letter whenever the agent pauses.
_SHOWN_AT_ONCE = 2


class Masker:
    def __init__(self) -> None:
        self._secrets: set[str] = set()
        self._prefixes: set[str] = set()
        self._pattern: re.Pattern[str] | None = None
        self._longest = 0

    def add(self, secrets: Iterable[str]) -> None:
        for secret in filter(None, secrets):
            self._secrets |= {secret, json.dumps(secret)[1:-1]}
        if self._secrets:
            ordered = sorted(self._secrets, key=len, reverse=True)
            self._pattern = re.compile("|".join(map(re.escape, ordered)))
            self._prefixes = {each[:end] for each in ordered for end in range(1, len(each))}
            self._longest = len(ordered[0])

    def discard(self, token: str) -> None:
        """From the next `add` on, since a token that was revoked is no secret."""
        self._secrets.discard(token)

    def __call__(self, value: T) -> T:
        return self._mask(value) if self._pattern else value

    def split(self, text: str) -> tuple[str, str]:
        """The masked text that can go out now, and an ending that may yet grow into a secret."""
        text = self(text)
        for start in range(max(0, len(text) - self._longest), len(text)):
            if text[start:] in self._prefixes:
                return text[:start], text[start:]
        return text, ""

    def _mask(self, value: Any) -> Any:
        if isinstance(value, str):
            assert self._pattern
            return self._pattern.sub(MASK, value)
        if isinstance(value, dict):
            return {self._mask(key): self._mask(item) for key, item in value.items()}
        return [self._mask(item) for item in value] if isinstance(value, list) else value


class MaskedStream:
    """Text that arrives in pieces, any of which may end in the middle of a secret."""

    def __init__(self, mask: Masker) -> None:
        self._mask, self._ending = mask, ""

    def feed(self, text: str) -> str:
        sent = self._ending[:_SHOWN_AT_ONCE]
        safe, self._ending = self._mask.split(self._ending + text)
        ready = safe + self._ending[:_SHOWN_AT_ONCE]
        return ready[len(os.path.commonprefix([sent, ready])) :]  # noqa: RUF071

    def flush(self) -> str:
        held, self._ending = self._ending[_SHOWN_AT_ONCE:], ""
        return held
