"""The calls that the model must make to use each agent's tools."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from tests.real_agents.dialects import Json, ToolCall


@dataclass(frozen=True)
class Tools:
    """Builders for the calls the model must make to use an agent's tools."""

    read: Callable[[str], ToolCall]  # path
    edit: Callable[[str, str, str], ToolCall]  # path, old line, new line
    shell: Callable[[str], ToolCall]  # command
    todo: Callable[[list[str]], ToolCall] | None  # items
    mcp: Callable[[str, str, Json], ToolCall]  # server, tool, arguments
    question: Callable[[str, list[str]], ToolCall] | None = None  # question, choices
    sandboxed_shell: Callable[[str], ToolCall] | None = None  # where ``shell`` leaves a sandbox
    search: Callable[[str, str], ToolCall] | None = None  # text, folder


def _call(name: str, /, **arguments: Any) -> ToolCall:
    return {"name": name, "arguments": arguments}


def _code(name: str, argument: Json | str) -> ToolCall:
    """Current Codex models call tools from JavaScript, passed to a single ``exec`` tool."""
    source = [
        '// @exec: {"yield_time_ms": 600000}',
        f"const result = await tools.{name}({json.dumps(argument)});",
        "for (const part of result?.content ?? [result])",
        '  (part?.type === "image" ? image : text)(part);',
    ]
    return {"name": "exec", "input": "\n".join(source)}


def _todos(items: list[str], key: str = "content", **extra: str) -> list[Json]:
    return [
        {key: item, "status": "pending" if index else "in_progress", **extra}
        for index, item in enumerate(items)
    ]


def _questions(question: str, choices: list[str], **extra: Any) -> list[Json]:
    options = [{"label": choice, "description": f"Use {choice}"} for choice in choices]
    return [{"question": question, "header": "Choice", "options": options, **extra}]


def _mcp(pattern: str) -> Callable[[str, str, Mapping[str, Any]], ToolCall]:
    return lambda server, tool, arguments: _call(pattern.format(server, tool), **arguments)


CLAUDE = Tools(
    read=lambda path: _call("Read", file_path=path),
    edit=lambda path, old, new: _call("Edit", file_path=path, old_string=old, new_string=new),
    shell=lambda command: _call("Bash", command=command, description="Run a command"),
    todo=lambda items: _call("TaskCreate", subject=items[0], description=items[0]),
    mcp=_mcp("mcp__{}__{}"),
    question=lambda q, c: _call("AskUserQuestion", questions=_questions(q, c, multiSelect=False)),
    search=lambda text, path: _call("Bash", command=f"grep -r '{text}' {path}", description="Find"),
)

CODEBUDDY = replace(
    CLAUDE,
    question=None,
    search=lambda text, path: _call("Grep", pattern=text, path=path, output_mode="content"),
)
OPENCODE = Tools(
    read=lambda path: _call("read", filePath=path),
    edit=lambda path, old, new: _call("edit", filePath=path, oldString=old, newString=new),
    shell=lambda command: _call("bash", command=command, description="Run a command"),
    todo=lambda items: _call("todowrite", todos=_todos(items, priority="medium")),
    mcp=_mcp("{}_{}"),
)
CODEX = Tools(
    read=lambda path: _code("exec_command", {"cmd": f"cat {path}"}),
    edit=lambda path, old, new: _code(
        "apply_patch",
        f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch",
    ),
    # Codex asks about a command only when the model wants it run outside the sandbox.
    shell=lambda command: _code(
        "exec_command",
        {
            "cmd": command,
            "sandbox_permissions": "require_escalated",
            "justification": "Run",
        },
    ),
    sandboxed_shell=lambda command: _code("exec_command", {"cmd": command}),
    todo=lambda items: _code("update_plan", {"plan": _todos(items, "step")}),
    mcp=lambda server, tool, arguments: _code(f"mcp__{server}__{tool}", arguments),
    question=lambda q, c: _call("request_user_input_async", questions=[{"title": q, "options": c}]),
)
PI = Tools(
    read=lambda path: _call("read", path=path),
    edit=lambda path, old, new: _call("edit", path=path, edits=[{"oldText": old, "newText": new}]),
    shell=lambda command: _call("bash", command=command),
    todo=None,
    mcp=_mcp("mcp__{}__{}"),
)
GEMINI = Tools(
    read=lambda path: _call("read_file", file_path=path),
    edit=lambda path, old, new: _call(
        "replace", file_path=path, old_string=old, new_string=new, instruction="Edit"
    ),
    shell=lambda command: _call("run_shell_command", command=command),
    todo=lambda items: _call("write_todos", todos=_todos(items, "description")),
    mcp=_mcp("mcp_{}_{}"),
    search=lambda text, path: _call("grep_search", pattern=text, dir_path=path),
)
KIMI = Tools(
    read=lambda path: _call("Read", path=path),
    edit=lambda path, old, new: _call("Edit", path=path, old_string=old, new_string=new),
    shell=lambda command: _call("Bash", command=command),
    todo=lambda items: _call("TodoList", todos=_todos(items, "title")),
    mcp=_mcp("mcp__{}__{}"),
    question=lambda q, c: _call("AskUserQuestion", questions=_questions(q, c)),
)
HERMES = Tools(
    read=lambda path: _call("read_file", path=path),
    edit=lambda path, old, new: _call(
        "patch", mode="replace", path=path, old_string=old, new_string=new
    ),
    shell=lambda command: _call("terminal", command=command),
    todo=lambda items: _call(
        "todo", todos=[{**todo, "id": str(i)} for i, todo in enumerate(_todos(items))]
    ),
    search=lambda text, path: _call("search_files", pattern=text, path=path),
    mcp=_mcp("mcp__{}__{}"),
)
