"""Gets work onto the kernel's main thread, where an interrupt can reach it.

A cell that waits for a turn runs the work itself. An idle kernel is sent a silent execute request,
which also keeps the work from starting in the middle of one of the user's cells.
"""

import asyncio
import contextlib
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

from .. import forks
from ..errors import AcpError

T = TypeVar("T")
#: How long work waits for a busy kernel whose worker is waiting for the agent.
_DEADLOCK_SECONDS = 3
_BETWEEN_FRAMES_SECONDS = 2
_DRAIN = (
    "__import__('jupyter_acp.kernel.frontend', fromlist=['_'])"
    ".frontend_of(__import__('IPython').get_ipython()).main_thread.drain()"
)


class MainThread:
    def __init__(self, connection_file: str | None) -> None:
        self._connection_file = connection_file
        self._jobs: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._waiters: list[asyncio.AbstractEventLoop | None] = []
        self._nudging = threading.Lock()
        self._running: Future[Any] | None = None
        self._abandoned: Future[Any] | None = None
        self.wake = threading.Event()

    async def run(self, work: Callable[[], T]) -> T:
        """Cancelling this drops the work, or interrupts it if it has begun."""
        # A caller who follows a turn stops waiting for a moment, to show each frame.
        deadline = time.monotonic() + _BETWEEN_FRAMES_SECONDS
        while not (self._connection_file or self._waiters):
            if time.monotonic() > deadline:
                raise AcpError(
                    "The user's Python is busy or at its prompt, so it cannot be used now."
                )
            await asyncio.sleep(0.01)
        future: Future[T] = Future()
        self._jobs.append((work, future))
        self._summon()
        try:
            result = asyncio.wrap_future(future)
            forks.child_has_waited()
            while not (await asyncio.wait([result], timeout=_DEADLOCK_SECONDS))[0]:
                if forks.child_has_waited() and future.cancel():
                    raise AcpError(
                        "The kernel is busy, and one of its worker processes is waiting for your "
                        "answer. Answer without the kernel."
                    )
            return result.result()
        except asyncio.CancelledError:
            result.cancel()
            if self._running is future:
                self._abandoned = future
                _interrupt_main()
            raise

    def drain(self) -> None:
        while self._jobs and not self._running:
            work, future = self._jobs.popleft()
            if not future.set_running_or_notify_cancel():
                continue
            try:
                try:
                    self._running = future
                    result = work()
                finally:
                    self._running = None
                future.set_result(result)
            except KeyboardInterrupt:
                future.set_exception(AcpError("The user interrupted it."))
                if self._abandoned is not future and self._waiters:
                    raise
            except (Exception, SystemExit) as error:
                future.set_exception(AcpError(f"{type(error).__name__}: {error}"))

    @contextlib.contextmanager
    def serving(self, loop: asyncio.AbstractEventLoop | None) -> Iterator[None]:
        """While the main thread waits for a turn: by blocking, or on `loop`."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        self._waiters.append(loop)
        try:
            self._summon()
            yield
        finally:
            self._waiters.remove(loop)
            self._summon()

    def _summon(self) -> None:
        if not self._jobs:
            return
        self.wake.set()
        waiters = list(self._waiters)
        if waiters and waiters[-1]:
            waiters[-1].call_soon_threadsafe(self.drain)
        elif not waiters and self._connection_file:
            threading.Thread(target=self._nudge, name="acp-nudge", daemon=True).start()

    def _nudge(self) -> None:
        from jupyter_client.blocking.client import BlockingKernelClient

        with self._nudging:
            client = BlockingKernelClient(connection_file=self._connection_file)
            client.load_connection_file()
            client.start_channels(iopub=False, stdin=False, hb=False, control=False)
            try:
                while self._jobs and not self._waiters:  # A failing cell aborts queued requests.
                    client.execute(_DRAIN, silent=True, allow_stdin=False, stop_on_error=False)
                    client.get_shell_msg()
            finally:
                client.stop_channels()


def _interrupt_main() -> None:
    if os.name == "posix":  # Only a real signal breaks a sleep or a blocking read.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        signal.raise_signal(signal.SIGINT)
