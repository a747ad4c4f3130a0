"""One item of a `map`, in whichever thread, process or machine the executor runs it."""

import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import msgspec

from .. import forks
from ..errors import AcpError
from ..rpc import describe
from ..transcript.shapes import ErrorInfo, Number
from ..wire.checking import argument
from ..wire.commands import Submit
from . import opening
from .frontend import Frontend
from .link import at_exit
from .opening import StartOptions
from .session import Session, Turn
from .watching import Watcher

#: A worker elsewhere is never told that the job is over, so it lets idle agents go.
_IDLE_SECONDS = 10
#: Some agents never free a conversation's memory.
_ITEMS_PER_PROCESS = 50


class Outcome(msgspec.Struct, kw_only=True):
    """What became of one item. A checkpoint stores these."""

    error: ErrorInfo | None = None
    text: str = ""
    reply: str = ""
    stop_reason: str | None = None
    cost: Number = 0
    tokens: Number = 0
    seconds: float = 0
    #: The text as it may be shown. Where that differs, the item holds a secret.
    masked_text: str | None = None


@dataclass(frozen=True)
class Job:
    agent: str | None
    command: list[str] | None
    returns: Any
    timeout: float | None
    options: StartOptions
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @classmethod
    def of(
        cls, agent: str | Sequence[str], returns: Any, timeout: float | None, options: StartOptions
    ) -> "Job":
        name, command = opening.name_or_command(agent)
        opening.start_command(name, command, options)
        timeout = argument("timeout", timeout, float | None)
        return cls(name, command, returns, timeout, {**options, "budget": None, "name": None})


class _Unattended(Frontend):
    @property
    def attended(self) -> bool:
        return False


_lock = threading.Lock()
_idle: defaultdict[str, list[tuple[Session, threading.Timer]]] = defaultdict(list)
_busy: defaultdict[str, set[Session]] = defaultdict(set)


def _forget() -> None:
    """A forked child must neither use nor close its parent's agents."""
    global _lock
    _lock = threading.Lock()
    _idle.clear()
    _busy.clear()
    _close_idle_at_exit.cache_clear()


forks.in_child(_forget)


@cache
def _close_idle_at_exit() -> None:
    def close() -> None:
        with _lock:
            sessions = [session for idle in _idle.values() for session, _ in idle]
            _idle.clear()
        for session in sessions:
            session.close()

    at_exit(close)


def run_item(job: Job, index: int, prompt: str) -> Outcome:
    """`index` keeps an executor that caches calls from merging two equal prompts."""
    began, session, turn = time.monotonic(), None, None
    outcome = Outcome()
    try:
        session = _take(job)
        before = session.state
        try:
            item = Submit(session.id, text=prompt, fresh=True, unattended=True)
            turn = session.send(item, job.returns)
            turn.follow(Watcher(), job.timeout)
        finally:
            after = session.state
            outcome.cost = (after.cost or 0) - (before.cost or 0)
            outcome.tokens = after.tokens - before.tokens
            if turn:
                _note_reply(outcome, turn)
        turn.require_finished()
    except AcpError as error:
        outcome.error = describe(error)
    finally:
        if session:
            _give_back(job, session, healthy=bool(turn and turn.done))
    outcome.seconds = time.monotonic() - began
    return outcome


def _note_reply(outcome: Outcome, turn: Turn) -> None:
    outcome.text, outcome.reply, outcome.stop_reason = turn.text, turn.reply, turn.stop_reason
    if (masked := turn.masked().text) != outcome.text:
        outcome.masked_text = masked


def end_job(job: Job) -> None:
    """Close this process's agents for the job, which cancels what they are doing."""
    with _lock:
        idle, busy = _idle.pop(job.id, []), _busy.pop(job.id, set())
    for _, timer in idle:
        timer.cancel()
    threads = [threading.Thread(target=each.close) for each in (*(s for s, _ in idle), *busy)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def _take(job: Job) -> Session:
    with _lock:
        session, timer = _idle[job.id].pop() if _idle[job.id] else (None, None)
    if timer:
        timer.cancel()
    session = session or opening.start(_Unattended(), job.agent, job.command, job.options)[0]
    with _lock:
        _busy[job.id].add(session)
    return session


def _give_back(job: Job, session: Session, *, healthy: bool) -> None:
    def expire() -> None:
        with _lock:
            if (session, timer) not in _idle[job.id]:
                return
            _idle[job.id].remove((session, timer))
        session.close()

    state = session.state
    # opencode has sent one conversation's MCP calls to another's server.
    shareable = not state.agent.mcp_servers and (state.agent.can_ask or not state.agent.preset)
    timer = threading.Timer(_IDLE_SECONDS, expire)
    timer.daemon = True
    with _lock:
        _busy[job.id].discard(session)
        if healthy and shareable and not state.closed and state.turn_count < _ITEMS_PER_PROCESS:
            _idle[job.id].append((session, timer))
            timer.start()
            _close_idle_at_exit()
            return
    session.close()
