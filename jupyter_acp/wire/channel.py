"""Commands over JSON-RPC: sending them, and serving them."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar, get_type_hints

import msgspec

from ..errors import HostError
from ..rpc import METHOD_NOT_FOUND, Handler, Peer, RpcError, Send
from .checking import checked, plain
from .declaring import DECLARED, Command

C = TypeVar("C")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])


class Channel:
    """One end of a connection between the host and a kernel, a script or a page."""

    def __init__(self, send: Send, handle: Handler) -> None:
        self.peer = Peer(send, handle)

    @property
    def closed(self) -> bool:
        return self.peer.closed is not None

    async def request(self, command: Command[R]) -> R:
        declared = command.declared
        reply = await self.peer.request(declared.name, _params(command))
        try:
            result: R = msgspec.convert(reply, declared.result)
        except msgspec.ValidationError as error:
            raise HostError(f"The answer to {declared.name} cannot be read: {error}.") from None
        return result

    def notify(self, command: Command[Any]) -> None:
        self.peer.notify(command.declared.name, _params(command))


class Handlers(Generic[C]):
    """The functions that serve commands. Each takes a context, and then its command."""

    def __init__(self) -> None:
        self.by_name: dict[str, Callable[[C, Any], Any]] = {}

    def add(self, function: F) -> F:
        """A decorator. The function's annotations say which command it serves."""
        *_, kind, result = get_type_hints(function).values()
        if result != kind.declared.result:
            raise TypeError(f"{function.__name__} must return {kind.declared.result}.")
        self.by_name[kind.declared.name] = function
        return function

    def serve(self, context: C, name: str, params: dict[str, Any]) -> Any:
        if name not in self.by_name:
            raise RpcError(METHOD_NOT_FOUND, f"There is no command {name} here.")
        result = self.by_name[name](context, checked(params, DECLARED[name].kind))
        return _later(result) if inspect.isawaitable(result) else msgspec.to_builtins(result)


async def _later(result: Awaitable[object]) -> Any:
    return msgspec.to_builtins(await result)


def _params(command: Command[Any]) -> dict[str, Any]:
    """Checked before they leave too, since JSON could not carry every wrong value."""
    params: dict[str, Any] = plain(command)
    checked(params, type(command))
    return params
