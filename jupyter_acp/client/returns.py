"""Replies as typed values."""

import json
import re
from typing import Any

from ..errors import UsageError

RETRIES = 2
_FENCED = re.compile(r"^\s*(`{3,})[^\n`]*\n(.*?)\n\s*\1\s*$", re.DOTALL | re.MULTILINE)


class Returns:
    def __init__(self, kind: Any) -> None:
        import pydantic

        try:
            self.adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(kind)
            self._schema = json.dumps(self.adapter.json_schema())
        except (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation) as error:
            raise UsageError(
                f"{kind!r} is not a type that pydantic can read from JSON. Use one such as "
                "list[str], a dataclass or a pydantic model."
            ) from error

    @property
    def instruction(self) -> str:
        return (
            "End your reply with one ```json code block that holds your answer and nothing else. "
            f"It must fit this JSON Schema:\n{self._schema}"
        )

    def parse(self, reply: str) -> Any:
        """The value in the reply's last code block, or else in the whole reply."""
        blocks = _FENCED.findall(reply)
        return self.adapter.validate_json(blocks[-1][1] if blocks else reply)

    def complaint(self, reply: str) -> str | None:
        """What to tell the agent, if the reply does not fit."""
        import pydantic

        try:
            self.parse(reply)
        except pydantic.ValidationError as error:
            found = error.errors(include_url=False)[:20]
            return "\n".join(
                f"- {'.'.join(map(str, e['loc'])) or 'answer'}: {e['msg']}" for e in found
            )
        return None
