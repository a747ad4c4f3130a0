"""Markdown's block structure, as a tree that knows where each block is in the source."""

from dataclasses import dataclass, field

from markdown_it import rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from markdown_it.utils import EnvType

from . import maths
from .inline import Parser

# A stream puts these in place of source that it has drawn for good. `normalize` removes NUL,
# so that no text can imitate them.
DRAWN_TEXT = "\0"
DRAWN_BLOCKS = "\0\0"

LONG_PARAGRAPH = 1200
_DEEPEST = 40


@dataclass(slots=True)
class Block:
    kind: str
    token: Token
    offset: int
    """Where the block's own text starts, after the markers of its containers."""
    first: bool = False
    """Whether it opens its container."""
    in_item: bool = False
    text: str = ""
    children: list["Block"] = field(default_factory=list)

    @property
    def lines(self) -> range:
        return range(*self.token.map or (0, 0))


def normalize(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


def _start(state: StateBlock, line: int) -> int:
    return state.bMarks[line] + state.tShift[line]


def _locate(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Runs first at every block, to note the columns that markdown-it does not keep."""
    offset = state.env["offsets"][len(state.tokens)] = _start(state, start)
    if state.tokens and state.tokens[-1].nesting > 0:
        state.tokens[-1].meta.setdefault("content", offset)
    if state.src.startswith(DRAWN_BLOCKS, offset):
        state.line = start + 1
        return True
    # At its own limit of nesting, markdown-it would drop the rest of the text.
    return state.level > _DEEPEST and rules_block.paragraph(state, start, end, silent)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    drawn = state.src.startswith(DRAWN_TEXT, _start(state, start))
    return not drawn and rules_block.table(state, start, end, silent)


def _underlined_heading(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A long paragraph is no heading: by its underline, a stream has drawn most of it."""
    parent = state.parentType
    found = rules_block.lheading(state, start, end, silent)
    state.parentType = parent
    if found:
        text = state.tokens[-2].content
        if len(text) > LONG_PARAGRAPH or text.startswith(DRAWN_TEXT):
            del state.tokens[-3:]
            return False
    return found


_PARSER = Parser("commonmark", {"html": False, "maxNesting": 2 * _DEEPEST})
_RULES = _PARSER.block.ruler
_RULES.before("code", "locate", _locate)
_RULES.before("reference", "math", maths.block_rule, {"alt": ["paragraph", "blockquote"]})
# After lists and quotes, as on GitHub, so that a later line cannot turn one into a table.
_RULES.before("reference", "late_table", _table, {"alt": ["paragraph", "reference"]})
_RULES.at("lheading", _underlined_heading)
_PARSER.parse("x", {"offsets": {}})  # Rules are compiled at first use, which is not thread-safe.


def parse(source: str, env: EnvType) -> Block:
    """The tree of normalized source. Link definitions are added to `env`."""
    offsets = env["offsets"] = {}
    tokens: list[Token] = []
    _PARSER.block.parse(source, _PARSER, env, tokens)
    path = [Block("root", Token("root", "", 0), 0)]
    for index, token in enumerate(tokens):
        parent = path[-1]
        if token.nesting < 0:
            path.pop()
        elif token.type == "inline":
            parent.text = token.content
        else:
            offset = offsets.get(index, -1)
            first, in_item = offset == parent.token.meta.get("content"), parent.kind == "list_item"
            kind = token.type.removesuffix("_open")
            block = Block(kind, token, offset, first, in_item, token.content)
            parent.children.append(block)
            if token.nesting:
                path.append(block)
    return path[0]
