"""One session's tools: each call is shown in the turn, passes the gate, and is carried out."""

import asyncio
import json
import re
import uuid
from collections.abc import Callable
from typing import Any, TypeVar

from ...catalog.environment import Secret
from ...errors import AcpError
from ...loop import spawn
from ...render.outputs import for_agent, for_transcript
from ...transcript.entries import ToolCall
from ...transcript.masks import MASK
from ...transcript.records import ToolStep
from ...transcript.shapes import Output, ToolUse
from ...transcript.spec import McpServer
from ...transcript.turn import TurnState
from ...transcript.values import Json, dig, string, text_block
from ...wire.calls import DescribeVariables, RunCode
from ...wire.channel import Channel
from ...wire.declaring import Command
from ..journal.journal import Journal
from ..pages import Pages
from ..requests.requests import Requests
from .delegates import Delegates
from .endpoint import TOKEN_VARIABLE, Endpoint
from .gate import Gate
from .notebook import Notebook
from .secrets import UserSecrets
from .specs import CELL_TOOLS

R = TypeVar("R")
#: An agent's own report of a call may reach us a little after the call does.
_REPORT_SECONDS = 0.2
_HAS_MASK = (
    f"Nothing was done: {MASK} stands for a secret that was kept from you, and is not its value. "
    "Have the code read the secret from its variable, or ask the user to make this change."
)


