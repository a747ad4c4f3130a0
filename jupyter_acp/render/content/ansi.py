"""Terminal output as HTML or as plain text."""

import re
from collections import deque
from dataclasses import dataclass, replace
from functools import lru_cache

from .escape import escape, plain
from .lexing import Run

# An unfinished sequence at the end is dropped too: its remainder is still on the way.
_SEQUENCE = re.compile(
    r"\x1b\[(?P<sgr>[0-9;:]{0,100})m"
    r"|(?P<erase>\x1b\[[012]?K)|(?P<home>\r|\x1b\[[01]?G)"
    r"|\x1b\[[0-?]*+[ -/]*+[@-~]?"
    r"|\x1b[\]PX^_][^\x07\x1b\n]*+(?:\x07|\x1b\\)?"
    r"|\x1b[ -/]*+[0-~]?|[\x07\x08\x0e\x0f]"
)
_NAMES = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
_PALETTE = _NAMES + tuple(f"{name}-intense" for name in _NAMES)


@dataclass(frozen=True)
class _Pen:
    fg: str = ""
    bg: str = ""
    bold: bool = False
    underline: bool = False


def _extended(codes: list[int]) -> str:
    """Take a 256-colour or 24-bit colour from the front of `codes`."""
    count = 2 if codes[:1] == [5] else 4
    values = [min(code, 255) for code in codes[1:count]]
    del codes[:count]
    if count == 2 and values:
        index = values[0]
        if index < 16:
            return _PALETTE[index]
        cube = [(index - 16) // step % 6 for step in (36, 6, 1)]
        values = [index * 10 - 2312] * 3 if index > 231 else [n and 55 + 40 * n for n in cube]
    return "#" + bytes(values).hex() if len(values) == 3 else ""


@lru_cache(maxsize=1024)
def _select(pen: _Pen, parameters: str) -> tuple[_Pen, str]:
    """The pen after an SGR sequence, and its attributes in HTML."""
    codes = [int(code or 0) for code in re.split(";|:+", parameters)]
    while codes:
        code = codes.pop(0)
        group, digit = divmod(code, 10)
        if code == 0:
            pen = _Pen()
        elif code in (1, 22):
            pen = replace(pen, bold=code == 1)
        elif code in (4, 24):
            pen = replace(pen, underline=code == 4)
        elif code == 58:  # The underline's colour, whose values must not be read as codes.
            _extended(codes)
        elif group in (3, 4, 9, 10):
            named = _PALETTE[digit + 8 * (group > 4)] if digit < 8 else ""
            colour = _extended(codes) if digit == 8 else named
            pen = replace(pen, fg=colour) if group in (3, 9) else replace(pen, bg=colour)
    classes, styles = ["ansi-bold"] * pen.bold + ["ansi-underline"] * pen.underline, []
    for colour, layer, name in ((pen.fg, "fg", "color"), (pen.bg, "bg", "background-color")):
        if colour.startswith("#"):
            styles.append(f"{name}:{colour}")
        elif colour:
            classes.append(f"ansi-{colour}-{layer}")
    attributes = {"class": " ".join(classes), "style": ";".join(styles)}
    return pen, "".join(f' {name}="{value}"' for name, value in attributes.items() if value)


def _overwrite(under: deque[Run], over: list[Run]) -> None:
    """Move `over` onto the start of `under`."""
    hidden = sum(len(text) for _, text in over) if under else 0
    while under and hidden > 0:
        style, text = under.popleft()
        if len(text) > hidden:
            under.appendleft((style, text[hidden:]))
        hidden -= len(text)
    under.extendleft(reversed(over))
    over.clear()


def _screen(text: str) -> list[Run]:
    """What a terminal would show, as runs of HTML attributes and text."""
    done: list[Run] = []
    under: deque[Run] = deque()  # The current line as it was at the last carriage return.
    over: list[Run] = []  # What has been written on it since.
    pen, style, position = _Pen(), "", 0
    text = text.replace("\r\n", "\n") + "\x1b"  # A last match, to take the last text.
    for match in _SEQUENCE.finditer(text):
        written, position = text[position : match.start()], match.end()
        if "\n" in written:
            first, last = written.index("\n"), written.rindex("\n") + 1
            _overwrite(under, [*over, (style, written[:first])])
            done += [*under, (style, written[first:last])]
            under, over, written = deque(), [], written[last:]
        if written:
            over.append((style, written))
        if match["sgr"] is not None:
            pen, style = _select(pen, match["sgr"])
        elif match["home"]:
            _overwrite(under, over)
        elif match["erase"]:
            under, over = deque(), over if match[0][2] in "0K" else []
    _overwrite(under, over)
    return [*done, *under]


def ansi(text: str) -> str:
    """The inner HTML of a `<pre>`, with colours in JupyterLab's classes."""
    return "".join(
        f"<span{style}>{escape(run)}</span>" if style else escape(run)
        for style, run in _screen(text)
        if run
    )


def strip_ansi(text: str) -> str:
    """The text that `ansi` shows, safe to print."""
    return plain("".join(run for _, run in _screen(text)))
