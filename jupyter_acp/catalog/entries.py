"""Checking one entry of the agent file, and merging it with its preset."""

import difflib
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, get_args
from urllib.parse import urlsplit

from jupyter_acp.catalog.presets import preset_named
from jupyter_acp.catalog.programs import program_name
from jupyter_acp.errors import ConfigError
from jupyter_acp.transcript.spec import AgentEntry, AgentSpec, ToolParseMode

#: Takes a value and its place in the file, and returns the value for the ``AgentSpec``.
Check = Callable[[Any, str], Any]


def _expect(what: str, test: Callable[[Any], object]) -> Check:
    def check(value: Any, at: str) -> Any:
        # The value is left out of the message, since it may be a secret.
        if not test(value):
            raise ConfigError(f"{at} must be {what}.")
        return value

    return check


def _one_of(*choices: str) -> Check:
    return _expect(f"one of {', '.join(choices)}", lambda v: v in choices)


def _optional(check: Check) -> Check:
    return lambda value, at: None if value is None else check(value, at)


def _list_of(check: Check) -> Check:
    return lambda value, at: [check(v, f"{at}[{i}]") for i, v in enumerate(_list(value, at))]


def _object_of(check: Check) -> Check:
    return lambda value, at: {k: check(v, f"{at}.{k}") for k, v in an_object(value, at).items()}


an_object = _expect("an object: { ... }", lambda v: isinstance(v, dict))
_list = _expect("a list: [ ... ]", lambda v: isinstance(v, list))
_flag = _expect("true or false, without quotes", lambda v: isinstance(v, bool))
_text = _expect("a string in quotes", lambda v: isinstance(v, str))
_word = _expect("a string that is not empty", lambda v: isinstance(v, str) and v.strip())
_size = _expect("a whole number above 0", lambda v: type(v) is int and v > 0)
_setting = _expect("a string, true or false", lambda v: isinstance(v, str | bool))


def _path(value: Any, at: str) -> str:
    # In JSON, the backslashes of "C:\tools\bin" make a tab and a backspace.
    if any(character < " " for character in _word(value, at)):
        raise ConfigError(f"{at} holds a control character. Write each backslash twice.")
    return str(value)


def _url(value: Any, at: str) -> str:
    try:
        if urlsplit(_word(value, at)).scheme in ("http", "https"):
            return str(value)
    except ValueError as error:
        raise ConfigError(f"{at} is not a URL: {error}.") from None
    raise ConfigError(f"{at} must start with http:// or https://.")


def _variables(value: Any, at: str) -> dict[str, str]:
    variables: dict[str, str] = _object_of(_text)(value, at)
    if any(not name or "=" in name for name in variables):
        raise ConfigError(f'{at} must have the form {{"NAME": "value"}}.')
    return variables


def _fields(
    value: Any, at: str, checks: dict[str, Check], needed: Collection[str] = ()
) -> AgentEntry:
    for key in an_object(value, at):
        if key not in checks:
            close = " or ".join(difflib.get_close_matches(key, checks, n=2))
            hint = f"Did you mean {close}?" if close else f"The keys are {', '.join(checks)}."
            raise ConfigError(f"{at}.{key} is not a known key. {hint}")
    for key in needed:
        if key not in value:
            raise ConfigError(f'{at} needs a "{key}".')
    return {key: checks[key](item, f"{at}.{key}") for key, item in value.items()}


def _pairs(value: Any, at: str) -> list[AgentEntry]:
    """Variables or headers, from an object or from the protocol's own list."""
    if isinstance(value, list):
        checks = {"name": _word, "value": _text}
        return [_fields(v, f"{at}[{i}]", checks, checks) for i, v in enumerate(value)]
    return [{"name": name, "value": text} for name, text in _variables(value, at).items()]


