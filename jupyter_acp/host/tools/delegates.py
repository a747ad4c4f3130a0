"""`acp_runner`: agents that work for a session's agent. They get no tools, so no delegates."""

import asyncio
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Protocol

import msgspec

from ...catalog import Launch
from ...config import AcpConfig
from ...errors import AcpError, LimitError
from ...render.words import shortfall
from ...transcript import records
from ...transcript.endings import finished
from ...transcript.entries import Request
from ...transcript.records import Question, Record, Remark, Update
from ...transcript.turn import TurnState
from ...transcript.values import Json, string, text_block
from ...wire.results import RunnerReport
from ..agent.files import confine
from ..journal.journal import Journal
from ..requests.requests import Requests

#: Some agents give an MCP call 60 s, whatever progress it reports.
_WAIT_SECONDS = 45


class Delegate(Protocol):
    """A session, as the one that it works for sees it."""

    journal: Journal
    requests: Requests

    @property
    def status(self) -> str: ...
    def send(self, text: str) -> None: ...
    def cancel_all(self) -> int: ...
    async def discard(self) -> None: ...


class Delegates:
    def __init__(
        self,
        journal: Journal,
        requests: Requests,
        config: AcpConfig,
        hire: Callable[[Launch], Delegate],
    ) -> None:
        self._journal, self._requests, self._config, self._hire = journal, requests, config, hire
        self.launches: dict[str, Launch] = {}
        self._running: dict[str, Delegate] = {}
        self._started = 0
        #: By delegate, the cost and the tokens that its caller has been charged.
        self._charged: dict[str, tuple[float, float]] = {}

    async def act(self, turn: TurnState, arguments: Json) -> RunnerReport:
        action, runner = arguments["action"], string(arguments.get("runner"))
        if action == "list":
            running = {name: each.status for name, each in self._running.items()}
            return {"runners": list(self.launches), "started": running}
        if action in ("start", "message") and not string(arguments.get("message")).strip():
            raise AcpError(f"{action} needs a message.")
        name = (
            self._start(runner, string(arguments.get("cwd")))
            if action == "start"
            else self._find(runner)
        )
        child = self._running[name]
        if action == "close":
            await self._close(name)
            return {"runner": name, "status": "closed"}
        if action in ("start", "message"):
            self._send(turn, name, arguments["message"])
        elif action == "respond":
            self._respond(name, string(arguments.get("option_id")))
        deadline = time.monotonic() + _WAIT_SECONDS
        while child.journal.unfinished and (left := deadline - time.monotonic()) > 0:
            await child.journal.signal(0).wait(left)
        return self._report(name)

    def cancel(self) -> None:
        for child in self._running.values():
            child.cancel_all()

    async def close_all(self) -> None:
        await asyncio.gather(*map(self._close, list(self._running)))

    def _start(self, runner: str, cwd: str) -> str:
        parent = self._journal.state
        if runner not in self.launches:
            raise AcpError(f"{runner!r} is not a runner. Choose from: {', '.join(self.launches)}.")
        if len(self._running) >= self._config.max_delegates:
            raise LimitError(
                f"{len(self._running)} runners are open (AcpConfig.max_delegates). Close one."
            )
        launch = self.launches[runner]
        if cwd and not launch.spec.remote:
            folder = str(confine(os.path.join(parent.cwd, cwd), parent.folders))
            launch = replace(launch, cwd=folder, process_cwd=folder)
        self._started += 1
        name = f"{runner}-{self._started}"
        child = self._running[name] = self._hire(launch)
        self._requests.delegate_folders[name] = launch.cwd
        child.journal.learn(self._journal.mask.secrets)  # Its caller may tell it any of them.
        with child.journal.editing() as state:
            state.name, state.title = name, f"Delegate of {parent.name}"
        return name

    def _find(self, runner: str) -> str:
        """By its id, or by its agent's name if only one of those is open."""
        names = [name for name in self._running if runner in (name, name.rpartition("-")[0], "")]
        if len(names) != 1:
            raise AcpError(f"Name one of the open runners: {', '.join(self._running) or 'none'}.")
        return names[0]

    def _send(self, turn: TurnState, name: str, message: str) -> None:
        child = self._running[name]
        if child.journal.unfinished:
            raise AcpError(f"{name} is still working. Call status to wait for it.")
        child.journal.mirror = partial(self._mirror, turn.number, name, child.journal)
        child.requests.superior = partial(self._pass_up, turn, name)
        child.send(message)
        self._journal.wake()

    def _pass_up(self, turn: TurnState, name: str, question: Question) -> asyncio.Future[Request]:
        """The person, or their rules, answer a delegate's request in the caller's turn."""
        spec = self._running[name].journal.state.agent
        ours = msgspec.structs.replace(question, asker=spec.name, deny=spec.deny, child=name)
        return self._requests.ask(turn, ours)

    def _mirror(self, number: int, name: str, source: Journal, record: Record) -> None:
        if not self._journal.log.locked:
            return
        note = partial(self._journal.record, number)

        def note_state(state: str) -> None:
            update = {"sessionUpdate": "subagent_update", "sessionId": name, "title": name}
            note(Update({**update, "state": {"state": state}}))

        match record:
            case Update() | records.TerminalOutput() | Remark():
                note(msgspec.structs.replace(record, child=name))
            case records.Prompt():
                note_state("running")
                said = {"sessionUpdate": "user_message_chunk", "content": text_block(record.text)}
                note(Update(said, child=name))
            case records.Usage():
                self._charge(number, name)
            case records.End():
                self._charge(number, name)
                self._journal.release_held_text(number, name)
                note_state("idle")
                turn = source.turn(source.state.turn_count)
                if not finished(turn):
                    note(Remark(shortfall(turn), "error" if turn.error else "warning", child=name))

    def _charge(self, number: int, name: str) -> None:
        """What a delegate spends counts toward its caller's cost and budget."""
        if name not in self._running:
            return
        spent = self._running[name].journal.state
        cost, tokens = self._charged.get(name, (0, 0))
        self._charged[name] = (spent.cost or 0, spent.tokens)
        with self._journal.editing() as state:
            state.tokens += spent.tokens - tokens
            if spent.cost and state.currency in ("", spent.currency):
                state.cost = round((state.cost or 0) + spent.cost - cost, 9)
                state.currency = spent.currency
        self._journal.note_usage(number)

    def _waiting(self, name: str) -> list[Request]:
        return [e.request for e in self._requests.open.values() if e.question.child == name]

    def _respond(self, name: str, option_id: str) -> None:
        waiting = self._waiting(name)
        if not waiting:
            raise AcpError(f"{name} has no open request.")
        chosen = next((each for each in waiting[0].options if each.id == option_id), None)
        if chosen and chosen.kind != "reject_once":
            raise AcpError("Only the user or their rules can choose that. Call status to wait.")
        self._requests.respond(waiting[0].request_id, option_id, "the calling agent")

    def _report(self, name: str) -> RunnerReport:
        journal, waiting = self._running[name].journal, self._waiting(name)
        turn = journal.turn(journal.state.turn_count)
        status = "waiting" if waiting else turn.stop_reason or "running"
        report = RunnerReport(runner=name, status=status, reply=turn.text)
        if turn.diffs:
            report["edited"] = list(dict.fromkeys(diff.path for diff in turn.diffs))
        if turn.done and not finished(turn):
            report["error"] = shortfall(turn)
        if waiting:
            options = {each.id: each.name for each in waiting[0].options}
            report["request"] = {"title": waiting[0].title, "options": options}
        return report

    async def _close(self, name: str) -> None:
        """All that it did is in the caller's log, so its own is not kept."""
        if child := self._running.pop(name, None):
            await child.discard()
