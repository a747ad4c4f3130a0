"""An agent's questions for the user: permissions, forms, and addresses to visit."""

import asyncio
import json
from collections.abc import Awaitable
from urllib.parse import urlsplit

from ...catalog import asking
from ...loop import spawn
from ...rpc import INVALID_PARAMS, RpcError
from ...transcript.calls import asked_call, call_as_asked, open_namesakes, our_use
from ...transcript.entries import WRITING_KINDS, Request, ToolCall
from ...transcript.records import Question
from ...transcript.turn import TurnState
from ...transcript.values import Json, dig, mapping, mappings, string
from ..requests.requests import Requests, option
from .addon import Addon
from .edits import Edits
from .intake import Intake
from .toolset import Toolset

_DECLINE = [option("decline", "Decline", "reject_once"), option("cancel", "Cancel", "dismiss")]


class Asking:
    def __init__(
        self, addon: Addon, intake: Intake, requests: Requests, tools: Toolset, edits: Edits
    ) -> None:
        self._addon, self._spec, self._edits = addon, addon.launch.spec, edits
        self._intake, self._requests, self._tools = intake, requests, tools
        self._urls: dict[str, asyncio.Future[Request]] = {}

    def permission(self, params: Json) -> Awaitable[Json] | Json:
        options = [o for o in mappings(params.get("options")) if string(o.get("optionId"))]
        if not options:
            raise RpcError(INVALID_PARAMS, "A permission request needs options.")
        call, child, turn = (
            mapping(params.get("toolCall")),
            self._intake.speaker(params),
            self._turn,
        )
        call = asking.unwrap(self._spec, call)
        if self._intake.quirks.arguments_as_text:
            call = _with_arguments(turn, call)
        question = Question("permission", options, call=call, child=child)
        if child is None and (use := our_use(turn, call)):
            return self._about_our_tool(turn, question, call, *use)
        facts = call_as_asked(turn, call, child)
        if not (facts.command or facts.paths or facts.raw_input):
            # It may not say which of several calls it means. One that is denied then counts.
            for other in filter(self._requests.denial, open_namesakes(turn, call, child)):
                told = {"kind": other.kind, "rawInput": other.raw_input}
                question.call = {**call, **told, "locations": other.locations}
        if facts.kind in WRITING_KINDS and facts.paths and not self._spec.remote:
            return self._about_an_edit(turn, question, facts)
        if self._addon.asks_for_the_rules(facts) and not self._requests.denial(facts, asked=False):
            once = (o["optionId"] for o in options if o.get("kind") == "allow_once")
            return _outcome(next(once, None))
        return _reply(self._requests.ask(turn, question))

    def elicit(self, params: Json) -> Awaitable[Json]:
        mode, url = params.get("mode", "form"), string(params.get("url"))
        title = string(params.get("message"))
        if mode == "form":
            options = [option("accept", "Send", "allow_once"), *_DECLINE]
            schema = mapping(params.get("requestedSchema"))
            form = Question("form", options, title=title, schema=schema)
            return _reply(self._requests.ask(self._turn, form))
        if mode != "url" or not _is_web_address(url):
            raise RpcError(INVALID_PARAMS, "Only forms and http(s) addresses are supported.")
        options = [option("accept", "Open", "allow_once"), *_DECLINE]
        asked = self._requests.ask(self._turn, Question("url", options, title=title, url=url))
        self._urls[string(params.get("elicitationId"))] = asked
        return _reply(asked)

    def complete(self, params: Json) -> None:
        if asked := self._urls.pop(string(params.get("elicitationId")), None):
            asked.cancel()

    @property
    def _turn(self) -> TurnState:
        if self._intake.turn is None:
            raise RpcError(INVALID_PARAMS, "There is no turn in which to ask the user.")
        return self._intake.turn

    async def _about_an_edit(self, turn: TurnState, question: Question, call: ToolCall) -> Json:
        if (before := await self._edits.look(call)) is not None:
            choice = (await self._requests.ask(turn, question)).choice
            allowed = choice is not None and choice.kind.startswith("allow")
            if not allowed or await self._edits.is_still_safe(call, before):
                return _outcome(choice.id if choice else None)
        rejections = (o["optionId"] for o in question.options if o.get("kind") == "reject_once")
        return _outcome(next(rejections, None))

    async def _about_our_tool(
        self, turn: TurnState, question: Question, call: Json, name: str, arguments: Json
    ) -> Json:
        if use := await self._tools.foresee(turn, name, arguments):
            return _outcome(await self._tools.decide(turn, call, use, question.options))
        return await _reply(self._requests.ask(turn, question))


def _with_arguments(turn: TurnState, call: Json) -> Json:
    """The call has not run yet, so JSON in its text is its arguments, and not its output."""
    known = asked_call(turn, call)
    if known is None or known.raw_input is not None or len(known.content) != 1:
        return call
    try:
        arguments = mapping(json.loads(string(dig(known.content[0], "content", "text"))))
    except (ValueError, RecursionError):
        return call
    return {**call, "rawInput": call.get("rawInput") or arguments}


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
