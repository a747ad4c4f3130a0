"""The `@` names that the kernel knows: a variable, `@cell:12`, `@error`, and maybe `@above`."""

import os
import re
from pathlib import Path
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from ..client.context import attach
from ..client.summaries import summarize
from ..errors import AcpError, UsageError
from ..transcript.shapes import Attachment
from .failures import failures_of
from .variables import variables

_DECORATOR_MODULES = ("functools", "dataclasses", "contextlib", "typing", "abc")
_MISSING = object()


def known(shell: InteractiveShell, names: list[str]) -> dict[str, Attachment | None]:
    """None is for a name that is known, and is a decorator rather than something to attach."""
    found: dict[str, Attachment | None] = {}
    for name in names:
        try:
            if (value := _resolve(shell, name)) is not _MISSING:
                decorates = (
                    callable(value) and getattr(value, "__module__", "") in _DECORATOR_MODULES
                )
                found[name] = None if decorates else attach(f"@{name}", value)
        except AcpError:
            raise
        except Exception as error:
            raise UsageError(
                f"@{name} could not be attached: {error!r}. Nothing was sent."
            ) from None
    return found


def completions(shell: InteractiveShell, word: str, cwd: str) -> list[str]:
    """What a word that starts with `@` may become."""
    typed = word[1:]
    owner, dot, _ = typed.rpartition(".")
    names = [*variables(shell), "above", "error", "cell:"]
    if dot and (value := _variable(shell, owner)) is not _MISSING:
        names = [f"{owner}.{each}" for each in dir(value) if not each.startswith("_")]
    folder = typed[: typed.rfind("/") + 1]
    base = Path(cwd, os.path.expanduser(folder))
    if os.path.isdir(base):
        entries = sorted(os.scandir(base), key=lambda each: each.name)
        names += [folder + e.name + "/" * e.is_dir() for e in entries if not e.name.startswith(".")]
    return [f"@{name}" for name in names if name.startswith(typed)]


def _resolve(shell: InteractiveShell, name: str) -> Any:
    if name == "error":
        return failures_of(shell).last() or _MISSING
    if name == "above":  # Where the notebook cannot be read, it is the last cell that was run.
        history = shell.history_manager
        return _cell(shell, len(history.input_hist_raw) - 2) if history else _MISSING
    if count := re.fullmatch(r"cell:(\d+)", name):
        return _cell(shell, int(count[1]))
    return _variable(shell, name)


def _variable(shell: InteractiveShell, dotted: str) -> Any:
    first, *attributes = dotted.split(".")
    value = shell.user_ns.get(first, _MISSING)
    for attribute in attributes:
        value = value if value is _MISSING else getattr(value, attribute, _MISSING)
    return value


def _cell(shell: InteractiveShell, count: int) -> Any:
    history, failed = shell.history_manager, failures_of(shell).by_count
    if history is None or not 0 < count < len(history.input_hist_raw):
        return _MISSING
    parts = [history.input_hist_raw[count]]
    if count in history.output_hist:
        parts.append(f"--- result\n{summarize(history.output_hist[count])}")
    if count in failed:
        parts.append(f"--- error\n{failed[count][1]}")
    return "\n".join(parts)