def _mcp_server(value: Any, at: str) -> AgentEntry:
    if "url" in an_object(value, at):
        checks = {"name": _word, "type": _one_of("http", "sse"), "url": _url, "headers": _pairs}
        return {"type": "http", "headers": [], **_fields(value, at, checks, ["name"])}
    checks = {"name": _word, "type": _one_of("stdio"), "command": _path}
    checks |= {"args": _list_of(_text), "env": _pairs}
    server = {"args": [], "env": [], **_fields(value, at, checks, ["name", "command"])}
    server.pop("type", None)
    return server


def _mcp_servers(value: Any, at: str) -> list[AgentEntry]:
    if isinstance(value, dict):
        named = _object_of(an_object)(value, at)
        return [_mcp_server({"name": name, **v}, f"{at}.{name}") for name, v in named.items()]
    servers: list[AgentEntry] = _list_of(_mcp_server)(value, at)
    names = [server["name"] for server in servers]
    for name in names:
        if names.count(name) > 1:
            raise ConfigError(f"{at} has two servers named {name}.")
    return servers


_KEYS: dict[str, Check] = {
    "name": _word,
    "enabled": _flag,
    "command": _path,
    "args": _list_of(_text),
    "env": _variables,
    "forward_env": _list_of(_word),
    "cwd": _optional(_path),
    "trusted": _flag,
    "remote": _flag,
    "stdio_buffer_limit_bytes": _optional(_size),
    "tool_parse_mode": _one_of(*get_args(ToolParseMode)),
    "model": _optional(_word),
    "mode": _optional(_word),
    "effort": _optional(_word),
    "config": _object_of(_setting),
    "models": _list_of(_word),
    "mcp_servers": _mcp_servers,
    "extra_folders": _list_of(_path),
    "allow": _list_of(_word),
    "deny": _list_of(_word),
    "install": _optional(_word),
    "login": _optional(_word),
}
_ZED_NAMES = {"default_model": "model", "default_mode": "mode", "default_config_options": "config"}
_ZED_ONLY = {"type", "favorite_models", "favorite_config_option_values", "ignore_system_version"}


def in_our_words(id: str, entry: Any) -> AgentEntry:
    """The entry with Zed's keys renamed to ours, or dropped where they only concern Zed."""
    for theirs, ours in _ZED_NAMES.items():
        if theirs in an_object(entry, id) and ours in entry:
            raise ConfigError(f"{id} has both {ours} and {theirs}. Keep one.")
    return {_ZED_NAMES.get(key, key): v for key, v in entry.items() if key not in _ZED_ONLY}


def in_the_words_of(id: str, stored: Any, entry: AgentEntry) -> AgentEntry:
    """The entry with its keys spelled as in the `stored` one, whose Zed-only keys it keeps."""
    spelling = {_ZED_NAMES.get(key, key): key for key in an_object(stored, id)}
    kept = {key: value for key, value in stored.items() if key in _ZED_ONLY}
    return kept | {spelling.get(_ZED_NAMES.get(key, key), key): v for key, v in entry.items()}


def to_spec(id: str, entry: Any) -> AgentSpec:
    if not id.strip():
        raise ConfigError("An agent's name cannot be empty.")
    if id in _KEYS and not isinstance(entry, dict):
        raise ConfigError(
            f'{id} belongs inside an agent\'s entry: {{"my-agent": {{"{id}": ...}}}}.'
        )
    fields = _fields(in_our_words(id, entry), id, _KEYS)
    if "command" in fields:
        fields.setdefault("remote", program_name(fields["command"]) == "ssh")
    preset = preset_named(id)
    if preset is None:
        if "command" not in fields:
            raise ConfigError(f'{id} needs a "command", since no preset has that name.')
        return AgentSpec(**{"id": id, "name": id, "trusted": True, **fields})
    if "command" in fields or "args" in fields:
        fields |= {"fallbacks": [], "npx": None}
    fields["forward_env"] = [*preset.forward_env, *fields.get("forward_env", [])]
    return replace(preset, **fields)
