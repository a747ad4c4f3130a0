"""A handle on an open request."""

from collections.abc import Mapping

from ..transcript.entries import Option
from ..transcript.snapshot import RequestSnapshot, call_from
from ..wire.checking import plain
from ..wire.commands import Respond
from .link import Link


class Request:
    """The agent's question. `kind` is "permission", "form", "url" or "budget"."""

    def __init__(self, link: Link, session_id: str, data: RequestSnapshot) -> None:
        self._link, self._session_id = link, session_id
        self.id, self.kind, self.title = data.request_id, data.kind, data.title
        self.options, self.schema, self.url = data.options, data.schema, data.url
        self.tool_call = call_from(data.call) if data.call else None

    def respond(self, option: str | Option, values: Mapping[str, object] | None = None) -> None:
        """Answer with one of `options`, or its id. `values` fills in a form."""
        chosen = option.id if isinstance(option, Option) else option
        self._link.call(Respond(self._session_id, self.id, chosen, plain(values)))

    def __repr__(self) -> str:
        return f"<Request {self.title!r}: {', '.join(each.id for each in self.options)}>"
