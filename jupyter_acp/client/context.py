"""Things that go with a prompt. Each becomes an attachment, which is exactly what is sent."""

import base64
import inspect
import io
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import Any

from ..attachments import labelled, of_file, of_text
from ..errors import UsageError
from ..render.outputs import bounded
from ..transcript.shapes import Attachment
from .summaries import is_a, summarize

Context = Mapping[str, object] | Iterable[object]


def attachments(context: Context) -> list[Attachment]:
    """A mapping gives each item its label. A `Path` is a file, and a string is itself."""
    if isinstance(context, Mapping):
        return [attach(str(label), value) for label, value in context.items()]
    if not isinstance(context, list | tuple):
        raise UsageError("context is a list, as in context=[df], or a dict, as in {'df': df}.")
    return [
        attach(value.name if isinstance(value, PurePath) else f"item {number}", value)
        for number, value in enumerate(context, 1)
    ]


def attach(label: str, value: Any) -> Attachment:
    if isinstance(value, PurePath):
        return of_file(label, Path(value).expanduser().absolute())
    if png := _png(value):
        return {**labelled(label), "mime": "image/png", "data": png}
    if inspect.isroutine(value) or inspect.isclass(value):
        return {**labelled(label), "mime": "text/x-python", "text": bounded(_source(value))}
    if isinstance(value, str):
        return of_text(label, value)
    return {**labelled(label), "text": summarize(value)}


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
