"""A handle on an open request."""

from collections.abc import Mapping

from ..transcript.entries import Option
from ..transcript.snapshot import call_from
from ..transcript.values import Json
from .link import Link


class Request:
    """The agent's question. `kind` is "permission", "form", "url" or "budget"."""

    def __init__(self, link: Link, session_id: str, data: Json) -> None:
        self._link, self._session_id = link, session_id
        self.id: str = data["request_id"]
        self.kind: str = data["kind"]
        self.title: str = data["title"]
        self.options = [Option(**each) for each in data["options"]]
        self.tool_call = call_from(data["call"]) if data["call"] else None
        self.schema: Json = data["schema"]
        self.url: str = data["url"]

    def respond(self, option: str | Option, values: Mapping[str, object] | None = None) -> None:
        """Answer with one of `options`, or its id. `values` fills in a form."""
        self._link.call(
            "request.respond",
            session=self._session_id,
            request=self.id,
            option=option.id if isinstance(option, Option) else option,
            values=dict(values or {}),
        )

    def __repr__(self) -> str:
        return f"<Request {self.title!r}: {', '.join(each.id for each in self.options)}>"
