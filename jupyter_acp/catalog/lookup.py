"""From what the user calls an agent to its description."""

import copy
import difflib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jupyter_acp.catalog.agent_file import agent_file_path, user_specs
from jupyter_acp.catalog.presets import PRESETS, fold
from jupyter_acp.catalog.programs import locate, program_name
from jupyter_acp.errors import NotFoundError, UsageError
from jupyter_acp.transcript.spec import AgentSpec

#: Programs whose name says nothing about the agent that they run.
_RUNNER = re.compile(r"python[\d.]*|py|node|deno|bun|bunx|npx|uv|uvx|pipx|run|(ba|z)?sh|env|ssh")


@dataclass(frozen=True)
class AgentInfo:
    id: str
    name: str
    installed: bool
    enabled: bool
    preset: bool
    install: str | None
    login: str | None


def load(path: Path | None = None) -> dict[str, AgentSpec]:
    """Every agent by id, disabled ones too. The user's file is read each time."""
    return copy.deepcopy(PRESETS) | user_specs(path)


def survey(environ: Mapping[str, str]) -> list[AgentInfo]:
    """Every agent, and whether it is installed."""
    return [
        AgentInfo(s.id, s.name, bool(locate(s, environ)), s.enabled, s.preset, s.install, s.login)
        for s in load().values()
    ]


def choose(
    agent: str | None,
    command: Sequence[str] | None,
    environ: Mapping[str, str],
    path: Path | None = None,
) -> AgentSpec:
    """The agent that a caller means by a name, by a command, or by neither."""
    if command is not None:
        if agent or not command:
            raise UsageError(
                "Give either an agent's name or a command, as a list: command=['agent', '--acp'] "
                "in Python, or `%acp start -- agent --acp`."
            )
        return command_spec(command)
    agent = agent or default_agent(environ)
    if not agent:
        raise UsageError(
            "Name an agent, as in `%acp start demo` or, in a shell, `--agent demo`. "
            "`%acp agents` and `jupyter acp agents` list them."
        )
    return find(agent, path)


def find(name: str, path: Path | None = None) -> AgentSpec:
    """The enabled agent with that id or alias."""
    path = path or agent_file_path()
    spec = named(name, path)
    if not spec.enabled:
        raise UsageError(
            f'The agent {spec.id} is disabled. Set its "enabled" to true in {path}.',
        )
    return spec


def named(name: str, path: Path | None = None) -> AgentSpec:
    """The agent with that id or alias, even if it is disabled."""
    path = path or agent_file_path()
    specs = load(path).values()
    known = {fold(alias): spec for spec in specs for alias in spec.aliases}
    known |= {fold(spec.id): spec for spec in specs}
    spec = known.get(fold(name))
    if spec is None:
        close = dict.fromkeys(known[n].id for n in difflib.get_close_matches(fold(name), known))
        guess = f" Did you mean {' or '.join(close)}?" if close else ""
        raise NotFoundError(
            f"There is no agent named {name!r}.{guess} The agents are "
            f"{', '.join(s.id for s in specs if s.enabled)}. Add your own in {path}."
        )
    return spec


def default_agent(environ: Mapping[str, str]) -> str | None:
    return environ.get("JUPYTER_ACP_AGENT", "").strip() or None


def command_spec(argv: Sequence[str | os.PathLike[str]]) -> AgentSpec:
    """A command that the user names. It runs as it is."""
    if isinstance(argv, str) or not argv:
        raise UsageError('A command is a list of words, such as ["python", "agent.py"].')
    words = [os.fspath(word) for word in argv]
    name, remote = _name(words), program_name(words[0]) == "ssh"
    return AgentSpec(name, name, words[0], words[1:], trusted=True, remote=remote)


def _name(words: list[str]) -> str:
    for before, word in zip(["", *words], words, strict=False):
        if before == "-m":
            return word.removesuffix(".__main__").rpartition(".")[2]
        name = program_name(re.sub(r"(?<=\w)@(latest|[\d.]+)$", "", word))
        if re.fullmatch(r"\w[\w.@-]*", name) and not _RUNNER.fullmatch(name) and before != "-c":
            return name
    return program_name(words[0])
