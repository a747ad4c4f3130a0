"""`--allow` and `--deny` rules: `all`, `KIND`, `KIND:PATH-GLOB` and `execute:COMMAND`."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...errors import UsageError
from ...transcript.entries import TOOL_KINDS, WRITING_KINDS, ToolCall
from ...transcript.values import mapping, string
from . import shell
from .paths import Folders

NOTEBOOK_TOOLS = ("run_python", "read_notebook", "insert_cell", "edit_cell", "run_cell")
KINDS = ("all", *TOOL_KINDS, "notebook", *NOTEBOOK_TOOLS)
READING_KINDS = ("read", "search")
#: The kinds that a deny rule stops, besides its own.
_ALSO_DENIED = {"edit": WRITING_KINDS, "delete": ("move",), "read": READING_KINDS}


@dataclass(frozen=True)
class Rule:
    text: str
    kind: str
    pattern: str

    def allows(self, call: ToolCall, folders: list[str]) -> bool:
        """Only if all that the call touches matches."""
        kind, around = kind_of(call), Folders(folders)
        if not self._covers(kind):
            return False
        if self.kind == "execute" and self.pattern:
            return shell.is_exactly(shlex.split(self.pattern), call.command)
        if not self.pattern and self.kind not in (*WRITING_KINDS, *READING_KINDS):
            return True
        if not call.paths:
            return not self.pattern and kind in READING_KINDS
        names_guarded = bool(self.pattern) and around.is_guarded(self.pattern)
        return all(
            (around.matches(self.pattern, path) if self.pattern else around.holds(path))
            and (kind in READING_KINDS or names_guarded or not around.is_guarded(path))
            for path in call.paths
        )

    def denies(self, call: ToolCall, folders: list[str], start: str = "") -> bool:
        """If anything that the call touches matches, however it is spelled.

        A delegate's relative paths have a `start` of their own.
        """
        if not self.pattern:
            return self._stops(kind_of(call))
        if self.kind == "execute":
            return shell.may_run(shlex.split(self.pattern), call.command)
        around = Folders(folders)
        if call.kind == "search" and self._stops("search"):  # It shows lines of all below.
            searched = (_from(start, path) for path in call.paths or ["."])
            return any(around.may_hold(self.pattern, path) for path in searched)
        return any(
            self._stops(kind)
            and around.may_match(self.pattern, path, with_contents=kind in ("delete", "move"))
            for path, kind in _touched(call, around, start)
        )

    def _covers(self, kind: str) -> bool:
        return self.kind in ("all", kind) or (self.kind == "notebook" and kind in NOTEBOOK_TOOLS)

    def _stops(self, kind: str) -> bool:
        return self._covers(kind) or kind in _ALSO_DENIED.get(self.kind, ())


def parse_rules(texts: list[str]) -> list[Rule]:
    """A text with no pattern may list several kinds, as in `read,search`."""
    return [_parse(each) for text in texts for each in ([text] if ":" in text else text.split(","))]


def unreadable(deny: list[str]) -> list[str]:
    """The patterns of the files that these rules bar from reading. A bare `all` bars none."""
    barring = (rule for rule in parse_rules(deny) if rule.kind in (*READING_KINDS, "all"))
    return sorted({rule.pattern or "*" for rule in barring if rule.text != "all"})


def kind_of(call: ToolCall) -> str:
    return call.notebook_tool["name"] if call.notebook_tool else call.known_kind


def rule_for(call: ToolCall, folders: list[str]) -> str:
    """The narrowest rule that would allow `call`."""
    kind = kind_of(call)
    pattern = call.command if kind == "execute" and shell.simple_words(call.command) else ""
    if kind != "execute" and not call.notebook_tool and len(call.paths) == 1:
        path = Path(call.paths[0])
        pattern = str(path.relative_to(folders[0]) if path.is_relative_to(folders[0]) else path)
    candidates = [Rule(f"{kind}:{pattern}", kind, pattern)] * bool(pattern) + [Rule(kind, kind, "")]
    return next((rule.text for rule in candidates if rule.allows(call, folders)), "all")


def _from(folder: str, path: str) -> str:
    return os.path.join(folder, os.path.expanduser(path))


def _touched(call: ToolCall, around: Folders, start: str) -> Iterator[tuple[str, str]]:
    """Each path with the kind of use that is made of it. A command's are guessed from its words."""
    yield from ((_from(start, path), kind_of(call)) for path in call.paths)
    given = mapping(call.raw_input)
    places = [_from(start, string(given.get("cwd") or given.get("workdir")))]
    for entered in shell.folders_entered(call.command):
        places.append(_from(places[-1], entered))
    # `cd build && rm *` spares the folder that it starts in.
    wild_places = (call.command.startswith("cd ") and places[1:]) or places
    for word, kind, wild in dict.fromkeys(shell.files_named(call.command)):
        name = os.path.expanduser(word)
        paths = [os.path.join(place, name) for place in places if name]
        for path in [*paths, *(around.expand(name, wild_places) if wild else ())]:
            yield from [(path, kind), (path, "read")]


def _parse(text: str) -> Rule:
    kind, colon, pattern = (part.strip() for part in text.partition(":"))
    if kind not in KINDS:
        raise UsageError(
            f"{text!r} is not a rule. Write KIND, KIND:PATH-GLOB or execute:COMMAND, "
            f"where KIND is one of: {', '.join(KINDS)}."
        )
    if colon and (not pattern or kind in ("notebook", *NOTEBOOK_TOOLS)):
        raise UsageError(f"The rule {text!r} has no usable pattern. Write just {kind!r}.")
    if kind == "execute" and pattern and not shell.simple_words(pattern):
        raise UsageError(
            f"The rule {text!r} is not one simple command. Name a single command, such as "
            "'execute:pytest *', or all of them with 'execute'."
        )
    return Rule(text.strip(), kind, pattern)
