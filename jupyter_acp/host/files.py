"""The agent's file requests, held inside the session's folders."""

import io
import os
from pathlib import Path

from ..rpc import INTERNAL_ERROR, INVALID_PARAMS, NOT_FOUND, RpcError
from ..storage import replace_file
from ..transcript.values import Json, number, string


def confine(params: Json, folders: list[str]) -> Path:
    path = string(params.get("path"))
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
