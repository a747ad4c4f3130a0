"""An entry of the agent file with its stored values taken out, and put back."""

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


def restore(value: Any, stored: Any, key: str = "", secret: bool = False) -> Any:
    if isinstance(value, list):
        named = (
            {e["name"]: e for e in stored if isinstance(e, dict)}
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
