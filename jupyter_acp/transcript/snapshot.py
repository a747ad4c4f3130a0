"""A turn as plain data, for handles and exports, and the objects that handles make of it."""

from dataclasses import dataclass
from typing import TypedDict

import msgspec

from .diffs import Diff, Excerpt, ExcerptData
from .endings import declined, finished
from .entries import CallFacts, Notice, PlanItem, Request, RequestFacts, ToolCall
from .shapes import ErrorInfo
from .turn import TurnState
from .values import Json


@dataclass(kw_only=True)
class CallSnapshot(CallFacts):
    #: Each has its path, the old text and the new. A replayed one may have only its hunks.
    diffs: list[tuple[str, str | None, str] | ExcerptData]


@dataclass(kw_only=True)
class RequestSnapshot(RequestFacts):
    call: CallSnapshot | None
    choice: str | None


class NoticeSnapshot(TypedDict):
    level: str
    text: str
    detail: str


class TurnSnapshot(msgspec.Struct, kw_only=True):
    number: int
    version: int
    prompt: str
    agent: str
    queued_at: float
    started_at: float | None
    ended_at: float | None
    stop_reason: str | None
    #: Whether the agent came to the end of its work, and else whether it gave up when told no.
    finished: bool
    declined: bool
    error: ErrorInfo | None
    cancel_requested: bool
    replayed: bool
    settings: dict[str, str]
    usage: Json
    text: str
    thoughts: str
    attachments: list[str]
    messages: list[str]
    tool_calls: list[CallSnapshot]
    plan: list[PlanItem]
    requests: list[RequestSnapshot]
    notices: list[NoticeSnapshot]


def snapshot(turn: TurnState, shown: TurnState | None = None) -> TurnSnapshot:
    """Errors and notices end up in a notebook, so they come from a true turn's `shown` twin."""
    shown = shown or turn
    return TurnSnapshot(
        number=turn.number,
        version=turn.version,
        prompt=turn.prompt,
        agent=turn.agent,
        queued_at=turn.queued_at,
        started_at=turn.started_at,
        ended_at=turn.ended_at,
        stop_reason=turn.stop_reason,
        finished=finished(turn),
        declined=declined(turn),
        error=shown.error,
        cancel_requested=turn.cancel_requested,
        replayed=turn.replayed,
        settings=turn.settings,
        usage=turn.usage,
        text=turn.text,
        thoughts=turn.thoughts,
        attachments=[each["label"] for each in turn.attachments],
        messages=turn.messages("agent"),
        tool_calls=[call_snapshot(call) for call in turn.tool_calls],
        plan=turn.plan,
        requests=[request_snapshot(request) for request in turn.of(Request)],
        notices=[{"level": n.level, "text": n.text, "detail": n.detail} for n in shown.of(Notice)],
    )


def call_snapshot(call: ToolCall) -> CallSnapshot:
    diffs = [(d.path, d.old_text, d.new_text) if d.whole else d.excerpt() for d in call.diffs]
    return CallSnapshot(**{**vars(call), "diffs": diffs})


def call_from(data: CallSnapshot) -> ToolCall:
    """Outside the transcript, a call goes by the agent's id for it."""
    diffs = [Excerpt(each) if isinstance(each, dict) else Diff(*each) for each in data.diffs]
    return ToolCall(**{**vars(data), "id": data.call_id, "diffs": diffs})


def request_snapshot(request: Request) -> RequestSnapshot:
    call = request.call and call_snapshot(request.call)
    choice = request.choice and request.choice.id
    return RequestSnapshot(**{**vars(request), "call": call, "choice": choice})
