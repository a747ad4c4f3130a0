"""Markdown as HTML. Every tag is written here or in `inline`; the text supplies none."""

import re
from collections.abc import Iterable

from markdown_it.utils import EnvType

from .blocks import DRAWN_TEXT, Block, normalize, parse
from .code import code_block
from .inline import inline

CODE = ("fence", "code_block")

_TASK = re.compile(r"\[([ xX])\][ \t]")
# Not an <input>: an agent's text makes no controls, and sanitizers disagree about them.
_BOX = '<span class="jp-acp-task" role="img" aria-label="{}">{}</span> '


def markdown(text: str) -> str:
    env: EnvType = {}
    return draw(parse(normalize(text), env).children, env)


def draw(blocks: Iterable[Block], env: EnvType) -> str:
    return "".join(_draw(block, env) for block in blocks)


def _draw(block: Block, env: EnvType) -> str:
    if block.kind in CODE:
        return code_block(block.text, language(block))
    if block.kind == "hr":
        return "<hr>"
    return shell(block, prose(block, block.text, env) if block.text else draw(block.children, env))


def language(block: Block) -> str:
    return re.split(r"[\s,:{]", block.token.info.strip(), maxsplit=1)[0]


def prose(block: Block, text: str, env: EnvType) -> str:
    """HTML for a block's text, or for the start of it."""
    if block.first and block.in_item and block.kind == "paragraph" and (task := _TASK.match(text)):
        box = _BOX.format("to do", "☐") if task[1] == " " else _BOX.format("done", "☑")
        return box + inline(text[task.end() :], env)
    return inline(text.removeprefix(DRAWN_TEXT), env)


def shell(block: Block, inner: str, attributes: str = "") -> str:
    # Whether a list is loose is known only at its end, so all are drawn tight.
    tag = "div" if block.kind == "paragraph" and block.in_item else block.token.tag
    # The parser makes these itself: a list's first number and a column's alignment.
    attributes += "".join(f' {name}="{value}"' for name, value in block.token.attrs.items())
    return f"<{tag}{attributes}>{inner}</{tag}>"
