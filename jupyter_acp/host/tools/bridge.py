"""Run by an agent that has no HTTP MCP: relays its stdio to the tools at the URL given."""

import os
import sys
from typing import Any

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client
from mcp.server.stdio import stdio_server


async def main(url: str, token: str) -> None:
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=None, trust_env=False) as http,
        streamable_http_client(url, http_client=http, max_sse_event_size=None) as host,
        stdio_server() as agent,
        anyio.create_task_group() as relays,
    ):

        async def relay(source: Any, sink: Any) -> None:
            async for message in source:
                if not isinstance(message, Exception):
                    await sink.send(message)
            os._exit(0)  # The thread that reads standard input cannot be cancelled.

        relays.start_soon(relay, agent[0], host[1])
        relays.start_soon(relay, host[0], agent[1])


if __name__ == "__main__":
    anyio.run(main, sys.argv[1], os.environ["JUPYTER_ACP_TOOLS"])
