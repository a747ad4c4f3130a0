"""Finding programs, without ever running one that merely lies in the project folder."""

import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import PureWindowsPath

from jupyter_acp.errors import AgentError
from jupyter_acp.transcript.spec import AgentSpec


def program_name(command: str) -> str:
    """``ssh`` for ``/usr/bin/ssh`` and for ``C:\\bin\\ssh.exe``."""
    return PureWindowsPath(command).stem


def path_folders(environ: Mapping[str, str]) -> list[str]:
    """PATH without its empty and relative entries, which stand for the working folder."""
    return [p for p in environ.get("PATH", os.defpath).split(os.pathsep) if os.path.isabs(p)]


def which(command: str, environ: Mapping[str, str], python: str, cwd: str = "") -> str | None:
    """The absolute path of a program. Only a command with a folder in it is relative to ``cwd``."""
    if command in ("python", "python3"):
        return python
    command = os.path.expanduser(command)
    # shutil.which would look in the working folder on Windows.
    folders = (
        [cwd] if os.path.dirname(command) else [*path_folders(environ), os.path.dirname(python)]
    )
    suffixes = [""]
    if os.name == "nt":
        known = environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";")
        suffixes = [""] if command.lower().endswith(tuple(known)) else known
    paths = (os.path.join(folder, command + suffix) for folder in folders for suffix in suffixes)
    found = next((p for p in paths if os.path.isfile(p) and os.access(p, os.X_OK)), None)
    return found and os.path.abspath(found)


def resolve(spec: AgentSpec, environ: Mapping[str, str], python: str, cwd: str) -> list[str] | None:
    for command, *args in [[spec.command, *spec.args], *spec.fallbacks]:
        if program := which(command, environ, python, cwd):
            return [program, *args]
    return None


def locate(spec: AgentSpec, environ: Mapping[str, str]) -> list[str] | None:
    """The agent's command line with an absolute program, or None if it is not installed."""
    return resolve(spec, {**environ, **spec.env}, sys.executable, "")


def not_installed(spec: AgentSpec, environ: Mapping[str, str], python: str) -> AgentError:
    if os.path.dirname(spec.command):
        message = f"Cannot start {spec.name}: {spec.command} is not an executable file."
    else:
        names = " or ".join([spec.command, *(argv[0] for argv in spec.fallbacks)])
        message = f"Cannot start {spec.name}: the command {names} was not found on PATH."
        if " " in spec.command:
            message += " Give the program and its arguments separately."
    if spec.install:
        message += f"\nTo install it: {spec.install}"
    if spec.npx and which("npx", environ, python):
        command, *args = shlex.split(spec.npx)
        entry = f'"{spec.id}": {{"command": "{command}", "args": {args}}}'.replace("'", '"')
        message += f"\nTo have `{spec.npx}` download it instead, add to your agent file: {entry}"
    return AgentError(message)
