"""Each kind of entry as HTML, apart from what is nested under it."""

import json

from ..transcript.entries import (
    Compaction,
    Entry,
    Media,
    Message,
    Notice,
    Plan,
    Request,
    Subagent,
    ToolCall,
    Unknown,
)
from ..transcript.values import string
from .calls import block_html, call_html
from .canvas import MUTED, Canvas, clipped, icon, note
from .content.escape import escape
from .content.markdown import markdown
from .requests import request_html

PLAN_MARKS = {"completed": "☑", "in_progress": "◐"}
_PLAN_STATES = {"completed": "done", "in_progress": "in progress"}
_COMPACTION = {"in_progress": "Compacting the context…", "completed": "Context compacted"}


def entry_html(entry: Entry, canvas: Canvas, agent: str) -> str:
    key = f"{entry.id}.body"
    match entry:
        case Message(role="thought"):
            summary = _line("think", "Reasoning", canvas)
            return canvas.fold(key, "jp-acp-thought", summary, lambda: prose(entry.text))
        case Message(role="user"):
            return f'<blockquote class="jp-acp-said">{prose(entry.text)}</blockquote>'
        case Message():
            return prose(entry.text)
        case ToolCall():
            return call_html(entry, canvas)
        case Request():
            return request_html(entry, canvas, agent)
        case Media():
            return block_html(entry.block, canvas, key)
        case Plan():
            return _plan(entry, canvas)
        case Notice():
            return notice_html(entry, canvas)
        case Compaction():
            said = _COMPACTION.get(entry.status, f"Compaction {entry.status}")
            summary = _line("other", said, canvas)
            text = entry.summary if canvas.private else ""  # It may quote any file that was read.
            return canvas.fold(key, "jp-acp-call", summary, lambda: prose(text))
        case Subagent():
            state = {"running": " · working", "requires_action": " · waiting"}.get(entry.state, "")
            summary = _line("agent", f"{entry.title or 'Subagent'}{state}", canvas)
            return canvas.fold(key, "jp-acp-call", summary, lambda: note(entry.description))
        case Unknown():
            summary = _line("other", f"Update: {string(entry.update.get('sessionUpdate'))}", canvas)
            raw = json.dumps(entry.update, indent=2, ensure_ascii=False) if canvas.private else ""
            return canvas.fold(key, "jp-acp-call", summary, lambda: canvas.output(f"{key}.o", raw))
    return ""


def streaming_html(message: Message, container: str) -> str:
    """The frame of a message that is still arriving."""
    body = f'<div class="jp-acp-markdown" data-acp="{container}"></div>'
    if message.role == "user":
        return f'<blockquote class="jp-acp-said">{body}</blockquote>'
    if message.role == "thought":
        summary = f'{icon("think")}<span class="jp-acp-title">Thinking…</span>'
        return (
            f'<details class="jp-acp-thought" open><summary>{summary}</summary>'
            f'<div class="jp-acp-body">{body}</div></details>'
        )
    return body


def prose(text: str) -> str:
    return f'<div class="jp-acp-markdown">{markdown(text)}</div>'


def notice_html(notice: Notice, canvas: Canvas) -> str:
    level = notice.level if notice.level in ("warning", "error", "success") else "info"
    button = canvas.button(notice.action) if notice.action else ""
    return (
        f'<div class="jp-acp-notice jp-acp-{level}">{icon(level)}<div>'
        f"<div>{escape(clipped(notice.text, 4000))}</div>"
        f"{canvas.output(f'{notice.id}.detail', notice.detail)}</div>{button}</div>"
    )


def _line(name: str, title: str, canvas: Canvas) -> str:
    text = escape(clipped(title))
    return f'{icon(name)}<span class="jp-acp-title"{MUTED * canvas.saved}>{text}</span>'


def _plan(plan: Plan, canvas: Canvas) -> str:
    if not plan.items:
        return f'<div class="jp-acp-plan">{prose(plan.markdown)}</div>' if plan.markdown else ""
    rows = []
    for item in plan.items:
        status = item.status if item.status in _PLAN_STATES else "pending"
        spoken = f' role="img" aria-label="{_PLAN_STATES.get(status, "to do")}"' * (
            not canvas.saved
        )
        mark = f'<span class="jp-acp-mark"{spoken}>{PLAN_MARKS.get(status, "☐")}</span>'
        rows.append(f'<li class="jp-acp-{status}">{mark} <span>{escape(item.content)}</span></li>')
    done = sum(item.status == "completed" for item in plan.items)
    return (
        f'<div class="jp-acp-plan"><div class="jp-acp-plan-head">Plan · {done} of {len(rows)} done'
        f'</div><ul style="list-style-type:none">{"".join(rows)}</ul></div>'
    )
