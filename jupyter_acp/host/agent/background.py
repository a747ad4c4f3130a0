"""What an agent's commands have left running, such as `nohup train.sh &`."""

import asyncio
from collections.abc import Callable

from ...errors import NotFoundError
from ...loop import spawn
from ...wire.results import BackgroundJob
from .process import Process

_POLL_SECONDS = 2


class Background:
    """A session's jobs. They outlive its agent's process, and end when the session does."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._jobs: dict[int, tuple[BackgroundJob, Process]] = {}

    @property
    def jobs(self) -> list[BackgroundJob]:
        return [job for job, _ in self._jobs.values()]

    async def adopt(self, process: Process, command: str) -> BackgroundJob | None:
        """`process` has exited. Its job is what it has left, if anything."""
        if not (left := await process.survivors()):
            return None
        job = BackgroundJob(left[0].pid, command)
        self._jobs[job.pid] = (job, process)
        self._on_change()

        async def watch() -> None:
            running = left
            while job.pid in self._jobs and running:
                await asyncio.sleep(_POLL_SECONDS)
                running = [each for each in running if Process.is_alive(each)]
                running = running or await process.survivors()
            if job.pid in self._jobs:
                await self.stop(job.pid)

        spawn(watch())
        return job

    async def stop(self, pid: int) -> None:
        if pid not in self._jobs:
            raise NotFoundError(
                f"No job {pid} is running here. `%acp status` lists those that are."
            )
        await self._jobs.pop(pid)[1].stop()
        self._on_change()

    async def stop_all(self) -> None:
        await asyncio.gather(*map(self.stop, list(self._jobs)))