class Toolbox:
    def __init__(
        self,
        journal: Journal,
        requests: Requests,
        delegates: Delegates,
        pages: Pages,
        endpoint: Callable[[], Endpoint],
    ) -> None:
        self._journal, self._state, self._endpoint = journal, journal.state, endpoint
        self.gate, self.delegates = Gate(journal, requests), delegates
        self._notebook = Notebook(journal.state, pages)
        #: The kernel whose namespace the agent works in.
        self.kernel: Channel | None = None
        self.secrets = UserSecrets(journal, lambda: self.kernel)
        self._token: str | None = None
        self._in_order = asyncio.Lock()
        self._claimed: set[tuple[int, str]] = set()

    @property
    def busy(self) -> bool:
        return self._in_order.locked()

    def offered(self) -> list[str]:
        options, names = self._state.options, []
        if options["kernel"]:
            names += ["list_variables", "run_python"]
            names += ["read_notebook"] * str(self._state.owner).endswith(".ipynb")
            names += CELL_TOOLS * options["lab"]
        return names + ["acp_runner"] * bool(options["delegates"])

    def warm_up(self) -> None:
        """Have the MCP server load while the agent does."""
        if self.offered():
            self._endpoint()

    async def servers(self) -> list[McpServer]:
        if self._state.agent.remote or not self.offered():
            return []
        endpoint = self._endpoint()
        await asyncio.shield(endpoint.started)
        self._token = self._token or endpoint.admit(self)
        self._journal.learn([Secret(TOKEN_VARIABLE, self._token)])
        return [endpoint.describe(self._token, http=self._state.offers("mcpCapabilities", "http"))]

    def revoke_token(self) -> None:
        if self._token:
            self._endpoint().revoke(self._token)
            self._journal.mask.discard(Secret(TOKEN_VARIABLE, self._token))
            self._token = None

    async def foresee(self, turn: TurnState, name: str, arguments: Json) -> ToolUse | None:
        try:
            return await self._prepare(turn, name, arguments) if name in self.offered() else None
        except AcpError:
            return None

    async def decide(
        self, turn: TurnState, call: Json, use: ToolUse, options: list[Json]
    ) -> str | None:
        return await self.gate.answer_agent(turn, call, use, options)

    async def call(self, name: str, arguments: Json) -> list[Json]:
        turn = self._journal.running
        if turn is None or turn.cancel_requested or turn.replayed:
            raise AcpError("These tools work only while you are answering a prompt.")
        if name == "acp_runner":
            return [text_block(json.dumps(await self.delegates.act(turn, arguments), indent=1))]
        async with self._in_order:
            reported = await self._reported_call(turn, name, arguments)
            work = spawn(self._carry_out(turn, reported, name, arguments))
            watch = spawn(self._cancel_when_abandoned(turn, reported, work))
            try:
                return await work
            finally:
                watch.cancel()

    async def _prepare(self, turn: TurnState, name: str, arguments: Json) -> ToolUse:
        """What a call comes to, which is what the user decides on. With `error`, we refuse it."""
        use = ToolUse(name=name, arguments=arguments)
        if name in ("edit_cell", "run_cell"):
            cell_id = str(arguments.get("cell_id"))
            kind, source = await self._notebook.cell(turn, cell_id, as_seen=name == "edit_cell")
            if name == "run_cell" and kind != "code":
                return {**use, "error": f"That is a {kind} cell, and only a code cell can be run."}
            use["cell"] = source
        if name == "run_cell" and re.search(r"^\s*%%?acp\b", use["cell"], re.MULTILINE):
            use["error"] = "That cell talks to an agent, so only the user may run it."
        written = string(arguments.get("code" if name == "run_python" else "source"))
        if written.count(MASK) > use.get("cell", "").count(MASK):
            use["error"] = _HAS_MASK
        return use

    async def ask_kernel(self, call: Command[R]) -> R:
        if self.kernel is None or self.kernel.closed:
            raise AcpError(
                "The kernel has restarted or stopped, and its variables are gone. "
                "It can be used again once the user has run `%acp start`."
            )
        try:
            result = await self.kernel.request(call)
        except AcpError as error:
            raise type(error)(await self.secrets.withhold(str(error))) from None
        return await self.secrets.withhold(result)

    async def _carry_out(
        self, turn: TurnState, reported: ToolCall | None, name: str, arguments: Json
    ) -> list[Json]:
        call_id = reported.call_id if reported else uuid.uuid4().hex

        def show(status: str, tool: ToolUse) -> None:
            if self._journal.log.locked:
                call = {"toolCallId": call_id, "status": status}
                self._journal.record(turn.number, ToolStep(call, tool))

        use = ToolUse(name=name, arguments=arguments)
        try:
            show("pending", use := await self._prepare(turn, name, arguments))
            if "error" in use:
                raise AcpError(use["error"])
            if name != "list_variables":
                await self.gate.check(turn, call_id, use)
            if turn.done or turn.cancel_requested or (reported and reported.finished):
                raise asyncio.CancelledError
            show("in_progress", {})
            result = await self._use(turn, use)
        except asyncio.CancelledError:
            show("cancelled", use)
            raise
        except AcpError as error:
            show("failed", {**use, "error": str(error)})
            raise
        if isinstance(result, str):
            show("completed", {"reply": result})
            return [text_block(result)]
        failed = any(each["output_type"] == "error" for each in result)
        # Again, since joining outputs and dropping their colours can make a secret whole.
        outputs = await self.secrets.withhold(for_transcript(result))
        show("failed" if failed else "completed", {"outputs": outputs, "raised": failed})
        return for_agent(outputs)

    async def _use(self, turn: TurnState, use: ToolUse) -> str | list[Output]:
        """Text, or the outputs of code."""
        arguments, notebook = use["arguments"], self._notebook
        match use["name"]:
            case "list_variables":
                return await self.ask_kernel(DescribeVariables())
            case "read_notebook":
                return await self.secrets.withhold(await notebook.read(turn))
            case "insert_cell":
                kind, after = arguments.get("cell_type", "code"), arguments.get("after") or None
                return (
                    f"Inserted cell {await notebook.insert(turn, arguments['source'], kind, after)}"
                )
            case "edit_cell":
                await notebook.edit(turn, arguments["cell_id"], use["cell"], arguments["source"])
                return "Edited."
            case "run_cell":
                now = await notebook.cell(turn, arguments["cell_id"], as_seen=False)
                if now != ("code", use["cell"]):
                    raise AcpError("The user changed that cell meanwhile, so it was not run.")
                outputs = await self.ask_kernel(RunCode(use["cell"]))
                await notebook.show_outputs(turn, arguments["cell_id"], outputs)
                return outputs
        return await self.ask_kernel(RunCode(arguments["code"]))

    async def _reported_call(self, turn: TurnState, name: str, arguments: Json) -> ToolCall | None:
        """The agent's own entry for this call. It decides where we draw, and grants nothing."""
        self._claimed = {each for each in self._claimed if each[0] == turn.number}
        loop = asyncio.get_running_loop()
        deadline = loop.time() + _REPORT_SECONDS
        while True:
            named = [
                call
                for call in turn.of(ToolCall)
                if not (call.finished or call.rejected or call.parent)
                and (turn.number, call.id) not in self._claimed
                and (call.jupyter_tool == name or name in call.title)
            ]
            exact = [c for c in named if arguments in (c.raw_input, dig(c.raw_input, "arguments"))]
            if exact or loop.time() >= deadline:
                found = next(iter(exact or [c for c in named if not c.raw_input]), None)
                self._claimed |= {(turn.number, found.id)} if found else set()
                return found
            await self._journal.signal(turn.number).wait(deadline - loop.time())

    async def _cancel_when_abandoned(
        self, turn: TurnState, reported: ToolCall | None, work: asyncio.Task[Any]
    ) -> None:
        """Not every agent tells an MCP server that it has given up on a call."""
        while not (turn.done or turn.cancel_requested or (reported and reported.finished)):
            await self._journal.signal(turn.number).wait()
        work.cancel()
