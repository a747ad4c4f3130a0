"""Highlighted code blocks, whole or growing."""

import functools
import re

from .escape import escape
from .lexing import LARGEST_TEXT, clip, language_named, language_of, lex, spans

__all__ = ["CodeStream", "code_block", "language_of"]

_WINDOW = 1024
_WIDEST_WINDOW = 8192
_LINE_START = re.compile(r"\n(?=([ \t]*)[^\s)\]}])")


class CodeStream:
    """Highlights code in pieces that depend on the text alone, never on how it arrived.

    A Pygments lexer cannot be resumed, so each piece starts where a fresh one is likely right.
    """

    def __init__(self, language: str) -> None:
        self._language = language_named(language)
        self._pending = ""
        self._done = 0

    def shell(self, inner: str, attributes: str = "") -> str:
        python = " jp-acp-python" if self._language == "python" else ""
        code = f"<pre><code{attributes}>{inner}</code></pre>"
        return f'<div class="jp-acp-code highlight{python}">{code}</div>'

    def feed(self, text: str) -> str:
        """Take more code, and return the HTML that has become final."""
        html, self._pending, self._done = self._advance(self._pending + text)
        return html

    def rest(self, text: str) -> str:
        """The remaining HTML, were the block to end with `text`."""
        html, pending, done = self._advance(self._pending + text)
        return html + _whole(pending.removesuffix("\n"), self._language_at(done))

    def _language_at(self, offset: int) -> str:
        return self._language if offset < LARGEST_TEXT else ""

    def _advance(self, text: str) -> tuple[str, str, int]:
        parts, start, size = [], 0, _WINDOW
        while language := self._language_at(self._done + start):
            if len(text) - start <= size:
                break
            html, length = _piece(text[start : start + size], language)
            parts.append(html)
            start += length
            size = _WINDOW if length else size * 2
        else:
            end = len(text.removesuffix("\n"))
            parts.append(escape(text[start:end]))
            start = end
        return "".join(parts), text[start:], self._done + start


@functools.lru_cache(maxsize=256)
def _whole(text: str, language: str) -> str:
    return spans(clip(lex(text, language), 0, len(text)))


@functools.lru_cache(maxsize=256)
def _piece(window: str, language: str) -> tuple[str, int]:
    """The HTML and length of the window's first piece; empty if it takes a wider window."""
    runs = lex(window, language)
    # Strings and comments are masked, so that no line within one is chosen.
    bare = "".join(
        "x" * len(text) if style[:1] == "s" or style == "cm" else text for style, text in runs
    )
    starts = [
        (match.end() > len(window) // 2, -len(match[1]), match.end())
        for match in _LINE_START.finditer(bare)
    ]
    # The last of the least indented lines, from the second half if possible.
    end = max(starts)[2] if starts else len(window) if len(window) >= _WIDEST_WINDOW else 0
    return spans(clip(runs, 0, end)), end


def code_block(text: str, language: str = "") -> str:
    """A block of code, less its final newline, so that pasting a command does not run it."""
    code = CodeStream(language)
    return code.shell(code.rest(text.replace("\r\n", "\n")))
