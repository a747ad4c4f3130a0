"""From an agent's description to all that the host needs to start it."""

import copy
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from jupyter_acp.catalog import asking, environment, programs
from jupyter_acp.catalog.environment import Secret
from jupyter_acp.catalog.folders.scanning import Finding
from jupyter_acp.errors import ConfigError, UsageError
from jupyter_acp.transcript.spec import AgentSpec, McpServer, NamedValue


@dataclass
class Launch:
    """It holds the values of secrets, so it stays in the host's memory."""

    #: With the values of variables and headers blank. Safe to log.
    spec: AgentSpec
    argv: list[str]
    #: The session's folder, which for a remote agent is on the other machine.
    cwd: str
    process_cwd: str
    env: dict[str, str] = field(repr=False)
    secrets: set[Secret] = field(default_factory=set, repr=False)
    mcp_servers: list[McpServer] = field(default_factory=list, repr=False)
    #: The yes that came with this start. It is stored only once the start has worked.
    agreed: tuple[Finding, ...] = field(default=(), repr=False)
    #: Where an agent that was started by name is looked up again before each process.
    agent_file: Path | None = None
    #: Whether each process is held to asking, as ``spec`` describes. With trust it is not.
    must_ask: bool = False


def prepare(
    spec: AgentSpec,
    *,
    environ: Mapping[str, str],
    cwd: str | None,
    python: str,
    env: Mapping[str, str] | None = None,
    trust: bool = False,
    here: str = "",
) -> Launch:
    """How to start an agent for a caller with that environment and interpreter, in ``here``."""
    given, here = {**spec.env, **(env or {})}, here or os.getcwd()
    folder = _session_folder(spec, cwd or spec.cwd, here)
    process_cwd = here if spec.remote else folder
    search = {**environ, **given}
    argv = programs.resolve(spec, search, python, process_cwd)
    if argv is None:
        raise programs.not_installed(spec, search, python)
    agent_env = environment.build(spec, environ, given, python)
    servers = [_located(server, spec, search, python, folder) for server in spec.mcp_servers]
    variables = [*agent_env.items(), *(pair for s in servers for pair in _server_values(s))]
    secrets = environment.secrets([*environ.items(), *variables])
    launch = Launch(_loggable(spec), argv, folder, process_cwd, agent_env, secrets, servers)
    if not (trust or spec.trusted):
        asking.switch_on(spec, launch.argv, launch.env, python)
        launch.must_ask = True
    return launch


def _session_folder(spec: AgentSpec, cwd: str | None, here: str) -> str:
    if spec.remote:
        if not cwd:
            raise UsageError(
                f"{spec.name} runs on another machine. Name its folder there, as an absolute "
                'path, with --cwd or with "cwd" in the agent file.'
            )
        return os.fspath(cwd)
    folder = os.path.normpath(os.path.join(here, os.path.expanduser(cwd or ".")))
    if not os.path.isdir(folder):
        problem = "is not a folder" if os.path.exists(folder) else "does not exist"
        raise UsageError(f"The working folder {folder} {problem}.")
    return folder


def _located(
    server: McpServer, spec: AgentSpec, environ: Mapping[str, str], python: str, cwd: str
) -> McpServer:
    """The protocol wants an absolute command. A remote agent's is on the other machine."""
    if "command" not in server or spec.remote:
        return server
    program = programs.which(server["command"], environ, python, cwd)
    if program is None:
        raise ConfigError(
            f"{spec.id}.mcp_servers.{server['name']}: the command {server['command']} was not "
            "found. Install it, or correct the agent file."
        )
    return {**server, "command": program}


def _pairs(server: McpServer) -> list[NamedValue]:
    return [*server.get("env", []), *server.get("headers", [])]


def _server_values(server: McpServer) -> list[tuple[str, str]]:
    url = server.get("url", "")
    pairs = [(p["name"], p["value"]) for p in _pairs(server)]
    return [*pairs, ("url", url), *parse_qsl(urlsplit(url).query)]


def _loggable(spec: AgentSpec) -> AgentSpec:
    servers = copy.deepcopy(spec.mcp_servers)
    for server in servers:
        for pair in _pairs(server):
            pair["value"] = ""
        if "url" in server:
            url = urlsplit(server["url"])
            server["url"] = url._replace(netloc=url.netloc.rpartition("@")[2], query="").geturl()
    return replace(spec, env=dict.fromkeys(spec.env, ""), mcp_servers=servers)
