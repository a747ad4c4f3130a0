"""One session's tools: each call is shown in the turn, passes the gate, and is carried out."""

import asyncio
import json
import re
import uuid
from typing import TYPE_CHECKING, Any

from ...errors import AcpError
from ...loop import spawn
from ...render.outputs import for_agent, for_transcript
from ...rpc import Peer
from ...transcript.entries import ToolCall
from ...transcript.turn import TurnState
from ...transcript.values import Json, dig
from ..conversation import text_block
from .delegates import Delegates
from .gate import Gate
from .notebook import Notebook
from .specs import CELL_TOOLS

if TYPE_CHECKING:
    from ..session import Session

#: An agent's own report of a call may reach us a little after the call does.
_REPORT_SECONDS = 0.2


class Toolbox:
    def __init__(self, session: "Session") -> None:
        self._session, self._journal = session, session.journal
        self.gate, self.delegates, self._notebook = (
            Gate(session),
            Delegates(session),
            Notebook(session),
        )
        #: The link of the kernel whose namespace the agent works in.
        self.kernel: Peer | None = None
        self._token: str | None = None
        self._in_order = asyncio.Lock()
        self._claimed: set[tuple[int, str]] = set()

    @property
    def busy(self) -> bool:
        """Whether the agent is waiting for us, and so has reason to be silent."""
        return self._in_order.locked()

    def offered(self) -> list[str]:
        state = self._session.state
        names = []
        if state.options.get("kernel"):
            names += ["list_variables", "run_python"]
            names += ["read_notebook"] * str(state.owner).endswith(".ipynb")
            names += CELL_TOOLS * bool(state.options.get("lab"))
        return names + ["acp_runner"] * bool(state.options.get("delegates"))

    async def servers(self) -> list[Json]:
        """What to add to the agent's MCP servers."""
        state, endpoint = self._session.state, self._session.host.endpoint
        if state.agent["remote"] or not self.offered():
            return []
        await asyncio.shield(endpoint().started)
        self._token = self._token or endpoint().admit(self)
        self._journal.mask.add([self._token])
        return [endpoint().describe(self._token, http=state.offers("mcpCapabilities", "http"))]

    def revoke_token(self) -> None:
        if self._token:
            self._session.host.endpoint().revoke(self._token)
            self._journal.mask.discard(self._token)
            self._token = None

    async def call(self, name: str, arguments: Json) -> list[Json]:
        turn = self._session.intake.turn
        if turn is None or turn.done or turn.cancel_requested:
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

    async def prepare(self, turn: TurnState, name: str, arguments: Json) -> Json:
        """What a call comes to, which is what the user decides on."""
        use: Json = {"name": name, "arguments": arguments}
        if name in ("edit_cell", "run_cell"):
            cell_id = str(arguments.get("cell_id"))
            use["cell"] = await self._notebook.source(turn, cell_id, as_seen=name == "edit_cell")
        if name == "run_cell" and re.search(r"^\s*%%?acp\b", use["cell"], re.MULTILINE):
            raise AcpError("That cell talks to an agent, so only the user may run it.")
        return use

    async def ask_kernel(self, method: str, **params: Any) -> Any:
        if self.kernel is None or self.kernel.closed:
            raise AcpError(
                "The kernel has restarted or stopped, and its variables are gone. "
                "It can be used again once the user has run `%acp start`."
            )
        return await self.kernel.request(method, params)

    async def _carry_out(
        self, turn: TurnState, reported: ToolCall | None, name: str, arguments: Json
    ) -> list[Json]:
        call_id = reported.call_id if reported else uuid.uuid4().hex

        def show(status: str, **tool: Any) -> None:
            if self._journal.log.locked:
                call = {"toolCallId": call_id, "status": status}
                self._journal.record(turn.number, "tool", call=call, tool=tool)

        use = {"name": name, "arguments": arguments}
        try:
            show("pending", **(use := await self.prepare(turn, name, arguments)))
            if name != "list_variables":
                await self.gate.check(turn, call_id, use)
            if turn.done or turn.cancel_requested or (reported and reported.finished):
                raise asyncio.CancelledError
            show("in_progress")
            result = await self._use(turn, use)
        except asyncio.CancelledError:
            show("cancelled", **use)
            raise
        except AcpError as error:
            show("failed", **use, error=str(error))
            raise
        if isinstance(result, str):
            show("completed", reply=result)
            return [text_block(result)]
        failed = any(each["output_type"] == "error" for each in result)
        outputs = for_transcript(result)
        show("failed" if failed else "completed", outputs=outputs, raised=failed)
        return for_agent(outputs)

    async def _use(self, turn: TurnState, use: Json) -> str | list[Json]:
        """Text, or the outputs of code."""
        arguments, notebook = use["arguments"], self._notebook
        match use["name"]:
            case "list_variables":
                return str(await self.ask_kernel("kernel.variables"))
            case "read_notebook":
                return await notebook.read(turn)
            case "insert_cell":
                kind, after = arguments.get("cell_type", "code"), arguments.get("after") or None
                return (
                    f"Inserted cell {await notebook.insert(turn, arguments['source'], kind, after)}"
                )
            case "edit_cell":
                await notebook.edit(turn, arguments["cell_id"], use["cell"], arguments["source"])
                return "Edited."
            case "run_cell":
                if await notebook.source(turn, arguments["cell_id"], as_seen=False) != use["cell"]:
                    raise AcpError("The user changed that cell meanwhile, so it was not run.")
                outputs: list[Json] = await self.ask_kernel("kernel.run", code=use["cell"])
                await notebook.show_outputs(turn, arguments["cell_id"], outputs)
                return outputs
        return list(await self.ask_kernel("kernel.run", code=arguments["code"]))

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
