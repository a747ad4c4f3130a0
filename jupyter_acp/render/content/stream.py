"""Markdown drawn as it arrives, at a cost that follows what changed.

Only unfinished source is kept. When a block grows long, its shell goes to the page for good and
its finished parts follow; in the source, they give way to the least text that leaves the parser
in the same state, such as an item's marker or a table's header.

The result equals `markdown(whole)`, except for a link whose definition comes after it or spans
lines, and for a span or table header of over `_HELD_WORDS` words in a long paragraph.
"""

import itertools
import re
from collections import ChainMap
from dataclasses import dataclass
from typing import Any

from markdown_it.utils import EnvType

from .blocks import DRAWN_BLOCKS, DRAWN_TEXT, LONG_PARAGRAPH, Block, normalize, parse
from .code import CodeStream
from .escape import escape
from .inline import inline
from .markdown import CODE, draw, language, prose, shell

Op = tuple[str, str, str, str]
"""`("stream", container id, HTML to append for good, HTML to replace the container's tail)`."""

_LONG_BLOCK = 300
_LONG_TAIL = 8192
_HELD_WORDS = 80
_CONTAINERS = ("bullet_list", "ordered_list", "list_item", "blockquote")
# A letter, or a number that is no list marker, fixes what kind of block an unfinished line is,
# unless the line may open code or maths.
_DECIDED = re.compile(r"(?![\s>*+\d.)-]*+(?:```|\$\$|\\\[)).*?(?:[^\W\d_]|\d[^\d.)])")
# Chinese and Japanese have no spaces, so a few characters count as a word.
_WORD = re.compile(r"[^ \n](?=[ \n])|[\u3041-\u3096\u4e00-\u9fff]{3}(?=[\u4e00-\u9fff])")


@dataclass
class _Container:
    """An element in the page that is still being filled."""

    id: str
    code: CodeStream | None = None
    final: str = ""
    tail: str = ""
    shown_tail: str = ""


def _parts(block: Block) -> list[Block]:
    return block.children[-1].children if block.kind == "table" else block.children


def _undrawn(code: str) -> str:
    return code.split(DRAWN_TEXT + "\n")[-1]


