"""Tool calls: patching them by id, and the ways in which agents bend them."""

import contextlib
from dataclasses import replace

import msgspec

from .diffs import Diff, Excerpt, ExcerptData
from .entries import Plan, PlanItem, Subagent, Terminal, ToolCall
from .shapes import ToolUse
from .turn import TurnState
from .values import Json, dig, mapping, mappings, string

_TERMINAL_OUTPUT = ("terminal_output", "terminal_output_delta")  # Pi, Codex


def upsert_call(turn: TurnState, update: Json, scope: str | None, *, asked: bool) -> ToolCall:
    """Merge `update` into its call. `asked` says that it came inside a permission request."""
    call_id = string(update.get("toolCallId"))
    call = turn.find(ToolCall, call_id, scope)
    if call is None:
        spawner = string(dig(update, "_meta", "claudeCode", "parentToolUseId"))
        parent = turn.find(ToolCall, spawner, scope) if spawner else None
        call = ToolCall(call_id=call_id, parent=parent.id if parent else scope, hidden=True)
        turn.add(call, call_id, scope)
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
    return call


def call_as_asked(turn: TurnState, update: Json, child: str | None) -> ToolCall:
    """The call that a permission request is about, without adding it to the turn."""
    scope = turn.find(Subagent, child) if child else None
    known = turn.find(ToolCall, string(update.get("toolCallId")), scope.id if scope else None)
    call = replace(known or ToolCall())
    _patch(call, update, asked=True)
    return call


def our_use(turn: TurnState, update: Json) -> tuple[str, Json] | None:
    """The tool of ours, and the arguments, that a permission request is about."""
    known = turn.find(ToolCall, string(update.get("toolCallId"))) or ToolCall()
    name, arguments = (
        _jupyter_tool(update) or known.jupyter_tool,
        update.get("rawInput", known.raw_input),
    )
    if dig(arguments, "server") == "jupyter":
        arguments = arguments.get("arguments")
    return (name, arguments) if name and isinstance(arguments, dict) else None


def note_use(call: ToolCall, tool: ToolUse) -> None:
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
