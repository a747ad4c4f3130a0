"""A replay file: reading it, writing it, and keeping this machine's paths out of it."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from ...errors import UsageError
from ...render.public import public
from ...render.saved import saved_bundle
from ...storage import write_file
from ...transcript import records
from ...transcript.fold import fold
from ...transcript.masks import LOST, MASK
from ...transcript.records import End, Prompt, Record
from ...wire.origin import Origin

FORMAT = 2
_HERE = "${CWD}"


class Entry(msgspec.Struct, omit_defaults=True):
    key: str
    #: A hash of each file that the turn edited.
    files: dict[str, str | None]
    #: As the file has them.
    records: list[dict[str, Any]]
    #: False if what looks like a mask in the records is the true text.
    masked: bool = True

    @property
    def prompt(self) -> str:
        return str(self.records[0].get("text"))


class ReplayFile:
    def __init__(self, path: str, cwd: str, origin: Origin, *, must_exist: bool) -> None:
        self.path, self.cwd = Path(origin.folder, os.path.expanduser(path)), cwd
        self._places = {
            origin.temporary_folder: "${TMP}",
            os.path.expanduser("~"): "~",
            origin.prefix: "${PYTHON}",
            os.path.realpath(cwd): _HERE,
            cwd: _HERE,
        }
        if "/" in cwd[1:]:  # Titles often have it without its first slash.
            self._places[cwd.removeprefix("/")] = _HERE
        self._format = FORMAT
        self.entries = self._read() if must_exist or self.path.exists() else []

    def portable(self, value: Any) -> Any:
        known = sorted((each for each in self._places if len(each) > 1), key=len, reverse=True)
        pattern = re.compile(rf"(?<![\w+])({'|'.join(map(re.escape, known))})(?![\w+-])")
        return _mapped(value, lambda text: pattern.sub(lambda found: self._places[found[1]], text))

    def records_of(self, entry: Entry) -> list[Record]:
        def local(text: str) -> str:
            return text.replace(_HERE, self.cwd).replace(MASK, LOST if entry.masked else MASK)

        stored = [records.read(each) for each in _mapped(entry.records, local)]
        _check_edges(stored)
        return public(stored, whole_diffs=True)

    def digest(self, name: str) -> str | None:
        """Of a file in the session's folder. Git may convert line endings, so they do not count."""
        path = Path(self.cwd, name)
        if not path.is_file():
            return None
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:32]

    def write(self, entries: list[Entry]) -> None:
        turns = entries if self._format == FORMAT else [*map(_upgraded, entries)]
        document = {"format": FORMAT, "turns": msgspec.to_builtins(turns)}
        try:
            text = json.dumps(document, indent=1, ensure_ascii=False) + "\n"
            write_file(self.path, text.encode(errors="replace"))
        except OSError as error:
            raise UsageError(f"{self.path} cannot be written: {error.strerror}.") from error

    def _read(self) -> list[Entry]:
        try:
            document = json.loads(self.path.read_bytes().strip() or '{"format": 1, "turns": []}')
            if document["format"] > FORMAT:
                raise UsageError(f"{self.path} has a newer format. Upgrade jupyter-acp to use it.")
            self._format = document["format"]
            entries = msgspec.convert(document["turns"], list[Entry])
            for entry in entries:
                turn = fold(0, self.records_of(entry))
                saved_bundle(turn, 1 << 20, private=True, prompt=True, reused=False)
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise UsageError(
                f"{self.path} is not a replay file that can be read ({type(error).__name__}: "
                f"{error}). Restore it, or record to a new file."
            ) from None
        return entries


def _upgraded(entry: Entry) -> Entry:
    """Format 1 held whole files, and more that a notebook does not."""
    kept = public([records.read(each) for each in entry.records])
    return msgspec.structs.replace(entry, records=msgspec.to_builtins(kept))


def _check_edges(turn: list[Record]) -> None:
    edges = [each for each in turn if isinstance(each, Prompt | End)]
    if [type(each) for each in edges] != [Prompt, End] or edges != [turn[0], turn[-1]]:
        raise ValueError("a turn is incomplete")


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {
            key: item if key == "data" else _mapped(item, change) for key, item in value.items()
        }
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
