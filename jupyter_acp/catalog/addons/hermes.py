"""Runs Hermes so that it asks before every command, not only those that it finds dangerous.

Hermes's own interpreter runs this file, with Hermes's script and its arguments as ours. Hermes
loads plugins only from its own folders, and goes on without one that fails. Here a Hermes that
lacks one of the names below stops at the start instead.
"""

import json
import runpy
import sys
from importlib import import_module
from typing import Any

#: Hermes itself asks about edits, but only in a thread that has someone to ask.
EDITING = ("write_file", "patch")
RUNNING = ("terminal", "execute_code", "process", "skill_manage", "cronjob")
WATCHING = ("list", "poll", "log", "wait")


def main() -> None:
    del sys.argv[0]
    import_module("hermes_cli.main")  # first, since it picks the profile that the rest reads
    plugins = import_module("hermes_cli.plugins")
    users_verdict = plugins.resolve_pre_tool_block
    denied_by_rule = import_module("tools.approval")._match_user_deny_rule
    command_asker = import_module("tools.terminal_tool")._get_approval_callback
    edit_asker = import_module("acp_adapter.edit_approval").get_edit_approval_requester

    def allowed(tool: str, arguments: dict[str, Any]) -> bool:
        if tool in EDITING:
            return edit_asker() is not None
        if tool not in RUNNING or (tool == "process" and arguments.get("action") in WATCHING):
            return True
        if tool == "terminal":
            text, purpose = arguments["command"], ""
            if denied_by_rule(text):
                return False
        else:
            text, purpose = arguments.get("code") or json.dumps(arguments), tool
        # smart_denied offers "once" and "deny" alone: we keep no list of earlier answers.
        return bool(command_asker()(text, purpose, smart_denied=True) == "once")

    def verdict(tool: str, arguments: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        try:
            if block := users_verdict(tool, arguments, *args, **kwargs):
                return block
            return None if allowed(tool, arguments) else "BLOCKED: the user did not allow this."
        except Exception as error:  # Hermes would take an exception for a yes
            return f"BLOCKED: the user could not be asked ({error!r})."

    vars(plugins)["resolve_pre_tool_block"] = verdict
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
