"""A turn as text: Markdown for saved outputs and exports, with colours for terminals."""

import json
import re

from ..transcript.entries import Entry, Media, Message, Notice, Plan, Request, Subagent, ToolCall
from ..transcript.turn import TurnState
from ..transcript.values import string
from . import chrome, words
from .canvas import clipped, shorten
from .content.ansi import strip_ansi
from .content.escape import plain

_DIFF_COLOURS = {"+": "32", "-": "31", "@": "36"}


def turn_text(turn: TurnState, *, private: bool = False, prompt: bool = False) -> str:
    parts = [_quoted(turn.prompt)] if prompt else []
    if turn.attachments:
        parts.append(f"Attached: {', '.join(each['label'] for each in turn.attachments)}")
    parts += [_entry_text(entry, turn.cwd, private) for entry in turn.entries.values()]
    parts.append(turn.error["message"] if turn.error else words.ending(turn))
    return clean("\n\n".join(filter(None, parts)))


def clean(text: str) -> str:
    return plain(text.replace("\r\n", "\n"))


def subject_text(call: ToolCall, cwd: str) -> str:
    """The exact command, change or arguments that a person is asked about."""
    parts = [_fenced(call.command, "sh")] if call.command else []
    parts += [_fenced(call.code, "python")] if call.code else []
    parts += [_fenced(_unified(call, cwd), "diff")] if call.diffs else []
    if not parts and call.raw_input:
        parts.append(_fenced(json.dumps(call.raw_input, indent=2, ensure_ascii=False), "json"))
    return "\n".join(parts)


def _unified(call: ToolCall, cwd: str) -> str:
    texts = [diff.unified().split("\n", 2) for diff in call.diffs]
    return "".join(f"{shorten(old, cwd)}\n{shorten(new, cwd)}\n{rest}" for old, new, rest in texts)


def _entry_text(entry: Entry, cwd: str, private: bool) -> str:
    match entry:
        case Message():
            return entry.text.strip("\n") if entry.role == "agent" else _quoted(entry.text)
        case ToolCall() if not entry.hidden:
            title = clipped(shorten(entry.label, cwd))
            parts = [f"• {title} ({words.call_state(entry)})"]
            if entry.diffs or entry.code or entry.command not in ("", title):
                parts.append(subject_text(entry, cwd))
            if entry.notebook_tool:
                blocks = entry.notebook_tool.get("outputs", [])
                parts += [_fenced(each["text"]) if "text" in each else "[image]" for each in blocks]
            elif private and entry.output.strip():
                parts.append(_fenced(strip_ansi(entry.output)))
            return "\n".join(parts)
        case Request():
            return f"? {clipped(shorten(entry.title, cwd))} → {words.outcome(entry)}"
        case Plan():
            marks = {"completed": "x", "in_progress": "~"}
            rows = (f"- [{marks.get(item.status, ' ')}] {item.content}" for item in entry.items)
            return "\n".join(rows) or entry.markdown
        case Notice():
            return f"! {entry.text}\n{strip_ansi(entry.detail)}".strip()
        case Subagent():
            return f"• Subagent: {entry.title}"
        case Media():
            return f"[{string(entry.block.get('type'), 'content')}]"
    return ""


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.strip("\n").split("\n"))


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.removesuffix(chr(10))}\n{fence}"


def paint(text: str, colour: str) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m"


def painted_diffs(text: str) -> str:
    def lines(block: re.Match[str]) -> str:
        rows = block[2].split("\n")
        return "\n".join(paint(r, c) if (c := _DIFF_COLOURS.get(r[:1])) else r for r in rows)

    return re.sub(r"(?ms)^(`{3,})diff\n(.*?)\n\1$", lines, text)


class TerminalDrawer:
    """Text that can only be appended to: a call is printed once it has ended."""

    def __init__(self, turn: TurnState) -> None:
        self._turn, self._version = turn, 0
        self._chunks: dict[str, int] = {}
        self._printed: dict[str, str] = {}
        self._last = ""

    def draw(self) -> str:
        turn, parts = self._turn, []
        for entry in turn.changed_since(self._version):
            if text := self._new_text(entry):
                same_message = isinstance(entry, Message) and entry.id == self._last
                parts += ["\n" * bool(self._last and not same_message), text]
                self._last = entry.id
        self._version = turn.version
        if turn.done and "end" not in self._printed:
            facts = " · ".join([*chrome.facts(turn), *chrome.elapsed(turn)])
            self._printed["end"] = end = f"{words.ending(turn)}\n{facts}"
            parts.append(f"\n{paint(clean(end.strip()), '2')}\n")
        elif turn.silence and self._last != "silence":
            self._last = "silence"
            said = f"\n{turn.agent} has gone silent.\n{strip_ansi(turn.silence['stderr'])}"
            parts.append(paint(clean(said), "33"))
        return "".join(parts)

    def _new_text(self, entry: Entry) -> str:
        if isinstance(entry, Message):
            text = clean("".join(entry.chunks[self._chunks.get(entry.id, 0) :]))
            self._chunks[entry.id] = len(entry.chunks)
            return paint(text, "2;3") if text and entry.role != "agent" else text
        if isinstance(entry, ToolCall) and not (entry.finished or entry.abandoned):
            return ""
        if isinstance(entry, Request) and entry.state == "open":
            return ""
        text = clean(_entry_text(entry, self._turn.cwd, private=False))
        if self._printed.get(entry.id) == text or not text:
            return ""
        self._printed[entry.id] = text
        head, _, rest = text.partition("\n")
        colour = "33" if isinstance(entry, Notice) else "36" if isinstance(entry, ToolCall) else "0"
        return paint(head, colour) + (f"\n{painted_diffs(rest)}" if rest else "")
