"""A lock between processes, which also works on a disk that has no file locks."""

import contextlib
import errno
import time
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)
_LEASE_SECONDS = 60


class Lock:
    """The system's lock on `path`, or else a lease: a file beside it that its holder renews."""

    def __init__(self, path: Path) -> None:
        self._path, self._lease = path, path.with_suffix(".lease")
        self._held: BaseFileLock | None = None

    @property
    def held(self) -> bool:
        """A forked child holds none of its parent's."""
        return self._held is not None and self._held.is_locked

    def acquire(self, patience: float) -> bool:
        """False if another has it. Raises an `OSError` if its folder cannot be written."""
        if self.held:
            return True
        try:
            native = FileLock(self._path, mode=0o600, thread_local=False, fallback_to_soft=False)
            return self._take(native, patience)
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
        return self._take(self._new_lease(), patience)

    def __enter__(self) -> None:
        while not self.acquire(patience=1):
            pass

    def __exit__(self, *error: object) -> None:
        self.release()

    def release(self) -> None:
        if self._held and self.held:
            self._held.release(force=True)
        self._held = None

    def delete(self) -> None:
        self.release()
        self._path.unlink(missing_ok=True)

    def _take(self, lock: BaseFileLock, patience: float) -> bool:
        with contextlib.suppress(Timeout):
            lock.acquire(timeout=patience, poll_interval=0.02)
            self._held = lock
        return self.held

    def _new_lease(self) -> BaseFileLock:
        from filelock import SoftFileLease

        # The library sees at once that a holder on this machine has died. For one elsewhere it
        # would watch for the whole of a lease, and we cannot wait that long.
        with contextlib.suppress(FileNotFoundError):
            if time.time() - self._lease.stat().st_mtime > _LEASE_SECONDS:
                self._lease.unlink()
        return SoftFileLease(
            self._lease,
            lease_duration=_LEASE_SECONDS,
            heartbeat_interval=_LEASE_SECONDS / 6,
            mode=0o600,
            thread_local=False,
        )
