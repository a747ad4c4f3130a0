"""From a request to its route and back, and the OpenAPI document that the routes add up to."""

import asyncio
import inspect
import json
import re

import pydantic
from pydantic.json_schema import models_json_schema
from tornado import web

from .. import errors
from .._version import __version__
from ..transcript.values import Json
from .routes import ROUTES, HttpCaller, Route, route

_STATUSES: list[tuple[type[errors.AcpError], int]] = [
    (errors.NotFoundError, 404),
    (errors.UsageError, 400),
    (errors.LimitError, 429),
    (errors.AgentError, 502),
    (errors.AcpError, 409),
]
_PARAMETER = re.compile(r"\{(\w+)\}")


def match(method: str, path: str) -> tuple[Route, dict[str, str]]:
    patterns = ((each, _PARAMETER.sub(r"(?P<\1>[^/]+)", each.path)) for each in ROUTES)
    found = [
        (each, m) for each, pattern in patterns if (m := re.fullmatch(pattern, path.rstrip("/")))
    ]
    for each, parts in found:
        if each.method == method:
            return each, parts.groupdict()
    raise web.HTTPError(405 if found else 404, "api/acp/openapi.json lists the routes.")


async def answer(
    found: Route, arguments: Json, query: Json, body: bytes, address: str, root: str
) -> tuple[int, str | None]:
    try:
        if found.body:
            arguments["body"] = found.body.model_validate_json(body or b"{}")
        if found.query:
            arguments["query"] = found.query.model_validate(query)
        caller = HttpCaller(address, root)
        if inspect.iscoroutinefunction(found.run):
            result = await found.run(caller, **arguments)
        else:
            result = await asyncio.to_thread(found.run, caller, **arguments)
    except pydantic.ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc'])) or 'body'}: {e['msg']}" for e in error.errors())
        return 400, json.dumps({"type": "UsageError", "message": "; ".join(problems)})
    except errors.AcpError as error:
        status = next(code for kind, code in _STATUSES if isinstance(error, kind))
        return status, json.dumps({"type": type(error).__name__, "message": str(error)})
    return found.status, None if found.status == 204 else json.dumps(result)


@route("GET", "openapi.json", "read")
def openapi(caller: HttpCaller) -> Json:
    """This document."""
    models = dict.fromkeys(each.body for each in ROUTES if each.body)
    references, definitions = models_json_schema(
        [(model, "validation") for model in models], ref_template="#/components/schemas/{model}"
    )
    paths: Json = {}
    for each in ROUTES:
        parameters = [
            {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
            for name in _PARAMETER.findall(each.path)
        ]
        fields = each.query.model_json_schema()["properties"] if each.query else {}
        parameters += [{"name": k, "in": "query", "schema": v} for k, v in fields.items()]
        operation: Json = {
            "operationId": each.run.__name__,
            "summary": inspect.getdoc(each.run),
            "description": f"Needs the right to {each.action} the resource `acp`.",
            "parameters": parameters,
            "responses": {
                str(each.status): {"description": "Done."},
                "default": {"description": "An error, as JSON with a `type` and a `message`."},
            },
        }
        if each.body:
            schema = references[each.body, "validation"]
            operation["requestBody"] = {"content": {"application/json": {"schema": schema}}}
        paths.setdefault(f"/api/acp/{each.path}", {})[each.method.lower()] = operation
    token = {"type": "apiKey", "in": "header", "name": "Authorization"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "jupyter-acp", "version": __version__},
        "paths": paths,
        "components": {"schemas": definitions["$defs"], "securitySchemes": {"token": token}},
        "security": [{"token": []}],
    }
