"""The ways in which untrusted text, links and images may enter a page."""

import html
import re

# Controls, invisible and bidirectional formatting, and surrogates, which UTF-8 cannot encode.
# Joiners stay: emoji and several scripts need them.
_HIDDEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069"
    r"\ud800-\udfff\ufeff\U000e0000-\U000e007f]"
)
_URL = re.compile(r"(?:https?://|mailto:)\S+", re.IGNORECASE | re.ASCII)
_RASTER = re.compile(r"image/(?:png|jpeg|gif|webp|bmp|avif)")
_BASE64 = re.compile(r"[A-Za-z0-9+/]++={0,2}")


def _visible(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else f"⟨U+{code:04X}⟩"


def plain(text: str) -> str:
    """Show the characters that could hide or reorder text, rather than let them act."""
    return _HIDDEN.sub(_visible, text)


def escape(text: str) -> str:
    """`plain`, for an element's text or a quoted attribute."""
    return html.escape(plain(text))


def image(mime: str, base64_data: str, alt: str = "") -> str:
    """A raster image, or a placeholder. SVG is a document, so it is never embedded."""
    data = "".join(base64_data.split())
    if _RASTER.fullmatch(mime.lower()) and _BASE64.fullmatch(data):
        source = f"data:{mime.lower()};base64,{data}"
        return f'<img class="jp-acp-image" src="{source}" alt="{escape(alt)}">'
    return escape(f"[image not shown: {(alt or mime)[:80]}]")


def anchor(url: str, title: str = "") -> str:
    """The opening tag of a link, or nothing if the address is not for the web or mail."""
    if not _URL.fullmatch(url) or _HIDDEN.search(url):
        return ""
    tip = f' title="{escape(title)}"' if title else ""
    return f'<a href="{escape(url)}"{tip} rel="noopener noreferrer" target="_blank">'


def link(url: str, label: str) -> str:
    """A link with a plain-text label, or the label alone if the address is not allowed."""
    opening, text = anchor(url), escape(label or url)
    return f"{opening}{text}</a>" if opening else text
