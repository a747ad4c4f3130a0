"""The fields of a form that an agent asks the user to fill in."""

from dataclasses import dataclass
from typing import Any

from .values import Json, mapping, mappings, number, string, strings

_LIMITS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")


@dataclass(frozen=True)
class Field:
    name: str
    title: str
    description: str
    type: str
    format: str
    pattern: str
    required: bool
    default: Any
    #: Labels by value, for a field with fixed answers.
    choices: dict[str, str]
    limits: dict[str, Any]


def fields_of(schema: Json) -> list[Field]:
    required = strings(schema.get("required"))
    properties = mapping(schema.get("properties")).items()
    return [_field(name, mapping(each), name in required) for name, each in properties]


def _field(name: str, schema: Json, required: bool) -> Field:
    source = mapping(schema.get("items")) or schema
    choices = {value: value for value in strings(source.get("enum"))}
    for choice in mappings(source.get("oneOf") or source.get("anyOf")):
        value, description = string(choice.get("const")), string(choice.get("description"))
        title = string(choice.get("title")) or value
        choices[value] = f"{title} — {description}" if description else title
    return Field(
        name=name,
        title=string(schema.get("title")) or name,
        description=string(schema.get("description")),
        type=string(schema.get("type"), "string"),
        format=string(schema.get("format")),
        pattern=string(schema.get("pattern")),
        required=required,
        default=schema.get("default"),
        choices=choices,
        limits={key: schema[key] for key in _LIMITS if number(schema.get(key)) is not None},
    )
