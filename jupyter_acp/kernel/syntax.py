"""Keeps IPython from reinterpreting our magics' text, and splits their options."""

import argparse
import re
from difflib import get_close_matches
from typing import Any, NoReturn

from IPython.core.inputtransformer2 import EscapedCommand, cell_magic
from IPython.core.interactiveshell import InteractiveShell

from ..errors import UsageError

_WORD = re.compile(r"""\s*((?:[^\s"']|"[^"]*"|'[^']*')+)(?=\s|$)""")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")


class AcpLine(EscapedCommand):
    """Claims `%acp ask what is df?` before IPython takes it for a request for help."""

    priority = 1

    @classmethod
    def find(cls, tokens_by_line: Any) -> Any:
        ours = [line for line in tokens_by_line if line and re.match(r"\s*%acp\s+\w", line[0].line)]
        return super().find(ours)  # type: ignore[no-untyped-call]


def claim_cell(lines: list[str]) -> list[str]:
    """Runs before IPython strips what looks like `>>>` prompts from the cell."""
    start = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if lines and re.match(r"%%acp\s", lines[start]):
        return list(cell_magic(lines[start:]))
    return lines


# IPython then skips it when it only checks whether the input is complete.
claim_cell.has_side_effects = True  # type: ignore[attr-defined]


def protect(shell: InteractiveShell) -> None:
    manager = shell.input_transformer_manager
    if claim_cell not in manager.cleanup_transforms:
        manager.cleanup_transforms.insert(0, claim_cell)
        manager.token_transformers.append(AcpLine)


def take_word(text: str) -> tuple[str, str]:
    """The first word, unquoted, and the rest. Backslashes are kept, for Windows paths."""
    match = _WORD.match(text)
    if match is None:
        raise UsageError(f"A quote is not closed in: {text.strip()}")
    return _QUOTED.sub(lambda each: each[1] or each[2] or "", match[1]), text[match.end() :]


def split(line: str) -> list[str]:
    words = []
    while line.strip() and not line.lstrip().startswith("#"):
        word, line = take_word(line)
        words.append(word)
    return words


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str, description: str) -> None:
        super().__init__(name, description=description, add_help=False, allow_abbrev=False)

    def format_help(self) -> str:
        usage = argparse.ArgumentParser(
            self.prog.replace("%", "%%"), parents=[self], add_help=False
        )
        return f"{self.description}\n\n{usage.format_help().replace('%%', '%')}"

    @property
    def flags(self) -> list[str]:
        return list(self._option_string_actions)

    def error(self, message: str) -> NoReturn:
        manual = "%%acp?" if self.prog == "%%acp" else f"{self.prog} --help"
        raise UsageError(f"{self.prog}: {message}. `{manual}` lists its options.")

    def parse(self, words: list[str]) -> argparse.Namespace:
        options, unknown = self.parse_known_args(words)
        for word in sorted(unknown, key=lambda each: not each.startswith("-")):
            close = get_close_matches(word.partition("=")[0], self.flags, 2)
            hint = f" (did you mean {' or '.join(close)}?)" if close else ""
            self.error(f"{word} is not understood{hint}")
        return options

    def parse_leading(self, line: str) -> tuple[argparse.Namespace, str]:
        """Options at the start of a line, and the text after them exactly as typed."""
        words = []
        while re.match(r"\s*(--|-[a-z]\b)", line):
            word, line = take_word(line)
            if word == "--":
                break
            words.append(word)
            action = self._option_string_actions.get(word)
            if action and action.nargs != 0 and line.strip():
                value, line = take_word(line)
                words[-1] += f"={value}"
        return self.parse(words), line.lstrip()
