"""An event loop on a thread of its own, and the ways to call into it."""

import asyncio
import concurrent.futures
import contextlib
import selectors
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from . import forks

T = TypeVar("T")
_tasks: set[asyncio.Task[Any]] = set()
#: How long a fork waits for a busy loop, and then for its jobs.
_REST_SECONDS = 5


class _Jobs(concurrent.futures.ThreadPoolExecutor):
    def __init__(self, name: str) -> None:
        super().__init__(thread_name_prefix=name)
        self.unfinished: set[concurrent.futures.Future[Any]] = set()

    def submit(
        self, work: Callable[..., T], /, *args: Any, **kwargs: Any
    ) -> concurrent.futures.Future[T]:
        self.unfinished.add(job := super().submit(work, *args, **kwargs))
        job.add_done_callback(self.unfinished.discard)
        return job


class LoopThread:
    """With `brief_jobs`, a fork also waits for what the loop has handed to other threads."""

    def __init__(self, name: str, *, brief_jobs: bool = False) -> None:
        self._selector, self._jobs = selectors.DefaultSelector(), _Jobs(name)
        self.loop = asyncio.SelectorEventLoop(self._selector)
        if brief_jobs:
            self.loop.set_default_executor(self._jobs)
        self._thread = threading.Thread(target=self.loop.run_forever, name=name, daemon=True)
        self._thread.start()
        forks.register(self)

    def submit(self, work: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Block until `work` is done. An interrupt cancels it."""
        future = self.submit(work)
        try:
            return future.result()
        finally:
            future.cancel()

    async def awaited(self, work: Coroutine[Any, Any, T]) -> T:
        """Await `work` from another loop."""
        return await asyncio.wrap_future(self.submit(work))

    def rest(self, until: threading.Event) -> None:
        resting = threading.Event()

        def wait() -> None:
            resting.set()
            until.wait()

        if threading.current_thread() is not self._thread:
            self.loop.call_soon_threadsafe(wait)
            resting.wait(_REST_SECONDS)
        concurrent.futures.wait(self._jobs.unfinished.copy(), _REST_SECONDS)

    def descriptors(self) -> list[int]:
        """The loop's listeners and connections."""
        return [key.fd for key in self._selector.get_map().values()]


def spawn(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task that nobody awaits. The loop alone would not keep it alive."""
    task = asyncio.create_task(work)
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)
    return task


class Signal:
    """Wakes everyone who waits for the next change."""

    def __init__(self) -> None:
        self._event = asyncio.Event()
        self.count = 0

    def fire(self) -> None:
        self.count += 1
        self._event.set()
        self._event.clear()

    async def wait(self, timeout: float | None = None) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._event.wait()
