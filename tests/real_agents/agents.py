"""The pinned agents: how to install them, and how to start them against the scripted model."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.real_agents import settings, tools

CACHE = Path(
    os.environ.get("JUPYTER_ACP_TEST_AGENTS") or Path.home() / ".cache/jupyter-acp/agents"
).resolve()
#: One Node, from npm, that satisfies every agent below.
NODE = "node@24.24.0"


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    env: dict[str, str]


@dataclass(frozen=True)
class Agent:
    name: str
    packages: tuple[str, ...]
    command: tuple[str, ...]
    configure: Callable[[str | None, bool], settings.Config]
    tools: tools.Tools
    from_npm: bool = True

    def install(self) -> None:
        target = CACHE / self.name
        if self.from_npm:
            _npm_install(CACHE / "node", NODE)
            _npm_install(target, *self.packages)
        elif not _has(target, *self.packages):
            uv = [sys.executable, "-m", "uv"]
            subprocess.run([*uv, "venv", "--clear", "-p", sys.executable, target], check=True)
            subprocess.run([*uv, "pip", "install", "-p", target, *self.packages], check=True)
            _stamp(target).write_text(" ".join(self.packages))

    def launch(self, cache: Path, home: Path, model_url: str | None, *, ask: bool = True) -> Launch:
        """Write the agent's settings into ``home``; return argv and a complete environment.

        ``model_url=None`` leaves the agent without credentials. ``ask=False`` leaves its
        permission settings as shipped, instead of asking before edits and commands.
        """
        config = self.configure(model_url, ask)
        for name, content in config.files.items():
            path = home / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
        bin_dir = cache / self.name / ("node_modules/.bin" if self.from_npm else "bin")
        folders = [str(bin_dir), str(cache / "node/node_modules/.bin"), "/usr/bin", "/bin"]
        (home / "tmp").mkdir(parents=True, exist_ok=True)
        env = {"HOME": str(home), "TMPDIR": str(home / "tmp"), "PATH": os.pathsep.join(folders)}
        env |= {"LANG": "C.UTF-8", "SHELL": "/bin/bash", "DO_NOT_TRACK": "1", **config.env}
        return Launch([str(bin_dir / self.command[0]), *self.command[1:]], env)


def installed(name: str) -> bool:
    """Whether ``CACHE`` holds the agent at its pinned version."""
    agent = AGENTS[name]
    has_node = not agent.from_npm or _has(CACHE / "node", NODE)
    return has_node and _has(CACHE / name, *agent.packages)


def _stamp(target: Path) -> Path:
    """Written last, so that a broken-off install does not count."""
    return target / "installed.txt"


def _has(target: Path, *packages: str) -> bool:
    return _stamp(target).exists() and _stamp(target).read_text() == " ".join(packages)


def _npm_install(target: Path, *packages: str) -> None:
    if _has(target, *packages):
        return
    target.mkdir(parents=True, exist_ok=True)
    options = ["--prefix", str(target), "--save-exact", "--no-audit", "--no-fund"]
    subprocess.run(["npm", "install", *options, "--loglevel=error", *packages], check=True)
    _stamp(target).write_text(" ".join(packages))


_ALL = [
    Agent(
        "opencode", ("opencode-ai@1.19.5",), ("opencode", "acp"), settings.opencode, tools.OPENCODE
    ),
    Agent(
        "claude",
        ("@agentclientprotocol/claude-agent-acp@0.117.1",),
        ("claude-agent-acp",),
        settings.claude,
        tools.CLAUDE,
    ),
    Agent(
        "codex",
        ("@agentclientprotocol/codex-acp@2.14.1", "@openai/codex@0.177.4"),
        ("codex-acp",),
        settings.codex,
        tools.CODEX,
    ),
    Agent(
        "pi",
        ("pi-acp@0.0.34", "@earendil-works/pi-coding-agent@1.11.0"),
        ("pi-acp",),
        settings.pi,
        tools.PI,
    ),
    Agent(
        "gemini", ("@google/gemini-cli@0.72.0",), ("gemini", "--acp"), settings.gemini, tools.GEMINI
    ),
    Agent(
        "codebuddy",
        ("@tencent-ai/codebuddy-code@2.192.0",),
        ("codebuddy", "--acp"),
        settings.codebuddy,
        tools.CODEBUDDY,
    ),
    Agent("kimi", ("@moonshot-ai/kimi-code@2.11.1",), ("kimi", "acp"), settings.kimi, tools.KIMI),
    Agent(
        "hermes",
        ("hermes-agent[acp,mcp]==0.19.0",),
        ("hermes", "acp"),
        settings.hermes,
        tools.HERMES,
        from_npm=False,
    ),
]
AGENTS = {agent.name: agent for agent in _ALL}
