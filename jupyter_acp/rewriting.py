"""Changes a user's file in its content alone, such that a crash leaves it whole.

Run as a script, this copies the file named first over the one named second, in place. It imports
nothing of ours, to start quickly.
"""

import contextlib
import errno
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

#: The file or its folder is someone else's; it is mounted by itself, as into a container; or its
#: owner cannot be named here.
_CANNOT_SWAP = (errno.EACCES, errno.EPERM, errno.EBUSY, errno.EROFS, errno.EINVAL, errno.ENOTSUP)


def rewrite(path: Path, data: bytes) -> None:
    """`path` must exist, and be no link."""
    try:
        if path.stat().st_nlink == 1:
            _swap(path, data)
            return
    except OSError as error:
        if error.errno not in _CANNOT_SWAP:
            raise
    _in_place(path, data)


def _swap(path: Path, data: bytes) -> None:
    """Put a new file in its place, with its owner, group, mode and attributes."""
    old = path.stat()
    handle, draft = tempfile.mkstemp(prefix=".", suffix=".tmp", dir=path.parent)
    try:
        with open(handle, "wb") as file:
            new = os.fstat(handle)
            if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
                os.fchown(handle, old.st_uid, old.st_gid)
            file.write(data)
            file.flush()
            shutil.copystat(path, draft)
            os.utime(draft)
            os.fsync(handle)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _in_place(path: Path, data: bytes) -> None:
    """A process of its own does the writing, and so finishes it even if this one is killed."""
    with tempfile.NamedTemporaryFile(prefix="jupyter-acp-", suffix=path.suffix) as draft:
        draft.write(data)
        draft.flush()
        os.fsync(draft.fileno())
        argv = [sys.executable, "-I", "-S", __file__, draft.name, str(path)]
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, start_new_session=True, check=False)
    if done.returncode:
        raise OSError(done.returncode, os.strerror(abs(done.returncode)))


def _copy_over(source: str, target: str) -> None:
    data = Path(source).read_bytes()
    with open(target, "r+b") as file:
        size = file.seek(0, os.SEEK_END)
        try:  # Room for the growth is taken first, while a full disk can still do no harm.
            with open(target, "ab") as end:
                end.write(data[size:])
        except OSError:
            file.truncate(size)
            raise
        file.seek(0)
        file.write(data[:size])
        file.truncate(len(data))
        os.fsync(file.fileno())
    with contextlib.suppress(OSError):
        os.utime(target)


if __name__ == "__main__":
    try:
        _copy_over(*sys.argv[1:])
    except OSError as error:
        sys.exit(error.errno)
