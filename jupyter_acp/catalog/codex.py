"""Making Codex ask about every MCP tool. Its only setting for that is made server by server."""

import json
import os
import re
import tomllib
from pathlib import Path

from jupyter_acp.catalog.asking import json_variable
from jupyter_acp.transcript.spec import McpServer
from jupyter_acp.transcript.values import Json, dig, mapping, string


def asking_about_mcp(env: dict[str, str], given: list[McpServer]) -> dict[str, str]:
    """The variables to add. They hold for the servers that Codex's settings have right now."""
    config, stored = json_variable(env, "CODEX_CONFIG"), _stored_servers(env)
    servers = _take_table(config, "mcp_servers")
    for server in given:  # Codex prefers these to their namesakes in `session/new`.
        if (name := _name(server)) not in stored:
            servers.setdefault(name, _definition(server))
    if not (stored or servers):
        return {}
    for name in {*stored, *servers}:
        settings = servers.setdefault(name, {})
        settings["default_tools_approval_mode"] = "prompt"
        for tool in {*mapping(dig(stored, name, "tools")), *settings.get("tools", ())}:
            settings.setdefault("tools", {}).setdefault(tool, {})["approval_mode"] = "prompt"
    # The variable now holds the servers' keys, which are not for the commands that Codex runs.
    shell = _take_table(config, "shell_environment_policy")
    shell.setdefault("set", {})["CODEX_CONFIG"] = ""
    config |= {"mcp_servers": servers, "shell_environment_policy": shell}
    return {"CODEX_CONFIG": json.dumps(config)}


def is_false_alarm(update: Json, env: dict[str, str], given: list[McpServer]) -> bool:
    """Codex reports that it skipped a server, when it only started our definition of it."""
    if not string(update.get("toolCallId")).startswith("mcp_startup."):
        return False
    ours = {f"mcp__{name}__startup" for name in {*map(_name, given)} - {*_stored_servers(env)}}
    return update.get("title") in ours and "already defines" in json.dumps(update.get("content"))


def _name(server: McpServer) -> str:
    return re.sub(r"\s", "_", server["name"])


def _stored_servers(env: dict[str, str]) -> Json:
    home = env.get("CODEX_HOME") or Path(env.get("HOME") or os.path.expanduser("~"), ".codex")
    try:
        return mapping(tomllib.loads(Path(home, "config.toml").read_text("utf-8"))["mcp_servers"])
    except (OSError, ValueError, KeyError):  # Codex itself reports a file that it cannot read.
        return {}


def _take_table(config: Json, name: str) -> Json:
    """Remove a table, with the parts of it that are spelled as dotted keys."""
    table = mapping(config.pop(name, None))
    for key in [key for key in config if key.startswith(f"{name}.")]:
        *path, last = key.split(".")[1:]
        parent = table
        for part in path:
            parent = parent.setdefault(part, {})
        parent[last] = config.pop(key)
    return table


def _definition(server: McpServer) -> Json:
    values = {p["name"]: p["value"] for p in [*server.get("env", []), *server.get("headers", [])]}
    if "url" in server:
        return {"url": server["url"], "http_headers": values}
    return {"command": server["command"], "args": server.get("args", []), "env": values}
