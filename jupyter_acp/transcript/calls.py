"""Tool calls: patching them by id, and the ways in which agents bend them."""

import contextlib
import itertools
from dataclasses import replace

import msgspec

from . import namesakes
from .diffs import Diff, Excerpt, ExcerptData
from .entries import Plan, PlanItem, Subagent, Terminal, ToolCall
from .records import Record, ToolStep, Update
from .shapes import ToolUse
from .turn import TurnState
from .values import Json, dig, mapping, mappings, string

CALL_UPDATES = ("tool_call", "tool_call_update")
_TERMINAL_OUTPUT = ("terminal_output", "terminal_output_delta")  # Pi, Codex


def update_call(turn: TurnState, update: Json, scope: str | None) -> None:
    call = _updated_call(turn, update, scope) or _add_call(turn, update, scope)
    _remember(turn, call, update, scope, first=True)
    _merge(turn, call, update, scope, asked=False)


def note_step(turn: TurnState, update: Json, tool: ToolUse) -> None:
    call = _stepping_call(turn, update)
    if call is None:
        _remember(turn, call := _add_call(turn, update, None), update, None, first=True)
    _merge(turn, call, update, None, asked=False)
    _note_use(call, tool)


def ask_about(turn: TurnState, update: Json, tool: ToolUse | None, scope: str | None) -> ToolCall:
    """Merge a permission request into its call."""
    ours = _stepping_call(turn, update) if tool and scope is None else None
    if ours and (ours.finished or ours.notebook_tool != tool):
        ours = None
    known = ours or asked_call(turn, update, scope)
    call = known or _add_call(turn, update, scope)
    if not ours:
        # The agent may yet be speaking of the call that it announced, in other words.
        waiting = any(
            not (each.finished or each.id in turn.asked_about)
            for each in _going_by(turn, update, scope)
        )
        _remember(turn, call, update, scope, first=bool(known) or not waiting)
    _merge(turn, call, update, scope, asked=True)
    turn.asked_about.add(call.id)
    call.awaiting = True
    if tool:
        _note_use(call, tool)
    return call


def asked_call(turn: TurnState, update: Json, scope: str | None = None) -> ToolCall | None:
    """The call, if it is known already, that a permission request is about."""
    return namesakes.asked(turn, _going_by(turn, update, scope), _told(update))


def begins_call(turn: TurnState, record: Record) -> bool:
    if isinstance(record, ToolStep):
        return _stepping_call(turn, record.call) is None
    if not isinstance(record, Update) or record.update.get("sessionUpdate") not in CALL_UPDATES:
        return False
    if record.child is None:
        return _updated_call(turn, record.update, None) is None
    child = turn.find(Subagent, record.child)
    return child is None or _updated_call(turn, record.update, child.id) is None


def outlived(turn: TurnState, update: Json) -> bool:
    """Whether `update` is about a call that had not ended when `turn` did."""
    call = _updated_call(turn, update, None)
    return call is not None and call.abandoned and not namesakes.differ(turn, call, _told(update))


def _going_by(turn: TurnState, update: Json, scope: str | None) -> list[ToolCall]:
    return turn.namesakes.get((scope, string(update.get("toolCallId"))), [])


def _told(update: Json) -> ToolCall:
    told = ToolCall(status="", jupyter_tool=_jupyter_tool(update))
    _patch(told, update, asked=True)
    return told


def _updated_call(turn: TurnState, update: Json, scope: str | None) -> ToolCall | None:
    if not (calls := _going_by(turn, update, scope)):
        return None
    announces = update.get("sessionUpdate") == "tool_call"
    return (namesakes.announced if announces else namesakes.updated)(turn, calls, _told(update))


def _stepping_call(turn: TurnState, update: Json) -> ToolCall | None:
    """Our own steps name a call by its `call_id`. In older logs, several calls may share that."""
    named = turn.find(ToolCall, string(update.get("toolCallId")))
    if named and named.finished and update.get("status") != "cancelled":
        return next((each for each in _going_by(turn, update, None) if not each.finished), named)
    return named


