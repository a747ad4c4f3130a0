"""`jupyter acp serve`: one of our sessions, presented to an ACP client as its agent."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from .. import stdio
from .._version import __version__
from ..client.request import Request
from ..client.session import Session, Turn
from ..client.waiting import Event, events, next_frame
from ..errors import AcpError, AuthRequiredError, UsageError
from ..loop import spawn
from ..rpc import AUTH_REQUIRED, INTERNAL_ERROR, METHOD_NOT_FOUND, NOT_FOUND, RpcError
from ..transcript.entries import ToolCall
from ..transcript.settings import Setting
from ..transcript.shapes import Attachment
from ..transcript.values import Json, dig, mapping, mappings, string
from ..wire.commands import Submit

_STOP_REASONS = ("end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled")


class AcpServer:
    """Serves `held` for every `session/new`, or else a new session from `start` for each."""

    def __init__(self, held: Session | None, start: Callable[..., Session]) -> None:
        self._held, self._start = held, start
        self._peer = stdio.stdio_peer(self._handle)
        self._sessions: dict[str, Session] = {}
        self._turns: dict[str, asyncio.Task[Turn]] = {}
        self._client: Json = {}

    async def run(self) -> None:
        await stdio.serve(self._peer)
        for session in self._sessions.values():
            if session is not self._held:
                session.close()

    def _handle(self, method: str, params: Json) -> Any:
        if method == "initialize":
            self._client = mapping(params.get("clientCapabilities"))
            return {
                "protocolVersion": 1,
                "agentInfo": {"name": "jupyter-acp", "version": __version__},
                "agentCapabilities": {
                    "promptCapabilities": {"image": True, "embeddedContext": True}
                },
            }
        if method == "session/new":
            return _translated(self._new(params))
        if method not in ("session/prompt", "session/cancel", "session/set_config_option"):
            raise RpcError(METHOD_NOT_FOUND, f"Method not found: {method}")
        session = self._sessions.get(string(params.get("sessionId")))
        if session is None:
            raise RpcError(NOT_FOUND, "No such session.")
        if method == "session/prompt":
            prompt = _prompt(session, mappings(params.get("prompt")))
            self._turns[session.id] = spawn(asyncio.to_thread(session.send, prompt))
            return _translated(self._follow(session, self._turns[session.id]))
        if method == "session/cancel":
            return self._cancel(session)
        return _translated(self._set(session, params))

    async def _new(self, params: Json) -> Json:
        servers = mappings(params.get("mcpServers"))
        session = self._held or await asyncio.to_thread(
            self._start, cwd=params.get("cwd"), mcp_servers=servers
        )
        self._sessions[session.id] = session
        update = {"availableCommands": session.state.commands}
        asyncio.get_running_loop().call_later(
            0.05, self._update, session, "available_commands_update", update
        )
        return {"sessionId": session.id, "configOptions": _config_options(session)}

    async def _set(self, session: Session, params: Json) -> Json:
        await asyncio.to_thread(session.set, **{string(params.get("configId")): params["value"]})
        return {"configOptions": _config_options(session)}

    async def _cancel(self, session: Session) -> None:
        if session.id in self._turns:
            (await self._turns[session.id]).cancel()

    async def _follow(self, session: Session, submitted: asyncio.Task[Turn]) -> Json:
        turn, announced = await submitted, set[str]()
        asking: dict[str, asyncio.Task[None]] = {}
        frames = turn.frames("masked events", unattended=False)
        while frame := await session.link.thread.awaited(next_frame(frames)):
            for event in events(frame):
                self._update(session, *_update_for(event, turn.number, announced))
            for request in turn.questions() if set(frame.requests) - set(asking) else ():
                if request.id in frame.requests and request.id not in asking:
                    asking[request.id] = spawn(self._ask(session, turn, request))
            for request_id, task in asking.items():
                if request_id not in frame.requests:  # It was answered in the notebook.
                    task.cancel()
        if turn.stop_reason not in _STOP_REASONS:  # The protocol has no word for it but an error.
            turn.require_finished()
        return {"stopReason": turn.stop_reason}

    async def _ask(self, session: Session, turn: Turn, request: Request) -> None:
        chosen, values = "decline", None
        params: Json = {"sessionId": session.id}
        with contextlib.suppress(UsageError):
            try:
                if request.kind in ("permission", "budget"):
                    call = request.tool_call or ToolCall(id=request.id, title=request.title)
                    options = [
                        {"optionId": o.id, "name": o.name, "kind": o.kind} for o in request.options
                    ]
                    params |= {"toolCall": _call_fields(call, turn.number), "options": options}
                    reply = await self._peer.request("session/request_permission", params)
                    chosen = string(dig(reply, "outcome", "optionId"))
                elif (
                    request.kind == "form" and dig(self._client, "elicitation", "form") is not None
                ):
                    params |= {
                        "mode": "form",
                        "message": request.title,
                        "requestedSchema": request.schema,
                    }
                    reply = await self._peer.request("elicitation/create", params)
                    chosen, values = string(dig(reply, "action")), mapping(dig(reply, "content"))
            except RpcError:
                chosen = ""
            if chosen in [each.id for each in request.options]:
                request.respond(chosen, values)
            else:
                turn.cancel()

    def _update(self, session: Session, kind: str, fields: Json) -> None:
        update = {"sessionUpdate": kind, **fields}
        self._peer.notify("session/update", {"sessionId": session.id, "update": update})


async def _translated(work: Any) -> Json:
    try:
        result: Json = await work
    except AcpError as error:
        code = AUTH_REQUIRED if isinstance(error, AuthRequiredError) else INTERNAL_ERROR
        raise RpcError(code, str(error)) from error
    return result


def _prompt(session: Session, blocks: list[Json]) -> Submit:
    texts, attached = [], []
    for block in blocks:
        source = mapping(block.get("resource")) or block
        if block.get("type") == "text":
            texts.append(string(block.get("text")))
            continue
        uri = string(source.get("uri"), "jupyter://context/attachment")
        label = string(block.get("name")) or uri.rpartition("/")[2]
        mime = string(source.get("mimeType"), "text/plain")
        attachment = Attachment(label=label, uri=uri, mime=mime)
        if "text" in source:
            attachment["text"] = string(source["text"])
        if "data" in source or "blob" in source:
            attachment["data"] = string(source.get("blob", source.get("data")))
        attached.append(attachment)
        texts.append(f" @{label} ")
    return Submit(session.id, text="".join(texts), attachments=attached)


def _update_for(event: Event, turn: int, announced: set[str]) -> tuple[str, Json]:
    if event.tool_call:
        kind = "tool_call_update" if event.tool_call.id in announced else "tool_call"
        announced.add(event.tool_call.id)
        return kind, _call_fields(event.tool_call, turn)
    if event.plan is not None:
        return "plan", {"entries": [vars(item) for item in event.plan]}
    kind = "agent_message_chunk" if event.kind == "text" else "agent_thought_chunk"
    return kind, {"content": {"type": "text", "text": event.text}}


def _call_fields(call: ToolCall, turn: int) -> Json:
    """Terminals are ours, and mean nothing to the client, so their output goes as text."""
    texts = [f"```python\n{call.code}\n```" * bool(call.code), call.output]
    texts += [f"```diff\n{d.unified()}```" for d in call.diffs if not d.whole]
    content: list[Json] = [
        {"type": "content", "content": {"type": "text", "text": text}} for text in texts if text
    ]
    content += [
        {"type": "diff", "path": d.path, "oldText": d.old_text, "newText": d.new_text}
        for d in call.diffs
        if d.whole
    ]
    known = call.status in ("pending", "in_progress", "completed")
    return {
        "toolCallId": f"{turn}:{call.id}",  # An agent may use an id again in a later turn.
        "title": call.label,
        "kind": call.known_kind,
        "status": call.status if known else "failed",
        "content": content,
        "locations": [{"path": path} for path in call.paths],
        "rawInput": call.raw_input,
    }


def _config_options(session: Session) -> list[Json]:
    def choices(setting: Setting) -> list[Json]:
        return [{"value": each["value"], "name": each["name"]} for each in setting["choices"]]

    return [
        {"id": each["id"], "name": each["name"], "category": each["category"], "type": "select"}
        | {"currentValue": each["value"], "options": choices(each)}
        for each in session.state.settings
        if each["type"] == "select"
    ]
