"""Opening a conversation with an agent, or taking one up again, and changing its settings."""

import contextlib
from typing import TYPE_CHECKING

from .._version import __version__
from ..errors import AgentError, ResumeError, UsageError
from ..rpc import RpcError
from ..transcript import settings
from ..transcript.recap import recap
from ..transcript.values import Json, dig, string
from .connection import Connection

if TYPE_CHECKING:
    from .session import Session

#: Claude and Codex also speak a preview of version 2, and reject version 1's parameters under it.
PROTOCOL_VERSION = 1


async def initialize(connection: Connection) -> None:
    local = not connection.spec["remote"]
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
    def __init__(self, session: "Session", connection: Connection) -> None:
        assert session.launch
        self._session, self._connection, self._launch = session, connection, session.launch
        self._journal, self._state = session.journal, session.journal.state

    async def open(self) -> None:
        """Go on with the session's conversation if it has one, and say so if that fails."""
        state = self._state
        if not state.has_context:
            await self.begin()
            return
        try:
            await self._take_up(string(state.agent_session))
        except (RpcError, ResumeError) as error:
            retry = f" To try again: %acp start --resume {state.agent_session}" * state.resumable
            await self.begin()
            self._journal.patch(preamble=[*state.preamble, self._recap()])
            self._session.turns.defer_notice(
                f"The conversation could not be resumed, so {self._connection.name}'s earlier "
                "context is gone. It starts anew, with a recap of the prompts and replies so far.",
                f"{error}{retry}",
            )

    async def begin(self) -> None:
        if self._session.intake.turn and self._state.offers("sessionCapabilities", "close"):
            with contextlib.suppress(RpcError):  # This process has had a conversation; free it.
                await self._connection.call(
                    "session/close", {"sessionId": self._state.agent_session}
                )
        response, _ = await self._call("session/new", {})
        self._session.intake.banner = string(dig(response, "_meta", "piAcp", "startupInfo"))
        system = self._state.options.get("system")
        told = system and not self._state.offers("sessionCapabilities", "systemPrompt")
        preamble = [each for each in self._state.preamble if each != system]
        self._journal.patch(preamble=[system, *preamble] if told else preamble, reported_cost=0)
        await self._opened(response.get("sessionId"), response, has_context=False)

    async def adopt(self, agent_session: str) -> list[Json]:
        """Take up a conversation that began elsewhere. Returns its history, as updates."""
        try:
            return await self._take_up(agent_session)
        except RpcError as error:
            raise ResumeError(
                f"{error} `%acp sessions --agent` lists what can be resumed; "
                "leave out --resume to start anew."
            ) from None

    async def fork(self, agent_session: str) -> None:
        response, _ = await self._call("session/fork", {"sessionId": agent_session})
        await self._opened(response.get("sessionId"), response, has_context=True)

    async def change(self, name: str, value: str | bool) -> str:
        """Apply one setting, and return its id."""
        state = self._state
        setting, value = settings.resolve(state.settings, name, value, state.agent["models"])
        if setting["value"] != value:
            params: Json = {f"{setting['category']}Id": value}
            if setting["method"] == "session/set_config_option":
                params = {"configId": setting["id"], "value": value}
                params |= {"type": "boolean"} if isinstance(value, bool) else {}
            params["sessionId"] = state.agent_session
            response = await self._connection.call(setting["method"], params)
            changed = settings.with_value(state.settings, setting["id"], value)
            self._journal.patch(settings=settings.read_settings(response, changed))
        return name if name in settings.CATEGORIES else _name_of(state.settings, setting["id"])

    async def _take_up(self, agent_session: str) -> list[Json]:
        name = self._connection.name
        if not self._state.resumable:
            raise ResumeError(f"{name} cannot resume conversations.")
        # Loading comes first because its replay proves that the agent knew the id.
        method = "session/load" if self._state.offers("loadSession") else "session/resume"
        response, history = await self._call(method, {"sessionId": agent_session})
        if method == "session/load" and not history:
            raise ResumeError(f"{name} has no record of the conversation {agent_session}.")
        await self._opened(agent_session, response, has_context=True)
        return history

    async def _call(self, method: str, params: Json) -> tuple[Json, list[Json]]:
        intake = self._session.intake
        params = {**params, **self._session_params()}
        theirs = self._launch.mcp_servers
        ours = await self._session.tools.servers()
        history: list[Json] = []
        intake.turn, intake.history = None, history

        async def call(servers: list[Json]) -> Json:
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
            self._session.turns.defer_notice(text, str(refusal))
            return response, history
        finally:
            intake.history = None

    def _session_params(self) -> Json:
        state = self._state
        params: Json = {"cwd": state.cwd}
        for server in self._launch.mcp_servers:
            if "url" in server and not state.offers("mcpCapabilities", server["type"]):
                raise UsageError(
                    f"{self._connection.name} cannot use the {server['type']} MCP server "
                    f"{server['name']!r}. Take it out of the agent file, or use a stdio server."
                )
        extra = self._session.folders[1:]
        if extra and state.offers("sessionCapabilities", "additionalDirectories"):
            params["additionalDirectories"] = extra
        system = state.options.get("system")
        if system and state.offers("sessionCapabilities", "systemPrompt"):
            params["systemPrompt"] = {"mode": "append", "content": [text_block(system)]}
        return {**params, "_meta": meta} if (meta := self._launch.session_meta) else params

    async def _opened(self, agent_session: object, response: Json, *, has_context: bool) -> None:
        if not string(agent_session):
            raise AgentError(f"{self._connection.name} opened a session but gave it no id.")
        state = self._state
        self._journal.patch(
            agent_session=agent_session,
            has_context=has_context,
            settings=settings.read_settings(response, state.settings),
        )
        mode = dig(settings.lookup(state.settings, "mode"), "value")
        if self._launch.ask_mode and mode in self._launch.unasking_modes:
            await self.change("mode", self._launch.ask_mode)
        defaults = {k: state.agent[k] for k in ("model", "mode", "effort") if state.agent[k]}
        wanted = {**state.agent["config"], **defaults, **state.chosen}
        await self._settle_model(wanted.pop("model", None))  # The other choices depend on it.
        for name, value in wanted.items():
            try:
                await self.change(name, value)
            except UsageError as error:
                if not state.turn_count or name == "mode":
                    raise
                self._session.turns.defer_notice(f"{name} was not restored.", str(error))

    async def _settle_model(self, wanted: str | None) -> None:
        model = settings.lookup(self._state.settings, "model")
        if wanted is None and model and self._state.agent["models"]:
            allowed = settings.allowed_choices(model, self._state.agent["models"])
            values = [each["value"] for each in allowed]
            if not values:
                raise UsageError('None of the agent\'s models is among "models" in the agent file.')
            wanted = model["value"] if model["value"] in values else values[0]
        if wanted is not None:
            await self.change("model", wanted)

    def _recap(self) -> str:
        finished = [n for n, entry in self._journal.index.items() if entry.stop_reason]
        return recap(self._journal.turn(number) for number in reversed(finished))


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def _name_of(known: list[Json], setting_id: str) -> str:
    """One name per setting, so that a later choice replaces an earlier one."""
    names = (n for n in settings.CATEGORIES if dig(settings.lookup(known, n), "id") == setting_id)
    return next(names, setting_id)
