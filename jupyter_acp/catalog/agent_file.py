"""Reading and writing the user's agent file."""

import copy
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_config_dir

from jupyter_acp.catalog import entries, json_text, redaction
from jupyter_acp.catalog.presets import fold, preset_named
from jupyter_acp.errors import ConfigError, NotFoundError, UsageError
from jupyter_acp.locks import Lock
from jupyter_acp.storage import replace_file, write_file
from jupyter_acp.transcript.spec import AgentEntry, AgentSpec

_ZED_BLOCK = "agent_servers"
_BOM = "\ufeff"


def agent_file_path() -> Path:
    return Path(jupyter_config_dir(), "acp_agents.json")


def user_entries(path: Path | None = None) -> dict[str, AgentEntry]:
    """What the file says of each agent, by id, in the form that ``save`` takes.

    ``path`` is for the file of a caller whose Jupyter configuration is not this process's.
    """
    path = path or agent_file_path()
    with _naming(path):
        return _entries(_decode(_Text(path).whole))


def user_specs(path: Path | None = None) -> dict[str, AgentSpec]:
    return {id: entries.to_spec(id, entry) for id, entry in user_entries(path).items()}


def save(id: str, entry: AgentEntry) -> None:
    """Add an agent's entry or replace it whole. A None keeps a variable's stored value."""
    save_all({id: entry})


def save_all(changed: dict[str, AgentEntry]) -> None:
    _require_distinct(changed)
    with _editing() as top:
        for id, entry in changed.items():
            block, key = _place(top, id)
            if id not in (key, _id(key)):
                raise UsageError(f"{id} and {key} name the same agent. To replace it, say {key}.")
            _store(block, key, redaction.restore(entry, block.get(key, {})))


def add(id: str, entry: AgentEntry) -> None:
    """Add an agent under an id that stands for no other."""
    with _editing() as top:
        block, key = _place(top, id)
        if key in block or preset_named(id):
            raise UsageError(
                f"{id} already names the agent {_id(key)}. Edit that one, or choose another id."
            )
        _store(block, key, entry)


def edit(id: str, change: Callable[[AgentEntry], AgentEntry]) -> None:
    """`change` is given the entry as the file has it now, and returns what it is to be."""
    with _editing() as top:
        block, key = _place(top, id)
        if key not in block and not preset_named(id):
            raise _missing(id)
        old = entries.in_our_words(key, block.get(key, {}))
        if (new := change(old)) != old:
            _store(block, key, new)


def remove(id: str) -> None:
    """Reset a preset, or delete one of the user's own agents."""
    with _editing() as top:
        block, key = _place(top, id)
        if key in block:
            del block[key]
        elif not preset_named(id):
            raise _missing(id)


def _missing(id: str) -> NotFoundError:
    return NotFoundError(f"There is no agent named {id!r} in {agent_file_path()}.")


def _place(top: dict[str, Any], id: str) -> tuple[dict[str, Any], str]:
    """The object that holds the agent's entry, and its key there. A new one goes in `top`."""
    if id == _ZED_BLOCK:
        raise UsageError(f"{id} is the name of Zed's block of agents. Choose another id.")
    found = [(block, key) for block in (top, top.get(_ZED_BLOCK, {})) for key in block]
    same = [(b, key) for b, key in found if key != _ZED_BLOCK and fold(_id(key)) == fold(_id(id))]
    return min(same, key=lambda place: place[1] != id, default=(top, id))


def _store(block: dict[str, Any], key: str, entry: AgentEntry) -> None:
    entries.to_spec(key, entry)
    block[key] = entries.in_the_words_of(key, block.get(key, {}), entry)


