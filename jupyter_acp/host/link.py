"""One caller of the host: a kernel, a script, a page or an HTTP request."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import HostError
from ..rpc import METHOD_NOT_FOUND, Peer, RpcError
from ..transcript.values import Json
from .host import Host

if TYPE_CHECKING:
    from .views import View

F = TypeVar("F", bound=Callable[..., Any])
#: The host's one set of commands. Each takes the link, then its parameters by name.
COMMANDS: dict[str, Callable[..., Any]] = {}


def command(name: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        COMMANDS[name] = function
        return function

    return register


class Link:
    def __init__(self, host: Host, send: Callable[[Json], object]) -> None:
        self.host, self.peer = host, Peer(send, self.handle)
        self.kernel_id: str | None = None
        self.views: dict[str, View] = {}

    def handle(self, method: str, params: Json) -> Any:
        if method not in COMMANDS:
            raise RpcError(METHOD_NOT_FOUND, f"The host has no command {method}.")
        return COMMANDS[method](self, **params)

    async def owner(self, place: Json) -> str:
        """The caller's notebook, as the server knows it now, or else what the caller said."""
        if self.kernel_id and self.host.jupyter:
            return await self.host.jupyter.notebook_of(self.kernel_id) or str(place["owner"])
        return str(place["owner"])

    def close(self) -> None:
        self.peer.close(HostError("The caller has gone."))
        self.views.clear()
        self.host.pages.forget(self.peer)
        for session in self.host.held.values():
            session.holders.pop(self.peer, None)
