"""Changing an agent's settings: all that were asked for, or none."""

import contextlib
from collections.abc import Collection, Mapping

from ...catalog.asking import needs_trust
from ...errors import AcpError, UsageError
from ...rpc import RpcError
from ...transcript import settings
from ...transcript.settings import Setting
from ...transcript.values import Json, dig
from ..journal.journal import Journal
from .connection import Connection

Choices = Mapping[str, str | bool]


class Settings:
    def __init__(self, connection: Connection, journal: Journal) -> None:
        self._connection, self._journal, self._state = connection, journal, journal.state

    async def set(self, wanted: Choices, optional: Collection[str] = ()) -> None:
        """One of the `optional` names that the agent does not offer is left out, with a notice."""
        before = self._state.settings
        try:
            # The model decides what else there is. The mode, which may grant rights, comes last.
            model = {name: value for name, value in wanted.items() if self._is(name, "model")}
            rest = {name: value for name, value in wanted.items() if name not in model}
            for choices in (model, rest):
                resolved = self._resolved(choices, optional)
                for setting, value in sorted(resolved, key=lambda r: r[0]["category"] == "mode"):
                    await self._send(setting["id"], value)
        except BaseException:
            with contextlib.suppress(AcpError):  # The first error says more.
                for old in sorted(before, key=lambda each: each["category"] != "model"):
                    await self._send(old["id"], old["value"])
            raise

    async def enter_asking_mode(self) -> None:
        """Or raise. A mode that we do not know is taken not to ask."""
        spec, mode = self._state.agent, settings.lookup(self._state.settings, "mode")
        if mode is None:
            raise needs_trust(spec, "it offers no modes, so it cannot be put in one that asks")
        wanted = mode["value"] if mode["value"] in spec.asking_modes else spec.asking_modes[0]
        stuck = f"it could not be switched from its mode {mode['value']!r} to {wanted!r}"
        if wanted not in (mode["value"], *(each["value"] for each in mode["choices"])):
            raise needs_trust(spec, f"{stuck}, which it does not offer")
        try:
            await self._send(mode["id"], wanted)
        except RpcError as error:
            raise needs_trust(spec, f"{stuck} ({str(error).rstrip('.')})") from None
        if dig(settings.lookup(self._state.settings, "mode"), "value") != wanted:
            raise needs_trust(spec, stuck)

    def allowed_model(self) -> Choices:
        """The model to change to, if the agent file does not allow the present one."""
        model, globs = settings.lookup(self._state.settings, "model"), self._state.agent.models
        if model is None or not globs:
            return {}
        values = [each["value"] for each in settings.allowed_choices(model, globs)]
        if not values:
            raise UsageError('None of the agent\'s models is among "models" in the agent file.')
        return {"model": model["value"] if model["value"] in values else values[0]}

    def _is(self, name: str, category: str) -> bool:
        return settings.canonical_name(self._state.settings, name) == category

    def _resolved(
        self, choices: Choices, optional: Collection[str]
    ) -> list[tuple[Setting, str | bool]]:
        found, state = [], self._state
        for name, value in choices.items():
            try:
                found.append(settings.resolve(state.settings, name, value, state.agent.models))
            except UsageError as error:
                if name not in optional:
                    raise
                self._journal.defer_notice(f"{name} was not restored.", str(error))
        return found

    async def _send(self, setting_id: str, value: str | bool) -> None:
        setting = settings.lookup(self._state.settings, setting_id)
        if setting is None or setting["value"] == value:
            return
        params: Json = {f"{setting['category']}Id": value}
        if setting["method"] == "session/set_config_option":
            params = {"configId": setting_id, "value": value}
            params |= {"type": "boolean"} if isinstance(value, bool) else {}
        params["sessionId"] = self._state.agent_session
        response = await self._connection.call(setting["method"], params)
        with self._journal.editing() as state:
            changed = settings.with_value(state.settings, setting_id, value)
            state.settings = settings.read_settings(response, changed)
