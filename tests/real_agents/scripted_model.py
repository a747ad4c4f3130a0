"""A loopback HTTP server that plays the language model for real coding agents.

It speaks OpenAI chat completions, OpenAI Responses, Anthropic Messages and Gemini,
streaming or not. A script is a list of steps; each main request consumes one::

    with ScriptedModel() as model:
        model.play([
            {"reasoning": "Look first.", "tools": [{"name": "read", "arguments": {...}}]},
            {"text": "All done."},
        ])
        ...  # point the agent at model.url and prompt it
        assert "my context" in model.main_requests[0].text

Side requests (titles, summaries, routing) get a canned answer and consume nothing.
"""

from __future__ import annotations

import contextlib
import gzip
import json
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from tests.real_agents.dialects import DIALECTS, INPUT_TOKENS, Json, Step

SIDE_TEXT = "Scripted title"
EXHAUSTED_TEXT = "(script exhausted)"
#: A request without tools is a side request. So is one that contains any of these.
SIDE_MARKERS: tuple[str, ...] = (
    "Your task is to generate a very short title",  # Codex
    "You are judging one planned coding-agent action",  # Codex; it then denies the action
    "Review the conversation above and",  # Hermes
)


@dataclass(frozen=True)
class Request:
    """One request that reached the model."""

    path: str
    body: Json
    kind: str  # "main", "side" or "other" (token counts, unknown paths)

    @property
    def text(self) -> str:
        """Every string in the request, joined, for ``"needle" in request.text``."""
        return "\n".join(_strings(self.body))

    @property
    def tools(self) -> dict[str, Json]:
        """The tools offered to the model, by name."""
        specs = list(self.body.get("tools") or [])
        for item in self.body.get("input") or []:  # Codex declares its tools in the input
            if isinstance(item, dict) and item.get("type") == "additional_tools":
                specs += item["tools"]
        return dict(_tools(specs))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _tools(specs: list[Json], prefix: str = "") -> Iterator[tuple[str, Json]]:
    for spec in specs:
        if "functionDeclarations" in spec:
            yield from _tools(spec["functionDeclarations"])
        elif spec.get("type") == "namespace":
            yield from _tools(spec["tools"], spec["name"] + ".")
        else:
            spec = spec.get("function", spec)
            yield prefix + spec.get("name", spec.get("type", "")), spec


class ScriptedModel(ThreadingHTTPServer):
    """The server. Use it as a context manager to serve from a background thread."""

    def __init__(self, port: int = 0, side_markers: Iterable[str] = SIDE_MARKERS) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.side_markers = tuple(side_markers)
        self._steps: deque[Step] = deque()
        self._lock = threading.Lock()

    def __enter__(self) -> ScriptedModel:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.shutdown()
        self.server_close()

    def play(self, steps: Iterable[Step]) -> None:
        """Replace whatever is left of the script."""
        with self._lock:
            self._steps = deque(steps)

    @property
    def main_requests(self) -> list[Request]:
        return [request for request in self.requests if request.kind == "main"]

    def next_step(self, path: str, body: Json) -> Step:
        """Record a request and choose the step that answers it."""
        request = Request(path, body, "main")
        with self._lock:
            if not request.tools or any(marker in request.text for marker in self.side_markers):
                self.requests.append(Request(path, body, "side"))
                return {"text": SIDE_TEXT}
            self.requests.append(request)
            return self._steps.popleft() if self._steps else {"text": EXHAUSTED_TEXT}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: ScriptedModel

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # an agent hangs up when a turn is cancelled
            super().handle()

    def do_GET(self) -> None:
        self.server.requests.append(Request(self.path, {}, "other"))
        self._send(404, {"error": {"message": "not scripted"}})

    def do_POST(self) -> None:
        body = self._read_body()
        path = self.path.partition("?")[0]
        render = next((f for suffix, f in DIALECTS.items() if path.endswith(suffix)), None)
        if render is None:
            self.server.requests.append(Request(path, body, "other"))
            if path.endswith(("/count_tokens", ":countTokens")):
                return self._send(200, {"input_tokens": INPUT_TOKENS, "totalTokens": INPUT_TOKENS})
            return self._send(404, {"error": {"message": "not scripted"}})
        step = self.server.next_step(path, body)
        if status := step.get("status"):
            error = {"type": "scripted_error", "code": status, "message": step.get("text", "")}
            return self._send(status, {"type": "error", "error": error})
        events, whole = render(step, body.get("model", "scripted"))
        if body.get("stream") or path.endswith(":streamGenerateContent"):
            done = path.endswith("/chat/completions")
            return self._stream(events, step.get("delay", 0), done)
        return self._send(200, whole)

    def _read_body(self) -> Any:
        if self.headers.get("Transfer-Encoding") == "chunked":
            raw = b""
            while size := int(self.rfile.readline(), 16):
                raw += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        else:
            raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            raw = gzip.decompress(raw)
        return json.loads(raw or b"{}")

    def _send(self, status: int, body: Any) -> None:
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, events: list[Json], delay: float, done: bool) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Connection", "close")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            time.sleep(delay)
        if done:
            self.wfile.write(b"data: [DONE]\n\n")
