"""Holds back the end of streamed text until it is known not to be the start of a secret."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from ...transcript import records
from ...transcript.records import Record, TerminalOutput, Update
from .masking import MaskedStream, Masker

#: A true record and, if streaming has masked some of it, its sealed twin.
Released = tuple[Record, Record | None]
#: These end the message before them. The others may come in the middle of one.
_ENDS_A_MESSAGE = (Update, records.Question, records.ToolStep, records.Remark)


@dataclass
class _Stream:
    #: The latest record, without its text.
    blank: Update | TerminalOutput
    text: MaskedStream


class Holding:
    """For one turn. Each speaker and each terminal is a stream of its own."""

    def __init__(self, mask: Masker) -> None:
        self._mask = mask
        self._streams: dict[tuple[str | None, str | None], _Stream] = {}

    def take(self, record: Record, *, ended: bool) -> Iterator[Released]:
        """The records that can go out now. Once the turn has `ended`, no message is held."""
        speaker = (record.child, None)
        if isinstance(record, TerminalOutput):
            blank = replace(record, data="")
            yield from self._feed((record.child, record.id), blank, record.data, bool(record.exit))
        elif isinstance(record, Update) and (text := records.chunk_text(record)) is not None:
            silent, stream = records.with_text(record, ""), self._streams.get(speaker)
            if stream and isinstance(stream.blank, Update) and stream.blank.update != silent.update:
                yield from self.end_message(record.child)
            yield from self._feed(speaker, silent, text, ended)
        else:
            if isinstance(record, records.End):
                for child in [child for child, terminal in self._streams if terminal is None]:
                    yield from self.end_message(child)
            elif isinstance(record, _ENDS_A_MESSAGE):
                yield from self.end_message(record.child)
            yield record, None

    def end_message(self, child: str | None) -> Iterator[Released]:
        if stream := self._streams.get((child, None)):
            yield from self._feed((child, None), stream.blank, "", True)

    def _feed(
        self,
        key: tuple[str | None, str | None],
        blank: Update | TerminalOutput,
        piece: str,
        last: bool,
    ) -> Iterator[Released]:
        stream = self._streams.get(key) or _Stream(blank, MaskedStream(self._mask))
        stream.blank, self._streams[key] = blank, stream
        true, sealed = stream.text.feed(piece, last=last)
        if last:
            del self._streams[key]
        if true or (isinstance(blank, TerminalOutput) and blank.exit):
            twin = None
            if sealed != true:
                twin = _filled(records.mapped(blank, self._mask.seal), sealed)
            yield _filled(blank, true), twin


def _filled(blank: Update | TerminalOutput, text: str) -> Record:
    return (
        records.with_text(blank, text) if isinstance(blank, Update) else replace(blank, data=text)
    )
