"""A child process, served by threads: not every event loop can spawn one."""

import asyncio
import contextlib
import os
import queue
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any

import psutil

from ... import forks
from . import watchdog

_APART: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    _APART = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}

#: Runs on a reader thread with each block read, and with b"" at the end. What it returns is
#: called on the loop, and reading waits for that, so a flood slows the child and fills no memory.
Reader = Callable[[bytes], Callable[[], object] | None]


class Watchdog:
    """The host's end of the pipe to `watchdog.py`."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def tell(self, line: str) -> None:
        with self._lock, contextlib.suppress(OSError):
            if self._process is None or self._process.poll() is not None:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", watchdog.__file__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    bufsize=0,
                    **_APART,
                )
                forks.withhold(self._process.stdin)
            assert self._process.stdin
            self._process.stdin.write(f"{line}\n".encode())

    def close(self) -> None:
        with self._lock:
            if self._process:
                self._process.communicate(b"\n")
                self._process = None


class Process:
    """With no `stderr` reader, stderr joins stdout and there is no standard input."""

    def __init__(
        self,
        argv: Sequence[str],
        *,
        cwd: str,
        env: Mapping[str, str],
        guard: Watchdog,
        stdout: Reader,
        stderr: Reader | None = None,
    ) -> None:
        self._loop, self._guard, self._mark = asyncio.get_running_loop(), guard, uuid.uuid4().hex
        self._popen = subprocess.Popen(
            argv,
            cwd=cwd,
            env={**env, watchdog.MARK_VARIABLE: self._mark},
            stdin=subprocess.PIPE if stderr else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if stderr else subprocess.STDOUT,
            **_APART,
        )
        forks.withhold(self._popen.stdin, self._popen.stdout, self._popen.stderr)
        self.pid = self._popen.pid
        guard.tell(f"+{self.pid} {self._mark}")
        #: The exit code, once the output that preceded the exit has been read.
        self.exited: asyncio.Future[int] = self._loop.create_future()
        self._input: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._readers = [_thread(self._read, self._popen.stdout, stdout)]
        if stderr:
            self._readers.append(_thread(self._read, self._popen.stderr, stderr))
            _thread(self._write, self._popen.stdin)
        _thread(self._wait)

    def write(self, data: bytes) -> None:
        self._input.put(data)

    async def stop(self, grace: float = 0.0) -> None:
        """Close its input, then ask, then kill, over the whole family."""
        self._input.put(None)
        if grace and not (await asyncio.wait([self.exited], timeout=grace))[0]:
            watchdog.signal_group(self.pid, force=False)
            await asyncio.wait([self.exited], timeout=2 * grace)
        try:
            await asyncio.to_thread(watchdog.end_family, self.pid, self._mark)
        except RuntimeError:  # There are no worker threads once the interpreter is exiting.
            watchdog.end_family(self.pid, self._mark)
        self._popen.kill()
        self._guard.tell(f"-{self.pid} {self._mark}")
        await asyncio.wait([self.exited])

    async def survivors(self) -> list[psutil.Process]:
        """What it started that is still running."""
        family = await asyncio.to_thread(watchdog.marked, self._mark, self.pid)
        return [each for each in family if self.is_alive(each)]

    @staticmethod
    def is_alive(process: psutil.Process) -> bool:
        with contextlib.suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    def _read(self, pipe: IO[bytes], reader: Reader) -> None:
        handled = threading.Semaphore(0)

        def handle(work: Callable[[], object]) -> None:
            try:
                work()
            finally:
                handled.release()

        with pipe:
            data = b"first"
            while data:
                data = os.read(pipe.fileno(), 1 << 16)
                if work := reader(data):
                    self._loop.call_soon_threadsafe(handle, work)
                    handled.acquire()

    def _write(self, pipe: IO[bytes]) -> None:
        with contextlib.suppress(OSError), pipe:  # The exit is reported, not the broken pipe.
            while (data := self._input.get()) is not None:
                pipe.write(data)
                pipe.flush()

    def _wait(self) -> None:
        code = self._popen.wait()
        for reader in self._readers:
            reader.join(0.5)  # A child that it left behind may hold the pipe open for ever.
        self._loop.call_soon_threadsafe(self.exited.set_result, code)


def _thread(target: Callable[..., None], *args: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=args, name="acp-process", daemon=True)
    thread.start()
    return thread
