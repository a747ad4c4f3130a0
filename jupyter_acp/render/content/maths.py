"""Finding formulas in Markdown, and marking the harmless ones for MathJax."""

import re

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from .escape import escape

# Single dollars follow Pandoc's rule, tightened so that prices and `$HOME/$USER` stay text.
_FORMULA = re.compile(
    r"""\$\$(?P<display>(?:\\.|[^\\$`])++)\$\$
    | \\\[(?P<bracket>(?:\\[^\[\]]|[^\\`])++)\\\]
    | \\\((?P<paren>(?:\\[^()]|[^\\`])++)\\\)
    | (?<![A-Za-z0-9$])\$(?!\s)(?P<dollar>(?:\\.|[^\\$`\n])++)(?<![\s(/:"])\$(?![A-Za-z0-9_{$])""",
    re.VERBOSE | re.DOTALL,
)
_OPENING = re.compile(r"(\$\$|\\\[)\s*(?:$|\\)")
# Commands that link, style, load, draw outside their box, or change later formulas.
_UNSAFE = re.compile(
    r"\\(?:href|url|style|class|cssId|data|require|autoload|setOptions|mathtoolsset|unicode|bbox"
    r"|mmlToken|includegraphics|html[A-Za-z]*|[gex]?def|let|futurelet|global|csname|begingroup"
    r"|(?:re)?new[a-z]+|provide[a-z]+|define[a-z]+|Declare[A-Za-z]+|Newextarrow"
    r"|toggle|(?:math|text)tip|(?:math)?[lrc]lap|raise|lower|move(?:left|right))(?![A-Za-z])"
    # These take text that ends up in a style attribute.
    r"|\\[a-z]*color(?:box)?(?![a-z])(?!\{[#\w]+\})|\\fcolorbox|\\enclose"
    # A closing delimiter would end the formula early.
    r"|(?<!\\)(?:\\\\)*+\\[()\[\]]"
)


def formula(tex: str, display: bool) -> str:
    if _UNSAFE.search(tex):
        return f"<code>{escape(tex)}</code>"
    text = rf"\[{tex}\]" if display else rf"\({tex}\)"
    return f'<span class="jp-acp-math mathjax_process tex2jax_process">{escape(text)}</span>'


def inline_rule(state: StateInline, silent: bool) -> bool:
    match = _FORMULA.match(state.src, state.pos, state.posMax)
    if not match or not match.lastgroup:
        return False
    if not silent:
        token = state.push("math", "", 0)
        token.content = match[match.lastgroup]
        token.meta["display"] = match.lastgroup in ("display", "bracket")
    state.pos = match.end()
    return True


def block_rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Keep a displayed formula's lines together, though some look like lists or underlines."""

    def text(line: int) -> str:
        return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]

    match = _OPENING.match(text(start))
    if not match or state.is_code_block(start):
        return False
    closing = "$$" if match[1] == "$$" else r"\]"
    if closing in text(start)[2:]:
        return False
    if not silent:
        line = start + 1
        while line < end and text(line) and state.sCount[line] >= state.blkIndent:
            line += 1
            if closing in text(line - 1):
                break
        token = state.push("math_block", "p", 0)
        token.content = "\n".join(map(text, range(start, line)))
        token.map = [start, line]
        state.line = line
    return True
