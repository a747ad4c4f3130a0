"""Starts an agent's process and the commands that it asks for, all in the same way."""

from collections.abc import Mapping, Sequence

from ...catalog import Launch
from .addon import Addon
from .process import Process, Reader, Watchdog


class Launcher:
    def __init__(self, launch: Launch, addon: Addon, watchdog: Watchdog) -> None:
        self.launch, self._addon, self._watchdog = launch, addon, watchdog

    def agent(self, stdout: Reader, stderr: Reader) -> Process:
        launch = self.launch
        env = launch.env | self._addon.variables()
        argv = [*launch.argv, *self._addon.arguments()]
        return self._start(argv, launch.process_cwd, env, stdout, stderr)

    def command(
        self, argv: Sequence[str], cwd: str, env: Mapping[str, str], output: Reader
    ) -> Process:
        return self._start(argv, cwd, env, output, None)

    def _start(
        self,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        stdout: Reader,
        stderr: Reader | None,
    ) -> Process:
        return Process(argv, cwd=cwd, env=env, guard=self._watchdog, stdout=stdout, stderr=stderr)
