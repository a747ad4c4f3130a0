"""Validation of what callers give us, with messages that name the argument."""

import os
import re
from collections.abc import Mapping
from dataclasses import is_dataclass
from difflib import get_close_matches
from typing import Any, NoReturn

import msgspec

from ..errors import UsageError

_WORDS = {
    "str": "a string",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a mapping",
    "null": "None",
}
_MISMATCH = re.compile(r"Expected `([^`]+)`(?:, got `([^`]+)`)?(.*)")
_FIELD = re.compile(r"Object (contains unknown|missing required) field `(.*)`")


def plain(value: Any) -> Any:
    """As JSON would hold it, if it is a path, a NumPy scalar, or a container of another class."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    elif is_dataclass(value) and not isinstance(value, type):
        value = vars(value)
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str):
        return str.__str__(value)
    return value.item() if getattr(value, "shape", None) == () else value


def checked(fields: object, kind: Any, *, from_text: bool = False) -> Any:
    """`fields` as the struct `kind`. With `from_text`, strings may stand for other types."""
    try:
        return msgspec.convert(fields, kind, strict=not from_text)
    except msgspec.ValidationError as error:
        _refuse(str(error), "", kind)


def argument(name: str, value: object, kind: Any) -> Any:
    """One argument of a Python call, as that type."""
    try:
        return msgspec.convert(plain(value), kind)
    except msgspec.ValidationError as error:
        _refuse(str(error), name, kind)


def unknown_option(name: str, known: list[str]) -> UsageError:
    advice = ", ".join(get_close_matches(name, known) or known)
    return UsageError(f"There is no option {name!r}." + f" Did you mean: {advice}?" * bool(known))


def _refuse(complaint: str, root: str, kind: Any) -> NoReturn:
    """The value is left out of the message, since it may be a secret."""
    problem, _, place = complaint.partition(" - at ")
    path = (root + place.rpartition("$")[2].rstrip("`")).lstrip(".")
    subject = f"Each name in {path}" if place.startswith("`key`") else path or "The request"
    if field := _FIELD.fullmatch(problem):
        name = f"{path}.{field[2]}".lstrip(".")
        if field[1] == "missing required":
            raise UsageError(f"{name} is required.") from None
        raise unknown_option(name, [] if path else list(kind.__struct_fields__)) from None
    subject = subject.replace("[...]", "[each value]")
    if mismatch := _MISMATCH.fullmatch(problem):
        wanted = " or ".join(_WORDS.get(each, each) for each in mismatch[1].split(" | "))
        given = f", not {_WORDS.get(mismatch[2], mismatch[2])}" if mismatch[2] else ""
        raise UsageError(f"{subject} must be {wanted}{mismatch[3]}{given}.") from None
    raise UsageError(f"{subject}: {problem}.") from None
