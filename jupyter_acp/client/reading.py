"""What a turn has come to so far."""

from ..errors import HostError, LogError, NotFoundError
from ..transcript.answers import last_said
from ..transcript.diffs import Diff
from ..transcript.entries import Notice, PlanItem, ToolCall
from ..transcript.masks import as_result
from ..transcript.snapshot import TurnSnapshot, call_from
from ..transcript.values import Json
from ..wire import commands
from ..wire.results import Card, Saved
from .link import Link
from .request import Request


class TurnReader:
    """Its attributes show the turn as it stands, so they grow until it is `done`."""

    def __init__(self, link: Link, card: Card, number: int, *, reused: bool = False) -> None:
        self.link, self.card, self.number = link, card, number
        #: Whether this is an earlier turn, shown in place of sending its prompt again.
        self.reused = reused
        self._snapshot: TurnSnapshot | None = None

    @property
    def prompt(self) -> str:
        return self.snapshot().prompt

    @property
    def agent(self) -> str:
        return self.snapshot().agent

    @property
    def text(self) -> str:
        return self._whole(self.snapshot().text)

    @property
    def thoughts(self) -> str:
        return self._whole(self.snapshot().thoughts)

    @property
    def reply(self) -> str:
        """The last message alone, without the remarks between tool calls."""
        return self._whole(last_said(self.snapshot().messages))

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [call_from(each) for each in self.snapshot().tool_calls]

    @property
    def diffs(self) -> list[Diff]:
        """The edits that went ahead. A rejected one is still on its tool call."""
        diffs = [diff for call in self.tool_calls if call.went_ahead for diff in call.diffs]
        for diff in diffs:
            self._whole(
                f"{diff.path}{diff.old_text}{diff.new_text}" if diff.whole else diff.unified()
            )
        return diffs

    @property
    def plan(self) -> list[PlanItem]:
        return list(self.snapshot().plan)

    @property
    def notices(self) -> list[Notice]:
        return [Notice(**each) for each in self.snapshot().notices]

    @property
    def usage(self) -> Json:
        """What the agent reported, in the protocol's names. `cost` is the session's so far."""
        return dict(self.snapshot().usage)

    @property
    def stop_reason(self) -> str | None:
        """None until the turn is done, and "error" if it failed."""
        return self.snapshot().stop_reason

    @property
    def done(self) -> bool:
        return self.stop_reason is not None

    @property
    def cancelled(self) -> bool:
        """Whether the user stopped it. An agent may also say "cancelled" after a rejection."""
        return self.snapshot().cancel_requested

    @property
    def seconds(self) -> float | None:
        """How long the agent took, once the turn is done."""
        turn = self.snapshot()
        return turn.ended_at - turn.started_at if turn.ended_at and turn.started_at else None

    @property
    def replayed(self) -> bool:
        return self.snapshot().replayed

    @property
    def address(self) -> tuple[str, int]:
        return self.card.id, self.number

    def cancel(self) -> None:
        self.link.call(commands.Cancel(*self.address))

    def leave_unattended(self) -> None:
        self.link.notify(commands.LeaveUnattended(*self.address))

    def questions(self) -> list[Request]:
        """The session's open requests as people are shown them, with secrets masked."""
        pending = self.link.call(commands.GetSession(self.card.id)).pending
        return [Request(self.link, self.card.id, each) for each in pending]

    def masked(self) -> TurnSnapshot:
        return self.link.call(commands.GetTurn(*self.address))

    def saved(self, *, prompt: bool = False) -> Saved:
        return self.link.call(commands.GetSaved(*self.address, prompt, self.reused))

    def snapshot(self) -> TurnSnapshot:
        """A turn that has ended can still be read when its host or its log has gone."""
        known = self._snapshot
        try:
            newer = self.link.call(
                commands.ReadTurn(*self.address, known.version if known else None)
            )
        except (HostError, NotFoundError):
            if known is None or known.stop_reason is None:
                raise
            return known
        self._snapshot = latest = newer or known
        assert latest
        return latest

    def __repr__(self) -> str:
        return f"<Turn {self.number} of {self.card.name}: {self.stop_reason or 'running'}>"

    def __str__(self) -> str:
        return self.text

    def _whole(self, text: str) -> str:
        try:
            return as_result(text, self.number, self.card.name)
        except LogError:
            self._snapshot = None  # The host may be given the secret again.
            raise
