"""An entry of the agent file with its stored values taken out, and put back."""

from collections.abc import Iterator
from typing import Any

from jupyter_acp.errors import ConfigError

_HOLDS_VALUES = ("env", "headers")


def hide(value: Any, key: str = "", secret: bool = False, blank: str | None = None) -> Any:
    """Values of variables and headers, and the addresses of MCP servers, become `blank`."""
    if isinstance(value, list):
        return [hide(item, "[]", secret, blank) for item in value]
    if not isinstance(value, dict):
        return blank if secret or key == "url" else value
    if secret and key == "[]":
        return {**value, "value": blank}
    return {k: hide(item, k, secret or k in _HOLDS_VALUES, blank) for k, item in value.items()}


def stored_values(value: Any) -> set[str]:
    """The texts that `hide` takes out."""
    pairs = zip(_leaves(value), _leaves(hide(value)), strict=False)
    return {true for true, shown in pairs if isinstance(true, str) and shown is None}


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def restore(value: Any, stored: Any, key: str = "", secret: bool = False) -> Any:
    if isinstance(value, list):
        named = (
            {e.get("name"): e for e in stored if isinstance(e, dict)}
            if isinstance(stored, list)
            else {}
        )
        return [
            restore(item, named.get(str(item.get("name"))), key, secret)
            if isinstance(item, dict)
            else item
            for item in value
        ]
    if isinstance(value, dict):
        old = stored if isinstance(stored, dict) else {}
        return {
            k: restore(v, old.get(k), k, secret or k in _HOLDS_VALUES) for k, v in value.items()
        }
    if value is None and (secret or key == "url"):
        if stored is None:
            raise ConfigError(f"{key} is null, but it has no stored value to keep. Give one.")
        return stored
    return value
