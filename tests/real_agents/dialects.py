"""A step of the script, as each model API would send it.

A dialect returns the stream's events, and the same answer as one body.
"""

import json
import re
import time
import uuid
from collections.abc import Callable, Iterable
from typing import Any, TypedDict

Json = dict[str, Any]

INPUT_TOKENS, OUTPUT_TOKENS = 120, 30


class ToolCall(TypedDict, total=False):
    name: str
    arguments: Json
    namespace: str  # Responses API only
    input: str  # Responses API only: free-form tool input, in place of arguments


class Step(TypedDict, total=False):
    reasoning: str
    text: str
    tools: list[ToolCall]
    delay: float  # seconds between stream events
    status: int  # fail with this HTTP status; ``text`` is the error message


def _words(text: str) -> list[str]:
    return re.findall(r"\s*\S+|\s+", text)


def _id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def _arguments(call: ToolCall) -> str:
    return json.dumps(call.get("arguments", {}))


def _pieces(text: str) -> list[str]:
    """Split tool arguments, as real models do, so agents show their partial states."""
    cut = text.find(":") + 1 or 1  # after the first key, so that no path is cut in two
    return [text[:cut], text[cut:]]


def _chat(step: Step, model: str) -> tuple[list[Json], Json]:
    head = {"id": _id("chatcmpl"), "created": int(time.time()), "model": model}
    usage = {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    message: Json = {"role": "assistant", "content": step.get("text")}
    deltas: list[Json] = [{"role": "assistant"}]
    deltas += [{"reasoning_content": word} for word in _words(step.get("reasoning", ""))]
    deltas += [{"content": word} for word in _words(step.get("text", ""))]
    for index, call in enumerate(step.get("tools", [])):
        base = {"id": _id("call"), "type": "function"}
        function = {"name": call["name"], "arguments": _arguments(call)}
        message.setdefault("tool_calls", []).append({**base, "function": function})
        parts = [{**base, "function": {**function, "arguments": ""}}]
        parts += [{"function": {"arguments": piece}} for piece in _pieces(_arguments(call))]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
    finish = "tool_calls" if step.get("tools") else "stop"

    def chunk(delta: Json, reason: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return {**head, "object": "chat.completion.chunk", "choices": [choice]}

    events = [*map(chunk, deltas), {**chunk({}, finish), "usage": usage}]
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return events, {**head, "object": "chat.completion", "choices": [choice], "usage": usage}


def _responses(step: Step, model: str) -> tuple[list[Json], Json]:
    head = {"id": _id("resp"), "object": "response", "created_at": int(time.time()), "model": model}
    events: list[Json] = [{"type": "response.created", "response": {**head, "output": []}}]
    output: list[Json] = []
    inner: list[tuple[str, Json]]

    def add(item: Json, blank: Json, inner: Iterable[tuple[str, Json]] = ()) -> None:
        at = {"output_index": len(output)}
        events.append({"type": "response.output_item.added", **at, "item": {**item, **blank}})
        events.extend({"type": f"response.{k}", **at, "item_id": item["id"], **v} for k, v in inner)
        events.append({"type": "response.output_item.done", **at, "item": item})
        output.append(item)

    if text := step.get("reasoning"):
        part: Json = {"type": "summary_text", "text": text}
        inner = [("reasoning_summary_part.added", {"part": {**part, "text": ""}})]
        inner += [("reasoning_summary_text.delta", {"delta": w}) for w in _words(text)]
        item: Json = {"type": "reasoning", "id": _id("rs"), "summary": [part]}
        add(item, {"summary": []}, [(k, {**v, "summary_index": 0}) for k, v in inner])
    if text := step.get("text"):
        part = {"type": "output_text", "text": text, "annotations": []}
        inner = [("content_part.added", {"part": {**part, "text": ""}})]
        inner += [("output_text.delta", {"delta": w}) for w in _words(text)]
        item = {"type": "message", "id": _id("msg"), "role": "assistant", "content": [part]}
        add(item, {"content": []}, [(k, {**v, "content_index": 0}) for k, v in inner])
    for call in step.get("tools", []):
        item = {"id": _id("fc"), "call_id": _id("call"), "name": call["name"]}
        if "namespace" in call:
            item["namespace"] = call["namespace"]
        if "input" in call:
            add({**item, "type": "custom_tool_call", "input": call["input"]}, {"input": ""})
        else:
            add({**item, "type": "function_call", "arguments": _arguments(call)}, {"arguments": ""})
    usage = {
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    whole = {**head, "status": "completed", "output": output, "usage": usage}
    return [*events, {"type": "response.completed", "response": whole}], whole


def _anthropic(step: Step, model: str) -> tuple[list[Json], Json]:
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    head = {"id": _id("msg"), "type": "message", "role": "assistant", "model": model}
    events: list[Json] = [
        {"type": "message_start", "message": {**head, "content": [], "usage": usage}}
    ]
    content: list[Json] = []

    def add(block: Json, blank: Json, deltas: list[Json]) -> None:
        at = {"index": len(content)}
        events.append({"type": "content_block_start", **at, "content_block": {**block, **blank}})
        events.extend({"type": "content_block_delta", **at, "delta": delta} for delta in deltas)
        events.append({"type": "content_block_stop", **at})
        content.append(block)

    if text := step.get("reasoning"):
        deltas = [{"type": "thinking_delta", "thinking": word} for word in _words(text)]
        deltas.append({"type": "signature_delta", "signature": "c2NyaXB0ZWQ="})
        block: Json = {"type": "thinking", "thinking": text, "signature": "c2NyaXB0ZWQ="}
        add(block, {"thinking": "", "signature": ""}, deltas)
    if text := step.get("text"):
        deltas = [{"type": "text_delta", "text": word} for word in _words(text)]
        add({"type": "text", "text": text}, {"text": ""}, deltas)
    for call in step.get("tools", []):
        deltas = [
            {"type": "input_json_delta", "partial_json": p} for p in _pieces(_arguments(call))
        ]
        block = {"type": "tool_use", "id": _id("toolu"), "name": call["name"]}
        add({**block, "input": call.get("arguments", {})}, {"input": {}}, deltas)
    stop = {"stop_reason": "tool_use" if step.get("tools") else "end_turn", "stop_sequence": None}
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    return events, {**head, **stop, "content": content, "usage": usage}


def _gemini(step: Step, model: str) -> tuple[list[Json], Json]:
    parts: list[Json] = []
    if text := step.get("reasoning"):
        parts.append({"text": f"**Thinking** {text}", "thought": True})
    parts += [{"text": word} for word in _words(step.get("text", ""))]
    parts += [
        {"functionCall": {"name": call["name"], "args": call.get("arguments", {})}}
        for call in step.get("tools", [])
    ]
    usage = {
        "promptTokenCount": INPUT_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
    }

    def response(some: list[Json], last: bool) -> Json:
        candidate: Json = {"index": 0, "content": {"role": "model", "parts": some}}
        if not last:
            return {"candidates": [candidate]}
        return {"candidates": [{**candidate, "finishReason": "STOP"}], "usageMetadata": usage}

    events = [response([part], i == len(parts) - 1) for i, part in enumerate(parts)]
    return events, response(parts, True)


#: By the end of the request's path.
DIALECTS: dict[str, Callable[[Step, str], tuple[list[Json], Json]]] = {
    "/chat/completions": _chat,
    "/responses": _responses,
    "/messages": _anthropic,
    ":generateContent": _gemini,
    ":streamGenerateContent": _gemini,
}
