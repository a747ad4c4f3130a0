"""`jupyter acp mcp`: the `acp_runner` tool on stdio, for any MCP client."""

import argparse
import asyncio
import json
import os
from typing import Any

from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from .. import catalog
from ..client.frontend import Frontend
from ..client.request import Request
from ..client.session import Session
from ..host.tools.server import CURRENT_CALL, mcp_server
from ..render.text import clean, subject_text
from ..transcript.values import Json, text_block
from ..wire import commands


class _Runner:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._caller: tuple[Any, asyncio.AbstractEventLoop] | None = None
        session.decide_with(self._ask_the_user)

    def offered(self) -> list[str]:
        return ["acp_runner"]

    async def call(self, name: str, arguments: Json) -> list[Json]:
        self._caller = (CURRENT_CALL.get().session, asyncio.get_running_loop())
        link = self._session.link
        work = link.request(commands.Delegate(self._session.id, arguments))
        return [text_block(json.dumps(await link.thread.awaited(work), indent=1))]

    def _ask_the_user(self, request: Request) -> str | None:
        """Through the client's own dialog, which its model cannot answer. None means nobody."""
        assert self._caller
        assert request.tool_call
        client, loop = self._caller
        if not (client.client_capabilities and client.client_capabilities.elicitation):
            return None
        choices = [{"const": each.id, "title": each.name} for each in request.options]
        fields = {"option": {"type": "string", "title": "Your answer", "oneOf": choices}}
        schema = {"type": "object", "properties": fields, "required": ["option"]}
        message = clean(f"{request.title}\n{subject_text(request.tool_call, self._session.cwd)}")
        try:
            reply = asyncio.run_coroutine_threadsafe(
                client.elicit_form(message, schema), loop
            ).result()
        except MCPError:
            return None
        return str(reply.content["option"]) if reply.action == "accept" else None


def serve_runner(options: argparse.Namespace) -> None:
    usable = (s for s in catalog.load().values() if s.enabled and (s.can_ask or s.trusted))
    names = [spec.id for spec in usable if catalog.locate(spec, os.environ)]
    if options.delegates:
        names = options.delegates.split(",")
    frontend = Frontend()
    opening = commands.OpenDelegates(
        delegates=names,
        cwd=options.cwd,
        allow=options.allow or [],
        deny=options.deny or [],
        origin=frontend.origin(),
    )
    session = Session(frontend, frontend.link, frontend.link.call(opening))
    server = mcp_server(_Runner(session))

    async def run() -> None:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    try:
        asyncio.run(run())
    finally:
        session.delete()
