"""From an HTTP request to its command, and back. The routes are those that commands declare."""

import asyncio
import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import msgspec
from tornado import web

from .. import errors
from ..client.calling import addressed
from ..client.frontend import Frontend
from ..client.link import Link, link_to
from ..wire.checking import checked
from ..wire.declaring import DECLARED, Declaration

_STATUSES: list[tuple[type[errors.AcpError], int]] = [
    (errors.NotFoundError, 404),
    (errors.UsageError, 400),
    (errors.LimitError, 429),
    (errors.AgentError, 502),
    (errors.AcpError, 409),
]
_PARAMETER = re.compile(r"\{(\w+)\}")
OPENAPI = "openapi.json"


@dataclass
class Route:
    method: str
    path: str
    declared: Declaration

    @property
    def action(self) -> str:
        """The right that Jupyter's authorizer must grant."""
        return "read" if self.method == "GET" else "execute"

    @property
    def takes_query(self) -> bool:
        return self.method in ("GET", "DELETE")

    @cached_property
    def parameters(self) -> dict[str, str]:
        """The command's field for each part of the path."""
        first = self.declared.kind.__struct_fields__[:1]
        fields = {"id": "".join(first), "number": "turn"}
        return {name: fields.get(name, name) for name in _PARAMETER.findall(self.path)}

    @cached_property
    def given(self) -> type[msgspec.Struct]:
        """The fields that the query or the body gives."""
        return self.declared.public(leave_out=self.parameters.values())

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(_PARAMETER.sub(r"(?P<\1>[^/]+)", self.path))


ROUTES = [
    Route(method, path, each)
    for each in DECLARED.values()
    for method, _, path in [each.route.partition(" ")]
    if each.route
]


class HttpCaller(Frontend):
    """It can be asked, through the route for answers. Its sessions belong to the root folder."""

    def __init__(self, address: str, root: str) -> None:
        self._address, self._root = address, root

    @property
    def link(self) -> Link:
        return link_to(self._address)

    @property
    def attended(self) -> bool:
        return True

    def folder(self) -> str:
        return self._root


def match(method: str, path: str) -> tuple[Route, dict[str, str]]:
    found = [(each, m) for each in ROUTES if (m := each.pattern.fullmatch(path))]
    for each, parts in found:
        if each.method == method:
            return each, {each.parameters[k]: unquote(v) for k, v in parts.groupdict().items()}
    raise web.HTTPError(405 if found else 404, f"api/acp/{OPENAPI} lists the routes.")


async def answer(
    caller: HttpCaller, route: Route, parts: dict[str, str], query: dict[str, str], body: bytes
) -> tuple[int, str | None]:
    declared = route.declared
    try:
        fields = msgspec.to_builtins(_given(route, query, body)) | _typed(parts)
        link, fields = await asyncio.to_thread(addressed, caller, declared, fields)
        result = await link.thread.awaited(link.request_named(declared.name, fields))
    except errors.AcpError as error:
        status = next(code for kind, code in _STATUSES if isinstance(error, kind))
        return status, json.dumps({"type": type(error).__name__, "message": str(error)})
    return declared.status, None if declared.status == 204 else json.dumps(result)


def _given(route: Route, query: dict[str, str], body: bytes) -> Any:
    if route.takes_query:  # Jupyter has parameters of its own, such as `token`.
        ours = {name: text for name, text in query.items() if name in route.given.__struct_fields__}
        return checked(ours, route.given, from_text=True)
    try:
        sent = json.loads(body or b"{}")
    except ValueError as error:
        raise errors.UsageError(f"The request's body is not JSON: {error}.") from None
    return checked({route.declared.body: sent} if route.declared.body else sent, route.given)


def _typed(parts: dict[str, str]) -> dict[str, str | int]:
    numbers = parts.keys() & {"turn", "pid"}
    for name in numbers:
        if not parts[name].isdecimal():
            raise errors.NotFoundError(f"There is no {name} {parts[name]!r}. Give its number.")
    return {**parts, **{name: int(parts[name]) for name in numbers}}
