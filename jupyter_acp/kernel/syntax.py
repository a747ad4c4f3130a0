"""Keeps IPython from reinterpreting our magics' text, and splits their options."""

import argparse
import re
from difflib import get_close_matches
from itertools import takewhile
from typing import Any, NoReturn

from IPython.core.inputtransformer2 import EscapedCommand, cell_magic
from IPython.core.interactiveshell import InteractiveShell

from ..errors import UsageError
from .quoting import overflow, quote, unquote

_WORD = re.compile(r"""\s*((?:[^\s"']|"[^"]*"|'[^']*')+)(?=\s|$)""")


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
    """The first word as typed, and the rest. Backslashes are kept, for Windows paths."""
    match = _WORD.match(text)
    if match is None:
        raise UsageError(f"A quote is not closed in: {text.strip()}")
    return match[1], text[match.end() :]


def split(line: str) -> list[str]:
    words = []
    while line.strip() and not line.lstrip().startswith("#"):
        word, line = take_word(line)
        words.append(unquote(word))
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
        if unknown:
            stray = min(unknown, key=lambda each: not each.startswith("-"))
            self._refuse(stray, self._quoted_form(words, unknown))
        return options

    def parse_alone(self, line: str) -> argparse.Namespace:
        """A line that has options, and at most a comment besides."""
        words, rest = self._take_options(line, may_be_prompt=False)
        if rest and not rest.startswith("#"):
            stray = self._up_to_an_option(rest.split()) or rest.split()
            advice = "The prompt goes on the lines below"
            self._refuse(stray[0], self._quoted_form([*words, *stray], stray), advice)
        return self.parse(words)

    def parse_leading(self, line: str) -> tuple[argparse.Namespace, str]:
        """Options at the start of a line, and the text after them exactly as typed."""
        words, rest = self._take_options(line, may_be_prompt=True)
        return self.parse(words), rest

    def _take_options(self, line: str, *, may_be_prompt: bool) -> tuple[list[str], str]:
        words, seen = [], set()
        while re.match(r"\s*(--|-[a-z]\b)", line):
            word, line = take_word(line)
            if word == "--":
                break
            flag, equals, typed = word.partition("=")
            action = self._option_string_actions.get(flag)
            if action is None or action.nargs == 0:
                words.append(word)
                continue
            if not equals and self._up_to_an_option(line.split())[:1]:
                typed, line = take_word(line)
            kind, following = str(action.metavar), self._up_to_an_option(line.split())
            if (value := unquote(typed, kind)).strip() in ("", "--"):
                self.error(f"{flag} needs a value")
            if action in seen and not isinstance(action, argparse._AppendAction):
                self.error(f"{flag} is given twice, and only one would count")
            if more := overflow(kind, typed, following, may_be_prompt=may_be_prompt):
                advice = "If it begins the prompt, put -- before it" * may_be_prompt
                self._refuse(more[0], _belonging(flag, [typed, *more]), advice)
            seen.add(action)
            words.append(f"{flag}={value}")
        return words, line.lstrip()

    def _up_to_an_option(self, words: list[str]) -> list[str]:
        """Or up to a comment."""
        ends = (*self.flags, "--")
        return list(takewhile(lambda w: w.partition("=")[0] not in ends and w[:1] != "#", words))

    def _quoted_form(self, words: list[str], stray: list[str]) -> str:
        """Advice for stray words that follow an option's value."""
        for index, word in enumerate(words):
            flag, equals, value = word.partition("=")
            action = self._option_string_actions.get(flag)
            if action and action.nargs != 0 and not (action.type or action.metavar == "VAR"):
                run = [value] * bool(equals) + self._up_to_an_option(words[index + 1 :])
                if count := sum(each in stray for each in run[1:]):
                    return _belonging(flag, run[: count + 1])
        return ""

    def _refuse(self, stray: str, *advice: str) -> NoReturn:
        close = get_close_matches(stray.partition("=")[0], self.flags, 2)
        hint = f" (did you mean {' or '.join(close)}?)" if close else ""
        self.error(". ".join(filter(None, [f"{stray} is not understood{hint}", *advice])))


def _belonging(flag: str, words: list[str]) -> str:
    return f"If it belongs to {flag}, write {flag} {quote(' '.join(words))}"
