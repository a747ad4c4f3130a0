"""Bytes from an agent's stdout to protocol messages. No input makes this raise."""

import json
import re
from collections import deque
from typing import Any

from ...transcript.values import Json

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_MAX_DEPTH = 100
_TRACED_BYTES = 4000
_decode = json.JSONDecoder(strict=False, parse_constant=lambda _: None).raw_decode

#: The latest lines of a conversation with an agent, each with where it came from.
Trace = deque[tuple[str, bytes]]


def trace_line(trace: Trace, source: str, line: bytes) -> None:
    trace.append((source, line[:_TRACED_BYTES]))


class Framer:
    def __init__(self, limit: int, trace: Trace) -> None:
        self._limit, self._trace = limit, trace
        self._partial = bytearray()
        #: A record was longer than the limit. Nothing after it is read.
        self.overflowed = False

    def feed(self, data: bytes) -> list[Json]:
        if self.overflowed:
            return []
        *lines, rest = data.split(b"\n")
        if lines:
            lines[0], self._partial = bytes(self._partial) + lines[0], bytearray()
        self._partial += rest
        messages: list[Json] = []
        for line in lines:
            if len(line) > self._limit:
                self.overflowed = True
                return messages
            if message := _parse(line):
                messages.append(message)
            if line.strip():
                trace_line(self._trace, "agent" if message else "noise", line)
        self.overflowed = len(self._partial) > self._limit
        return messages


def _parse(line: bytes) -> Json | None:
    text = line.decode(errors="replace")
    try:
        # A banner that lacks its newline may stand in front of a record.
        message: Json = _decode(text, text.index("{"))[0]
    except (ValueError, RecursionError):
        return None
    if "method" not in message and "result" not in message and "error" not in message:
        return None
    if text.count("[") + text.count("{") > _MAX_DEPTH:
        _prune(message)
    if _SURROGATE_ESCAPE.search(text):  # Half a pair cannot be written as UTF-8.
        whole = json.dumps(message, ensure_ascii=False).encode("utf-16", "surrogatepass")
        message = json.loads(whole.decode("utf-16", "replace"))
    return message


def _prune(message: Json) -> None:
    """Cut off nesting so deep that whatever walks it later would overflow the stack."""
    level: list[Any] = [message]
    for _ in range(_MAX_DEPTH):
        children = (c for each in level for c in (each.values() if type(each) is dict else each))
        level = [child for child in children if isinstance(child, dict | list)]
    for each in level:
        each.clear()
