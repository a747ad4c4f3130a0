"""Keeping an agent's own tools from files that a rule denies, where they do not read through us.

Agents with an add-on ask about each read instead. Nothing here loosens a setting.
"""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from jupyter_acp.catalog.launch import Launch
from jupyter_acp.transcript.values import Json


@dataclass(frozen=True)
class Barrier:
    arguments: list[str] = field(default_factory=list)
    #: The text of a file whose path is to follow the arguments.
    policy: str = ""
    #: Claude's own settings, for one conversation.
    settings: Json = field(default_factory=dict)


def barrier(launch: Launch, patterns: list[str]) -> Barrier:
    make = _MAKERS.get(launch.spec.quirks.read_barrier)
    if not (make and patterns and launch.must_ask and not launch.spec.remote):
        return Barrier()
    return make([_plain(pattern, launch.cwd) for pattern in patterns], launch.cwd)


def needs_restart(launch: Launch, before: list[str], now: list[str]) -> bool:
    """An agent learns of these patterns only when its process starts."""
    begins_asking = bool(launch.must_ask and launch.spec.ask_addon and now and not before)
    return begins_asking or barrier(launch, before) != barrier(launch, now)


def _plain(pattern: str, cwd: str) -> str:
    """From the session's folder if it lies there, and else from the root."""
    full = Path(os.path.normpath(os.path.join(cwd, os.path.expanduser(pattern))))
    return (full.relative_to(cwd) if full.is_relative_to(cwd) else full).as_posix()


def _claude(patterns: list[str], cwd: str) -> Barrier:
    """Its rules are in gitignore's syntax. It searches with commands, and would not ask."""
    globs = [f"/{each}" if os.path.isabs(each) else each for each in patterns]
    rules = [f"Read({'**' if glob == '.' else glob})" for glob in globs]
    return Barrier(settings={"permissions": {"deny": rules, "ask": ["Bash"]}})


def _gemini(patterns: list[str], cwd: str) -> Barrier:
    """Its rules search the JSON of a call's arguments, with RE2."""
    here = rf'({re.escape(cwd)}/|)([^/"][^"]*/|)'  # It refuses a `?` on a group that has a `*`.
    paths = "|".join(("" if os.path.isabs(each) else here) + _expression(each) for each in patterns)
    denied = {
        "grep_search": ".",
        "read_many_files": ".",
        "read_file": rf'(?i)"file_path":"({paths})["/]',
        "run_shell_command": rf"""(?i)"command":".*[ <"']({paths})[ /"'\\;|]""",
    }
    policy = "".join(
        f'[[rule]]\ndecision = "deny"\npriority = 999\ntoolName = "{tool}"\n'
        f"argsPattern = {json.dumps(expression, ensure_ascii=False)}\n"
        for tool, expression in denied.items()
    )
    return Barrier(["--admin-policy"], policy)


def _expression(glob: str) -> str:
    wild = {"**/": '([^"]*/|)', "**": '[^"]*', "*": '[^/"]*', "?": '[^/"]'}
    parts = re.findall(r"\*\*/?|\[[^]]+\]|.", "*" if glob == "." else glob)
    return "".join(wild.get(each) or (re.escape(each), wild["?"])[len(each) > 1] for each in parts)


_MAKERS: dict[str, Callable[[list[str], str], Barrier]] = {
    "claude": _claude,
    "gemini": _gemini,
    # It reads a file through us, but searches by itself.
    "codebuddy": lambda patterns, cwd: Barrier(["--disallowedTools", "Grep"]),
}
