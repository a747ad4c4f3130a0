"""`@name` in what a person types: a variable, a file, `@cell:12`, `@above` or `@error`."""

import builtins
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..client.context import attach
from ..client.summaries import summarize
from ..errors import AcpError, UsageError
from ..render.outputs import cell_text
from ..transcript.values import Json
from .state import State
from .tools import variables

_CODE = re.compile(
    r"^[ \t]*(`{3,}|~{3,})[^`\n]*\n.*?(?:^[ \t]*\1|\Z)|(?<!`)(`+)(?!`)(?:(?!\n\n).)+?(?<!`)\2(?!`)",
    re.DOTALL | re.MULTILINE,
)
_DECORATORS = re.compile(r"(?:^[ \t]*@[^\n]*\n)+(?=[ \t]*(?:async def|def|class) )", re.MULTILINE)
_REFERENCE = re.compile(r"""(?<![A-Za-z0-9_@/\\.+%-])@(?:"([^"\n]+)"|([\w~./\\][\w~./\\:+-]*))""")
_DECORATOR_MODULES = ("functools", "dataclasses", "contextlib", "typing", "abc")
_MISSING = object()


def expand(state: State, text: str, folder: str) -> tuple[list[Json], list[str]]:
    """The attachments, and a hint for each name that matches nothing."""
    found: dict[str, Json] = {}
    hints = []
    for name in dict.fromkeys(_names(text)):
        label = f"@{name}"
        try:
            value = _resolve(state, name, folder)
            if value is _MISSING:
                # An npm scope, or a decorator such as @property, needs no remark.
                if not (re.fullmatch(r"[a-z0-9-]+/[a-z0-9-]+", name) or hasattr(builtins, name)):
                    hints.append(f"{label} matches no variable or file, so it was sent as typed.")
            elif not (callable(value) and getattr(value, "__module__", "") in _DECORATOR_MODULES):
                found[label] = attach(label, value)
        except AcpError:
            raise
        except Exception as error:
            raise UsageError(
                f"{label} could not be attached: {error!r}. Nothing was sent."
            ) from None
    return list(found.values()), hints


def completions(state: State, word: str, cwd: str) -> list[str]:
    """What a word that starts with `@` may become."""
    typed = word[1:]
    owner, dot, _ = typed.rpartition(".")
    names = [*variables(state.shell), "above", "error", "cell:"]
    if dot and (value := _variable(state, owner)) is not _MISSING:
        names = [f"{owner}.{each}" for each in dir(value) if not each.startswith("_")]
    folder = typed[: typed.rfind("/") + 1]
    base = Path(cwd, os.path.expanduser(folder))
    if os.path.isdir(base):
        entries = sorted(os.scandir(base), key=lambda each: each.name)
        names += [folder + e.name + "/" * e.is_dir() for e in entries if not e.name.startswith(".")]
    return [f"@{name}" for name in names if name.startswith(typed)]


def _names(text: str) -> Iterator[str]:
    if "@" in text:
        for match in _REFERENCE.finditer(_DECORATORS.sub("", _CODE.sub(" ", text))):
            if name := match[1] or match[2].rstrip(".:-+"):
                yield name


def _resolve(state: State, name: str, folder: str) -> Any:
    if (value := _variable(state, name)) is not _MISSING and name not in ("error", "above"):
        return value
    if name == "error":
        return state.failures.last() or _MISSING
    if name == "above":
        return _above(state)
    if count := re.fullmatch(r"cell:(\d+)", name):
        return _cell(state, int(count[1]))
    paths = (Path(base, os.path.expanduser(name)) for base in (folder, os.getcwd()))
    return next((path for path in paths if os.path.exists(path)), _MISSING)


def _variable(state: State, dotted: str) -> Any:
    first, *attributes = dotted.split(".")
    value = state.shell.user_ns.get(first, _MISSING)
    for attribute in attributes:
        value = value if value is _MISSING else getattr(value, attribute, _MISSING)
    return value


def _cell(state: State, count: int) -> Any:
    history = state.shell.history_manager
    if history is None or not 0 < count < len(history.input_hist_raw):
        return _MISSING
    parts = [history.input_hist_raw[count]]
    if count in history.output_hist:
        parts.append(f"--- result\n{summarize(history.output_hist[count])}")
    if count in state.failures.by_count:
        parts.append(f"--- error\n{state.failures.by_count[count][1]}")
    return "\n".join(parts)


def _above(state: State) -> Any:
    """The cell above in the notebook or, where the notebook cannot be read, the last one run."""
    frontend = state.frontend
    if not (frontend.cell_id and frontend.in_lab()):
        history = state.shell.history_manager
        return _cell(state, len(history.input_hist_raw) - 2) if history else _MISSING
    client = frontend.request["header"]["session"]
    cell = frontend.link.call(
        "notebook.above", place=frontend.place(), client=client, cell=frontend.cell_id
    )
    # Without its count, it is the same attachment after a restart.
    return cell_text({**cell, "execution_count": None}, 20_000) if cell else _MISSING
