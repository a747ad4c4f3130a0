"""Runs Hermes so that it asks before every command and MCP tool, not only where it sees danger.

Hermes's own interpreter runs this file, with Hermes's script and its arguments as ours. Hermes
loads plugins only from its own folders, and goes on without one that fails. Here a Hermes that
lacks one of the names below stops at the start instead.
"""

import json
import os
import runpy
import sys
import uuid
from importlib import import_module
from pathlib import Path
from typing import Any

#: Hermes itself asks about edits, but only in a thread that has someone to ask.
EDITING = ("write_file", "patch")
RUNNING = ("terminal", "execute_code", "process", "skill_manage", "cronjob")
WATCHING = ("list", "poll", "log", "wait")
#: With their kinds. They are asked about only where the session has a rule against reading.
READING = {"read_file": "read", "search_files": "search"}


def is_notebook_tool(tool: str) -> bool:
    """Those ask for themselves. A server of the user's with the same name takes their place."""
    mcp = import_module("tools.mcp_tool")
    theirs = [*mcp._load_mcp_config(), *json.loads(os.environ["JUPYTER_ACP_SERVERS"])]
    return mcp._mcp_tool_server_names.get(tool) == "jupyter" and "jupyter" not in theirs


def confirm_when_serving() -> None:
    """Not sooner, since Hermes may yet replace this process with one that lacks our changes."""
    sdk = import_module("acp")
    serve = sdk.run_agent

    def run_agent(*args: Any, **kwargs: Any) -> Any:
        Path(os.environ["JUPYTER_ACP_RECEIPT"]).touch()
        return serve(*args, **kwargs)

    vars(sdk)["run_agent"] = run_agent


def main() -> None:
    del sys.argv[0]
    import_module("hermes_cli.main")  # first, since it picks the profile that the rest reads
    plugins = import_module("hermes_cli.plugins")
    users_verdict = plugins.resolve_pre_tool_block
    denied_by_rule = import_module("tools.approval")._match_user_deny_rule
    command_asker = import_module("tools.terminal_tool")._get_approval_callback
    edit_asker = import_module("acp_adapter.edit_approval").get_edit_approval_requester

    def ask(text: str, purpose: str) -> bool:
        asker = command_asker()
        if asker.__module__ != "acp_adapter.permissions":  # A subagent's answers by itself.
            return False
        # smart_denied offers "once" and "deny" alone: we keep no list of earlier answers.
        return bool(asker(text, purpose, smart_denied=True) == "once")

    def ask_about(title: str, kind: str, **more: Any) -> bool:
        """Hermes can ask only about commands. `asking.unwrap` takes the call out again."""
        call = {"toolCallId": uuid.uuid4().hex, "title": title, "kind": kind, **more}
        return ask(title, f"jupyter-acp:{json.dumps(call)}")

    def allowed(tool: str, arguments: dict[str, Any], task: str) -> bool:
        if tool in EDITING:
            return edit_asker() is not None
        names_only = tool == "search_files" and arguments.get("target") == "files"
        if tool in READING and os.environ.get("JUPYTER_ACP_READS") and not names_only:
            resolve = import_module("tools.file_tools")._resolve_path_for_task
            path = str(resolve(arguments.get("path") or ".", task))
            return ask_about(f"{tool} {path}", READING[tool], locations=[{"path": path}])
        if tool.startswith("mcp__") and not is_notebook_tool(tool):
            return ask_about(tool, "other", rawInput=arguments)
        if tool not in RUNNING or (tool == "process" and arguments.get("action") in WATCHING):
            return True
        if tool == "terminal":
            return not denied_by_rule(arguments["command"]) and ask(arguments["command"], "")
        return ask(arguments.get("code") or json.dumps(arguments), tool)

    def verdict(tool: str, arguments: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        try:
            if block := users_verdict(tool, arguments, *args, **kwargs):
                return block
            if allowed(tool, arguments, kwargs.get("task_id") or "default"):
                return None
            return "BLOCKED: the user did not allow this."
        except Exception as error:  # Hermes would take an exception for a yes
            return f"BLOCKED: the user could not be asked ({error!r})."

    vars(plugins)["resolve_pre_tool_block"] = verdict
    confirm_when_serving()
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
