"""A tool call: one quiet line that opens to its input and output, and its diffs."""

import json
from weakref import WeakKeyDictionary

from ..transcript.diffs import Diff
from ..transcript.entries import ToolCall
from ..transcript.values import Json, dig, mapping, string
from .canvas import MUTED, Canvas, clipped, icon, note
from .content.ansi import ansi
from .content.code import code_block
from .content.diff import diff_rows, row_count
from .content.escape import escape, image, link
from .words import call_state

_TONES = {"done": "done", "running": "running", "pending": "running"}
_TONES |= {"unfinished": "quiet", "cancelled": "quiet"}
_FIRST_ROWS, _PAGE_ROWS, _LIVE_LINES, _HIGHLIGHTED = 40, 400, 8, 20_000
#: A diff is drawn for its call, its request, each change of status, and the saved output.
_DRAWN: WeakKeyDictionary[Diff, dict[int, str]] = WeakKeyDictionary()
#: What a command's own block stands for.
COMMAND_KEYS = {"command", "cmd", "args", "description", "cwd"}


def call_html(call: ToolCall, canvas: Canvas) -> str:
    if call.hidden or call.awaiting:
        return ""
    state = call_state(call)
    summary = (
        f"{icon('kernel' if call.notebook_tool else call.known_kind)}"
        f'<span class="jp-acp-title">{escape(clipped(canvas.short(call.label)))}</span> '
        f'<span class="jp-acp-state jp-acp-{_TONES.get(state, "failed")}"{MUTED * canvas.saved}>'
        f"{escape(clipped(state, 40))}</span>"
    )
    mode = canvas.tool_parse_mode
    key, went_ahead = f"{call.id}.call", call.went_ahead

    if call.code and not call.rejected:
        return canvas.fold(
            key, "jp-acp-call", summary, lambda: _code_html(call, canvas), is_open=True
        )

    def body() -> str:
        parts = [input_html(call, canvas, key), "" if went_ahead else diffs_html(call, canvas, key)]
        if mode == "call_detail":
            parts.append(canvas.fold(f"{key}.o", "jp-acp-more", "Output", output))
        else:
            parts.append(output())
        return "".join(parts) or note("The agent gave no details.")

    def output() -> str:
        if not canvas.private:
            has_output = call.output or call.raw_output is not None
            return note("The output is kept in the session's log.") if has_output else ""
        return _output_html(call, canvas, f"{key}.out")

    html = canvas.fold(key, "jp-acp-call", summary, body, is_open=mode != "call_title")
    if went_ahead:
        html += diffs_html(call, canvas, key)
    if call.terminals and not (call.finished or call.abandoned or canvas.saved):
        tail = "\n".join(call.output[-4000:].rstrip("\n").split("\n")[-_LIVE_LINES:])
        html += f'<pre class="jp-acp-output jp-acp-tail">{ansi(tail)}</pre>' if tail else ""
    return html


def input_html(call: ToolCall, canvas: Canvas, key: str) -> str:
    """Exactly what the call was given."""
    arguments = call.raw_input
    if call.notebook_tool:
        markdown = dig(call.notebook_tool, "arguments", "cell_type") == "markdown"
        return code_block(call.code, "markdown" if markdown else "python") if call.code else ""
    if not call.command:
        return _data(arguments, canvas, f"{key}.in") if canvas.private or not call.diffs else ""
    if isinstance(arguments, dict):
        arguments = {k: v for k, v in arguments.items() if k not in COMMAND_KEYS}
    folder = string(dig(call.raw_input, "cwd"))
    where = note(f"in {canvas.short(folder)}") if folder not in ("", canvas.cwd) else ""
    return code_block(call.command, "bash") + where + _data(arguments, canvas, f"{key}.in")


def diffs_html(call: ToolCall, canvas: Canvas, key: str) -> str:
    return "".join(diff_html(diff, canvas, f"{key}.d{i}") for i, diff in enumerate(call.diffs))


def diff_html(diff: Diff, canvas: Canvas, key: str) -> str:
    def page(start: int) -> tuple[str, int]:
        rows = _PAGE_ROWS if start else _FIRST_ROWS
        drawn = _DRAWN.setdefault(diff, {})
        if start not in drawn:
            drawn[start] = diff_rows(diff, start, rows)
        return drawn[start], start + rows

    counts = (
        f'<span class="jp-acp-plus">+{diff.added}</span> '
        f'<span class="jp-acp-minus">−{diff.removed}</span>'
    )
    new = ' <span class="jp-acp-tag">new file</span>' if diff.is_new else ""
    return (
        f'<div class="jp-acp-diff"><div class="jp-acp-diff-head">'
        f"<code>{escape(canvas.short(diff.path))}</code>{new} {counts}</div>"
        f"{canvas.pages(key, page, row_count(diff), 'lines')}</div>"
    )


def block_html(block: Json, canvas: Canvas, key: str) -> str:
    """One of the protocol's content blocks."""
    resource = mapping(block.get("resource"))
    uri = string(block.get("uri") or resource.get("uri"))
    match block.get("type"):
        case "text":
            return canvas.output(key, string(block.get("text")))
        case "image":
            return image(string(block.get("mimeType")), string(block.get("data")), "Image")
        case "resource_link":
            label = string(block.get("title") or block.get("name"))
            return f'<div class="jp-acp-note">{link(uri, f"{label} ({canvas.short(uri)})")}</div>'
        case "resource":
            text = string(resource.get("text")) if canvas.private else ""
            return note(canvas.short(uri)) + canvas.output(key, text)
    return note(f"[{string(block.get('mimeType') or block.get('type'), 'unknown')} content]")


def _code_html(call: ToolCall, canvas: Canvas) -> str:
    """Code that ran in the kernel is part of the notebook's story, so its results are saved."""
    tool = call.notebook_tool or {}
    blocks = enumerate(tool.get("outputs", []))
    results = "".join(block_html(block, canvas, f"{call.id}.r{index}") for index, block in blocks)
    return (
        input_html(call, canvas, call.id)
        + results
        + (note(tool["error"]) if "error" in tool else "")
    )


def _output_html(call: ToolCall, canvas: Canvas, key: str) -> str:
    if call.notebook_tool:
        return canvas.output(
            key, call.notebook_tool.get("reply") or call.notebook_tool.get("error", "")
        )
    parts = [
        block_html(mapping(item.get("content")), canvas, f"{key}{index}")
        for index, item in enumerate(call.content)
        if item.get("type") == "content"
    ]
    for index, terminal in enumerate(call.terminals.values()):
        if terminal.truncated:
            parts.append(note("Earlier output is cut here. The session's log has all of it."))
        parts.append(canvas.output(f"{key}t{index}", terminal.output))
    return "".join(parts) or _data(call.raw_output, canvas, f"{key}r")


def _data(value: object, canvas: Canvas, key: str) -> str:
    if value is None or value == {}:
        return ""
    text, language = value, ""
    if not isinstance(text, str):
        text, language = json.dumps(value, indent=2, ensure_ascii=False), "json"
    text = canvas.short(text) if canvas.saved else text
    return code_block(text, language) if len(text) < _HIGHLIGHTED else canvas.output(key, text)
