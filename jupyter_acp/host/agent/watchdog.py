"""Ends a process and all that it started, even if the host was killed.

Run as a script, this reads `+PID MARK` and `-PID MARK` lines from the host, and ends the families
that are still listed at an empty line, or when the host is gone. It imports nothing of ours, to
start quickly.
"""

import contextlib
import os
import signal
import sys
import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psutil import Process

#: Inherited by descendants, so that those which left the process group are found too.
MARK_VARIABLE = "JUPYTER_ACP_FAMILY"


def signal_group(pid: int, *, force: bool) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL if force else signal.SIGTERM)


def marked(mark: str, group: int | None = None) -> "list[Process]":
    """`group` finds those too that have cleared or overwritten their environment."""
    import psutil

    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            grouped = group and sys.platform != "win32" and os.getpgid(process.pid) == group
            if grouped or process.environ().get(MARK_VARIABLE) == mark:
                found += [process, *process.children(recursive=True)]
    return found


def end_family(pid: int, mark: str) -> None:
    import psutil

    family = marked(mark)
    signal_group(pid, force=True)
    for _ in range(5):  # A process may fork between being listed and being killed.
        if not family:
            break
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()
        family = marked(mark)


def main() -> None:
    families: set[str] = set()

    def listen() -> None:
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as pipe:
            while line := pipe.readline().decode().strip():
                (families.add if line[0] == "+" else families.discard)(line[1:])

    host, listener = os.getppid(), threading.Thread(target=listen, daemon=True)
    listener.start()
    # A child that C code forked from the host keeps the pipe open.
    while listener.is_alive() and os.getppid() == host:
        listener.join(1)
    for family in families.copy():
        pid, mark = family.split()
        end_family(int(pid), mark)


if __name__ == "__main__":
    main()
