"""A turn as a notebook saves it: readable with no extension, kernel or trust."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from functools import cache

from ..transcript.diffs import Diff
from ..transcript.entries import Entry, Message
from ..transcript.turn import TurnState
from . import chrome
from .calls import diff_html
from .canvas import MUTED, Canvas, note
from .content.escape import escape
from .entries import entry_html, prose
from .text import turn_text

#: Prices and shell variables stay literal: MathJax typesets only what asks for it.
ROOT_CLASSES = "jp-acp mathjax_ignore tex2jax_ignore"
_CUT = "Some of this turn is left out (AcpConfig.max_saved_bytes). `%acp export` writes all of it."
#: The limit is shared with the plain text, and with the notebook's own quoting.
_HTML_SHARE, _TEXT_SHARE = 0.65, 0.2


def saved_bundle(
    turn: TurnState,
    limit: int,
    *,
    private: bool,
    mode: str = "call_title",
    prompt: bool = False,
    reused: bool = False,
) -> dict[str, str]:
    text = turn_text(turn, private=private, prompt=prompt)
    if reused or turn.replayed:
        text = f"[{chrome.origin(turn)}]\n\n{text}"
    if len(data := text.encode()) > (room := int(limit * _TEXT_SHARE)):
        text = f"{data[:room].decode(errors='ignore')}\n\n[{_CUT}]"
    canvas = Canvas(
        turn.cwd, saved=True, private=private, tool_parse_mode=mode, room=int(limit * _HTML_SHARE)
    )
    return {"text/plain": text, "text/html": saved_html(turn, canvas, prompt=prompt, reused=reused)}


def saved_html(turn: TurnState, canvas: Canvas, *, prompt: bool, reused: bool) -> str:
    children: defaultdict[str | None, list[Entry]] = defaultdict(list)
    for entry in turn.entries.values():
        children[entry.parent].append(entry)
    # From the end, since the reply that closes a turn matters more than the steps before it.
    drawn = {
        entry.id: _fitted(entry, canvas, turn.agent) for entry in reversed(turn.entries.values())
    }

    def tree(parent: str | None, depth: int) -> str:
        style = ' style="margin-left:20px"' if parent else ""
        parts = (
            drawn[entry.id] + (tree(entry.id, depth + 1) if depth < 50 else "")
            for entry in children[parent]
        )
        return "".join(f'<div class="jp-acp-entry"{style}>{part}</div>' for part in parts if part)

    head = chrome.head_html(turn, canvas, prompt=prompt, reused=reused)
    # With no elapsed time, a rerun that does the same saves the same.
    strip = escape(" · ".join(chrome.facts(turn)))
    # An agent's headings are not sections of the notebook, so its table of contents skips them.
    body = re.sub(r"<(h[1-6])>", r'<\1 class="tocSkip">', tree(None, 0))
    return (
        f'<div class="jp-acp-turn {ROOT_CLASSES}">{head}'
        f"{body}{note(_CUT) * canvas.cut}{chrome.foot_html(turn, canvas)}"
        f'<div class="jp-acp-strip"{MUTED}><small>{strip}</small></div></div>'
    )


@cache
def warm_up() -> None:
    """Load the lexers and the diff library while an agent starts, and not under its first reply."""
    prose("```python\nx\n```\n```bash\nx\n```\n```json\n1\n```")
    diff_html(Diff("a.py", "x = 1\n", "x = 2\n"), Canvas(), "")


def _fitted(entry: Entry, canvas: Canvas, agent: str) -> str:
    while canvas.room > 200:
        if not (isinstance(entry, Message) and len(entry.text) > canvas.room):
            html = entry_html(entry, canvas, agent)
            size = len(json.dumps(html, ensure_ascii=False).encode()) + 10 * html.count("\n") + 40
            if size <= canvas.room:
                canvas.room -= size
                return html
        canvas.cut = True
        if not isinstance(entry, Message) or len(entry.text) < 2:
            break
        entry = replace(entry, chunks=[entry.text[: min(len(entry.text), canvas.room) // 2]])
    canvas.cut = True
    return ""
