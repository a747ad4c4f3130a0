"""A session's files: the append-only log, its lock, its key, and the card that lists it."""

import contextlib
import json
import re
import secrets
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from ...errors import LogError, NotFoundError
from ...rpc import encode
from ...storage import private, replace_file
from ...wire.results import Summary

FORMAT = 1


class SessionLog:
    def __init__(self, folder: Path, session_id: str) -> None:
        if not re.fullmatch(r"[0-9a-f]{32}", session_id):
            raise NotFoundError(f"There is no session {session_id!r}. `%acp sessions` lists them.")
        self.path = folder / f"{session_id}.jsonl"
        self._lock = FileLock(self.path.with_suffix(".lock"), mode=0o600, thread_local=False)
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
        return self._lock.is_locked

    @property
    def stale(self) -> bool:
        """Whether another process has written or deleted the log since we read it."""
        return not self.path.exists() or self.path.stat().st_size != self._written

    def lock(self, patience: float = 0) -> bool:
        """Others take the lock for a moment to list or read the session, hence `patience`."""
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with contextlib.suppress(Timeout):
            self._lock.acquire(timeout=patience, poll_interval=0.02)
        return self.locked

    def in_use(self) -> bool:
        free = self.lock()
        self.unlock()
        return not free

    def unlock(self) -> None:
        self._lock.release(force=True)

    def scan(self) -> Iterator[tuple[int, bytes]]:
        """Every line after the header, with its offset."""
        if not self.path.exists():
            raise NotFoundError(f"There is no session {self.path.stem} on this machine.")
        with self.path.open("rb") as file:
            self._check_header(line := file.readline())
            self._written = len(line)
            for line in file:
                yield self._written, line
                self._written += len(line)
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
        for suffix in (".jsonl", ".json", ".key"):
            self.path.with_suffix(suffix).unlink(missing_ok=True)
        self.unlock()
        self.path.with_suffix(".lock").unlink(missing_ok=True)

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
    except (FileNotFoundError, msgspec.ValidationError):
        return None
