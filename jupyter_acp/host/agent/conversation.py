"""Opening a conversation with an agent: a new one, an earlier one, or a fork."""

import contextlib
from collections.abc import Collection

from ..._version import __version__
from ...errors import AgentError, ResumeError, UsageError
from ...rpc import RpcError
from ...transcript import settings
from ...transcript.recap import recap
from ...transcript.records import Update
from ...transcript.spec import McpServer
from ...transcript.values import Json, dig, string, text_block
from ..journal.journal import Journal
from .addon import Addon
from .connection import Connection
from .intake import Intake
from .settings import Settings
from .toolset import Toolset

#: Claude and Codex also speak a preview of version 2, and reject version 1's parameters under it.
PROTOCOL_VERSION = 1


async def initialize(connection: Connection) -> None:
    local = not connection.spec.remote
    capabilities = {
        "fs": {"readTextFile": local, "writeTextFile": local},
        "terminal": local,
        "auth": {"terminal": local},
        "elicitation": {"form": {}, "url": {}},
        "session": {"configOptions": {"boolean": {}}, "notices": {}, "compaction": {}},
        "plan": {},
        "subagents": {},
    }
    params = {
        "protocolVersion": PROTOCOL_VERSION,
        "clientCapabilities": capabilities,
        "clientInfo": {"name": "jupyter-acp", "version": __version__},
    }
    hello = await connection.call("initialize", params, "start_timeout")
    if (version := hello.get("protocolVersion")) != PROTOCOL_VERSION:
        raise AgentError(
            f"{connection.name} speaks version {version} of the Agent Client Protocol, and "
            f"jupyter-acp speaks version {PROTOCOL_VERSION}. Upgrade the older of the two."
        )
    connection.hello = hello


class Conversation:
    """One opening. `required` names the chosen settings whose absence is an error."""

    def __init__(
        self,
        addon: Addon,
        connection: Connection,
        intake: Intake,
        journal: Journal,
        tools: Toolset,
        required: Collection[str] = (),
    ) -> None:
        self._addon, self._launch = addon, addon.launch
        self._connection, self._intake = connection, intake
        self._journal, self._state = journal, journal.state
        self._tools, self._required = tools, required

    async def go_on(self) -> None:
        """With the session's conversation if it has one, and say so if that fails."""
        state = self._state
        if not state.has_context:
            await self.begin()
            return
        try:
            response, _ = await self._load(string(state.agent_session))
        except (RpcError, ResumeError) as error:
            retry = f" To try again: %acp start --resume {state.agent_session}" * state.resumable
            await self.begin()
            with self._journal.editing():
                state.preamble = [*state.preamble, self._recap()]
            self._journal.defer_notice(
                f"The conversation could not be resumed, so {self._connection.name}'s earlier "
                "context is gone. It starts anew, with a recap of the prompts and replies so far.",
                f"{error}{retry}",
            )
        else:
            await self._opened(state.agent_session, response, has_context=True)

    async def begin(self) -> None:
        if self._intake.turn and self._state.offers("sessionCapabilities", "close"):
            with contextlib.suppress(RpcError):  # This process has had a conversation; free it.
                await self._connection.call(
                    "session/close", {"sessionId": self._state.agent_session}
                )
        response, _ = await self._call("session/new", {})
        self._intake.banner = string(dig(response, *self._intake.quirks.banner_at))
        with self._journal.editing() as state:
            system = state.options["system"]
            state.preamble = [each for each in state.preamble if each != system]
            if system and not state.offers("sessionCapabilities", "systemPrompt"):
                state.preamble = [system, *state.preamble]
            state.reported_cost = 0
        await self._opened(response.get("sessionId"), response, has_context=False)

    async def adopt(self, agent_session: str) -> list[Update]:
        """Take up a conversation that began elsewhere. Returns its history."""
        try:
            response, history = await self._load(agent_session)
        except RpcError as error:
            raise ResumeError(
                f"{error} `%acp sessions --agent` lists what can be resumed; "
                "leave out --resume to start anew."
            ) from None
        await self._opened(agent_session, response, has_context=True)
        return history

    async def fork(self, agent_session: str) -> None:
        response, _ = await self._call("session/fork", {"sessionId": agent_session})
        await self._opened(response.get("sessionId"), response, has_context=True)

    async def _load(self, agent_session: str) -> tuple[Json, list[Update]]:
        name = self._connection.name
        if not self._state.resumable:
            raise ResumeError(f"{name} cannot resume conversations.")
        # Loading comes first because its replay proves that the agent knew the id.
        method = "session/load" if self._state.offers("loadSession") else "session/resume"
        response, history = await self._call(method, {"sessionId": agent_session})
        if method == "session/load" and not history:
            raise ResumeError(f"{name} has no record of the conversation {agent_session}.")
        return response, history

    async def _call(self, method: str, params: Json) -> tuple[Json, list[Update]]:
        params = {**params, **self._session_params()}
        theirs, ours = self._launch.mcp_servers, await self._tools.servers()
        history: list[Update] = []
        self._intake.turn, self._intake.history = None, history

        async def call(servers: list[McpServer]) -> Json:
            history.clear()
            full = {**params, "mcpServers": servers}
            return await self._connection.call(method, full, "start_timeout")

        try:
            return await call([*theirs, *ours]), history
        except RpcError as refusal:
            if not ours:
                raise
            response = await call(theirs)
            text = f"{self._connection.name} refused the notebook tools, and goes on without them."
            self._journal.defer_notice(text, str(refusal))
            return response, history
        finally:
            self._intake.history = None

    def _session_params(self) -> Json:
        state = self._state
        params: Json = {"cwd": state.cwd}
        for server in self._launch.mcp_servers:
            kind = server.get("type", "http")
            if "url" in server and not state.offers("mcpCapabilities", kind):
                raise UsageError(
                    f"{self._connection.name} cannot use the {kind} MCP server "
                    f"{server['name']!r}. Take it out of the agent file, or use a stdio server."
                )
        if meta := self._addon.meta:
            params["_meta"] = meta
        extra = state.folders[1:]
        if extra and state.offers("sessionCapabilities", "additionalDirectories"):
            params["additionalDirectories"] = extra
        system = state.options["system"]
        if system and state.offers("sessionCapabilities", "systemPrompt"):
            params["systemPrompt"] = {"mode": "append", "content": [text_block(system)]}
        return params

    async def _opened(self, agent_session: object, response: Json, *, has_context: bool) -> None:
        if not string(agent_session):
            raise AgentError(f"{self._connection.name} opened a session but gave it no id.")
        with self._journal.editing() as state:
            state.agent_session, state.has_context = string(agent_session), has_context
            state.settings = settings.read_settings(response, state.settings)
        spec, changing = state.agent, Settings(self._connection, self._journal)
        named = {"model": spec.model, "mode": spec.mode, "effort": spec.effort}
        wanted = {**spec.config, **{k: v for k, v in named.items() if v}, **state.chosen}
        if "model" not in wanted:
            wanted |= changing.allowed_model()
        modes = {name for name in wanted if settings.canonical_name(state.settings, name) == "mode"}
        # An agent may have dropped an old choice, and that must not bar the conversation.
        optional = set(wanted) - {"model", *modes, *self._required} if state.turn_count else ()
        await changing.set(wanted, optional)
        if self._launch.must_ask and spec.asking_modes and not modes:
            await changing.enter_asking_mode()

    def _recap(self) -> str:
        finished = [n for n, entry in self._journal.index.items() if entry.stop_reason]
        return recap(self._journal.turn(number) for number in reversed(finished))
