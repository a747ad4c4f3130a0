"""The protocol's own JSON Schema, from its makers' npm package."""

import json
from functools import cache

import jsonschema

from tests.install import NODE_MODULES

FOLDER = NODE_MODULES / "@agentclientprotocol/sdk/schema/v1"


@cache
def _validator(method, kind):
    name = "schema.unstable.json" if method == "session/fork" else "schema.json"
    definitions = json.loads((FOLDER / name).read_text())["$defs"]
    (found,) = (
        k for k, v in definitions.items() if v.get("x-method") == method and k.endswith(kind)
    )
    return jsonschema.Draft202012Validator({"$defs": definitions, "$ref": f"#/$defs/{found}"})


def validate(method, kind, value):
    _validator(method, kind).validate(value)
