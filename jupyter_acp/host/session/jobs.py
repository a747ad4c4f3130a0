"""The turns that send no prompt: replaying one, logging in, and serving an MCP client."""

import asyncio
import uuid

from ...errors import AcpError
from ...render.outputs import output_text
from ...transcript.masks import LOST
from ...transcript.records import End, Remark, Start
from ...transcript.shapes import ToolUse
from ...transcript.turn import TurnState
from ...wire.calls import RunCode
from ..agent.agent import Agent
from ..journal.journal import Journal
from ..tools.toolbox import Toolbox
from .lifecycle import Lifecycle
from .turns import Job


class Replaying(Job):
    """For a turn that has all of its recorded records but the `end`."""

    def __init__(self, journal: Journal, tools: Toolbox, end: End) -> None:
        self._journal, self._tools, self._end = journal, tools, end

    async def run(self, turn: TurnState) -> End:
        await rerun_code(self._journal, self._tools, turn, ask=True)
        return self._end


class LoggingIn(Job):
    def __init__(self, journal: Journal, lifecycle: Lifecycle, agent: Agent, method: str) -> None:
        self._journal, self._lifecycle, self._agent = journal, lifecycle, agent
        self._method = method

    async def run(self, turn: TurnState) -> End:
        self._journal.record(turn.number, Start({}))
        await self._agent.log_in(turn, self._method)
        self._journal.record(turn.number, Remark("Logged in.", "success"))
        await self._lifecycle.ready()
        return End("end_turn")


class Serving(Job):
    """Lasts until it is cancelled, so that delegates have a turn to report to."""

    async def run(self, turn: TurnState) -> End:
        return await asyncio.Future[End]()


async def rerun_code(journal: Journal, tools: Toolbox, turn: TurnState, *, ask: bool) -> None:
    """Run the code that `turn` ran in an earlier kernel in this one."""
    notice = Remark("Its code has run again, in this kernel.", "success")
    try:
        if any(LOST in code for code in turn.code_run):
            raise AcpError("It held a secret, which was stored masked. Send the prompt again.")
        for code in turn.code_run:
            if ask:
                use = ToolUse(name="run_python", arguments={"code": code})
                await tools.gate.check(turn, uuid.uuid4().hex, use)
            outputs = await tools.ask_kernel(RunCode(code))
            if errors := [output_text(each) for each in outputs if each["output_type"] == "error"]:
                raise AcpError(errors[0])
    except AcpError as error:
        notice = Remark("Its code has not all run again.", "warning", str(error))
    if turn.code_run:
        journal.record(turn.number, notice)
