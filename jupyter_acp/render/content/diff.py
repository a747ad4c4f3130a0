"""A window of a diff's rows as HTML.

Rows are padded monospace text with inline tints, so that they line up with no stylesheet.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from jupyter_acp.transcript.diffs import Diff, Line

from .lexing import LONGEST_LINE, Run, clip, language_of, lex, spans

_ROWS = {
    " ": "<div>",
    "+": '<div class="jp-acp-added" style="background-color:rgba(46,160,67,0.15)">',
    "-": '<div class="jp-acp-removed" style="background-color:rgba(248,81,73,0.15)">',
}
_HEADER = '<div class="jp-acp-hunk" style="background-color:rgba(56,139,253,0.1)">'
_NO_NEWLINE = '<em class="jp-acp-no-newline"> (no newline at end of file)</em>'
_WORD = re.compile(r"\w+|\s+|.")


def row_count(diff: Diff) -> int:
    return sum(len(hunk.lines) + 1 for hunk in diff.hunks)


def diff_rows(diff: Diff, start: int, count: int) -> str:
    """Rows `start` to `start + count`, where each hunk is a header row and its lines."""
    rows: list[str] = []
    language = language_of(diff.path)
    last = diff.hunks[-1] if diff.hunks else None
    width = len(str(max(last.old.stop, last.new.stop))) if last else 0
    for hunk in diff.hunks:
        if start + count <= 0:
            break
        if start <= 0 < count:
            rows.append(f"{_HEADER}{hunk.header}</div>")
        if lines := hunk.lines[max(start - 1, 0) : start + count - 1]:
            rows += _rows(lines, language, width, diff.crlf)
        start -= len(hunk.lines) + 1
    # Outside a <pre>, nbconvert shortens indentation to one space.
    return (
        '<pre class="jp-acp-diff-rows highlight" '
        f'style="margin:0;font-family:monospace;white-space:pre-wrap">{"".join(rows)}</pre>'
    )


def _rows(lines: Sequence[Line], language: str, width: int, crlf: bool) -> Iterator[str]:
    # A carriage return is shown unless every line has one, or a change of endings would not be.
    ending = "\r\n" if crlf else "\n"
    removed = max((index + 1 for index, line in enumerate(lines) if line.sign == "-"), default=0)
    old = _highlight([x.text.removesuffix(ending) for x in lines[:removed] if x.old], language)
    new = _highlight([x.text.removesuffix(ending) for x in lines if x.new], language)
    for line in lines:
        before = next(old, []) if line.old else []
        runs = next(new) if line.new else before
        text, parts, position = line.text.removesuffix(ending), [], 0
        tag = "ins" if line.new else "del"
        for begin, end in _changes(line, ending):
            parts.append(spans(clip(runs, position, begin)))
            parts.append(f"<{tag}>{spans(clip(runs, begin, end))}</{tag}>")
            position = end
        parts.append(spans(clip(runs, position, len(text))))
        note = "" if line.text.endswith("\n") else _NO_NEWLINE
        gutter = f"{line.old or '':>{width}} {line.new or '':>{width}} {line.sign} "
        html = "".join(parts) or "<br>"  # Or a copy would leave out empty lines.
        yield f"{_ROWS[line.sign]}<span>{gutter}</span><span>{html}{note}</span></div>"


def _highlight(texts: list[str], language: str) -> Iterator[list[Run]]:
    """Each line's runs. Lines are lexed together, since strings and comments span them."""
    short = "\n".join(text if len(text) <= LONGEST_LINE else "" for text in texts)
    lines: list[list[Run]] = [[]]
    for style, run in lex(short, language) if texts else ():
        for index, part in enumerate(run.split("\n")):
            if index:
                lines.append([])
            if part:
                lines[-1].append((style, part))
    return (runs or [("", text)] for runs, text in zip(lines, texts, strict=False))


def _changes(line: Line, ending: str) -> list[tuple[int, int]]:
    """The spans of a line that differ from its counterpart, if the two are alike."""
    if not line.counterpart or max(len(line.text), len(line.counterpart)) > 4 * LONGEST_LINE:
        return []
    from rapidfuzz.distance import Indel

    mine, other = (_WORD.findall(x.removesuffix(ending)) for x in (line.text, line.counterpart))
    # Always old against new, so that both rows of a pair show the same alignment.
    codes = Indel.opcodes(mine, other) if line.old else Indel.opcodes(other, mine).inverse()
    offsets = [0, *accumulate(map(len, mine))]
    changes: list[tuple[int, int]] = []
    shared = 0
    for code in codes:
        begin, end = offsets[code.src_start], offsets[code.src_end]
        if code.tag == "equal":
            shared += len(line.text[begin:end].strip())
        elif begin < end:
            if changes and not line.text[changes[-1][1] : begin].strip():
                begin = changes.pop()[0]
            changes.append((begin, end))
    return (
        changes if 3 * shared >= min(len(line.text.strip()), len(line.counterpart.strip())) else []
    )
