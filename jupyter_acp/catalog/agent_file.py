"""Reading and writing the user's agent file."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_config_dir

from jupyter_acp.catalog import entries, json_text
from jupyter_acp.catalog.presets import fold, preset_named
from jupyter_acp.errors import ConfigError, NotFoundError
from jupyter_acp.storage import replace_file
from jupyter_acp.transcript.spec import AgentEntry, AgentSpec

_ZED_BLOCK = "agent_servers"


def agent_file_path() -> Path:
    return Path(jupyter_config_dir(), "acp_agents.json")


def user_entries(path: Path | None = None) -> dict[str, AgentEntry]:
    """What the file says of each agent, by id, in the form that ``save`` takes.

    ``path`` is for the file of a caller whose Jupyter configuration is not this process's.
    """
    path = path or agent_file_path()
    with _naming(path):
        return _parse(_read(path))


def user_specs(path: Path | None = None) -> dict[str, AgentSpec]:
    return {id: entries.to_spec(id, entry) for id, entry in user_entries(path).items()}


def save(id: str, entry: AgentEntry) -> None:
    """Add an agent's entry or replace it whole. The rest of the file stays as it is written."""
    save_all({id: entry})


def save_all(changed: dict[str, AgentEntry]) -> None:
    for id, entry in changed.items():
        entries.to_spec(id, entry)
    with _naming(agent_file_path()), _lock():
        text = _read(agent_file_path())
        for id, entry in changed.items():
            member = _member(text, id)
            text = (
                json_text.replace(text, member, entry)
                if member
                else json_text.append(text, id, entry)
            )
        _write(text)


def remove(id: str) -> None:
    """Reset a preset, or delete one of the user's own agents."""
    with _naming(agent_file_path()), _lock():
        text = _read(agent_file_path())
        if member := _member(text, id):
            _write(json_text.delete(text, member))
        elif not preset_named(id):
            raise NotFoundError(f"There is no agent named {id!r} in {agent_file_path()}.")


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        message = f"line {line} is not UTF-8. Save the file as UTF-8."
        raise ConfigError(f"{path}: {message}") from None
    except (ConfigError, OSError) as error:
        raise ConfigError(f"{path}: {error}") from None


@contextmanager
def _lock() -> Iterator[None]:
    """Kernels and the server may save at the same time."""
    from filelock import FileLock

    with FileLock(agent_file_path().with_suffix(".lock")):
        yield


def _read(path: Path) -> str:
    """The file's text, with the outer braces that an empty file or a pasted block lacks."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        text = ""
    first = next(json_text.tokens(text), None)
    # No line is added at the top, so that errors give the file's own line numbers.
    return text if first and first[0] in ("{", "[") else f"{{{text.rstrip()}\n}}\n"


def _write(text: str) -> None:
    _parse(text)
    path = agent_file_path().resolve()  # a link into the user's dotfiles stays a link
    replace_file(path, text.encode(), secret=True)


def _parse(text: str) -> dict[str, AgentEntry]:
    top = entries.an_object(_decode(text), "The file")
    pasted = entries.an_object(top.pop(_ZED_BLOCK, {}), _ZED_BLOCK)
    found: dict[str, AgentEntry] = {}
    written: dict[str, str] = {}
    for key, entry in [*top.items(), *pasted.items()]:
        id = entries.to_spec(key, entry).id
        if fold(id) in written:
            raise ConfigError(f"{written[fold(id)]} and {key} name the same agent. Keep one.")
        written[fold(id)] = key
        found[id] = entries.in_our_words(key, entry)
    return found


def _decode(text: str) -> Any:
    if text == "{\n}\n":  # no file, which is usual and so should not cost an import
        return {}
    import json5

    # JSON5 would read "C:\Users\me" as "C:Usersme", without complaint.
    for token in json_text.tokens(text):
        if set(re.findall(r"\\(.)", token[0])) - set("\"'\\/bfnrtu"):
            line = text.count("\n", 0, token.start()) + 1
            raise ConfigError(f"line {line} has an unknown escape. Write each backslash twice.")
    try:
        return json5.loads(text, object_pairs_hook=_without_duplicates)
    except ValueError as error:
        problem = re.sub(r"^<string>:(\d+) ", r"line \1: ", str(error))
        raise ConfigError(f"{problem}. Check the commas, quotes and brackets there.") from None


def _without_duplicates(pairs: Iterable[tuple[str, Any]]) -> AgentEntry:
    result: AgentEntry = {}
    for key, value in pairs:
        if key in result:
            raise ConfigError(f'the key "{key}" is given twice in one object. Keep one.')
        result[key] = value
    return result


def _member(text: str, id: str) -> json_text.Member | None:
    _decode(text)  # a file with a syntax error cannot be edited safely
    found = json_text.members(text)
    for block in [member for member in found if member.key == _ZED_BLOCK]:
        found += json_text.members(text, block.value)
    return next((member for member in found if _identity(member.key) == _identity(id)), None)


def _identity(name: str) -> str:
    preset = preset_named(name)
    return fold(preset.id if preset else name)
