"""Lenient readers for JSON that an agent sent: a value of the wrong type counts as absent."""

import math
from typing import Any

Json = dict[str, Any]


def string(value: object, default: str = "") -> str:
    return value if isinstance(value, str) else default


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if abs(value) < 1e18 and math.isfinite(value) else None


def dig(value: object, *keys: str) -> Any:
    for key in keys:
        value = mapping(value).get(key)
    return value


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}
