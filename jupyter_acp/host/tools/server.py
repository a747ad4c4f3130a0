"""Our tools behind the MCP SDK, which takes a second to import. Import this off the loop."""

import asyncio
import contextlib
import socket
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, Protocol

import jsonschema
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import PlainTextResponse
from starlette.types import Message, Receive, Scope, Send

from ..._version import __version__
from ...errors import AcpError
from ...transcript.values import Json
from .specs import SERVER_NAME, TOOLS, instructions

#: opencode gives a call 60 s, counted from the last progress report.
_PROGRESS_SECONDS = 10
#: The SDK's context for the call that is being served.
CURRENT_CALL: ContextVar[Any] = ContextVar("CURRENT_CALL")


class Tools(Protocol):
    def offered(self) -> list[str]: ...
    def call(self, name: str, arguments: Json) -> Awaitable[list[Json]]: ...


def mcp_server(tools: Tools) -> Server[Any]:
    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        listed = [{"name": name, **TOOLS[name]} for name in tools.offered()]
        return types.ListToolsResult.model_validate({"tools": listed})

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        result: Json
        CURRENT_CALL.set(context)
        try:
            if params.name not in tools.offered():
                raise AcpError(f"There is no tool {params.name} here.")
            jsonschema.validate(params.arguments or {}, TOOLS[params.name]["inputSchema"])
            work = tools.call(params.name, params.arguments or {})
            result = {"content": await _while_awaited(context, work)}
        except (AcpError, jsonschema.ValidationError) as error:
            text = str(getattr(error, "message", error))
            result = {"content": [{"type": "text", "text": text}], "isError": True}
        return types.CallToolResult.model_validate(result)

    return Server(
        SERVER_NAME,
        version=__version__,
        instructions=instructions(tools.offered()) or None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _while_awaited(context: Any, work: Awaitable[list[Json]]) -> list[Json]:
    """Keep the call alive while a person decides, and drop it if the caller hangs up."""
    task = asyncio.ensure_future(work)
    hung_up = [context.request.scope["acp_hung_up"]] if context.request else []
    try:
        waited = 0
        while not (
            await asyncio.wait(
                [task, *hung_up], timeout=_PROGRESS_SECONDS, return_when="FIRST_COMPLETED"
            )
        )[0]:
            waited += _PROGRESS_SECONDS
            await context.session.report_progress(waited, message="Waiting for the user or kernel")
        if not task.done() or task.cancelled():
            raise AcpError("The call was cancelled.")
        return task.result()
    finally:
        task.cancel()


class HttpServer:
    """Each token has a server of its own, so it can reach no other session."""

    def __init__(self, listener: socket.socket, find: Callable[[str], Tools | None]) -> None:
        self._find = find
        self._managers: dict[str, tuple[StreamableHTTPSessionManager, asyncio.Task[None]]] = {}
        self._starting = asyncio.Lock()
        config = uvicorn.Config(
            self._handle,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
        )
        self._server = uvicorn.Server(config)
        self._serving = asyncio.create_task(self._server.serve([listener]))

    def drop(self, token: str) -> None:
        if token in self._managers:
            self._managers.pop(token)[1].cancel()

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        token = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1")
        tools = self._find(token := token.removeprefix("Bearer "))
        if tools is None:
            await PlainTextResponse("Forbidden", 403)(scope, receive, send)
            return
        async with self._starting:
            if token not in self._managers:
                self._managers[token] = await _run(mcp_server(tools))
        hung_up = scope["acp_hung_up"] = asyncio.get_running_loop().create_future()

        async def watch() -> Message:
            message = await receive()
            if message["type"] == "http.disconnect" and not hung_up.done():
                hung_up.set_result(None)
            return message

        await self._managers[token][0].handle_request(scope, watch, send)


async def _run(server: Server[Any]) -> tuple[StreamableHTTPSessionManager, asyncio.Task[None]]:
    manager, started = (
        StreamableHTTPSessionManager(server, session_idle_timeout=None),
        asyncio.Event(),
    )

    async def serve() -> None:
        with contextlib.suppress(asyncio.CancelledError):
            async with manager.run():
                started.set()
                await asyncio.Future()

    task = asyncio.create_task(serve())
    await started.wait()
    return manager, task
