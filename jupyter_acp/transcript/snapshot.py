"""A turn as plain JSON, for handles and exports, and the objects that handles make of it."""

from dataclasses import asdict

from .diffs import Diff
from .entries import Notice, Request, Terminal, ToolCall
from .turn import TurnState
from .values import Json

_COPIED = (
    "number",
    "version",
    "prompt",
    "agent",
    "queued_at",
    "started_at",
    "ended_at",
    "stop_reason",
    "error",
    "cancel_requested",
    "replayed",
    "settings",
    "usage",
    "text",
    "thoughts",
)


def snapshot(turn: TurnState) -> Json:
    return {
        **{name: getattr(turn, name) for name in _COPIED},
        "attachments": [each["label"] for each in turn.attachments],
        "messages": turn.messages("agent"),
        "tool_calls": [call_json(call) for call in turn.tool_calls],
        "plan": [asdict(item) for item in turn.plan],
        "requests": [request_json(request) for request in turn.of(Request)],
        "notices": [
            {"level": n.level, "text": n.text, "detail": n.detail} for n in turn.of(Notice)
        ],
    }


def call_json(call: ToolCall) -> Json:
    return {
        **vars(call),
        "diffs": [[diff.path, diff.old_text, diff.new_text] for diff in call.diffs],
        "terminals": {name: vars(terminal) for name, terminal in call.terminals.items()},
    }


def call_from(data: Json) -> ToolCall:
    """Outside the transcript, a call goes by the agent's id for it."""
    call = ToolCall(**{**data, "id": data["call_id"]})
    call.diffs = [Diff(*each) for each in data["diffs"]]
    call.terminals = {name: Terminal(**each) for name, each in data["terminals"].items()}
    return call


def request_json(request: Request) -> Json:
    return {
        **vars(request),
        "options": [vars(option) for option in request.options],
        "choice": request.choice and request.choice.id,
        "call": request.call and call_json(request.call),
    }
