"""Traces recorded from real agents. They hold the makers' text, so they are not in this repository."""

import json
from pathlib import Path

import pytest

from jupyter_acp.render.saved import saved_bundle
from jupyter_acp.transcript.entries import Unknown
from jupyter_acp.transcript.fold import fold
from jupyter_acp.transcript.records import read
from jupyter_acp.transcript.session import SESSION_UPDATES
from tests.render.page import dom

TRACES = sorted((Path(__file__).parents[2] / "shared/agents/traces").glob("*.jsonl"))


def turns_of(path):
    """The records that the host would have logged, by prompt."""
    turns, running, asked = [], {}, {}
    for line in map(json.loads, path.read_text().splitlines()):
        message, inbound = line["message"], line["dir"] == "in"
        method, params, key = message.get("method"), message.get("params", {}), message.get("id")
        records = next(
            (r for session, r in running.values() if session == params.get("sessionId")), []
        )
        if method == "initialize":
            running.clear()
        elif method == "session/prompt":
            text = params["prompt"][0].get("text", "")
            turns.append(
                [{"type": "prompt", "at": 0, "text": text, "agent": "A", "cwd": "/workspace"}]
            )
            running[key] = (params["sessionId"], turns[-1])
        elif (
            method == "session/update" and params["update"]["sessionUpdate"] not in SESSION_UPDATES
        ):
            records.append({"type": "update", "update": params["update"]})
        elif method == "session/request_permission" and "toolCall" in params:
            asked[key] = records
            request = {"id": str(key), "kind": "permission", "call": params["toolCall"]}
            records.append({"type": "request", **request, "options": params["options"]})
        elif method is None and not inbound and key in asked:
            chosen = message.get("result", {}).get("outcome", {}).get("optionId")
            state = "answered" if chosen else "cancelled"
            asked.pop(key).append(
                {"type": "answer", "id": str(key), "state": state, "option": chosen}
            )
        elif method is None and inbound and key in running:
            reason = message.get("result", {}).get("stopReason", "error")
            running.pop(key)[1].append({"type": "end", "at": 1, "stop_reason": reason})
    return [fold(number, map(read, records)) for number, records in enumerate(turns, 1)]


@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.stem)
def test_a_trace_folds_into_a_sensible_transcript(path):
    turns = turns_of(path)
    for turn in turns:
        dom(saved_bundle(turn, 1 << 21, private=True)["text/html"])
        assert not list(turn.of(Unknown))
        assert len({call.call_id for call in turn.tool_calls}) == len(turn.tool_calls)
    if "." not in path.stem:
        assert (turns[0].text.strip(), "greeting is due" in turns[0].thoughts) == (
            "Hello from the **model**.",
            True,
        )
        editing = next(turn for turn in turns if turn.prompt == "Edit, then run.")
        assert [(diff.added, diff.removed) for diff in editing.diffs] == [(1, 1)]
        assert bool(editing.plan) == (path.stem not in ("pi", "gemini"))
