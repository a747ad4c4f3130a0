"""Markdown within a paragraph, as HTML."""

import re

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.utils import EnvType

from . import maths
from .escape import anchor, escape, image, link

_DATA_URI = re.compile(r"data:([^;,]*)(?:;base64)?,(.*)", re.IGNORECASE | re.DOTALL)


class Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Parse every link: `anchor` decides which are drawn as such."""
        return True


_PARSER = Parser("commonmark", {"html": False}).enable("strikethrough")
_PARSER.inline.ruler.before("escape", "math", maths.inline_rule)
_PARSER.parseInline("x")  # Rules are compiled at first use, which is not thread-safe.


def inline(text: str, env: EnvType) -> str:
    parts: list[str] = []
    links: list[str] = []
    for token in _PARSER.inline.parse(text, _PARSER, env, []):
        match token.type:
            case "softbreak":
                parts.append("\n")
            case "hardbreak":
                parts.append("<br>")
            case "code_inline":
                parts.append(f"<code>{escape(token.content)}</code>")
            case "math":
                parts.append(maths.formula(token.content, token.meta["display"]))
            case "image":
                parts.append(_image(token, linked=any(links)))
            case "link_open":
                url, title = str(token.attrs["href"]), str(token.attrs.get("title", ""))
                links.append("" if any(links) else anchor(url, title))
                parts.append(links[-1])
            case "link_close":
                parts.append("</a>" if links.pop() else "")
            case _ if token.nesting:
                parts.append(f"<{token.tag}>" if token.nesting > 0 else f"</{token.tag}>")
            case _:
                parts.append(escape(token.content))
    return "".join(parts)


def _image(token: Token, linked: bool) -> str:
    """Loading a remote image would send its address, and any secret in it, to a stranger."""
    url, alt = str(token.attrs["src"]), "".join(child.content for child in token.children or ())
    if data := _DATA_URI.fullmatch(url):
        return image(data[1], data[2], alt)
    return escape(alt or url) if linked else link(url, alt)
