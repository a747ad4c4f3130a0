"""Checks the folder around each turn, since agents take up changed settings while they run."""

import asyncio
import contextlib
import re

from ...catalog import Launch, consent
from ...transcript.entries import Request
from ...transcript.turn import TurnState
from .lifecycle import Lifecycle
from .turns import Step


class Vetting(Step):
    def __init__(self, lifecycle: Lifecycle) -> None:
        self._lifecycle = lifecycle

    async def before(self, turn: TurnState) -> None:
        launch = self._lifecycle.require_usable()
        if launch.must_ask and self._lifecycle.running:  # A new process has its own check.
            await asyncio.to_thread(consent.require_agreed, launch)

    async def after(self, turn: TurnState) -> None:
        always = [r for r in turn.of(Request) if r.choice and r.choice.kind == "allow_always"]
        if always and (launch := self._lifecycle.launch):
            await asyncio.to_thread(_agree_to_saved_answers, launch, always)


def _agree_to_saved_answers(launch: Launch, requests: list[Request]) -> None:
    """A rule in which the agent wrote down the user's "always allow" needs no second yes."""
    with contextlib.suppress(OSError):  # Then the next check shows the rule.
        consent.remember(
            finding
            for finding in consent.unagreed(launch)
            if finding.saved_rule and any(_records(finding.saved_rule, r) for r in requests)
        )


def _records(rule: str, request: Request) -> bool:
    """Whether a rule such as `Bash(npm test *)` covers just what the user was asked about."""
    found = re.fullmatch(r"\w+\((?:domain:)?([^*]+?)(?:[: ]\*)?\)|(mcp__\w[\w-]*__[\w-]+)", rule)
    if not (found and request.choice):
        return False
    subject = found[1] or found[2]
    listed = rf"(\bfor|\band|,) {re.escape(subject)}(,| and | commands$|$)"
    asked = (request.title, request.call and request.call.command)
    return subject in asked or bool(re.search(listed, request.choice.name.partition("again")[2]))