def _add_call(turn: TurnState, update: Json, scope: str | None) -> ToolCall:
    call_id = given = string(update.get("toolCallId"))
    for number in itertools.count(2):
        if not turn.find(ToolCall, call_id, scope):
            break
        call_id = f"{given}#{number}"
    if call_id != given:  # Codex and Pi name a terminal after its call.
        turn.terminals.pop(given, None)
        turn.terminal_calls.pop(given, None)
    spawner = string(dig(update, "_meta", "claudeCode", "parentToolUseId"))
    spawners = turn.namesakes.get((scope, spawner), []) if spawner else []
    parent = next((each.id for each in reversed(spawners)), scope)
    return turn.add(ToolCall(call_id=call_id, parent=parent, hidden=True), call_id, scope)


def _remember(
    turn: TurnState, call: ToolCall, update: Json, scope: str | None, *, first: bool
) -> None:
    others = [c for c in _going_by(turn, update, scope) if c is not call and not c.finished]
    key = (scope, string(update.get("toolCallId")))
    turn.namesakes[key] = [call, *others] if first else [*others, call]


def _merge(
    turn: TurnState, call: ToolCall, update: Json, scope: str | None, *, asked: bool
) -> None:
    """`asked` says that `update` came inside a permission request."""
    _patch(turn.touch(call), update, asked=asked)
    call.jupyter_tool = _jupyter_tool(update) or call.jupyter_tool
    _link_content(turn, call)
    meta = mapping(update.get("_meta"))
    for key in (*_TERMINAL_OUTPUT, "terminal_exit"):
        if report := mapping(meta.get(key)):
            terminal_id = string(report.get("terminal_id"))
            turn.terminal_calls[terminal_id] = call
            exit = {"exitCode": report.get("exit_code")} if key == "terminal_exit" else None
            write_terminal(turn, terminal_id, string(report.get("data")), exit)
    if not asked:
        call.hidden = _fold_todos(turn, call, meta, scope)


def call_as_asked(turn: TurnState, update: Json, child: str | None) -> ToolCall:
    """The call that a permission request is about, without adding it to the turn."""
    call = replace(asked_call(turn, update, _scope(turn, child)) or ToolCall())
    _patch(call, update, asked=True)
    return call


def open_namesakes(turn: TurnState, update: Json, child: str | None) -> list[ToolCall]:
    """The calls that a request which gives nothing but an id could be about."""
    calls = _going_by(turn, update, _scope(turn, child))
    return [call for call in calls if not (call.finished or call.rejected)]


def _scope(turn: TurnState, child: str | None) -> str | None:
    speaker = turn.find(Subagent, child) if child else None
    return speaker.id if speaker else None


def our_use(turn: TurnState, update: Json) -> tuple[str, Json] | None:
    """The tool of ours, and the arguments, that a permission request is about."""
    known = asked_call(turn, update) or ToolCall()
    name, arguments = (
        _jupyter_tool(update) or known.jupyter_tool,
        update.get("rawInput", known.raw_input),
    )
    if dig(arguments, "server") == "jupyter":
        arguments = arguments.get("arguments")
    return (name, arguments) if name and isinstance(arguments, dict) else None


def _note_use(call: ToolCall, tool: ToolUse) -> None:
    call.notebook_tool = use = (call.notebook_tool or ToolUse()) | tool
    if use["name"] == "edit_cell" and "cell" in use:
        new = string(use["arguments"].get("source"))
        call.diffs = [
            Diff(f"cell {use['arguments'].get('cell_id')}.py", f"{use['cell']}\n", f"{new}\n")
        ]


