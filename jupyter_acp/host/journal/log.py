"""A session's files: the append-only log, its lock, its key, and the card that lists it."""

import contextlib
import errno
import json
import re
import secrets
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from ...errors import LogError, NotFoundError
from ...locks import Lock
from ...rpc import encode
from ...storage import private, replace_file
from ...wire.results import Summary

FORMAT = 1


class TakenOverError(OSError):
    """Another process has written to a log that we hold."""


class SessionLog:
    def __init__(self, folder: Path, session_id: str) -> None:
        if not re.fullmatch(r"[0-9a-f]{32}", session_id):
            raise NotFoundError(f"There is no session {session_id!r}. `%acp sessions` lists them.")
        self.path = folder / f"{session_id}.jsonl"
        self._lock = Lock(self.path.with_suffix(".lock"))
        self._written = 0
        #: What the disk has not taken yet. It stays here for as long as the disk is full.
        self._unwritten = bytearray()
        self._key_is_new = False

    @cached_property
    def key(self) -> bytes:
        """For the fingerprints of secrets. It lies apart, so the log alone confirms no guess."""
        try:
            return self.path.with_suffix(".key").read_bytes()
        except FileNotFoundError:
            self._key_is_new = True
            return secrets.token_hex(32).encode()

    @property
    def size(self) -> int:
        return self._written + len(self._unwritten)

    @property
    def locked(self) -> bool:
        return self._lock.held

    @property
    def stale(self) -> bool:
        """Whether another process has written or deleted the log since we read it."""
        return not self.path.exists() or self.path.stat().st_size != self._written

    def lock(self, patience: float = 0) -> bool:
        """Others take the lock for a moment to list or read the session, hence `patience`."""
        with self._writing():
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            return self._lock.acquire(patience)

    def create(self) -> None:
        """Lock a new log and begin it, to learn now whether the disk will take it."""
        try:
            self.lock()
            self.append(b"")
            with self._writing():
                self.flush()
        except LogError:
            with contextlib.suppress(LogError):
                self.delete()
            raise

    def lock_to_read(self) -> bool:
        """Whether nobody else is writing it. On a disk that cannot be written, nobody is."""
        try:
            return self.lock()
        except LogError:
            return True

    def in_use(self) -> bool:
        free = self.lock_to_read()
        self.unlock()
        return not free

    def unlock(self) -> None:
        self._lock.release()

    def scan(self) -> Iterator[tuple[int, bytes]]:
        """Every line after the header, with its offset."""
        try:
            with self.path.open("rb") as file:
                self._check_header(line := file.readline())
                self._written = len(line)
                for line in file:
                    yield self._written, line
                    self._written += len(line)
        except FileNotFoundError:
            raise NotFoundError(f"There is no session {self.path.stem} on this machine.") from None
        except OSError as error:
            raise LogError(f"{self.path} cannot be read: {error.strerror}.") from None
        if not line.endswith(b"\n"):  # The last writer was killed in mid-line.
            self._unwritten += b"\n"

    def append(self, line: bytes) -> None:
        if not self.size:
            self._unwritten += encode({"type": "jupyter-acp-log", "format": FORMAT})
        self._unwritten += line

    def flush(self) -> None:
        if not self._unwritten:
            return
        if self._key_is_new:
            replace_file(self.path.with_suffix(".key"), self.key, secret=True)
            self._key_is_new = False
        with open(self.path, "ab", buffering=0, opener=private) as file:
            # A lease can run out under a holder that stalls, and not every machine sees every lock.
            if file.tell() > self._written:
                raise TakenOverError(errno.EBUSY, "Another process has taken the session over")
            while self._unwritten:
                count = file.write(self._unwritten)
                self._written += count
                del self._unwritten[:count]

    def read(self, start: int, end: int) -> bytes:
        data = b""
        if start < self._written:
            with self.path.open("rb") as file:
                file.seek(start)
                data = file.read(min(end, self._written) - start)
        return data + self._unwritten[max(0, start - self._written) : max(0, end - self._written)]

    def write_card(self, card: Summary) -> None:
        replace_file(self.path.with_suffix(".json"), encode(msgspec.to_builtins(card)), secret=True)

    def delete(self) -> None:
        self._unwritten.clear()
        with self._writing():
            try:
                for suffix in (".jsonl", ".json", ".key"):
                    self.path.with_suffix(suffix).unlink(missing_ok=True)
            finally:
                self._lock.delete()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LogError(
                f"Sessions are kept in {self.path.parent}, which cannot be written: "
                f"{error.strerror or error}. Make room or allow writing there, or set "
                "JUPYTER_DATA_DIR to another folder."
            ) from None

    def _check_header(self, line: bytes) -> None:
        version = (parse_line(line) or {}).get("format")
        if not isinstance(version, int):
            raise LogError(f"{self.path} is not a session log. Delete it, or move it away.")
        if version > FORMAT:
            raise LogError(
                f"{self.path} has format {version}, and this jupyter-acp reads up to {FORMAT}. "
                "Upgrade jupyter-acp to open it."
            )


def parse_line(line: bytes) -> dict[str, Any] | None:
    """None for a line that a crash cut short."""
    try:
        record = json.loads(line)
    except ValueError:
        return None
    return record if isinstance(record, dict) else None


def read_card(log_path: Path) -> Summary | None:
    try:
        return msgspec.convert(parse_line(log_path.with_suffix(".json").read_bytes()), Summary)
    except (OSError, msgspec.ValidationError):
        return None
