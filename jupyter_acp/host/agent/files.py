"""The agent's file requests, held inside the session's folders."""

import asyncio
import io
import os
from pathlib import Path

from ...config import AcpConfig
from ...rpc import INTERNAL_ERROR, INVALID_PARAMS, NOT_FOUND, RpcError
from ...storage import replace_file
from ...transcript.session import SessionState
from ...transcript.values import Json, number, string
from ..pages import Pages
from .intake import Intake


class Files:
    def __init__(
        self, state: SessionState, intake: Intake, pages: Pages, config: AcpConfig
    ) -> None:
        self._state, self._intake, self._pages, self._config = state, intake, pages, config

    async def read(self, params: Json) -> Json:
        path = self._path(params)
        # A notebook's unsaved cells and outputs are for read_notebook, which asks first.
        unsaved = None if path.suffix == ".ipynb" else await self._pages.unsaved_text(str(path))
        limit = self._config.max_record_bytes
        return await asyncio.to_thread(read_text, path, params, limit, unsaved)

    async def write(self, params: Json) -> Json:
        path = self._path(params)
        if await self._pages.unsaved_text(str(path)) is not None:
            raise RpcError(
                INVALID_PARAMS,
                f"{path} is open in JupyterLab with unsaved changes. Ask the user to save it. "
                "For cells of the user's notebook, use edit_cell and insert_cell.",
            )
        await asyncio.to_thread(write_text, path, params)
        self._pages.reload(str(path))
        return {}

    def _path(self, params: Json) -> Path:
        self._intake.speaker(params)
        return confine(string(params.get("path")), self._state.folders)


def confine(path: str, folders: list[str]) -> Path:
    if not os.path.isabs(path) or "\0" in path:
        raise RpcError(INVALID_PARAMS, f"The path must be absolute: {path!r}")
    resolved = Path(os.path.realpath(path))
    if not any(resolved.is_relative_to(os.path.realpath(folder)) for folder in folders):
        raise RpcError(
            INVALID_PARAMS, f"{path} is outside the session's folders: {', '.join(folders)}"
        )
    return resolved


def read_text(path: Path, params: Json, max_bytes: int, unsaved: str | None) -> Json:
    if not path.is_file():
        raise RpcError(NOT_FOUND, f"Resource not found: {path}")
    first = max(1, int(number(params.get("line")) or 1))
    limit = number(params.get("limit"))
    lines, size = [], 0
    try:
        with (
            path.open(encoding="utf-8", newline="\n")
            if unsaved is None
            else io.StringIO(unsaved) as file
        ):
            for index, line in enumerate(iter(lambda: file.readline(max_bytes + 1), ""), 1):
                if limit is not None and index >= first + limit:
                    break
                if index >= first:
                    lines.append(line)
                    if (size := size + len(line)) > max_bytes:
                        raise RpcError(
                            INVALID_PARAMS,
                            f"{path} is larger than AcpConfig.max_record_bytes. Read fewer lines.",
                        )
    except (OSError, UnicodeDecodeError) as error:
        raise RpcError(INTERNAL_ERROR, f"{path} cannot be read as UTF-8 text: {error}") from error
    return {"content": "".join(lines)}


def write_text(path: Path, params: Json) -> None:
    content = params.get("content")
    if not isinstance(content, str):
        raise RpcError(INVALID_PARAMS, "The content must be text.")
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise RpcError(INVALID_PARAMS, f"{path} is not a writable file.")
    try:
        replace_file(path, content.encode())
    except OSError as error:
        raise RpcError(INTERNAL_ERROR, f"{path} cannot be written: {error.strerror}") from error
