"""Checks a user's answers against the form that an agent asked them to fill in."""

from datetime import date, datetime
from typing import Annotated, Any, Literal

from ...errors import UsageError
from ...transcript.forms import Field, fields_of
from ...transcript.shapes import FormValue
from ...transcript.values import Json


def validate(schema: Json, values: dict[str, FormValue]) -> dict[str, FormValue]:
    """The answers as the form's types, with defaults filled in. Text is converted."""
    fields = {field.name: field for field in fields_of(schema)}
    if unknown := [name for name in values if name not in fields]:
        raise UsageError(f"The form has no field {unknown[0]!r}. It has: {', '.join(fields)}.")
    answers = {}
    for name, field in fields.items():
        value = values.get(name, field.default)
        if value not in (None, "", []):
            answers[name] = _converted(field, value)
        elif field.required:
            raise UsageError(f"{field.title} is required.")
    return answers


def _converted(field: Field, value: object) -> Any:
    import pydantic

    kind: Any = {"number": float, "integer": int, "boolean": bool}.get(field.type, str)
    if field.choices:
        kind = Literal[tuple(field.choices)]
    kind = {"date": date, "date-time": datetime, "uri": pydantic.AnyUrl}.get(field.format, kind)
    limits = field.limits
    rules = pydantic.Field(
        ge=limits.get("minimum"),
        le=limits.get("maximum"),
        min_length=limits.get("minLength", limits.get("minItems")),
        max_length=limits.get("maxLength", limits.get("maxItems")),
        pattern=r"^[^@\s]+@[^@\s]+$" if field.format == "email" else field.pattern or None,
    )
    if field.type == "array":
        kind, value = list[kind], [value] if isinstance(value, str) else value
    try:
        adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(Annotated[kind, rules])
    except Exception:  # A constraint that we cannot compile is left for the agent to check.
        adapter = pydantic.TypeAdapter(kind)
    try:
        return adapter.dump_python(adapter.validate_python(value), mode="json")
    except pydantic.ValidationError as error:
        raise UsageError(f"{field.title}: {error.errors()[0]['msg']}.") from None
