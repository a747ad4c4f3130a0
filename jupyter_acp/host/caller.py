"""One caller of the host: a kernel, a script, a page, or the server's HTTP API."""

from functools import partial

from ..errors import HostError
from ..rpc import Send
from ..wire.channel import Channel, Handlers
from ..wire.origin import Origin, Place, this_process, working_folder
from .host import Host
from .session.replay import Replay
from .session.reuse import Runs
from .views import View


class Caller:
    def __init__(self, host: Host, send: Send) -> None:
        self.host, self.channel = host, Channel(send, partial(HANDLERS.serve, self))
        self.kernel_id: str | None = None
        self.views: dict[str, View] = {}
        self.runs = Runs()
        #: A recording's chain of turns is that of one run, so it ends when its caller does.
        self.replays: list[Replay] = []

    def origin(self, given: Origin | None) -> Origin:
        return given or this_process(Place(self._root), self._root)

    async def place(self, given: Place | None) -> Place:
        """The caller's notebook, as the server knows it now, or else what the caller said."""
        place = given or Place(self._root)
        if self.kernel_id and self.host.jupyter:
            notebook = await self.host.jupyter.notebook_of(self.kernel_id)
            return Place(notebook or place.owner, place.run)
        return place

    def close(self) -> None:
        self.channel.peer.close(HostError("The caller has gone."))
        self.views.clear()
        self.host.pages.forget(self.channel)
        for session in self.host.held.values():
            session.holders.pop(self.channel, None)
            if session.prompting.replay in self.replays:
                session.prompting.replay = None

    @property
    def _root(self) -> str:
        return self.host.jupyter.absolute("") if self.host.jupyter else working_folder()


#: The host's one set of commands. The package `commands` fills it.
HANDLERS = Handlers[Caller]()
