"""The user's variables, by name, type and shape."""

import inspect
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from ..client.summaries import type_name

_MAX_VARIABLES = 500
#: Reading `shape` computes nothing for these libraries' objects.
_SHAPED = ("numpy", "pandas", "polars", "torch", "scipy", "xarray", "pyarrow", "jax", "jaxlib")


def variables(shell: InteractiveShell) -> dict[str, Any]:
    hidden = shell.user_ns_hidden
    return {
        name: value
        for name, value in list(shell.user_ns.items())
        if not name.startswith("_") and (name not in hidden or hidden[name] is not value)
    }


def describe_variables(shell: InteractiveShell) -> str:
    found = list(variables(shell).items())
    rows = [f"{name}: {_describe(value)}" for name, value in found[:_MAX_VARIABLES]]
    rows += [f"and {len(found) - len(rows)} more"] * (len(found) > len(rows))
    return "\n".join(rows) or "The kernel has no variables."


def _describe(value: Any) -> str:
    kind = type_name(value)
    if inspect.ismodule(value):
        return f"module {value.__name__}"
    if type(value) in (list, tuple, dict, set, str, bytes):
        return f"{kind}, length {len(value):,}"
    if kind.partition(".")[0] in _SHAPED and getattr(value, "shape", None):
        return f"{kind}, shape {tuple(value.shape)}"
    return kind
