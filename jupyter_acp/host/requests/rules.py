"""`--allow` and `--deny` rules: `all`, `KIND`, `KIND:PATH-GLOB` and `execute:COMMAND`."""

import os
import re
import shlex
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ...errors import UsageError
from ...transcript.entries import TOOL_KINDS, ToolCall

NOTEBOOK_TOOLS = ("run_python", "read_notebook", "insert_cell", "edit_cell", "run_cell")
KINDS = ("all", *TOOL_KINDS, "notebook", *NOTEBOOK_TOOLS)
#: Anything with which a shell would run, redirect or expand to more than the words show.
_COMPOUND = re.compile(r"[;&|<>`$(){}\n\r]")
_WORD = re.compile(r"""[^\s;&|<>`$(){}]+""")


@dataclass(frozen=True)
class Rule:
    text: str
    kind: str
    pattern: str

    def allows(self, call: ToolCall, cwd: str) -> bool:
        """Only if all that the call touches matches."""
        if not self._covers(call) or not self.pattern:
            return self._covers(call)
        if self.kind == "execute":
            return _is_command(shlex.split(self.pattern), _simple_words(call.command))
        return bool(call.paths) and all(self._matches(path, cwd) for path in call.paths)

    def denies(self, call: ToolCall, cwd: str) -> bool:
        """If anything that the call touches matches."""
        if not self._covers(call) or not self.pattern:
            return self._covers(call)
        if self.kind != "execute":
            return any(self._matches(path, cwd) for path in call.paths)
        wanted = [*shlex.split(self.pattern), "*"]
        words = _WORD.findall(re.sub(r"""['"\\]""", "", call.command))
        return any(
            _is_command(wanted, [program, *words[start + 1 : start + len(wanted)]])
            for start, word in enumerate(words)
            for program in (word, os.path.basename(word))
        )

    def _covers(self, call: ToolCall) -> bool:
        kind = kind_of(call)
        return self.kind in ("all", kind) or (self.kind == "notebook" and kind in NOTEBOOK_TOOLS)

    def _matches(self, path: str, cwd: str) -> bool:
        """The glob's fixed start is resolved like the path, so `..` and links mislead nobody."""
        parts = Path(self.pattern).expanduser().parts
        fixed = next((i for i, part in enumerate(parts) if re.search(r"[*?[]", part)), len(parts))
        base, target = Path(cwd, *parts[:fixed]).resolve(), Path(cwd, path).resolve()
        if not target.is_relative_to(base):
            return False
        return _glob(parts[fixed:] or ("**",), target.relative_to(base).parts)


def parse_rules(texts: list[str]) -> list[Rule]:
    """A text with no pattern may list several kinds, as in `read,search`."""
    return [_parse(each) for text in texts for each in ([text] if ":" in text else text.split(","))]


def kind_of(call: ToolCall) -> str:
    if call.notebook_tool:
        return str(call.notebook_tool["name"])
    return call.known_kind


def rule_for(call: ToolCall, cwd: str) -> str:
    """The narrowest rule that would allow `call`."""
    kind = kind_of(call)
    pattern = call.command if kind == "execute" else ""
    if kind != "execute" and not call.notebook_tool and len(call.paths) == 1:
        path = Path(call.paths[0])
        pattern = str(path.relative_to(cwd) if path.is_relative_to(cwd) else path)
    usable = pattern and (kind != "execute" or _simple_words(pattern))
    return f"{kind}:{pattern}" if usable and Rule("", kind, pattern).allows(call, cwd) else kind


def _parse(text: str) -> Rule:
    kind, colon, pattern = (part.strip() for part in text.partition(":"))
    if kind not in KINDS:
        raise UsageError(
            f"{text!r} is not a rule. Write KIND, KIND:PATH-GLOB or execute:COMMAND, "
            f"where KIND is one of: {', '.join(KINDS)}."
        )
    if colon and (not pattern or kind in ("notebook", *NOTEBOOK_TOOLS)):
        raise UsageError(f"The rule {text!r} has no usable pattern. Write just {kind!r}.")
    if kind == "execute" and pattern and not _simple_words(pattern):
        raise UsageError(
            f"The rule {text!r} is not one simple command. Name a single command, such as "
            "'execute:pytest *', or all of them with 'execute'."
        )
    return Rule(text.strip(), kind, pattern)


def _simple_words(command: str) -> list[str]:
    try:
        return [] if _COMPOUND.search(command) else shlex.split(command)
    except ValueError:
        return []


def _is_command(wanted: list[str], words: list[str]) -> bool:
    """A last `*` stands for any further words, or none."""
    while wanted and wanted[-1] == "*":
        wanted, words = wanted[:-1], words[: max(1, len(wanted) - 1)]
    if not wanted:
        return bool(words)
    return len(words) == len(wanted) and all(map(fnmatchcase, words, wanted))


def _glob(pattern: tuple[str, ...], parts: tuple[str, ...]) -> bool:
    if not pattern:
        return not parts
    if pattern[0] == "**":
        return any(_glob(pattern[1:], parts[skip:]) for skip in range(len(parts) + 1))
    return bool(parts) and fnmatchcase(parts[0], pattern[0]) and _glob(pattern[1:], parts[1:])
