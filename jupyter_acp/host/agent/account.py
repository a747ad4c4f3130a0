"""The user's account with an agent: logging in, and the conversations that it has stored."""

import contextlib

from ...errors import UsageError
from ...rpc import RpcError
from ...transcript.session import SessionState
from ...transcript.values import Json, mappings, string
from .connection import Connection

_LOGIN_STATES = ("authenticated", "unauthenticated", "not_required")


class Account:
    def __init__(self, connection: Connection, state: SessionState) -> None:
        self._connection, self._state, self._name = connection, state, connection.name

    @property
    def methods(self) -> dict[str, Json]:
        """The ways to log in, by id."""
        return {string(m.get("id")): m for m in mappings(self._state.hello.get("authMethods"))}

    def choose_method(self, wanted: str | None) -> str:
        methods = self.methods
        if wanted is None and len(methods) == 1:
            (wanted,) = methods
        if wanted is None or wanted not in methods:
            rows = (
                f"\n  %acp login {key}  # {string(m.get('name'))}" for key, m in methods.items()
            )
            advice = "".join(rows) or f" none. {self._state.agent.login or ''}"
            raise UsageError(f"Choose a way to log in to {self._name}. It offers:{advice}")
        return wanted

    async def log_in(self, method: str) -> None:
        await self._connection.call("authenticate", {"methodId": method}, "silence_timeout")

    async def log_out(self) -> None:
        if not self._state.offers("auth", "logout"):
            raise UsageError(f"{self._name} offers no logout here. Use its own command.")
        await self._connection.call("logout", {})

    async def login_state(self) -> str:
        said = None
        if self._state.offers("auth", "status"):
            with contextlib.suppress(RpcError):
                said = (await self._connection.call("auth/status", {})).get("state")
        return str(said) if said in _LOGIN_STATES else "unknown"

    async def stored(self, cwd: str | None) -> list[Json]:
        if not self._state.offers("sessionCapabilities", "list"):
            raise UsageError(f"{self._name} cannot list its sessions. `%acp sessions` lists ours.")
        params: Json = {"cwd": cwd} if cwd else {}
        listed, cursors = [], {""}
        while True:
            page = await self._connection.call("session/list", params)
            listed += mappings(page.get("sessions"))
            if (cursor := string(page.get("nextCursor"))) in cursors:
                return listed
            cursors.add(cursor)
            params["cursor"] = cursor

    async def delete(self, agent_session: str) -> None:
        if not self._state.offers("sessionCapabilities", "delete"):
            raise UsageError(f"{self._name} cannot delete its sessions.")
        await self._connection.call("session/delete", {"sessionId": agent_session})
