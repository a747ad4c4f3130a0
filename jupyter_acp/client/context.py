"""Things that go with a prompt. Each becomes an attachment, which is exactly what is sent."""

import base64
import inspect
import io
import mimetypes
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from ..errors import UsageError
from ..render.outputs import bounded
from ..transcript.values import Json
from .summaries import is_a, summarize

Context = Mapping[str, object] | Iterable[object]
_MAX_FILE_TEXT, _MAX_MEDIA = 200_000, 5 << 20
_MEDIA = ("image/png", "image/jpeg", "image/gif", "image/webp", "audio/mpeg", "audio/x-wav")


def attachments(context: Context) -> list[Json]:
    """A mapping gives each item its label. A `Path` is a file, and a string is itself."""
    if isinstance(context, Mapping):
        return [attach(str(label), value) for label, value in context.items()]
    if not isinstance(context, list | tuple):
        raise UsageError("context is a list, as in context=[df], or a dict, as in {'df': df}.")
    return [
        attach(value.name if isinstance(value, PurePath) else f"item {number}", value)
        for number, value in enumerate(context, 1)
    ]


def attach(label: str, value: Any) -> Json:
    if isinstance(value, PurePath):
        return _file(label, Path(value).expanduser().absolute())
    base = {"label": label, "uri": f"jupyter://context/{quote(label.removeprefix('@'))}"}
    if png := _png(value):
        return {**base, "mime": "image/png", "data": png}
    if inspect.isroutine(value) or inspect.isclass(value):
        return {**base, "mime": "text/x-python", "text": bounded(_source(value))}
    return {**base, "text": bounded(value) if isinstance(value, str) else summarize(value)}


def _file(label: str, path: Path) -> Json:
    """A folder, or a file that is large or not text, goes as a link for the agent to follow."""
    link = {"label": label, "uri": path.as_uri()}
    mime = mimetypes.guess_type(path)[0] or "text/plain"
    try:
        size = path.stat().st_size
        if path.is_file() and mime in _MEDIA and size <= _MAX_MEDIA:
            return {**link, "mime": mime, "data": base64.b64encode(path.read_bytes()).decode()}
        if path.is_file() and size <= _MAX_FILE_TEXT:
            return {**link, "mime": mime, "text": path.read_text("utf-8-sig")}
    except UnicodeDecodeError:
        return link
    except OSError as error:
        raise UsageError(f"{path} cannot be attached: {error.strerror}.") from error
    return link


def _png(value: Any) -> str | None:
    if is_a(value, "matplotlib.axes", "Axes") or is_a(value, "seaborn.axisgrid", "Grid"):
        value = value.figure
    if is_a(value, "matplotlib.figure", "Figure"):
        value.savefig(buffer := io.BytesIO(), format="png", bbox_inches="tight", dpi=100)
        return base64.b64encode(buffer.getvalue()).decode()
    drawn = value._repr_png_() if hasattr(type(value), "_repr_png_") else None
    png = drawn[0] if isinstance(drawn, tuple) else drawn
    return base64.b64encode(png).decode() if isinstance(png, bytes) else png


def _source(value: Any) -> str:
    try:
        return inspect.getsource(value)
    except (OSError, TypeError):  # Built in, or a class from a cell, whose methods have source.
        members = vars(value).values() if inspect.isclass(value) else ()
        methods = [_source(each) for each in members if inspect.isfunction(each)]
        return "\n".join([repr(value), inspect.getdoc(value) or "", *methods])
