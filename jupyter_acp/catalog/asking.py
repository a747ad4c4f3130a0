"""Making an agent ask before it edits or runs anything, where it has no mode for that.

Each function here has the agent load one of the files in ``addons/``, by changing its command
line or environment. Nothing is written to the agent's own settings.
"""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path

from jupyter_acp.catalog.programs import program_name, which
from jupyter_acp.errors import AgentError, UsageError
from jupyter_acp.transcript.spec import AgentSpec
from jupyter_acp.transcript.values import Json, dig, string

_ADDONS = Path(__file__).with_name("addons")
#: The argument of a request in which an add-on sends the call. No model can choose its text.
_ENVELOPES = {"pi": "message", "hermes": "description"}


def switch_on(spec: AgentSpec, argv: list[str], env: dict[str, str], python: str) -> None:
    """Change ``argv`` and ``env`` in place, or raise if the agent cannot be made to ask."""
    if not spec.can_ask:
        raise needs_trust(spec, "no way to make it ask is known")
    if spec.ask_addon:
        if spec.remote:
            raise needs_trust(spec, "it can be made to ask only on this machine")
        _LOADERS[spec.ask_addon](spec, argv, env, python)


def unwrap(spec: AgentSpec, call: Json) -> Json:
    """The call that our add-on asks about, or else ``call`` itself."""
    if spec.ask_addon == "opencode" and not call.get("rawInput"):
        # About a read or an MCP tool, it asks with blanks for what it has already reported.
        return {key: value for key, value in call.items() if value}
    envelope = _ENVELOPES.get(spec.ask_addon or "")
    text = string(dig(call, "rawInput", envelope)) if envelope else ""
    if text.startswith("jupyter-acp:{"):
        return dict(json.loads(text.removeprefix("jupyter-acp:")))
    return call


def needs_trust(spec: AgentSpec, reason: str) -> UsageError:
    return UsageError(
        f"{spec.name} may edit files and run commands without asking, and {reason}. To run it as "
        'it is, start it with --trust (trust=True in Python), or set "trusted": true for '
        f"{spec.id} in your agent file."
    )


def _opencode(spec: AgentSpec, argv: list[str], env: dict[str, str], python: str) -> None:
    if env.get("OPENCODE_PURE", "").lower() in ("1", "true") or "--pure" in argv:
        raise needs_trust(spec, "in pure mode it does not load the plugin that makes it ask")
    config = json_variable(env, "OPENCODE_CONFIG_CONTENT")
    config["plugin"] = [*config.get("plugin", []), (_ADDONS / "opencode.js").as_uri()]
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config, ensure_ascii=False)
    # Spelled as globs, these are added after the user's "edit" and "bash" and do not replace them.
    guards = {"edi?": "deny", "bas?": "deny"}
    env["OPENCODE_PERMISSION"] = json.dumps(json_variable(env, "OPENCODE_PERMISSION") | guards)
    # Before it loads any plugin, opencode waits for an npm install of its own, which retries for
    # over two minutes without a network. The plugin keeps these two from its commands.
    env |= {"npm_config_fetch_retries": "0", "npm_config_fetch_timeout": "10000"}


def json_variable(env: dict[str, str], name: str) -> Json:
    if not env.get(name):
        return {}
    import json5

    try:
        value = json5.loads(env[name])
    except ValueError as error:
        raise UsageError(f"The variable {name} is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise UsageError(f"The variable {name} must hold a JSON object.")
    return value


def _pi(spec: AgentSpec, argv: list[str], env: dict[str, str], python: str) -> None:
    command = env.get("PI_ACP_PI_COMMAND") or "pi"
    pi = which(command, env, python)
    if pi is None:
        raise AgentError(
            f"Cannot start {spec.name}: the command {command} was not found on PATH.\n"
            f"To install it: {spec.install}"
        )
    env["JUPYTER_ACP_PI"] = pi
    env["JUPYTER_ACP_PI_EXTENSION"] = str(_ADDONS / "pi.js")
    env["PI_ACP_PI_COMMAND"] = str(_ADDONS / ("pi.cmd" if os.name == "nt" else "pi.sh"))


def _hermes(spec: AgentSpec, argv: list[str], env: dict[str, str], python: str) -> None:
    with open(argv[0], "rb") as script:
        shebang = re.fullmatch(
            r"#!(/\S*/python[\d.]*)( -\w+)?\s*", os.fsdecode(script.readline(500))
        )
    if not shebang or not program_name(argv[0]).startswith("hermes"):
        raise needs_trust(
            spec,
            f"it can be made to ask only when its command is the script in its own Python "
            f"environment (bin/hermes), which {argv[0]} is not",
        )
    # -P, or the add-on's folder would come first among Hermes's imports.
    argv[:0] = [shebang[1], "-P", str(_ADDONS / "hermes.py")]


_LOADERS: dict[str, Callable[[AgentSpec, list[str], dict[str, str], str], None]] = {
    "opencode": _opencode,
    "pi": _pi,
    "hermes": _hermes,
}
