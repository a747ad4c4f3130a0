"""The one place where records become a turn. `docs/log-format.md` lists the records."""

from collections.abc import Iterable
from dataclasses import replace

from .calls import note_use, set_plan, subagent, upsert_call, write_terminal
from .entries import Compaction, Media, Message, Notice, Option, Request, ToolCall, Unknown
from .turn import TurnState
from .values import Json, dig, mapping, mappings, string

ROLES = {
    "agent_message_chunk": "agent",
    "agent_thought_chunk": "thought",
    "user_message_chunk": "user",
    "session_message_chunk": "user",
}


def fold(number: int, records: Iterable[Json]) -> TurnState:
    turn = TurnState(number)
    for record in records:
        apply(turn, record)
    return turn


def apply(turn: TurnState, record: Json) -> None:
    turn.version += 1
    scope = subagent(turn, record["child"], None).id if "child" in record else None
    match record["type"]:
        case "update":
            _update(turn, record["update"], scope)
        case "prompt":
            turn.prompt, turn.queued_at = record["text"], record["at"]
            turn.agent, turn.cwd = record["agent"], record["cwd"]
            turn.attachments, turn.cell = record.get("attachments", []), record.get("cell", {})
            turn.replayed = record.get("replayed", False)
            for hint in record.get("hints", []):
                turn.add(Notice(text=hint))
        case "start":
            turn.started_at, turn.settings = record["at"], record["settings"]
        case "usage":
            turn.usage = {**turn.usage, **record["usage"]}
        case "request":
            _open_request(turn, record, scope)
        case "answer":
            _close_request(turn, record)
        case "terminal":
            write_terminal(turn, record["id"], record["data"], record.get("exit"))
        case "tool":
            note_use(upsert_call(turn, record["call"], None, asked=False), record["tool"])
        case "notice":
            fields = {key: record[key] for key in ("level", "detail", "action") if key in record}
            turn.add(Notice(text=record["text"], parent=scope, **fields))
        case "cancel":
            turn.cancel_requested = True
        case "end":
            _end(turn, record)


def _update(turn: TurnState, update: Json, scope: str | None) -> None:
    kind = string(update.get("sessionUpdate"))
    if kind in ROLES:
        _chunk(turn, ROLES[kind], update, mapping(update.get("content")), scope)
    elif kind == "session_message":
        for block in mappings(update.get("content")):
            _chunk(turn, "user", update, block, scope)
    elif kind in ("tool_call", "tool_call_update"):
        upsert_call(turn, update, scope, asked=False)
    elif kind == "plan":
        set_plan(turn, "", scope, update)
    elif kind == "plan_update":
        set_plan(turn, string(dig(update, "plan", "planId")), scope, mapping(update.get("plan")))
    elif kind == "plan_removed":
        set_plan(turn, string(update.get("planId")), scope, {})
    elif kind == "notice":
        level, text = string(update.get("severity"), "info"), string(update.get("title"))
        detail = string(update.get("description"))
        turn.add(Notice(level=level, text=text, detail=detail, parent=scope))
    elif kind in ("compaction_update", "compaction_summary_chunk"):
        _compaction(turn, update, scope)
    elif kind == "subagent_update":
        child = turn.touch(subagent(turn, string(update.get("sessionId")), scope))
        child.title = string(update.get("title", child.title))
        child.description = string(update.get("description", child.description))
        if "state" in update:
            child.state = string(dig(update, "state", "state"))
        if child.state == "idle":
            turn.finish_message(child.id)
    else:
        turn.add(Unknown(update=update, parent=scope))


def _chunk(turn: TurnState, role: str, update: Json, block: Json, scope: str | None) -> None:
    text = block.get("text")
    if block.get("type") != "text" or not isinstance(text, str):
        turn.add(Media(block=block, parent=scope))
        return
    if not text:
        return
    message_id = string(update.get("messageId")) or None
    last = turn.last(scope)
    if (
        isinstance(last, Message)
        and not last.finished
        and last.role == role
        and (message_id is None or last.message_id in (None, message_id))
    ):
        turn.touch(last).chunks.append(text)
        last.message_id = last.message_id or message_id
    else:
        turn.add(Message(role=role, chunks=[text], message_id=message_id, parent=scope))
    if turn.done:
        turn.finish_message(scope)


def _compaction(turn: TurnState, update: Json, scope: str | None) -> None:
    key = string(update.get("compactionId"))
    entry = turn.find(Compaction, key, scope) or turn.add(Compaction(parent=scope), key, scope)
    turn.touch(entry).status = string(update.get("status"), entry.status)
    if "summary" in update:
        entry.summary = "".join(string(each.get("text")) for each in mappings(update["summary"]))
    entry.summary += string(dig(update, "content", "text")) + string(update.get("error"))


def _open_request(turn: TurnState, record: Json, scope: str | None) -> None:
    request = Request(
        request_id=record["id"],
        kind=record["kind"],
        title=record.get("title", ""),
        asker=record.get("asker", ""),
        options=[
            Option(*(string(option.get(key)) for key in ("optionId", "name", "kind")))
            for option in record["options"]
        ],
        schema=record.get("schema", {}),
        url=record.get("url", ""),
    )
    if "call" in record:
        call = upsert_call(turn, record["call"], scope, asked=True)
        call.awaiting = True
        if "tool" in record:
            note_use(call, record["tool"])
        request.call = replace(call)
        request.title = request.title or call.label
    turn.add(request, request.request_id)


def _close_request(turn: TurnState, record: Json) -> None:
    request = turn.find(Request, record["id"])
    if request is None:
        return
    turn.touch(request).state = record["state"]
    request.choice = next((o for o in request.options if o.id == record.get("option")), None)
    request.answered_by, request.values = record.get("by", ""), record.get("values", {})
    if request.call and isinstance(call := turn.entries[request.call.id], ToolCall):
        turn.touch(call).awaiting = False
        # Hermes shows an edit only in its request, under an id of its own.
        call.hidden = call.hidden and not (call.diffs and request.choice)
        call.rejected = request.choice is not None and request.choice.kind.startswith("reject")


def _end(turn: TurnState, record: Json) -> None:
    turn.ended_at, turn.stop_reason = record["at"], record["stop_reason"]
    turn.error, turn.silence = record.get("error"), None
    turn.settings = record.get("settings", turn.settings)
    for request in turn.open_requests:
        _close_request(turn, {"id": request.request_id, "state": "expired"})
    for entry in turn.entries.values():
        if isinstance(entry, Message) and not entry.finished:
            turn.touch(entry).finished = True
        elif isinstance(entry, ToolCall) and not entry.finished:
            turn.touch(entry).abandoned = True
            if turn.stop_reason in ("cancelled", "error"):
                entry.status = "cancelled"
