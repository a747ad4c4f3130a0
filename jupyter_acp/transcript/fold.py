"""The one place where records become a turn. `docs/log-format.md` lists the records."""

from collections.abc import Iterable
from dataclasses import replace

from . import endings, records
from .calls import (
    CALL_UPDATES,
    ask_about,
    note_step,
    set_plan,
    subagent,
    update_call,
    write_terminal,
)
from .entries import Compaction, Media, Message, Notice, Option, Request, ToolCall, Unknown
from .records import ROLES, Record
from .turn import TurnState
from .values import Json, dig, mapping, mappings, string


def fold(number: int, recorded: Iterable[Record]) -> TurnState:
    turn = TurnState(number)
    for record in recorded:
        apply(turn, record)
    return turn


def apply(turn: TurnState, record: Record) -> None:
    turn.version += 1
    scope = None if record.child is None else subagent(turn, record.child, None).id
    match record:
        case records.Update():
            _update(turn, record.update, scope)
        case records.Prompt():
            turn.prompt, turn.queued_at = record.text, record.at
            turn.agent, turn.cwd, turn.replayed = record.agent, record.cwd, record.replayed
            turn.attachments, turn.cell = record.attachments, record.cell
            for hint in record.hints:
                turn.add(Notice(text=hint))
        case records.Start():
            turn.started_at, turn.settings = record.at, record.settings
        case records.Usage():
            turn.usage = {**turn.usage, **record.usage}
        case records.Question():
            _open_request(turn, record, scope)
        case records.Answer():
            _close_request(turn, record)
        case records.TerminalOutput():
            write_terminal(turn, record.id, record.data, record.exit)
        case records.ToolStep():
            note_step(turn, record.call, record.tool)
        case records.Remark(text=text, level=level, detail=detail, action=action):
            turn.add(Notice(text=text, level=level, detail=detail, action=action, parent=scope))
        case records.Cancel():
            turn.cancel_requested = True
        case records.End():
            _end(turn, record)


def _update(turn: TurnState, update: Json, scope: str | None) -> None:
    kind = string(update.get("sessionUpdate"))
    if kind in ROLES:
        _chunk(turn, ROLES[kind], update, mapping(update.get("content")), scope)
    elif kind == "session_message":
        for block in mappings(update.get("content")):
            _chunk(turn, "user", update, block, scope)
    elif kind in CALL_UPDATES:
        update_call(turn, update, scope)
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


def _open_request(turn: TurnState, record: records.Question, scope: str | None) -> None:
    request = Request(
        request_id=record.id,
        kind=record.kind,
        title=record.title,
        asker=record.asker,
        options=[
            Option(*(string(option.get(key)) for key in ("optionId", "name", "kind")))
            for option in record.options
        ],
        schema=record.schema,
        url=record.url,
    )
    if record.call is not None:
        call = ask_about(turn, record.call, record.tool, scope)
        request.call = replace(call)
        request.title = request.title or call.label
    turn.add(request, request.request_id)


def _close_request(turn: TurnState, record: records.Answer) -> None:
    request = turn.find(Request, record.id)
    if request is None:
        return
    turn.touch(request).state = record.state
    request.choice = next((o for o in request.options if o.id == record.option), None)
    request.answered_by, request.values = record.by, record.values
    if request.call and isinstance(call := turn.entries[request.call.id], ToolCall):
        turn.touch(call).awaiting = False
        # Hermes shows an edit only in its request, under an id of its own.
        call.hidden = call.hidden and not (call.diffs and request.choice)
        call.rejected = request.choice is not None and request.choice.kind.startswith("reject")


def _end(turn: TurnState, record: records.End) -> None:
    turn.ended_at = max(record.at, turn.started_at or 0)  # In a stored log, time may run back.
    turn.stop_reason, turn.phase = endings.stop_reason(turn, record), "ended"
    turn.error, turn.silence = record.error, None
    turn.settings = turn.settings if record.settings is None else record.settings
    for request in turn.open_requests:
        _close_request(turn, records.Answer(request.request_id, "expired"))
    for entry in turn.entries.values():
        if isinstance(entry, Message) and not entry.finished:
            turn.touch(entry).finished = True
        elif isinstance(entry, ToolCall) and not entry.finished:
            turn.touch(entry).abandoned = True
            if turn.stop_reason in ("cancelled", "error"):
                entry.status = "cancelled"