class _Text:
    """The file's text, with the outer braces that an empty file or a pasted block lacks."""

    def __init__(self, path: Path) -> None:
        try:
            text = path.read_bytes().decode()
        except FileNotFoundError:
            text = ""
        self._bom, text = _BOM * text.startswith(_BOM), text.removeprefix(_BOM)
        self._newline = newline = json_text.line_end(text)
        first = next(json_text.tokens(text), None)
        self._bare = first is not None and first[0] not in ("{", "[")
        if first is None:
            text += newline * (text[-1:] not in "\r\n") + f"{{{newline}}}{newline}"
        # No line is added at the top, so that errors give the file's own line numbers.
        self.whole = f"{{{text}{newline}}}" if self._bare else text

    def rewritten(self, old: dict[str, Any], new: dict[str, Any]) -> bytes:
        # The first entry of a file with no braces begins a line, as the others do.
        whole = f"{{{self._newline}{self.whole[1:]}" if self._bare else self.whole
        text = json_text.rewritten(whole, old, new)
        _entries(_decode(text))
        if self._bare:
            text = text[1:-1].removeprefix(self._newline).removesuffix(self._newline)
        return (self._bom + text).encode()


@contextmanager
def _editing() -> Iterator[dict[str, Any]]:
    """Gives all that the file holds, and then writes what has been changed in that."""
    path = agent_file_path()
    with ExitStack() as locked:
        with _naming(path):
            # Kernels and the server may save at the same time.
            locked.enter_context(Lock(path.with_suffix(".lock")))
            text = _Text(path)
            old = _decode(text.whole)
        yield (new := copy.deepcopy(old))
        if new != old:
            with _naming(path):
                adds_values = bool(redaction.stored_values(new) - redaction.stored_values(old))
                # A link into the user's dotfiles stays a link.
                target, data = path.resolve(), text.rewritten(old, new)
                if not path.exists() or (adds_values and _anyone_reads(path)):
                    replace_file(target, data, secret=True)
                else:
                    write_file(target, data)


def _anyone_reads(path: Path) -> bool:
    return bool(path.stat().st_mode & stat.S_IROTH)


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


def _entries(top: dict[str, Any]) -> dict[str, AgentEntry]:
    own = [(key, entry) for key, entry in top.items() if key != _ZED_BLOCK]
    written = [*own, *top.get(_ZED_BLOCK, {}).items()]
    _require_distinct(key for key, _ in written)
    return {entries.to_spec(key, e).id: entries.in_our_words(key, e) for key, e in written}


def _require_distinct(keys: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for key in keys:
        if (name := fold(_id(key))) in seen:
            raise ConfigError(f"{seen[name]} and {key} name the same agent. Keep one.")
        seen[name] = key


def _decode(text: str) -> dict[str, Any]:
    if text == "{\n}\n":  # no file, which is usual and so should not cost an import
        return {}
    import json5

    text = json_text.LINE_END.sub("\n", text)
    # JSON5 would read "C:\Users\me" as "C:Usersme", without complaint.
    for token in json_text.tokens(text):
        if set(re.findall(r"\\(.)", token[0])) - set("\"'\\/bfnrtu"):
            line = text.count("\n", 0, token.start()) + 1
            raise ConfigError(f"line {line} has an unknown escape. Write each backslash twice.")
    try:
        top: dict[str, Any] = json5.loads(text, object_pairs_hook=_without_duplicates)
    except ValueError as error:
        problem = re.sub(r"^<string>:(\d+) ", r"line \1: ", str(error))
        raise ConfigError(f"{problem}. Check the commas, quotes and brackets there.") from None
    entries.an_object(top, "The file")
    entries.an_object(top.get(_ZED_BLOCK, {}), _ZED_BLOCK)
    return top


def _without_duplicates(pairs: Iterable[tuple[str, Any]]) -> AgentEntry:
    result: AgentEntry = {}
    for key, value in pairs:
        if key in result:
            raise ConfigError(f'the key "{key}" is given twice in one object. Keep one.')
        result[key] = value
    return result


def _id(key: str) -> str:
    preset = preset_named(key)
    return preset.id if preset else key
