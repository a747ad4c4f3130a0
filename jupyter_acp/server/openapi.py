"""The OpenAPI document that the routes add up to."""

import inspect
from functools import cache
from typing import Any

import msgspec

from .._version import __version__
from .routing import OPENAPI, ROUTES, Route

Schema = dict[str, Any]
_SCHEMAS = "#/components/schemas/"
_FAILURE = {"description": "An error, as JSON with a `type` and a `message`."}


@cache
def document() -> Schema:
    kinds = [kind for route in ROUTES for kind in (route.given, route.declared.result)]
    schemas, components = msgspec.json.schema_components(kinds, ref_template=_SCHEMAS + "{name}")
    own = {"summary": "This document.", "parameters": [], "responses": {"200": _done(None)}}
    paths: dict[str, Schema] = {f"/api/acp/{OPENAPI}": {"get": own}}
    for route, given, result in zip(ROUTES, schemas[::2], schemas[1::2], strict=True):
        fields = components.pop(given["$ref"].removeprefix(_SCHEMAS))
        operations = paths.setdefault(f"/api/acp/{route.path}", {})
        operations[route.method.lower()] = _operation(route, fields, result)
    token = {"type": "apiKey", "in": "header", "name": "Authorization"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "jupyter-acp", "version": __version__},
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": token}},
        "security": [{"token": []}],
    }


def _operation(route: Route, given: Schema, result: Schema) -> Schema:
    declared, fields = route.declared, given["properties"]
    parameters: list[Schema] = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in route.parameters
    ]
    operation = {
        "operationId": declared.name,
        "summary": inspect.getdoc(declared.kind),
        "description": f"Needs the right to {route.action} the resource `acp`.",
        "parameters": parameters,
        "responses": {
            str(declared.status): _done(None if declared.status == 204 else result),
            "default": _FAILURE,
        },
    }
    if route.takes_query:
        parameters += [{"name": k, "in": "query", "schema": v} for k, v in fields.items()]
    elif fields:
        operation["requestBody"] = _content(fields[declared.body] if declared.body else given)
    return operation


def _done(schema: Schema | None) -> Schema:
    return {"description": "Done.", **(_content(schema) if schema else {})}


def _content(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}
