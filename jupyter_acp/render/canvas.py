"""What a fragment is drawn for, and the pieces that all fragments share."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape as escape_markup
from typing import Any

from ..transcript.shapes import Action
from ..wire import buttons
from ..wire.declaring import Command
from .content.ansi import ansi
from .content.escape import escape

#: For outputs shown without our stylesheet. JupyterLab's sanitizer keeps plain inline styles.
MUTED = ' style="color:#767676"'
_PAGE_LINES, _PAGE_CHARACTERS = 400, 40_000


@dataclass
class Canvas:
    cwd: str = ""
    #: A saved output has no buttons, and nothing in it can be fetched later.
    saved: bool = False
    #: Whether to draw attachments, files that were read and command output.
    private: bool = True
    tool_parse_mode: str = "call_title"
    #: Roughly how many more characters a saved output may take.
    room: int = 0
    cut: bool = False
    #: The folds that the user has opened or closed.
    toggled: dict[str, bool] = field(default_factory=dict)
    #: How to draw the body of each fold, once it opens.
    bodies: dict[str, Callable[[], str]] = field(default_factory=dict)

    def fold(
        self, key: str, kind: str, summary: str, body: Callable[[], str], *, is_open: bool = False
    ) -> str:
        is_open = self.toggled.get(key, is_open)
        self.bodies[key] = body
        inner = body() if is_open or self.saved else ""
        marks = ("", "") if self.saved else (f' data-fold="{key}"', f' data-acp="{key}"')
        return (
            f'<details class="{kind}"{marks[0]}{" open" * is_open}><summary>{summary}</summary>'
            f'<div class="jp-acp-body"{marks[1]}>{inner}</div></details>'
        )

    def pages(self, key: str, draw: Callable[[int], tuple[str, int]], total: int, unit: str) -> str:
        """Long content, a page at a time. `draw(start)` gives a page and where the next starts."""

        def from_page(start: int) -> str:
            html, end = draw(start)
            if end >= total:
                return html
            more = f"Show {total - end:,} more {unit}"
            rest = self._saved_pages(draw, end, total) if self.saved else None
            return html + self.fold(
                f"{key}.{end}",
                "jp-acp-more",
                more,
                lambda: from_page(end) if rest is None else rest,
            )

        return from_page(0)

    def output(self, key: str, text: str) -> str:
        """Text as a terminal would show it."""

        def page(start: int) -> tuple[str, int]:
            lines = text[start : start + _PAGE_CHARACTERS].split("\n")
            whole = len(lines) == 1 or start + _PAGE_CHARACTERS >= len(text)
            shown = "\n".join((lines if whole else lines[:-1])[:_PAGE_LINES])
            end = start + len(shown) + text.startswith("\n", start + len(shown))
            return f'<pre class="jp-acp-output">{ansi(shown)}</pre>', end

        return self.pages(key, page, len(text), "characters") if text.strip() else ""

    def short(self, text: str) -> str:
        """With paths in the session's folder made relative."""
        return shorten(text, self.cwd)

    def button(self, action: Action, kind: str = "jp-acp-button") -> str:
        if self.saved:
            return ""
        label = escape(action["label"])
        return f'<button type="button" class="{kind}"{_attributes(action)}>{label}</button>'

    def _saved_pages(self, draw: Callable[[int], tuple[str, int]], start: int, total: int) -> str:
        pages: list[str] = []
        left = self.room // 2
        while start < total:
            html, start = draw(start)
            if (left := left - len(html)) < 0:
                self.cut = True
                return "".join(pages) + note("The rest is in the session's log.")
            pages.append(html)
        return "".join(pages)


def shorten(text: str, cwd: str) -> str:
    return text.replace(cwd + os.sep, "") if len(cwd) > 1 else text


def sends(command: Command[Any]) -> str:
    """The attributes that make an element send `command` to the host, or to the page."""
    return _attributes(buttons.action("", command))


def _attributes(action: Action) -> str:
    return f' data-do="{action["method"]}" data-with="{escape(json.dumps(action["params"]))}"'


def exact(text: str) -> str:
    """For an attribute that is never shown, and must come back as it went."""
    return escape_markup(text)


def note(text: str) -> str:
    return f'<div class="jp-acp-note">{escape(text)}</div>'


def icon(name: str) -> str:
    return f'<span class="jp-acp-icon jp-acp-icon-{name}"></span>'


def clipped(text: str, length: int = 300) -> str:
    return text if len(text) <= length else f"{text[:length]}…"
