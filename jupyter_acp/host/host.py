"""The sessions that one process holds, and how they are found."""

import asyncio
import contextlib
import gc
import os
import time
import uuid
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Protocol
from weakref import WeakValueDictionary

from ..config import AcpConfig
from ..errors import AcpError, HostError, LimitError
from ..loop import Signal, spawn
from ..render.saved import warm_up
from ..storage import sessions_dir
from ..wire.origin import Place
from ..wire.results import LoginTerminal, Summary
from .agent.agent import Machine
from .agent.process import Watchdog
from .journal.journal import HOST_ENDED, Journal
from .journal.log import SessionLog, read_card
from .pages import Pages
from .session.session import Services, Session
from .tools.endpoint import Endpoint


class Jupyter(Protocol):
    """What the host needs from a Jupyter server."""

    def knows(self, kernel_id: str) -> bool: ...
    def is_stopping(self, kernel_id: str) -> bool: ...
    def absolute(self, path: str) -> str: ...
    def relative(self, path: str) -> str | None: ...
    async def notebook_of(self, kernel_id: str) -> str | None: ...
    async def open_terminal(self, argv: list[str], env: dict[str, str], cwd: str) -> str | None: ...


class Host:
    def __init__(self, config: AcpConfig, address: str, jupyter: Jupyter | None = None) -> None:
        self.config, self.address, self.jupyter = config, address, jupyter
        self.watchdog = Watchdog()
        self.folder = sessions_dir()
        #: The sessions whose logs we have locked.
        self.held: dict[str, Session] = {}
        #: Fires when any session's status changes.
        self.activity = Signal()
        self.pages = Pages()
        self._endpoint: Endpoint | None = None
        self.terminal: LoginTerminal | None = None
        self._names: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        machine = Machine(config, self.watchdog, self.pages)
        self._services = Services(
            machine, self._tool_server, self._admit, self.create, self.release
        )
        self._read_only: deque[Session] = deque(maxlen=8)
        self._sweeper = spawn(self._sweep())

    def create(self, *, counted: bool = True) -> Session:
        """Unless it is `counted`, its agent starts even if `max_agents` are running."""
        log = SessionLog(self.folder, uuid.uuid4().hex)
        # Sessions are ordered by this, and the clock may have been set back since the last.
        cards = filter(None, map(read_card, self.folder.glob("*.jsonl")))
        earlier = [card.created_at for card in cards]
        earlier += [each.state.created_at for each in self.held.values()]
        log.create()
        services = self._services if counted else replace(self._services, admit=lambda: None)
        session = self.held[log.path.stem] = Session(self._journal(log), services)
        with session.journal.editing() as state:
            state.created_at = max(time.time(), max(earlier, default=0) + 0.001)
        return session

    def find(self, session_id: str) -> Session:
        """A session to look at, which another process may be holding."""
        if session := self.held.get(session_id) or self._cached(session_id):
            return session
        session = self._load(session_id)
        session.journal.log.unlock()
        self._read_only.append(session)
        return session

    def claim(self, session_id: str) -> Session:
        """A session to change."""
        if session := self.held.get(session_id):
            return session
        session = self._cached(session_id) or self._load(session_id)
        if not session.journal.log.lock(patience=0.3):
            raise HostError(
                f"The session {session.state.name!r} is in use by another process. "
                "Close it there, or start another with --new or --name."
            )
        if session.journal.log.stale:  # The last holder wrote to it while we waited.
            session.journal.log.unlock()
            return self.claim(session_id)
        session.journal.end_abandoned_turns()
        self.held[session_id] = session
        return session

    @contextlib.contextmanager
    def claiming(self, session_id: str) -> Iterator[Session]:
        """A claim that is given up again if the work fails."""
        was_held, session = session_id in self.held, self.claim(session_id)
        try:
            yield session
        except BaseException:
            if not was_held and session.lifecycle.launch is None:
                self.release(session)
            raise

    def naming(self, name: str | None, place: Place) -> asyncio.Lock:
        """Hold this from looking a name up until it is taken."""
        lock = asyncio.Lock()
        return self._names.setdefault((name, place.owner), lock) if name else lock

    def open_at(self, place: Place) -> list[Summary]:
        return [
            each
            for each in self.summaries()
            if (each.owner, each.run, each.closed) == (place.owner, place.run, False)
        ]

    def named(self, name: str, place: Place) -> Summary | None:
        """The session that starting `name` from there would reattach to."""
        return next((each for each in reversed(self.open_at(place)) if each.name == name), None)

    def release(self, session: Session) -> None:
        session.journal.flush()
        session.journal.log.unlock()
        if self.held.pop(session.state.id, None):
            self._read_only.append(session)
        self.activity.fire()

    def summaries(self) -> list[Summary]:
        """Every session in the data directory, oldest first."""
        found = [session.summary() for session in self.held.values()]
        for path in self.folder.glob("*.jsonl"):
            if path.stem not in self.held and (card := read_card(path) or self._recard(path)):
                card.status = "closed" if card.closed else "stopped"
                if not card.closed and SessionLog(self.folder, path.stem).in_use():
                    card.status = "elsewhere"
                found.append(card)
        return sorted(found, key=lambda each: each.created_at)

    def move(self, old: str, new: str | None) -> None:
        """Follow a notebook, or a folder of them, that was renamed or (with None) deleted."""
        for card in self.summaries():
            owner = Path(card.owner or "")
            if owner.is_relative_to(old) and card.status not in ("closed", "elsewhere"):
                held = card.id in self.held
                session = self.claim(card.id)
                with session.journal.editing() as state:
                    state.owner = new and str(new / owner.relative_to(old))
                    if new and (folder := Path(state.cwd)).is_relative_to(old):
                        # The agent knows its folder by the old path, so it has to start again.
                        state.cwd = str(new / folder.relative_to(old))
                        session.lifecycle.launch = None
                        spawn(session.stop())
                if not held:
                    self.release(session)

    def page_path(self, path: str | None) -> str | None:
        """As JupyterLab names it, if it can open it."""
        return self.jupyter.relative(path) if self.jupyter and path else None

    def show_terminal(self, name: str) -> None:
        self.terminal = LoginTerminal(name, self.activity.count)
        self.activity.fire()

    async def shut_down(self) -> None:
        self._sweeper.cancel()
        await asyncio.gather(
            *(session.stop(HostError(HOST_ENDED)) for session in list(self.held.values()))
        )
        for session in list(self.held.values()):
            self.release(session)
        self.watchdog.close()

    def _admit(self) -> None:
        running = sum(each.lifecycle.running is not None for each in self.held.values())
        if running >= self.config.max_agents:
            raise LimitError(
                f"{self.config.max_agents} agents are running already. Close a session, "
                "or raise AcpConfig.max_agents."
            )
        if self.jupyter:
            spawn(asyncio.to_thread(warm_up))

    def _tool_server(self) -> Endpoint:
        if self._endpoint is None:
            self._endpoint = Endpoint()
            if self.jupyter:
                # The server's modules are all loaded then. Each full collection would go through
                # them again, and stall a turn for a quarter of a second.
                self._endpoint.started.add_done_callback(lambda _: gc.freeze())
        return self._endpoint

    def _journal(self, log: SessionLog) -> Journal:
        return Journal(log, self.address, self.activity.fire)

    def _cached(self, session_id: str) -> Session | None:
        known = (each for each in reversed(self._read_only) if each.state.id == session_id)
        return next((each for each in known if not each.journal.log.stale), None)

    def _load(self, session_id: str) -> Session:
        log = SessionLog(self.folder, session_id)
        journal = self._journal(log)
        try:
            ours = os.path.exists(log.path) and log.lock_to_read()
            journal.load()
            if ours:
                journal.end_abandoned_turns()
        except AcpError:
            log.unlock()
            raise
        return Session(journal, self._services)

    def _recard(self, path: Path) -> Summary | None:
        """A card is only an index, and its log can stand in for it."""
        try:
            return self.find(path.stem).journal.card()
        except AcpError:
            return None

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(min(30, self.config.idle_timeout / 4))
            for session in list(self.held.values()):
                if session.holders or session.status != "idle":
                    session.used_at = time.monotonic()
                elif time.monotonic() - session.used_at > self.config.idle_timeout and (
                    session.state.resumable or not session.state.has_context
                ):
                    spawn(session.stop())
