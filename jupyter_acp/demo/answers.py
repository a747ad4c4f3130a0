"""Typed answers by rule: the fields of a JSON Schema, filled with what the prompt itself holds."""

import json
import re
from typing import Any

from ..transcript.values import Json

_REQUEST = re.compile(r"(.*)\n\nEnd your reply with .*JSON Schema:\n(\{.*\})\s*$", re.DOTALL)


def typed_answer(prompt: str, attached: list[str]) -> str | None:
    request = _REQUEST.match(prompt)
    if request is None:
        return None
    schema = json.loads(request[2])
    columns = re.findall(r"^  (.+?): .*nulls", "\n".join(attached), re.MULTILINE)
    subject = request[1].partition(": ")[2] or request[1]
    value = _Filler(subject, columns, schema.get("$defs", {})).fill(schema)
    return f"I have no model, so I picked this out by rule:\n\n```json\n{json.dumps(value)}\n```"


class _Filler:
    """Numbers are taken in order, a choice is the one mentioned, and a string is the first name."""

    def __init__(self, text: str, columns: list[str], definitions: Json) -> None:
        self._text, self._columns, self._definitions = text, columns, definitions
        self._numbers = [float(each) for each in re.findall(r"-?\d+(?:\.\d+)?", text)]

    def fill(self, schema: Json, name: str = "") -> Any:
        if "$ref" in schema:
            return self.fill(self._definitions[schema["$ref"].rpartition("/")[2]], name)
        if "anyOf" in schema:
            return self.fill(schema["anyOf"][0], name)
        if choices := schema.get("enum"):
            return next((c for c in choices if str(c).lower() in self._text.lower()), choices[-1])
        match schema.get("type"):
            case "object":
                return {
                    key: self.fill(each, key) for key, each in schema.get("properties", {}).items()
                }
            case "array" if schema.get("items", {}).get("type") in ("number", "integer"):
                return [self.fill(schema["items"]) for _ in list(self._numbers)]
            case "array" if schema.get("items", {}).get("type") == "string":
                return self._columns or re.findall(r"\w+", self._text)
            case "array":
                return []
            case "number" | "integer" as kind:
                found = self._numbers.pop(0) if self._numbers else 0
                return int(found) if kind == "integer" else found
            case "boolean":
                return bool(name) and name.lower() in self._text.lower()
        return next(iter(re.findall(r"\b[A-Z][a-z]+", self._text)), self._text)
