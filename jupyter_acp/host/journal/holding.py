"""Holds back the end of streamed text until it is known not to be the start of a secret."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from ...transcript import records
from ...transcript.records import Record, TerminalOutput, Update
from ...transcript.values import string
from .masking import MaskedStream, Masker

#: A true record and, if streaming has masked some of it, its sealed twin.
Released = tuple[Record, Record | None]
#: The subagent that speaks, and the terminal, if it is one.
_Source = tuple[str | None, str | None]
#: By the first word of an update's kind, the field that names the entry which it is about.
_ENTRY_IDS = {
    "plan": "planId",
    "subagent": "sessionId",
    "compaction": "compactionId",
}


@dataclass
class _Stream:
    latest: Update | TerminalOutput
    text: MaskedStream


class Holding:
    """For one turn. Each speaker and each terminal is a stream of its own."""

    def __init__(self, mask: Masker) -> None:
        self._mask = mask
        self._streams: dict[_Source, _Stream] = {}
        self._entries: set[tuple[str | None, str, str]] = set()

    def take(self, record: Record, *, ended: bool, new_call: bool) -> Iterator[Released]:
        """The records that can go out now. Once the turn has `ended`, no message is held."""
        child = record.child
        if isinstance(record, TerminalOutput):
            yield from self._feed((child, record.id), record, record.data, bool(record.exit))
        elif isinstance(record, Update) and (text := records.chunk_text(record)) is not None:
            stream = self._streams.get((child, None))
            if stream and not _same_message(stream.latest, record):
                yield from self.end_message(child)
            yield from self._feed((child, None), record, text, ended)
        else:
            if isinstance(record, records.End):
                for speaker in [who for who, terminal in self._streams if terminal is None]:
                    yield from self.end_message(speaker)
            elif new_call or self._adds_entry(record):
                yield from self.end_message(child)
            yield record, None

    def end_message(self, child: str | None) -> Iterator[Released]:
        if stream := self._streams.get((child, None)):
            yield from self._feed((child, None), _filled(stream.latest, ""), "", True)

    def _adds_entry(self, record: Record) -> bool:
        """A new entry ends the message before it. A change to an old one does not."""
        if not isinstance(record, Update):
            return isinstance(record, records.Question | records.Remark)
        about = string(record.update.get("sessionUpdate")).partition("_")[0]
        if about not in _ENTRY_IDS:
            return about != "tool"
        key = (record.child, about, string(record.update.get(_ENTRY_IDS[about])))
        is_new = key not in self._entries
        self._entries.add(key)
        return is_new

    def _feed(
        self, source: _Source, record: Update | TerminalOutput, piece: str, last: bool
    ) -> Iterator[Released]:
        stream = self._streams.pop(source, None) or _Stream(record, MaskedStream(self._mask))
        true, sealed = stream.text.feed(piece, last=last)
        if not last:
            stream.latest, self._streams[source] = record, stream
        if sealed != true:
            blank = records.mapped(_filled(record, ""), self._mask.seal)
            yield _filled(record, true), _filled(blank, sealed)
        elif true or (isinstance(record, TerminalOutput) and record.exit):
            yield record if true == piece else _filled(record, true), None


def _same_message(last: Update | TerminalOutput, chunk: Update) -> bool:
    before = last.update if isinstance(last, Update) else {}
    ids = {string(each.get("messageId")) for each in (before, chunk.update)} - {""}
    return before.get("sessionUpdate") == chunk.update["sessionUpdate"] and len(ids) < 2


def _filled(record: Update | TerminalOutput, text: str) -> Update | TerminalOutput:
    if isinstance(record, Update):
        return records.with_text(record, text)
    return replace(record, data=text)
