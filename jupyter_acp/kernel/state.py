"""What the magics remember between cells."""

from functools import cache

from IPython.core.interactiveshell import InteractiveShell

from ..client import opening
from ..client.session import Session
from ..errors import UsageError
from ..wire.commands import Names
from .failures import failures_of
from .frontend import frontend_of


class State:
    def __init__(self, shell: InteractiveShell) -> None:
        self.shell, self.frontend, self.failures = shell, frontend_of(shell), failures_of(shell)
        self.current: Session | None = None
        self._handles: dict[str, Session] = {}

    def use(self, session: Session) -> None:
        self.current = self._handles[session.name] = session

    def forget(self, session: Session) -> None:
        self._handles.pop(session.name, None)
        if self.current and self.current.id == session.id:
            self.current = None

    def session(self, name: str | None = None) -> Session:
        """By name, or the current one: after a kernel restart, this notebook's only one."""
        if name is None and self.current:
            return self.current
        if name is None:
            self.use(session := self.session(self._only_name()))
            return session
        if name not in self._handles or self._handles[name].status == "closed":
            self._handles[name] = opening.attach(self.frontend, name)
        return self._handles[name]

    def handle(self, name: str | None) -> Session:
        """Like `session`, for commands that need no agent."""
        if name is None and self.current:
            return self.current
        return opening.handle(self.frontend, name or self._only_name())

    def names(self) -> list[str]:
        return self.frontend.link.call(Names(self.frontend.place()))

    def _only_name(self) -> str:
        names = self.names()
        if not names:
            raise UsageError(
                "There is no session yet. Start one, as in `%acp start demo`. "
                "`%acp agents` lists the agents."
            )
        if len(names) > 1:
            raise UsageError(f"Choose a session with `%acp use NAME`: {', '.join(names)}.")
        return names[0]


@cache
def state_of(shell: InteractiveShell) -> State:
    return State(shell)