class MarkdownStream:
    def __init__(self, container_id: str) -> None:
        # Each after the first stands for the first part of the one before, in the parsed source.
        self._open = [_Container(container_id)]
        self._touched = list(self._open)
        self._ids = (f"{container_id}.{number}" for number in itertools.count(1))
        self._source = ""
        self._unread: list[str] = []
        self._unread_size = 0
        self._after_return = False
        self._references: dict[str, Any] = {}
        self._env: EnvType = {}

    def feed(self, text: str) -> list[Op]:
        if not text:
            return []
        self._unread.append(normalize(text.removeprefix("\n") if self._after_return else text))
        self._after_return = text.endswith("\r")
        self._unread_size += len(text)
        # What cannot be divided, such as one huge word, is redrawn only once it has grown by a
        # share of its size, which keeps the total cost linear.
        if len(self._source) > max(_LONG_TAIL, 16 * self._unread_size):
            return []
        source = self._read()
        last_line = source.rfind("\n") + 1
        decided = source if _DECIDED.match(source, last_line) else source[:last_line]
        root = self._parse(decided)
        self._source = self._settle(root, decided) + source[len(decided) :]
        self._draw_tails(root if self._source == decided else self._parse(self._source))
        return self._flush()

    def close(self) -> list[Op]:
        self._finish(0, self._parse(self._read()))
        self._source = ""
        return self._flush()

    def _read(self) -> str:
        unread, self._unread, self._unread_size = self._unread, [], 0
        return self._source + "".join(unread)

    def _parse(self, source: str) -> Block:
        self._env = {"references": ChainMap({}, self._references)}
        return parse(source, self._env)

    def _flush(self) -> list[Op]:
        ops: list[Op] = []
        for container in self._touched:
            if container.final or container.tail != container.shown_tail:
                ops.append(("stream", container.id, container.final, container.tail))
            container.final, container.shown_tail, container.tail = "", container.tail, ""
        self._touched = list(self._open)
        return ops

    def _rest(self, depth: int, block: Block) -> str:
        """What an open container still lacks, apart from what belongs in a deeper one."""
        if code := self._open[depth].code:
            return code.rest(_undrawn(block.text))
        if block.kind == "paragraph":
            return prose(block, block.text, self._env)
        return draw(_parts(block)[depth + 1 < len(self._open) :], self._env)

    def _draw_tails(self, block: Block) -> None:
        for depth, container in enumerate(self._open):
            block = _parts(block)[0] if depth else block
            container.tail = self._rest(depth, block)

    def _finish(self, depth: int, block: Block) -> None:
        self._open[depth].final += self._rest(depth, block)
        self._close_within(depth, block)

    def _close_within(self, depth: int, block: Block) -> None:
        if depth + 1 < len(self._open):
            self._finish(depth + 1, _parts(block)[0])
            self._open.pop()

    def _settle(self, block: Block, source: str) -> str:
        """Draw what is finished for good, and return the source that is still needed."""
        lines = source.split("\n")
        stubs: dict[int, str] = {}  # What stays of the lines before `keep`, by number.
        keep = cut = 0
        head = ""

        def stub(first_line: int, offset: int, mark: str) -> None:
            start = source.rfind("\n", 0, offset) + 1
            last_line = source.count("\n", 0, start)
            stubs.update((line, lines[line]) for line in range(first_line, last_line))
            stubs[last_line] = source[start:offset] + mark

        for depth in itertools.count():
            container, parts, first = self._open[depth], _parts(block), block.lines.start
            if container.code:
                fenced = block.kind == "fence"
                complete = block.text.split("\n")[:-1][: len(lines) - 1 - first - fenced]
                container.final += container.code.feed(_undrawn("\n".join([*complete, ""])))
                keep = first + fenced + len(complete)
                stub(first, block.offset, block.token.markup if fenced else DRAWN_TEXT)
            elif cut:
                container.final += head
                keep = first + block.text.count("\n", 0, cut)
                column = lines[keep].rindex(block.text[cut:].partition("\n")[0])
                stub(first, block.offset, DRAWN_TEXT + lines[keep][column:])
                lines[keep] = stubs.pop(first)
            elif block.kind == "table":
                stubs.update({first: lines[first], first + 1: lines[first + 1]})
            elif "content" in block.token.meta and block.kind in ("list_item", "blockquote"):
                stub(first, block.token.meta["content"], DRAWN_BLOCKS)
            if not parts:
                break
            if len(parts) > 1:
                container.final += draw(parts[depth + 1 < len(self._open) : -1], self._env)
                self._close_within(depth, block)
                keep = parts[-1].lines.start
            block = parts[-1]
            cut, head = self._cut(block)
            if depth + 1 == len(self._open) and not self._enter(block, lines, cut):
                break
        for label, reference in self._env["references"].maps[0].items():
            if reference["map"][0] < keep:
                self._references[label] = reference
        return "\n".join([stubs[line] for line in sorted(stubs) if line < keep] + lines[keep:])

    def _enter(self, block: Block, lines: list[str], cut: int) -> bool:
        """Send the shell of a block, if it is long and can be filled bit by bit."""
        if sum(len(lines[line]) + 1 for line in block.lines) < _LONG_BLOCK:
            return False
        if not (
            block.kind in _CONTAINERS
            or (block.kind in CODE and len(block.lines) > 1)
            or (block.kind == "table" and len(block.children) > 1)
            or cut
        ):
            return False
        container = _Container(next(self._ids))
        mark = f' data-acp="{escape(container.id)}"'
        if block.kind in CODE:
            container.code = CodeStream(language(block))
            html = container.code.shell("", mark)
        elif block.kind == "table":
            head, body = block.children
            html = shell(block, draw([head], self._env) + shell(body, "", mark))
        else:
            html = shell(block, "", mark)
        self._open[-1].final += html
        self._open.append(container)
        self._touched.append(container)
        return True

    def _cut(self, block: Block) -> tuple[int, str]:
        """Where a long paragraph divides without dividing a span, and the HTML up to there."""
        text = block.text
        if block.kind == "paragraph" and len(text) > LONG_PARAGRAPH and not text.startswith("|"):
            ends = [word.end() for word in _WORD.finditer(text)][1:-_HELD_WORDS]
            whole = prose(block, text, self._env) if ends else ""
            for cut in (ends[-back] for back in (1, 2, 3, 5, 8, 13, 21, 34) if back <= len(ends)):
                head = prose(block, text[:cut], self._env)
                if head + inline(text[cut:], self._env) == whole:
                    return cut, head
        return 0, ""
