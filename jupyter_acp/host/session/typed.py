"""Whether an answer fits the type that its caller asked for."""

import asyncio
import contextlib
from dataclasses import dataclass

import msgspec

from ...errors import AcpError, UsageError
from ...transcript.shapes import JsonSchema
from ...wire.calls import CheckAnswer
from ...wire.channel import Channel

_MOST_COMPLAINTS = 20


@dataclass(frozen=True)
class Wanted:
    schema: JsonSchema
    caller: Channel | None = None
    #: Names the caller's own check. It knows what no schema says, such as a model's validators.
    checker: str | None = None

    async def complaint(self, answer: str, patience: float) -> str | None:
        """What to tell the agent, if the answer does not fit."""
        if self.caller and self.checker:
            with contextlib.suppress(AcpError, TimeoutError):  # The caller has gone.
                async with asyncio.timeout(patience):
                    return await self.caller.request(CheckAnswer(self.checker, answer))
        return await asyncio.to_thread(_against_schema, self.schema, answer)


def check_schema(schema: JsonSchema) -> None:
    import jsonschema

    try:
        jsonschema.Draft202012Validator.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise UsageError(f"returns is not a JSON Schema: {error.message}.") from None


def _against_schema(schema: JsonSchema, answer: str) -> str | None:
    import jsonschema
    import referencing.exceptions

    # With a registry of its own, it fetches nothing that a schema refers to.
    validator = jsonschema.Draft202012Validator(schema, registry=referencing.Registry())
    try:
        found = list(validator.iter_errors(msgspec.json.decode(answer)))[:_MOST_COMPLAINTS]
    except (ValueError, RecursionError) as error:
        return f"- answer: Invalid JSON: {error}"
    except referencing.exceptions.Unresolvable as error:
        raise UsageError(f"returns refers to {error.ref}, which is not in the schema.") from None
    return (
        "\n".join(f"- {'.'.join(map(str, e.path)) or 'answer'}: {e.message}" for e in found) or None
    )
