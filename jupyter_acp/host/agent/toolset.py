"""What an agent needs of the tools that we offer it."""

from typing import Protocol

from ...transcript.shapes import ToolUse
from ...transcript.spec import McpServer
from ...transcript.turn import TurnState
from ...transcript.values import Json


class Toolset(Protocol):
    @property
    def busy(self) -> bool:
        """Whether the agent is waiting for a tool, and so has reason to be silent."""

    async def servers(self) -> list[McpServer]:
        """What to add to the agent's MCP servers."""

    def revoke_token(self) -> None:
        """The process that was given those servers has ended."""

    async def foresee(self, turn: TurnState, name: str, arguments: Json) -> ToolUse | None:
        """What a call would come to, if it is one that we would carry out."""

    async def decide(
        self, turn: TurnState, call: Json, use: ToolUse, options: list[Json]
    ) -> str | None:
        """Answer an agent that asks before it calls us, with the id of one of its `options`."""
