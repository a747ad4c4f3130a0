"""An agent's updates, each taken to the session or to the turn that it belongs to."""

from ...rpc import NOT_FOUND, RpcError
from ...transcript.calls import outlived
from ...transcript.entries import Plan, ToolCall
from ...transcript.records import Update
from ...transcript.session import SESSION_UPDATES
from ...transcript.spec import Quirks
from ...transcript.turn import TurnState
from ...transcript.values import Json, dig, mapping, string
from ..journal.journal import Journal


class Intake:
    """Lives as long as one agent process."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.quirks = Quirks()
        #: The turn that updates go to. It stays set after the turn ends, for stragglers.
        self.turn: TurnState | None = None
        #: While a conversation opens, the history that the agent replays.
        self.history: list[Update] | None = None
        #: A greeting that is still to come. It is no part of a reply, however late it is.
        self.banner = ""
        self._children: set[str] = set()
        self._last_plan: Json | None = None

    def speaker(self, params: Json) -> str | None:
        """The subagent that a message comes from, or None for the agent itself."""
        session_id = string(params.get("sessionId"))
        if session_id in self._children:
            return session_id
        if session_id == self._journal.state.agent_session or self.history is not None:
            return None
        raise RpcError(NOT_FOUND, f"Unknown session: {session_id}")

    def update(self, params: Json) -> None:
        update, child, journal = mapping(params.get("update")), self.speaker(params), self._journal
        kind = string(update.get("sessionUpdate"))
        if kind in SESSION_UPDATES:
            if child is None:
                self._update_session(update)
            return
        if self.banner and string(dig(update, "content", "text")).startswith(self.banner):
            update["content"]["text"] = update["content"]["text"].removeprefix(self.banner)
            self.banner = ""
        if kind == "subagent_update":
            self._children.add(string(update.get("sessionId")))
        if self.history is not None:
            self.history.append(Update(update, child=child))
        elif self.turn is None:  # Before any prompt, this is a banner or the end of a replay.
            if kind == "notice":
                journal.defer_notice(string(update.get("title")))
        elif not (kind == "plan" and self._is_old_plan(self.turn, update)):
            journal.record(self._turn_for(self.turn, update), Update(update, child=child))

    def _update_session(self, update: Json) -> None:
        with self._journal.editing() as state:
            state.take(update)
        if update["sessionUpdate"] == "usage_update" and self.turn:
            self._journal.note_usage(self.turn.number)

    def _is_old_plan(self, turn: TurnState, update: Json) -> bool:
        repeated, self._last_plan = update == self._last_plan, update
        return self.quirks.repeats_plan and repeated and not any(turn.of(Plan))

    def _turn_for(self, turn: TurnState, update: Json) -> int:
        """A call that outlived its turn goes on being updated there."""
        call_id = string(update.get("toolCallId"))
        if update.get("sessionUpdate") == "tool_call_update" and not turn.find(ToolCall, call_id):
            for earlier in reversed(self._journal.recent):
                if earlier.find(ToolCall, call_id):  # Only its latest use can be meant.
                    return earlier.number if outlived(earlier, update) else turn.number
        return turn.number
