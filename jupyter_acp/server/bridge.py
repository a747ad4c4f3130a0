"""Answers the host's questions about the Jupyter server. It is called from the host's thread."""

import asyncio
import os
from collections.abc import Coroutine
from pathlib import Path
from typing import Any, TypeVar

from jupyter_server.serverapp import ServerApp

T = TypeVar("T")


class ServerBridge:
    loop: asyncio.AbstractEventLoop

    def __init__(self, server: ServerApp) -> None:
        self._server = server
        self._root = Path(server.root_dir).resolve()

    def knows(self, kernel_id: str) -> bool:
        return kernel_id in self._server.kernel_manager

    def is_stopping(self, kernel_id: str) -> bool:
        kernels = self._server.kernel_manager
        return kernel_id not in kernels or bool(kernels.get_kernel(kernel_id).shutting_down)

    def absolute(self, path: str) -> str:
        return os.path.normpath(self._root / path.strip("/"))

    def relative(self, path: str) -> str | None:
        inside = Path(path).is_relative_to(self._root)
        return Path(path).relative_to(self._root).as_posix() if inside else None

    async def notebook_of(self, kernel_id: str) -> str | None:
        sessions = await self._on_server(self._server.session_manager.list_sessions())
        paths = (
            each["path"]
            for each in sessions
            if each["kernel"]["id"] == kernel_id and each["type"] == "notebook"
        )
        return next(map(self.absolute, paths), None)

    async def open_terminal(self, argv: list[str], env: dict[str, str], cwd: str) -> str | None:
        manager = self._server.web_app.settings.get("terminal_manager")
        if manager is None:
            return None
        # Terminals inherit the server's variables, and None takes one away.
        extra_env = {**dict.fromkeys(os.environ), **env, "TERM": "xterm-256color"}

        async def create() -> str:
            return str(manager.create(shell_command=argv, extra_env=extra_env, cwd=cwd)["name"])

        return await self._on_server(create())

    async def _on_server(self, work: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self.loop))
