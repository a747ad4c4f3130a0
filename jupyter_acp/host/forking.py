"""A new session that goes on from another's conversation."""

import asyncio

import msgspec

from ..errors import UsageError
from ..transcript.records import Prompt
from ..transcript.values import string
from ..wire.origin import Place
from .caller import Caller
from .session.session import Session


async def fork(caller: Caller, source: Session, name: str, place: Place) -> Session:
    await source.lifecycle.require_startable()  # Before the source is stopped for it.
    agent, state = await source.lifecycle.ready(), source.state
    if not state.offers("sessionCapabilities", "fork"):
        raise UsageError(f"{agent.name} cannot fork a conversation. Start another with --name.")
    async with caller.host.naming(name, place):
        if source.journal.unfinished or not state.has_context:
            raise UsageError(
                f"{state.name} can be forked once it has answered, and while it is idle."
            )
        if caller.host.named(name, place):
            raise UsageError(f"There is a session {name!r} here already. Choose another name.")
        copy, numbers = _twin(caller, source, name, place), list(source.journal.index)
        try:
            if agent.quirks.fork_needs_stop:
                await source.stop()
            async with copy.lifecycle.exclusively():
                await (await copy.lifecycle.connect()).fork(string(state.agent_session))
        except BaseException:
            await asyncio.shield(copy.discard())
            raise
    for number in numbers:
        prompt, *rest = source.journal.records(number)
        assert isinstance(prompt, Prompt)
        copy.journal.copy_turn(msgspec.structs.replace(prompt, key=None, cell={}), rest)
    return copy


def _twin(caller: Caller, source: Session, name: str, place: Place) -> Session:
    copy, old = caller.host.create(), source.state
    copy.journal.learn(source.journal.mask.secrets)
    copy.lifecycle.supply(source.lifecycle.require_usable())
    copy.offer_delegates(source.tools.delegates.launches)
    copy.tools.kernel, copy.requests.decider = source.tools.kernel, source.requests.decider
    copy.holders[caller.channel] = caller.kernel_id
    with copy.journal.editing() as state:
        state.name, state.owner, state.run = name, place.owner, place.run
        state.options, state.chosen, state.title = old.options, old.chosen, old.title
        state.preamble, state.kernel = old.preamble, old.kernel
    return copy
