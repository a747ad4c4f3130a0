"""Replies as values of the caller's types. The host does the asking, and the asking again."""

import asyncio
import uuid
from typing import Any
from weakref import WeakValueDictionary

from ..errors import NotFoundError, UsageError
from ..wire.calls import CheckAnswer
from .link import HANDLERS, Link

_MOST_COMPLAINTS = 20
_checkers: "WeakValueDictionary[str, Returns]" = WeakValueDictionary()


class Returns:
    def __init__(self, kind: Any) -> None:
        import pydantic

        try:
            self._adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(kind)
            self.schema = self._adapter.json_schema()
        except Exception as error:  # Pydantic has many kinds of error for what is no type.
            raise UsageError(
                f"returns is {kind!r}, which is not a type that pydantic can read from JSON. Use "
                "one such as list[str], a dataclass or a pydantic model."
            ) from error
        #: By this name the host has answers checked, for as long as this object lives.
        self.checker = uuid.uuid4().hex
        _checkers[self.checker] = self

    def parse(self, answer: str) -> Any:
        return self._adapter.validate_json(answer)

    def complaint(self, answer: str) -> str | None:
        """What to tell the agent, if the answer does not fit."""
        import pydantic

        try:
            self.parse(answer)
        except pydantic.ValidationError as error:
            found = error.errors(include_url=False)[:_MOST_COMPLAINTS]
            return "\n".join(
                f"- {'.'.join(map(str, e['loc'])) or 'answer'}: {e['msg']}" for e in found
            )
        return None


@HANDLERS.add
async def _check(link: Link, call: CheckAnswer) -> str | None:
    returns = _checkers.get(call.checker)
    if returns is None:
        raise NotFoundError("The handle that had this type is gone.")
    try:
        return await asyncio.to_thread(returns.complaint, call.answer)  # It may prompt an agent.
    except Exception:  # A fault in the user's validator, which `value` raises where they see it.
        return None