def write_terminal(turn: TurnState, terminal_id: str, data: str, exit: Json | None) -> None:
    terminal = turn.terminals.get(terminal_id, Terminal()).extended(data, exit)
    turn.terminals[terminal_id] = terminal
    if call := turn.terminal_calls.get(terminal_id):
        turn.touch(call).terminals = {**call.terminals, terminal_id: terminal}


def set_plan(turn: TurnState, plan_id: str, scope: str | None, body: Json) -> None:
    plan = turn.find(Plan, plan_id, scope) or turn.add(Plan(parent=scope), plan_id, scope)
    turn.touch(plan).markdown = string(body.get("content"))
    plan.items = [
        PlanItem(
            string(item.get("content") or item.get("title")),
            string(item.get("status"), "pending"),
            string(item.get("priority"), "medium"),
        )
        for item in mappings(body.get("entries"))
    ]


def subagent(turn: TurnState, session_id: str, parent: str | None) -> Subagent:
    return turn.find(Subagent, session_id) or turn.add(Subagent(parent=parent), session_id)


def _jupyter_tool(update: Json) -> str:
    """Titles are free text, which a model can often choose, so they are never read."""
    meta, arguments = mapping(update.get("_meta")), mapping(update.get("rawInput"))
    if meta.get("is_mcp_tool_call") and arguments.get("server") == "jupyter":
        return string(arguments.get("tool"))
    name = string(update.get("name") or meta.get("codebuddy.ai/toolName"))
    return name.removeprefix("mcp__jupyter__") if name.startswith("mcp__jupyter__") else ""


def _patch(call: ToolCall, update: Json, *, asked: bool) -> None:
    for name in ("title", "name", "kind", "status"):
        if value := string(update.get(name)):
            setattr(call, name, value)
    if update.get("rawInput") is not None:
        call.raw_input = update["rawInput"]
    if update.get("rawOutput") is not None:
        call.raw_output = update["rawOutput"]
    if isinstance(update.get("locations"), list):
        call.locations = mappings(update["locations"])
    if isinstance(update.get("content"), list):
        call.content = mappings(update["content"])
        diffs = [_diff(item) for item in call.content if item.get("type") == "diff"]
        # Agents follow a diff with a fragment of it, or with a mere "Edit applied".
        if diffs and (asked or not all(_within(diff, call.diffs) for diff in diffs)):
            call.diffs = diffs


def _diff(item: Json) -> Diff:
    if "newText" not in item:
        with contextlib.suppress(msgspec.ValidationError):
            return Excerpt(msgspec.convert(item, ExcerptData))
    old = item.get("oldText")
    old_text = old if isinstance(old, str) else None
    return Diff(string(item.get("path")), old_text, string(item.get("newText")))


def _within(part: Diff, wholes: list[Diff]) -> bool:
    """Whether `part` is one of `wholes`, or the very same edit with less context."""
    return any(
        whole == part
        or (
            whole.path == part.path
            and whole.whole
            and part.whole
            and whole.old_text
            and part.old_text
            and whole.old_text.replace(part.old_text, part.new_text) == whole.new_text
        )
        for whole in wholes
    )


def _link_content(turn: TurnState, call: ToolCall) -> None:
    for item in call.content:
        if item.get("type") == "terminal":
            terminal_id = string(item.get("terminalId"))
            turn.terminal_calls[terminal_id] = call
            write_terminal(turn, terminal_id, "", None)
        elif item.get("type") == "session":
            child = subagent(turn, string(item.get("sessionId")), call.id)
            if child.parent == call.parent:
                child.parent = call.id
                turn.layout += 1


def _fold_todos(turn: TurnState, call: ToolCall, meta: Json, scope: str | None) -> bool:
    """Show a to-do tool's list as the plan. Returns whether the plan stands in for the call."""
    if call.kind not in ("other", "think") or call.status != "completed":
        return False
    todos = dig(meta, "codebuddy.ai/rawResponse", "todos") or dig(call.raw_input, "todos")
    if not mappings(todos):
        return False
    set_plan(turn, "", scope, {"entries": todos})
    return True
