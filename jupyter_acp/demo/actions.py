"""What the demo agent can do. Each action is real, and reports itself as an agent's would."""

import asyncio
import contextlib
import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import AcpError
from ..rpc import Peer
from ..transcript.values import Json, dig

_OPTIONS = [
    {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
    {"optionId": "reject", "name": "Reject", "kind": "reject_once"},
]
#: Slow enough that a reply is seen to stream.
_WORD_SECONDS = 0.004


class Stopped(AcpError):
    """Why the agent goes no further, in words for the user."""


@dataclass
class Conversation:
    peer: Peer
    id: str
    cwd: Path
    #: Where the client's `jupyter` MCP server is, if it offered one.
    tools: Json | None
    prompts: list[str]
    mode: str = "ask"

    def update(self, kind: str, /, **fields: Any) -> None:
        update = {"sessionUpdate": kind, **fields}
        self.peer.notify("session/update", {"sessionId": self.id, "update": update})

    async def say(self, text: str, kind: str = "agent_message_chunk") -> None:
        for word in re.findall(r"\s*\S+|\s+", text):
            self.update(kind, content={"type": "text", "text": word})
            await asyncio.sleep(_WORD_SECONDS)

    def plan(self, steps: list[str], done: int) -> None:
        statuses = ["completed"] * done + ["in_progress"] + ["pending"] * len(steps)
        entries = [
            {"content": step, "status": status, "priority": "medium"}
            for step, status in zip(steps, statuses, strict=False)
        ]
        self.update("plan", entries=entries)

    async def read(self, name: str) -> str:
        path = str(self.cwd / name)
        with self._call(f"Read {name}", "read", rawInput={"path": path}) as call:
            text = str((await self._request("fs/read_text_file", path=path))["content"])
            call["content"] = [{"type": "content", "content": {"type": "text", "text": text}}]
        return text

    async def write(self, name: str, old: str | None, new: str) -> None:
        path = str(self.cwd / name)
        diff = {"type": "diff", "path": path, "oldText": old, "newText": new}
        with self._call(
            f"{'Create' if old is None else 'Edit'} {name}", "edit", content=[diff]
        ) as call:
            await self._ask(call)
            await self._request("fs/write_text_file", path=path, content=new)

    async def run(self, command: str) -> tuple[str, int | None]:
        with self._call(command, "execute", rawInput={"command": command}) as call:
            await self._ask(call)
            terminal = await self._request(
                "terminal/create", command=command, outputByteLimit=20_000
            )
            try:
                shown = [{"type": "terminal", **terminal}]
                self.update("tool_call_update", **call, status="in_progress", content=shown)
                status = await self._request("terminal/wait_for_exit", **terminal)
                output = await self._request("terminal/output", **terminal)
            finally:
                await asyncio.shield(self._request("terminal/release", **terminal))
        return output["output"], status["exitCode"]

    async def use(self, tool: str, **arguments: Any) -> str:
        """Call one of the client's tools. The client does the asking."""
        if self.tools is None:
            raise Stopped(f"I was given no `{tool}` tool here.")
        if tool not in ("list_variables", "read_notebook"):
            self._require_acting()
        title = " ".join([tool, *(arguments.get(key, "") for key in ("action", "runner"))]).strip()
        with self._call(title, "other", rawInput=arguments):
            failed, text = await _call_tool(self.tools, tool, arguments)
            if failed:
                raise Stopped(text)
        return text

    def _require_acting(self) -> None:
        if self.mode == "plan":
            raise Stopped("I am in plan mode, so I change and run nothing.")

    async def _ask(self, call: Json) -> None:
        self._require_acting()
        reply = await self._request("session/request_permission", toolCall=call, options=_OPTIONS)
        if dig(reply, "outcome", "optionId") != "allow":
            raise Stopped("That was not allowed, so I stopped there.")

    async def _request(self, method: str, **params: Any) -> Json:
        return dict(await self.peer.request(method, {"sessionId": self.id, **params}) or {})

    @contextlib.contextmanager
    def _call(self, title: str, kind: str, **fields: Any) -> Iterator[Json]:
        call = {"toolCallId": uuid.uuid4().hex[:8]}
        self.update("tool_call", **call, title=title, kind=kind, **fields)
        try:
            yield call
        except AcpError:
            self.update("tool_call_update", **call, status="failed")
            raise
        self.update("tool_call_update", **call, status="completed")


async def _call_tool(server: Json, tool: str, arguments: Json) -> tuple[bool, str]:
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    headers = {each["name"]: each["value"] for each in server["headers"]}
    async with httpx2.AsyncClient(headers=headers, timeout=None, trust_env=False) as http:
        transport = streamable_http_client(server["url"], http_client=http, max_sse_event_size=None)
        async with Client(transport) as client:
            result = await client.call_tool(tool, arguments)
    texts = (getattr(block, "text", "[an image]") for block in result.content)
    return result.is_error, "\n".join(texts)
