"""A turn's records, less what a saved notebook leaves out. Replay files are made of these."""

from .fold import ROLES
from .values import Json, dig, mapping, mappings, number

#: By record, the fields that are kept. No `action` is: a file must not be able to add a button.
PUBLIC_FIELDS = {
    "prompt": ("text", "agent", "cwd"),
    "start": ("settings",),
    "usage": ("usage",),
    "update": (),
    "request": ("id", "kind", "title", "options", "asker", "schema"),
    "answer": ("id", "state", "option", "by"),
    "tool": (),
    "terminal": ("id", "exit"),
    "end": ("stop_reason", "settings"),
}
_UPDATES = (*ROLES, "plan", "plan_update", "plan_removed", "subagent_update")
_CALL_FIELDS = ("sessionUpdate", "toolCallId", "title", "name", "kind", "status", "rawInput")


def public(records: list[Json]) -> list[Json]:
    kept: list[Json] = []
    for record in records:
        if record["type"] in PUBLIC_FIELDS and (cleaned := _clean(record)):
            if kept and _continues(kept[-1], cleaned):
                kept[-1]["update"]["content"]["text"] += cleaned["update"]["content"]["text"]
            else:
                kept.append(cleaned)
    return kept


def _clean(record: Json) -> Json | None:
    kind = record["type"]
    cleaned = {key: record[key] for key in ("type", "child", *PUBLIC_FIELDS[kind]) if key in record}
    if kind in ("prompt", "start", "end"):
        cleaned["at"] = round(number(record["at"]) or 0, 1)
    if kind == "terminal":
        return {**cleaned, "data": ""} if record.get("exit") else None
    if "call" in record:
        cleaned["call"] = _call(record["call"])
    if "tool" in record:
        cleaned["tool"] = {key: value for key, value in record["tool"].items() if key != "reply"}
    if kind == "update":
        update = record["update"]
        if update.get("sessionUpdate") in ("tool_call", "tool_call_update"):
            return {**cleaned, "update": _call(update)}
        if update.get("sessionUpdate") not in _UPDATES or dig(update, "content", "resource"):
            return None
        cleaned["update"] = {key: value for key, value in update.items() if key != "_meta"}
        if isinstance(update.get("content"), dict):
            cleaned["update"]["content"] = dict(update["content"])
    return cleaned


def _call(update: Json) -> Json:
    call = {key: update[key] for key in _CALL_FIELDS if key in update}
    if content := [
        each for each in mappings(update.get("content")) if each.get("type") != "content"
    ]:
        call["content"] = content
    return call


def _continues(last: Json, record: Json) -> bool:
    def shape(each: Json) -> tuple[object, ...]:
        update = mapping(each.get("update"))
        is_text = isinstance(dig(update, "content", "text"), str)
        return is_text, update.get("sessionUpdate"), update.get("messageId"), each.get("child")

    return bool(shape(record)[0]) and shape(record) == shape(last)
