"""Commands about the agents that there are, and the user's file of them."""

import asyncio
import os
import time
from functools import partial

from ... import catalog
from ..._version import __version__
from ...catalog import Launch, agent_file, lookup, redaction
from ...catalog.form import AgentForm, applied, form_of
from ...errors import AcpError, AuthRequiredError
from ...transcript.values import Json, mapping, string
from ...wire import commands
from ...wire.results import AgentCard, Report
from .. import planning
from ..caller import HANDLERS, Caller
from ..host import Host


@HANDLERS.add
async def list_agents(caller: Caller, command: commands.ListAgents) -> list[AgentCard]:
    return await asyncio.to_thread(_cards)


@HANDLERS.add
async def save_agents(caller: Caller, command: commands.SaveAgents) -> list[AgentCard]:
    await asyncio.to_thread(catalog.save_all, command.entries)
    return await asyncio.to_thread(_cards)


@HANDLERS.add
async def get_agent(caller: Caller, command: commands.GetAgent) -> AgentCard:
    return await asyncio.to_thread(_card, command.agent)


@HANDLERS.add
async def save_agent(caller: Caller, command: commands.SaveAgent) -> AgentCard:
    await asyncio.to_thread(catalog.save, command.agent, command.entry)
    return await asyncio.to_thread(_card, command.agent)


@HANDLERS.add
async def get_form(caller: Caller, command: commands.GetAgentForm) -> AgentForm:
    return form_of((await asyncio.to_thread(_card, command.agent)).entry)


@HANDLERS.add
async def add_agent(caller: Caller, command: commands.AddAgent) -> None:
    entry = applied({}, form_of({}), command.saved)
    await asyncio.to_thread(agent_file.add, command.agent, entry)


@HANDLERS.add
async def edit_agent(caller: Caller, command: commands.EditAgent) -> None:
    change = partial(applied, shown=command.shown, saved=command.saved)
    await asyncio.to_thread(agent_file.edit, command.agent, change)


@HANDLERS.add
async def enable_agent(caller: Caller, command: commands.EnableAgent) -> None:
    switch = {"enabled": command.enabled}
    await asyncio.to_thread(agent_file.edit, command.agent, lambda entry: entry | switch)


@HANDLERS.add
async def remove_agent(caller: Caller, command: commands.RemoveAgent) -> None:
    await asyncio.to_thread(catalog.remove, command.agent)


@HANDLERS.add
async def examine(caller: Caller, command: commands.Examine) -> Report:
    origin, began = caller.origin(command.origin), time.monotonic()
    spec = planning.find_spec(command.agent, command.command, origin)
    holder = "the Jupyter server" if caller.host.jupyter else "this process"
    report = Report(agent=spec.id, own_version=__version__, host=holder)
    try:
        launch = planning.prepare(spec, origin, None, named=command.command is None)
        await _try_out(caller.host, launch, report)
    except AcpError as error:
        report.error = str(error)
        if isinstance(error, AuthRequiredError):
            report.login = "unauthenticated"
    report.seconds = round(time.monotonic() - began, 1)
    return report


async def _try_out(host: Host, launch: Launch, report: Report) -> None:
    """Open a session that leaves no trace with us, and note what the agent says of itself."""
    session = host.create()
    session.lifecycle.supply(launch)
    report.command, report.login = session.journal.mask.hide(launch.argv), "unknown"
    try:
        agent = await session.lifecycle.connected()
        hello, report.login_methods = session.state.hello, list(agent.account.methods)
        info = mapping(hello.get("agentInfo"))
        report.version = f"{string(info.get('name'))} {string(info.get('version'))}".strip()
        report.capabilities = _offered(mapping(hello.get("agentCapabilities")))
        report.login = await agent.account.login_state()
        await session.lifecycle.ready()
    finally:
        report.settings = [each["id"] for each in session.state.settings]
        await asyncio.shield(session.discard())


def _offered(capabilities: Json) -> list[str]:
    names = []
    for name, value in capabilities.items():
        if name != "_meta" and value is not None and value is not False:
            short = name.removesuffix("Capabilities")
            parts = [f"{short}.{each}" for each in _offered(mapping(value))]
            names += parts or [name] * (short == name)
    return names


def _cards() -> list[AgentCard]:
    entries = catalog.user_entries()
    return [
        AgentCard(**vars(each), entry=redaction.hide(entries.get(each.id, {})))
        for each in catalog.survey(os.environ)
    ]


def _card(name: str) -> AgentCard:
    spec = lookup.named(name)
    return next(each for each in _cards() if each.id == spec.id)
