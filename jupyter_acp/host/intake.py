"""All that an agent sends us unasked: its updates, and its requests of the client."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ..catalog import asking
from ..errors import AcpError
from ..loop import spawn
from ..rpc import INVALID_PARAMS, METHOD_NOT_FOUND, NOT_FOUND, RpcError
from ..transcript.calls import our_use
from ..transcript.entries import Plan, Request, ToolCall
from ..transcript.fold import ROLES
from ..transcript.turn import TurnState
from ..transcript.values import Json, dig, mapping, mappings, string
from . import files
from .masking import MaskedStream
from .requests import option
from .terminals import Terminal, Terminals

if TYPE_CHECKING:
    from .session import Session

_DECLINE = [option("decline", "Decline", "reject_once"), option("cancel", "Cancel", "dismiss")]


class Intake:
    """Lives as long as one agent process."""

    def __init__(self, session: "Session") -> None:
        self._session, self._journal = session, session.journal
        self.terminals = Terminals()
        #: The turn that updates go to. It stays set after the turn ends, for stragglers.
        self.turn: TurnState | None = None
        #: While a conversation opens, the history that the agent replays.
        self.history: list[Json] | None = None
        #: A greeting that is still to come. It is no part of a reply, however late it is.
        self.banner = ""
        self._children: set[str] = set()
        self._last_plan: Json | None = None
        #: The turn, the chunk without its text, and the scope, of the message that is arriving.
        self._speaking: tuple[int, Json, Json] | None = None
        self._masked = MaskedStream(session.journal.mask)
        self._urls: dict[str, asyncio.Future[Request]] = {}

    def handle(self, method: str, params: Json) -> Any:
        if method == "session/update":
            return self._update(params)
        self.release_held_text()
        local = not self._journal.state.agent["remote"]
        match method:
            case "session/request_permission":
                return self._permission(params)
            case "elicitation/create":
                return self._elicit(params)
            case "elicitation/complete":
                if asked := self._urls.pop(string(params.get("elicitationId")), None):
                    asked.cancel()
                return None
            case "fs/read_text_file" if local:
                return self._read(self._path(params), params)
            case "fs/write_text_file" if local:
                return self._write(self._path(params), params)
            case "terminal/create" if local:
                return self._create_terminal(params)
            case "terminal/output" if local:
                return self.terminals.get(params).output()
            case "terminal/wait_for_exit" if local:
                return self.terminals.get(params).wait()
            case "terminal/kill" if local:
                return self.terminals.get(params).kill()
            case "terminal/release" if local:
                return self.terminals.release(params)
        raise RpcError(METHOD_NOT_FOUND, f"Method not found: {method}")

    def release_held_text(self) -> None:
        self._say(self._masked.flush())

    def _scope(self, params: Json) -> Json:
        """The record fields that say whether the agent or one of its subagents is speaking."""
        session_id = string(params.get("sessionId"))
        if session_id in self._children:
            return {"child": session_id}
        if session_id == self._journal.state.agent_session or self.history is not None:
            return {}
        raise RpcError(NOT_FOUND, f"Unknown session: {session_id}")

    def _update(self, params: Json) -> None:
        update, scope = mapping(params.get("update")), self._scope(params)
        kind = string(update.get("sessionUpdate"))
        if (patch := self._journal.state.patch_for(update)) is not None:
            if not scope:
                self._journal.patch(**patch)
                if kind == "usage_update":
                    self._session.turns.note_usage()
            return
        if self.banner and string(dig(update, "content", "text")).startswith(self.banner):
            update["content"]["text"] = update["content"]["text"].removeprefix(self.banner)
            self.banner = ""
        if kind == "subagent_update":
            self._children.add(string(update.get("sessionId")))
        if self.history is not None:
            self.history.append({"update": update, **scope})
        elif self.turn is None:  # Before any prompt, this is a banner or the end of a replay.
            if kind == "notice":
                self._session.turns.defer_notice(string(update.get("title")))
        elif kind in ROLES and isinstance(dig(update, "content", "text"), str):
            self._chunk(self.turn, update, scope)
        elif not self._repeats_plan(self.turn, update):
            self.release_held_text()
            self._journal.record(
                self._turn_for(self.turn, update), "update", update=update, **scope
            )

    def _chunk(self, turn: TurnState, update: Json, scope: Json) -> None:
        speaking = (turn.number, {**update, "content": {**update["content"], "text": ""}}, scope)
        if speaking != self._speaking:
            self.release_held_text()
            self._speaking = speaking
        self._say(self._masked.feed(update["content"]["text"]))
        if turn.done:
            self.release_held_text()

    def _say(self, text: str) -> None:
        if text and self._speaking:
            number, update, scope = self._speaking
            said = {**update, "content": {**update["content"], "text": text}}
            self._journal.record(number, "update", update=said, **scope)

    def _repeats_plan(self, turn: TurnState, update: Json) -> bool:
        """Claude sends its old plan again at the start of every turn."""
        if update.get("sessionUpdate") != "plan":
            return False
        repeated, self._last_plan = update == self._last_plan, update
        return repeated and not any(turn.of(Plan))

    def _turn_for(self, turn: TurnState, update: Json) -> int:
        """A call that outlived its turn goes on being updated there."""
        call_id = string(update.get("toolCallId"))
        if update.get("sessionUpdate") == "tool_call_update" and not turn.find(ToolCall, call_id):
            for earlier in reversed(self._journal.recent):
                if (call := earlier.find(ToolCall, call_id)) and call.abandoned:
                    return earlier.number
        return turn.number

    def _ask(self, kind: str, **fields: Any) -> asyncio.Future[Request]:
        if self.turn is None:
            raise RpcError(INVALID_PARAMS, "There is no turn in which to ask the user.")
        return self._session.requests.ask(self.turn, kind, **fields)

    def _permission(self, params: Json) -> Any:
        options = [o for o in mappings(params.get("options")) if string(o.get("optionId"))]
        if not options:
            raise RpcError(INVALID_PARAMS, "A permission request needs options.")
        call = mapping(params.get("toolCall"))
        if self._journal.state.agent["ask_addon"] == "pi":
            call = asking.unwrap(call)
        scope = self._scope(params)
        if self.turn and not scope and (use := our_use(self.turn, call)):
            return self._permission_for_our_tool(self.turn, call, use, options)
        return _reply(self._ask("permission", call=call, options=options, **scope))

    async def _permission_for_our_tool(
        self, turn: TurnState, call: Json, use: tuple[str, Json], options: list[Json]
    ) -> Json:
        tools = self._session.tools
        try:
            prepared = await tools.prepare(turn, *use) if use[0] in tools.offered() else None
        except AcpError:
            prepared = None
        if prepared is None:
            return await _reply(self._ask("permission", call=call, options=options))
        return _outcome(await tools.gate.answer_agent(turn, call, prepared, options))

    def _elicit(self, params: Json) -> Any:
        mode, url = params.get("mode", "form"), string(params.get("url"))
        title = string(params.get("message"))
        if mode == "form":
            options = [option("accept", "Send", "allow_once"), *_DECLINE]
            schema = mapping(params.get("requestedSchema"))
            return _reply(self._ask("form", title=title, options=options, schema=schema))
        if mode != "url" or not _is_web_address(url):
            raise RpcError(INVALID_PARAMS, "Only forms and http(s) addresses are supported.")
        options = [option("accept", "Open", "allow_once"), *_DECLINE]
        asked = self._ask("url", title=title, options=options, url=url)
        self._urls[string(params.get("elicitationId"))] = asked
        return _reply(asked)

    def _path(self, params: Json) -> Path:
        self._scope(params)
        return files.confine(params, self._session.folders)

    async def _write(self, path: Path, params: Json) -> Json:
        pages = self._session.host.pages
        if await pages.unsaved_text(str(path)) is not None:
            raise RpcError(
                INVALID_PARAMS,
                f"{path} is open in JupyterLab with unsaved changes. Ask the user to save it. "
                "For cells of the user's notebook, use edit_cell and insert_cell.",
            )
        await asyncio.to_thread(files.write_text, path, params)
        pages.reload(str(path))
        return {}

    async def _read(self, path: Path, params: Json) -> Json:
        host = self._session.host
        # A notebook's unsaved cells and outputs are for read_notebook, which asks first.
        unsaved = None if path.suffix == ".ipynb" else await host.pages.unsaved_text(str(path))
        limit = host.config.max_record_bytes
        return await asyncio.to_thread(files.read_text, path, params, limit, unsaved)

    def _create_terminal(self, params: Json) -> Json:
        self._scope(params)
        turn, launch = self.turn, self._session.launch
        assert launch

        def report(terminal_id: str, data: str, exit: Json | None) -> None:
            if turn and self._journal.log.locked:
                self._journal.record(turn.number, "terminal", id=terminal_id, data=data, exit=exit)

        guard = self._session.host.watchdog
        return self.terminals.add(Terminal(params, launch, guard, self._journal.mask, report))


def _reply(asked: asyncio.Future[Request]) -> asyncio.Task[Json]:
    async def reply() -> Json:
        request = await asked
        if request.kind == "permission":
            return _outcome(request.choice.id if request.choice else None)
        action = request.choice.id if request.choice else "cancel"
        filled = request.kind == "form" and action == "accept"
        return {"action": action, **({"content": request.values} if filled else {})}

    task = spawn(reply())
    # A request withdrawn before the task has run must close all the same.
    task.add_done_callback(lambda _: asked.cancel())
    return task


def _outcome(option_id: str | None) -> Json:
    if option_id is None:
        return {"outcome": {"outcome": "cancelled"}}
    return {"outcome": {"outcome": "selected", "optionId": option_id}}


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)
