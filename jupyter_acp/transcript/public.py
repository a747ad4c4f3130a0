"""A turn's records, less what a saved notebook leaves out. Replay files are made of these."""

from msgspec.structs import replace

from .records import (
    ROLES,
    Answer,
    End,
    Prompt,
    Question,
    Record,
    Start,
    TerminalOutput,
    ToolStep,
    Update,
    Usage,
    chunk_text,
    with_text,
)
from .values import Json, dig, mappings

_UPDATES = (*ROLES, "plan", "plan_update", "plan_removed", "subagent_update")
_CALL_FIELDS = ("sessionUpdate", "toolCallId", "title", "name", "kind", "status", "rawInput")


def public(records: list[Record]) -> list[Record]:
    kept: list[Record] = []
    for cleaned in filter(None, map(_clean, records)):
        if kept and isinstance(last := kept[-1], Update) and _continues(last, cleaned):
            kept[-1] = with_text(last, f"{chunk_text(last)}{chunk_text(cleaned)}")
        else:
            kept.append(cleaned)
    return kept


def _clean(record: Record) -> Record | None:
    """No notice is kept, since a file must not be able to add a button."""
    at, child = round(record.at, 1), record.child
    match record:
        case Prompt():
            return Prompt(record.text, record.agent, record.cwd, at=at)
        case Start():
            return Start(record.settings, at=at)
        case End():
            return End(record.stop_reason, record.settings, at=at)
        case Usage():
            return Usage(record.usage)
        case Answer():
            return Answer(record.id, record.state, record.option, record.by)
        case TerminalOutput() if record.exit:
            return TerminalOutput(record.id, "", record.exit, child=child)
        case Question():
            call = None if record.call is None else _call(record.call)
            return replace(record, at=0, call=call, url="", deny=[])
        case ToolStep():
            tool = record.tool.copy()
            tool.pop("reply", None)
            return ToolStep(_call(record.call), tool)
        case Update() if update := _update(record.update):
            return Update(update, child=child)
    return None


def _update(update: Json) -> Json | None:
    if update.get("sessionUpdate") in ("tool_call", "tool_call_update"):
        return _call(update)
    if update.get("sessionUpdate") not in _UPDATES or dig(update, "content", "resource"):
        return None
    return {key: value for key, value in update.items() if key != "_meta"}


def _call(update: Json) -> Json:
    call = {key: update[key] for key in _CALL_FIELDS if key in update}
    if content := [
        each for each in mappings(update.get("content")) if each.get("type") != "content"
    ]:
        call["content"] = content
    return call


def _continues(last: Update, record: Record) -> bool:
    def speaker(chunk: Update) -> tuple[object, ...]:
        return chunk.update["sessionUpdate"], chunk.update.get("messageId"), chunk.child

    both_text = chunk_text(last) is not None and chunk_text(record) is not None
    return both_text and isinstance(record, Update) and speaker(record) == speaker(last)
