"""`acp_runner`: agents that work for a session's agent. They get no tools, so no delegates."""

import asyncio
import os
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ...catalog import Launch
from ...errors import AcpError, LimitError
from ...transcript.entries import Request
from ...transcript.turn import TurnState
from ...transcript.values import Json, string
from ..files import confine

if TYPE_CHECKING:
    from ..session import Session

#: Some agents give an MCP call 60 s, whatever progress it reports.
_WAIT_SECONDS = 45


class Delegates:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self.launches: dict[str, Launch] = {}
        self._running: dict[str, Session] = {}
        self._started = 0
        #: By delegate, the cost and the tokens that its caller has been charged.
        self._charged: dict[str, tuple[float, float]] = {}

    async def act(self, turn: TurnState, arguments: Json) -> Json:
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
            child.turns.cancel_all()

    async def close_all(self) -> None:
        await asyncio.gather(*map(self._close, list(self._running)))

    def _start(self, runner: str, cwd: str) -> str:
        parent, host = self._session, self._session.host
        if runner not in self.launches:
            raise AcpError(f"{runner!r} is not a runner. Choose from: {', '.join(self.launches)}.")
        if len(self._running) >= host.config.max_delegates:
            raise LimitError(
                f"{len(self._running)} runners are open (AcpConfig.max_delegates). Close one."
            )
        launch = self.launches[runner]
        if cwd and not launch.spec["remote"]:
            folder = str(confine({"path": os.path.join(parent.state.cwd, cwd)}, parent.folders))
            launch = replace(launch, cwd=folder, process_cwd=folder)
        self._started += 1
        name, child = f"{runner}-{self._started}", host.create()
        child.supply(launch)
        parent.journal.mask.add(launch.secrets)
        options = {"allow": [], "deny": [], "env": [], "command": False, "trust": False}
        title = f"Delegate of {parent.state.name}"
        child.journal.patch(name=name, title=title, options=options, created_at=time.time())
        self._running[name] = child
        return name

    def _find(self, runner: str) -> str:
        """By its id, or by its agent's name if only one of those is open."""
        names = [name for name in self._running if runner in (name, name.rpartition("-")[0], "")]
        if len(names) != 1:
            raise AcpError(f"Name one of the open runners: {', '.join(self._running) or 'none'}.")
        return names[0]

    def _send(self, turn: TurnState, name: str, message: str) -> None:
        parent, child = self._session, self._running[name]
        if child.journal.unfinished:
            raise AcpError(f"{name} is still working. Call status to wait for it.")
        child.journal.mirror = partial(self._mirror, turn, name)
        child.requests.superior = partial(self._pass_up, turn, name)
        child.turns.submit({"text": message})
        parent.journal.wake()

    def _pass_up(
        self, turn: TurnState, name: str, kind: str, **fields: object
    ) -> asyncio.Future[Request]:
        """The person, or their rules, answer a delegate's request in the caller's turn."""
        state = self._running[name].state
        asker = {"asker": state.agent["name"], "deny": state.agent["deny"]}
        return self._session.requests.ask(turn, kind, **{**fields, **asker, "child": name})

    def _mirror(self, turn: TurnState, name: str, record: Json) -> None:
        journal, kind = self._session.journal, record["type"]
        if not journal.log.locked:
            return
        body = {key: value for key, value in record.items() if key not in ("turn", "type", "at")}
        if kind in ("usage", "end"):
            self._charge(name)
        if kind in ("update", "terminal", "notice"):
            journal.record(turn.number, kind, **{**body, "child": name})
        elif kind in ("prompt", "end"):
            state = {"state": "running" if kind == "prompt" else "idle"}
            update = {"sessionUpdate": "subagent_update", "sessionId": name, "title": name}
            journal.record(turn.number, "update", update={**update, "state": state})
            if kind == "prompt":
                said = {"type": "text", "text": record["text"]}
                chunk = {"sessionUpdate": "user_message_chunk", "content": said}
                journal.record(turn.number, "update", update=chunk, child=name)
            elif error := record.get("error"):
                journal.record(
                    turn.number, "notice", level="error", text=error["message"], child=name
                )

    def _charge(self, name: str) -> None:
        """What a delegate spends counts toward its caller's cost and budget."""
        child, parent = self._running.get(name), self._session
        if child is None:
            return
        cost, tokens = self._charged.get(name, (0, 0))
        self._charged[name] = (child.state.cost or 0, child.state.tokens)
        parent.journal.patch(tokens=parent.state.tokens + child.state.tokens - tokens)
        if child.state.cost and parent.state.currency in ("", child.state.currency):
            total = round((parent.state.cost or 0) + child.state.cost - cost, 9)
            parent.journal.patch(cost=total, currency=child.state.currency)
        parent.turns.note_usage()

    def _waiting(self, name: str) -> list[Request]:
        requests = self._session.requests.open.values()
        return [each.request for each in requests if each.child == name]

    def _respond(self, name: str, option_id: str) -> None:
        waiting = self._waiting(name)
        if not waiting:
            raise AcpError(f"{name} has no open request.")
        chosen = next((each for each in waiting[0].options if each.id == option_id), None)
        if chosen and chosen.kind != "reject_once":
            raise AcpError("Only the user or their rules can choose that. Call status to wait.")
        self._session.requests.respond(waiting[0].request_id, option_id, "the calling agent")

    def _report(self, name: str) -> Json:
        child = self._running[name]
        turn, waiting = child.journal.turn(child.state.turn_count), self._waiting(name)
        status = "waiting" if waiting else turn.stop_reason or "running"
        report: Json = {"runner": name, "status": status, "reply": turn.text}
        if turn.diffs:
            report["edited"] = list(dict.fromkeys(diff.path for diff in turn.diffs))
        if turn.error:
            report["error"] = turn.error["message"]
        if waiting:
            options = {each.id: each.name for each in waiting[0].options}
            report["request"] = {"title": waiting[0].title, "options": options}
        return report

    async def _close(self, name: str) -> None:
        """All that it did is in the caller's log, so its own is not kept."""
        if child := self._running.pop(name, None):
            await child.discard()
