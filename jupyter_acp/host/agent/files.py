"""The agent's file requests, held to the session's folders and to its deny rules."""

import asyncio
import io
import os
from pathlib import Path
from typing import NoReturn

from ...config import AcpConfig
from ...rpc import INTERNAL_ERROR, INVALID_PARAMS, NOT_FOUND, RpcError
from ...storage import write_file
from ...transcript.entries import ToolCall
from ...transcript.masks import adds_mask
from ...transcript.merging import as_last_seen, merge, with_endings_of
from ...transcript.values import Json, number, string
from ..pages import Pages
from .serving import MASK_ADVICE, Serving

#: Of a larger file no copy is kept, so a write to it is not merged.
_LARGEST_KEPT = 8 << 20


class Files:
    def __init__(self, serving: Serving, pages: Pages, config: AcpConfig) -> None:
        self._serving, self._pages, self._config = serving, pages, config
        #: What the agent takes each file that it has read or written through us to hold.
        self._known: dict[Path, str] = {}
        #: Whether the agent has shown that it uses us for its files, and not the disk.
        self.in_use = False

    async def read(self, params: Json) -> Json:
        self.in_use = True
        path = self._path(params, "read")
        # A notebook's unsaved cells and outputs are for read_notebook, which asks first.
        unsaved = None if path.suffix == ".ipynb" else await self._pages.unsaved_text(str(path))
        whole = await asyncio.to_thread(text_of, path) if unsaved is None else unsaved
        limit = self._config.max_record_bytes
        result = await asyncio.to_thread(read_text, path, params, limit, whole)
        if whole is not None:
            base, shown = self._known.get(path, whole), result["content"]
            start = _first_line(params) - 1
            window = range(start, start + len(io.StringIO(shown).readlines()))
            self._known[path] = whole if shown == whole else as_last_seen(base, whole, window)
        return result

    async def write(self, params: Json) -> Json:
        path, content = self._path(params, "edit"), params.get("content")
        if not isinstance(content, str):
            raise RpcError(INVALID_PARAMS, "The content must be text.")
        if obstacle := await self.obstacle(str(path)):
            self._refuse(
                path, obstacle, "Ask the user. For cells of their notebook, use edit_cell."
            )
        now = await asyncio.to_thread(text_of, path)
        if adds_mask(now or "", content):
            self._refuse(path, "the text has a mask where a secret was", MASK_ADVICE)
        merged = self._merged(path, now, content)
        try:
            if merged != now:
                await asyncio.to_thread(write_file, path, merged.encode())
        except OSError as error:
            raise RpcError(INTERNAL_ERROR, f"{path} cannot be written: {error.strerror}") from error
        if self.in_use:  # Otherwise it may read the disk again, and we would not know.
            self._known[path] = content
        self._pages.reload(str(path))
        return {}

    def show(self, path: Path) -> None:
        """Bring what a file holds into its open documents."""
        if os.path.isfile(path):
            self._pages.reload(str(path))

    async def obstacle(self, path: str) -> str:
        """Why we would not write that file just now, in words for the user."""
        if await self._pages.unsaved_text(path) is not None:
            return "it has unsaved changes in JupyterLab, so save it first"
        if os.path.exists(path) and not (os.path.isfile(path) and os.access(path, os.W_OK)):
            return "it is not a writable file"
        return ""

    def _merged(self, path: Path, now: str | None, content: str) -> str:
        """The agent's text, with whatever has changed in the file since the agent read it."""
        base = self._known.get(path)
        if base is None or now is None or now in (base, content):
            return content
        base, content = with_endings_of(now, base), with_endings_of(now, content)
        merged = merge(base, now, content)
        if merged is None:
            reason = "the same lines have changed since the agent read it"
            self._refuse(path, reason, "Read it again, and make your edit on what it holds now.")
        if merged != content:
            name = self._serving.short(path)
            self._serving.tell(f"{name} changed after the agent read it. Both changes were kept.")
        return merged

    def _refuse(self, path: Path, reason: str, advice: str) -> NoReturn:
        self._serving.refuse(f"{self._serving.short(path)} was not written: {reason}.", advice)

    def _path(self, params: Json, kind: str) -> Path:
        written = string(params.get("path"))
        path = confine(written, self._serving.folders)
        title = f"{'Reading' if kind == 'read' else 'Writing'} {self._serving.short(path)}"
        self._serving.admit(params, ToolCall(kind=kind, title=title, locations=[{"path": written}]))
        return path


def confine(path: str, folders: list[str]) -> Path:
    if not os.path.isabs(path) or "\0" in path:
        raise RpcError(INVALID_PARAMS, f"The path must be absolute: {path!r}")
    resolved = Path(os.path.realpath(path))
    if not any(resolved.is_relative_to(os.path.realpath(folder)) for folder in folders):
        raise RpcError(
            INVALID_PARAMS, f"{path} is outside the session's folders: {', '.join(folders)}"
        )
    return resolved


def text_of(path: Path) -> str | None:
    """None for what is missing, large, or not text."""
    try:
        small = path.is_file() and path.stat().st_size <= _LARGEST_KEPT
        return path.read_bytes().decode() if small else None
    except (OSError, ValueError):
        return None


def _first_line(params: Json) -> int:
    return max(1, int(number(params.get("line")) or 1))


def read_text(path: Path, params: Json, max_bytes: int, whole: str | None) -> Json:
    if not path.is_file():
        raise RpcError(NOT_FOUND, f"Resource not found: {path}")
    first = _first_line(params)
    limit = number(params.get("limit"))
    lines, size = [], 0
    try:
        with (
            path.open(encoding="utf-8", newline="\n") if whole is None else io.StringIO(whole)
        ) as file:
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
