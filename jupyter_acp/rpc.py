"""One end of a JSON-RPC 2.0 conversation, on any transport.

Messages are handled in the order in which they arrive, with no task in between unless the handler
returns an awaitable. A transcript depends on that order.
"""

import asyncio
import inspect
import itertools
import json
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from . import errors
from .transcript.shapes import ErrorInfo
from .transcript.values import Json, dig, mapping, string

METHOD_NOT_FOUND, INVALID_PARAMS, INTERNAL_ERROR = -32601, -32602, -32603
AUTH_REQUIRED, NOT_FOUND, CANCELLED = -32000, -32002, -32800
#: Our own code, for an `AcpError` whose class is named in the error's data.
OUR_ERROR = 1

#: One message of JSON-RPC, around its parameters or its result.
Message = dict[str, Any]
Send = Callable[[Message], object]
Handler = Callable[[str, Json], Any]
_log = logging.getLogger(__name__)


class RpcError(errors.AgentError):
    """An error reply, to send or as received."""

    def __init__(self, code: object, message: str, data: object = None) -> None:
        super().__init__(message)
        self.code, self.data = code, data


def encode(message: Message) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def describe(error: errors.AcpError) -> ErrorInfo:
    kind = next(cls for cls in type(error).__mro__ if cls.__module__ == errors.__name__)
    return {"type": kind.__name__, "message": str(error)}


def revive(described: ErrorInfo) -> errors.AcpError:
    """The error that `describe` was given."""
    kind = getattr(errors, described["type"], None)
    known = isinstance(kind, type) and issubclass(kind, errors.AcpError)
    error: errors.AcpError = (kind if kind and known else errors.AcpError)(described["message"])
    return error


class Peer:
    def __init__(self, send: Send, handle: Handler) -> None:
        self._send, self._handle = send, handle
        self._ids = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._serving: dict[asyncio.Future[Any], object] = {}
        self.closed: BaseException | None = None

    def notify(self, method: str, params: Json) -> None:
        self._write(method=method, params=params)

    async def request(self, method: str, params: Json) -> Any:
        if self.closed:
            raise self.closed
        request_id = next(self._ids)
        reply = self._waiting[request_id] = asyncio.get_running_loop().create_future()
        try:
            self._write(id=request_id, method=method, params=params)
            return await reply
        except asyncio.CancelledError:
            self.notify("$/cancel_request", {"requestId": request_id})
            raise
        finally:
            del self._waiting[request_id]

    def receive(self, message: Message) -> None:
        method, params = message.get("method"), mapping(message.get("params"))
        if method is None:
            self._settle(message)
        elif method == "$/cancel_request":
            for task, request_id in self._serving.items():
                if request_id == params.get("requestId"):
                    task.cancel()
        else:
            self._serve(message.get("id"), string(method), params)

    def close(self, reason: BaseException) -> None:
        """Fail every request that we await, and drop every one that we serve."""
        self.closed = self.closed or reason
        for reply in self._waiting.values():
            if not reply.done():
                reply.set_exception(reason)
        for task in self._serving:
            task.cancel()

    def _write(self, **message: Any) -> None:
        if not self.closed:
            self._send({"jsonrpc": "2.0", **message})

    def _settle(self, message: Message) -> None:
        request_id, error = message.get("id"), message.get("error")
        reply = self._waiting.get(request_id) if isinstance(request_id, int) else None
        if reply is None or reply.done():
            return
        if error is None:
            reply.set_result(message.get("result"))
            return
        code, data = dig(error, "code"), dig(error, "data")
        text = string(dig(error, "message")) or str(error)
        if code == OUR_ERROR and dig(data, "type"):
            reply.set_exception(revive({"type": string(data["type"]), "message": text}))
        else:
            reply.set_exception(RpcError(code, text, data))

    def _serve(self, request_id: object, method: str, params: Json) -> None:
        try:
            result = self._handle(method, params)
        except Exception as error:
            self._fail(request_id, error)
            return
        if inspect.isawaitable(result):
            self._serve_later(request_id, result)
        elif request_id is not None:
            self._write(id=request_id, result=result)

    def _serve_later(self, request_id: object, result: Awaitable[Any]) -> None:
        def finish(task: asyncio.Future[Any]) -> None:
            del self._serving[task]
            if task.cancelled():
                self._fail(request_id, RpcError(CANCELLED, "Request cancelled"))
            elif error := task.exception():
                self._fail(request_id, error)
            elif request_id is not None:
                self._write(id=request_id, result=task.result())

        task = asyncio.ensure_future(result)
        self._serving[task] = request_id
        task.add_done_callback(finish)

    def _fail(self, request_id: object, error: BaseException) -> None:
        reply: Message = {"code": INTERNAL_ERROR, "message": str(error)}
        if isinstance(error, RpcError):
            reply["code"] = error.code
        elif isinstance(error, errors.AcpError):
            reply |= {"code": OUR_ERROR, "data": {"type": describe(error)["type"]}}
        else:
            _log.error("A request failed", exc_info=error)
            reply["message"] = f"{type(error).__name__}: {error}"
        if request_id is not None:
            self._write(id=request_id, error=reply)


async def pump(reader: asyncio.StreamReader, peer: Peer) -> None:
    """Feed `peer` from a stream of our own making, until it ends."""
    try:
        while (line := await reader.readline()).endswith(b"\n"):
            peer.receive(mapping(json.loads(line)))
    except (OSError, ValueError):
        return
