"""Where our files lie, and how one is replaced safely."""

import os
import shutil
import uuid
from pathlib import Path

from jupyter_core.paths import jupyter_data_dir, jupyter_runtime_dir

from .rewriting import rewrite

#: Names the connection file of the server's host, in the kernels that the server starts.
HOST_VARIABLE = "JUPYTER_ACP_HOST"


def sessions_dir() -> Path:
    return Path(jupyter_data_dir(), "acp", "sessions")


def hosts_dir() -> Path:
    return Path(jupyter_runtime_dir(), "acp")


def private(path: str | Path, flags: int) -> int:
    """An `opener` for files that only their owner may read."""
    return os.open(path, flags, 0o600)


def write_file(path: Path, data: bytes) -> None:
    """Write a file of the user's. If it exists, nothing about it changes but its content."""
    if path.is_file():
        rewrite(path.resolve(), data)
    else:
        replace_file(path, data)


def replace_file(path: Path, data: bytes, *, secret: bool = False) -> None:
    """Write `path` whole or not at all, keeping its permissions unless it is `secret`."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700 if secret else 0o777)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb", opener=private if secret else None) as file:
            if path.exists() and not secret:
                shutil.copymode(path, draft)
            file.write(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
