"""Showing a recorded turn in place of sending its prompt."""

import uuid

from ..errors import AcpError
from ..loop import spawn
from ..render.outputs import output_text
from ..transcript.turn import TurnState
from ..transcript.values import Json
from .session import Session


def replay(session: Session, prompt: Json, records: list[Json]) -> TurnState:
    *body, end = records
    turn = session.journal.copy_turn(body, **prompt, cwd=session.state.cwd, replayed=True)

    async def finish() -> Json:
        await rerun_code(session, turn, ask=True)
        return {key: value for key, value in end.items() if key != "type"}

    session.turns.track(turn, spawn(finish()))
    return turn


async def rerun_code(session: Session, turn: TurnState, *, ask: bool) -> None:
    """Run the code that `turn` ran in an earlier kernel in this one."""
    notice = {"level": "success", "text": "Its code has run again, in this kernel."}
    try:
        for code in turn.code_run:
            if ask:
                use = {"name": "run_python", "arguments": {"code": code}}
                await session.tools.gate.check(turn, uuid.uuid4().hex, use)
            outputs = await session.tools.ask_kernel("kernel.run", code=code)
            if errors := [output_text(each) for each in outputs if each["output_type"] == "error"]:
                raise AcpError(errors[0])
    except AcpError as error:
        notice = {
            "level": "warning",
            "text": "Its code has not all run again.",
            "detail": str(error),
        }
    if turn.code_run:
        session.journal.record(turn.number, "notice", **notice)
