"""The demo agent's side of the protocol."""

import asyncio
import json
import uuid
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_data_dir

from .. import stdio
from .._version import __version__
from ..loop import spawn
from ..rpc import METHOD_NOT_FOUND, NOT_FOUND, RpcError
from ..storage import replace_file
from ..transcript.values import Json
from .actions import Conversation
from .rules import respond

_CAPABILITIES = {
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True},
    "sessionCapabilities": {"resume": {}, "fork": {}},
}
_COMMANDS = [
    {"name": "tour", "description": "Show what a turn can hold"},
    {"name": "help", "description": "List the rules that I follow"},
]
_MODES = [{"value": "ask", "name": "Ask first"}, {"value": "plan", "name": "Plan only"}]


class Agent:
    def __init__(self) -> None:
        self.peer = stdio.stdio_peer(self._handle)
        self._conversations: dict[str, Conversation] = {}
        self._turns: dict[str, asyncio.Task[None]] = {}

    def _handle(self, method: str, params: Json) -> Any:
        session_id = params.get("sessionId", "")
        match method:
            case "initialize":
                info = {"name": "demo", "version": __version__}
                return {"protocolVersion": 1, "agentInfo": info, "agentCapabilities": _CAPABILITIES}
            case "session/new":
                return self._open(uuid.uuid4().hex, params, [])
            case "session/resume":
                return self._open(session_id, params, _recall(session_id))
            case "session/fork":
                return self._open(uuid.uuid4().hex, params, _recall(session_id))
            case "session/set_config_option":
                self._conversations[session_id].mode = params["value"]
                return _options(params["value"])
            case "session/prompt":
                conversation = self._conversations[session_id]
                self._turns[session_id] = spawn(respond(conversation, params["prompt"]))
                return self._finish(conversation, self._turns[session_id])
            case "session/cancel":
                return session_id in self._turns and self._turns[session_id].cancel()
        raise RpcError(METHOD_NOT_FOUND, f"Method not found: {method}")

    def _open(self, session_id: str, params: Json, prompts: list[str]) -> Json:
        tools = next(
            (each for each in params.get("mcpServers", []) if each["name"] == "jupyter"), None
        )
        conversation = Conversation(self.peer, session_id, Path(params["cwd"]), tools, prompts)
        self._conversations[session_id] = conversation
        conversation.update("available_commands_update", availableCommands=_COMMANDS)
        if prompts:
            _remember(conversation)
        return {"sessionId": session_id, **_options(conversation.mode)}

    async def _finish(self, conversation: Conversation, turn: asyncio.Task[None]) -> Json:
        await asyncio.wait([turn])
        _remember(conversation)
        if not turn.cancelled():
            turn.result()
        return {"stopReason": "cancelled" if turn.cancelled() else "end_turn"}


def _options(mode: str) -> Json:
    option = {"id": "mode", "name": "Mode", "category": "mode", "type": "select", "options": _MODES}
    return {"configOptions": [{**option, "currentValue": mode}]}


def _memory(session_id: str) -> Path:
    return Path(jupyter_data_dir(), "acp", "demo", f"{Path(session_id).name}.json")


def _remember(conversation: Conversation) -> None:
    replace_file(_memory(conversation.id), json.dumps(conversation.prompts).encode(), secret=True)


def _recall(session_id: str) -> list[str]:
    if not _memory(session_id).exists():
        raise RpcError(NOT_FOUND, "No such session")
    return list(json.loads(_memory(session_id).read_bytes()))
