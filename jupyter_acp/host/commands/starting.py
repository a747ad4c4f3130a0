"""Commands that make a session, or attach a caller to one."""

import asyncio
import time
from functools import partial
from typing import Any

from ..._version import WIRE_VERSION, __version__
from ...catalog import Launch
from ...errors import AgentError, HostError, UsageError
from ...rpc import RpcError
from ...transcript.budget import Budget
from ...transcript.values import Json, dig, string
from ..conversation import Conversation
from ..link import Link, command
from ..rules import parse_rules
from ..session import Session

#: Options that an agent only takes in when its process starts.
_PER_PROCESS = ("system", "trust", "delegates")
_SPEC_PER_PROCESS = ("command", "args", "trusted", "mcp_servers", "extra_folders", "forward_env")
_RESTARTED = "[The user's Jupyter kernel has restarted. Variables from before may be gone.]"


@command("hello")
def hello(link: Link, wire: int, version: str, kernel: str | None = None, **_: object) -> Json:
    if wire != WIRE_VERSION:
        raise HostError(
            f"This is jupyter-acp {version}, and the Jupyter server runs {__version__}. Install "
            "the same version in both environments, restart what changed, and reload the page."
        )
    jupyter = link.host.jupyter
    link.kernel_id = kernel if kernel and jupyter and jupyter.knows(kernel) else None
    return {"server": jupyter is not None, "knows_kernel": link.kernel_id is not None}


@command("session.lookup")
async def lookup(link: Link, name: str, place: Json) -> Json | None:
    """The session that starting `name` from here would reattach to."""
    wanted = (name, await link.owner(place), place["run"], False)
    found = (
        s
        for s in reversed(link.host.summaries())
        if (s["name"], s["owner"], s["run"], s["closed"]) == wanted
    )
    return next(found, None)


@command("session.start")
async def start(
    link: Link,
    launch: Json,
    name: str | None,
    place: Json,
    options: Json,
    chosen: Json,
    new: bool = False,
    resume: str | None = None,
    lazy: bool = False,
    **attaching: Any,
) -> Json:
    """With `lazy`, the agent starts at the first prompt that needs it."""
    host, given = link.host, Launch(**launch)
    parse_rules([*options["allow"], *options["deny"], *given.spec["allow"], *given.spec["deny"]])
    if options.get("budget"):
        Budget.parse(options["budget"])
    async with host.naming:
        known = await lookup(link, name, place) if name else None
        ours = resume and _ours(link, resume, given.spec["id"])
        target: Json | None
        if ours and not new:
            resume, target = None, ours
        else:
            same = known and resume in (None, known["agent_session"])
            target = known if same and not new else None
        session = host.claim(target["id"]) if target else host.create()
        changed = _changes(session, given, options) if target else []
        if not target:
            session.journal.patch(created_at=time.time())
        session.journal.patch(
            name=name or f"{given.spec['id']}-{session.state.id[:4]}",
            owner=await link.owner(place),
            run=place["run"],
            closed=False,
        )
    restart = any(each not in ("allow", "deny", "budget") for each in changed)
    if restart:
        await session.stop()
    was_running = session.running
    session.supply(given)
    session.journal.patch(options=options)
    attach(link, session.state.id, **attaching)
    session.requests.apply_rules()
    try:
        if target:
            changed += await _apply(session, chosen, lazy)
        else:
            session.journal.patch(chosen=chosen)
            if resume:
                _record_history(
                    session,
                    await session.open_with(partial(Conversation.adopt, agent_session=resume)),
                )
            elif not lazy:
                await session.ready()
    except BaseException as error:
        # One that got as far as greeting us stays, so that `%acp login` has an agent to talk to.
        if not target and not (
            isinstance(error, AgentError) and session.state.hello and not resume and not known
        ):
            await asyncio.shield(session.discard())
        raise
    if known and known["id"] != session.state.id:
        await _retire(link, known)
    how = "started" if not target else "reattached" if was_running else "resumed"
    notices = [each["text"] + f" {each['detail']}".rstrip() for each in session.turns.notices]
    return {"id": session.state.id, "how": how, "changed": changed, "notices": notices}


@command("session.attach")
def attach(
    link: Link,
    session: str,
    launch: Json | None = None,
    delegates: dict[str, Json] | None = None,
    decides: bool | None = None,
    kernel: str | None = None,
) -> Json:
    """`kernel` names the process whose variables the agent may use."""
    found = link.host.claim(session)
    if launch:
        found.supply(Launch(**launch))
    found.holders[link.peer] = link.kernel_id
    if delegates is not None:
        found.tools.delegates.launches = {name: Launch(**each) for name, each in delegates.items()}
    if decides is not None:
        found.requests.decider = link.peer if decides else None
    state, in_use = found.state, found.tools.kernel and not found.tools.kernel.closed
    if kernel and not in_use:
        found.tools.kernel = link.peer
        restarted = state.has_context and state.kernel not in (None, kernel)
        note = [_RESTARTED] * (restarted and _RESTARTED not in state.preamble)
        found.journal.patch(kernel=kernel, preamble=[*state.preamble, *note])
    return {"supplied": found.launch is not None}


@command("session.fork")
async def fork(link: Link, session: str, name: str, place: Json) -> str:
    source = link.host.claim(session)
    await source.ready()
    state, agent = source.state, source.state.agent["name"]
    if not state.offers("sessionCapabilities", "fork"):
        raise UsageError(f"{agent} cannot fork a conversation. Start another with --name.")
    if source.journal.unfinished or not state.has_context:
        raise UsageError(f"{state.name} can be forked once it has answered, and while it is idle.")
    if await lookup(link, name, place):
        raise UsageError(f"There is a session {name!r} here already. Choose another name.")
    owner, copy = await link.owner(place), link.host.create()
    assert source.launch
    copy.supply(source.launch)
    copy.tools.kernel, copy.requests.decider = source.tools.kernel, source.requests.decider
    copy.tools.delegates.launches = source.tools.delegates.launches
    copy.holders[link.peer] = link.kernel_id
    kept = {
        key: getattr(state, key) for key in ("options", "chosen", "title", "preamble", "kernel")
    }
    copy.journal.patch(name=name, owner=owner, run=place["run"], created_at=time.time(), **kept)
    branch = partial(Conversation.fork, agent_session=string(state.agent_session))
    try:
        try:
            await copy.open_with(branch)
        except RpcError:  # Kimi refuses while another process has the conversation open.
            if not state.resumable or source.journal.unfinished:
                raise
            await source.stop()
            await copy.open_with(branch)
    except BaseException:
        await asyncio.shield(copy.discard())
        raise
    for number in source.journal.index:
        copy.journal.copy_turn(source.journal.records(number), key=None, cell={})
    return copy.state.id


def _ours(link: Link, wanted: str, agent: str) -> Json | None:
    """The session whose own id, or whose agent's id for it, is `wanted`."""
    for each in reversed(link.host.summaries()):
        by_prefix = len(wanted) >= 8 and each["id"].startswith(wanted)
        if by_prefix or (each["agent_session"], each["agent"]) == (wanted, agent):
            return each
    return None


async def _retire(link: Link, replaced: Json) -> None:
    if replaced["status"] != "elsewhere":
        old = link.host.claim(replaced["id"])
        await old.close()
        link.host.release(old)


def _changes(session: Session, launch: Launch, options: Json) -> list[str]:
    """What differs from how the session was started, or a refusal of what cannot be changed."""
    state, old = session.state, session.launch
    changed = [
        key for key in ("allow", "deny", "budget") if options.get(key) != state.options.get(key)
    ]
    fixed = {"agent": (state.agent["id"], launch.spec["id"]), "folder": (state.cwd, launch.cwd)}
    if options.get("command"):
        fixed["command"] = (_command(state.agent), _command(launch.spec))
    for what, (before, now) in fixed.items():
        if before != now and (state.turn_count or session.running):
            raise UsageError(
                f"The session {state.name!r} has the {what} {before}, not {now}. "
                "Add --new to replace it, or --name to start another beside it."
            )
    process = [key for key in _PER_PROCESS if options.get(key) != state.options.get(key)]
    process += [key for key in _SPEC_PER_PROCESS if launch.spec[key] != state.agent[key]]
    named = {*options["env"], *state.options["env"], *launch.spec["env"], *state.agent["env"]}
    if old and any(old.env.get(name) != launch.env.get(name) for name in named):
        process.append("env")
    busy, lossy = session.journal.unfinished, state.has_context and not state.resumable
    told_once = "system" in process and not state.offers("sessionCapabilities", "systemPrompt")
    if (process and session.running and (busy or lossy)) or (told_once and state.has_context):
        when = "while a turn runs" if busy else "without losing the conversation"
        raise UsageError(
            f"{', '.join(process)} cannot change in the session {state.name!r} {when}. "
            "Add --new to replace it, or --name to start another beside it."
        )
    if told_once:
        session.journal.patch(preamble=[])
    return changed + process


def _command(spec: Json) -> str:
    return " ".join([spec["command"], *spec["args"]])


async def _apply(session: Session, chosen: Json, lazy: bool) -> list[str]:
    if lazy and not session.running:
        session.journal.patch(chosen={**session.state.chosen, **chosen})
        return []
    if not session.running:  # An old choice that the agent has dropped must not bar a new one.
        session.journal.patch(
            chosen={k: v for k, v in session.state.chosen.items() if k not in chosen}
        )
    await session.ready()
    changed = []
    for name, value in chosen.items():
        before = session.state.settings
        await session.change(name, value)
        changed += [name] * (session.state.settings != before)
    return changed


def _record_history(session: Session, history: list[Json]) -> None:
    """Each run of the user's chunks begins a turn."""
    turns: list[tuple[list[str], list[Json]]] = []
    for record in history:
        from_user = record["update"].get("sessionUpdate") == "user_message_chunk"
        from_user = from_user and "child" not in record
        if not turns or (from_user and turns[-1][1]):
            turns.append(([], []))
        if from_user:
            turns[-1][0].append(string(dig(record, "update", "content", "text")))
        else:
            turns[-1][1].append(record)
    for prompt, records in turns:
        number = session.turns.begin({"text": "".join(prompt)}).number
        for record in records:
            session.journal.record(number, "update", **record)
        session.journal.record(number, "end", stop_reason="end_turn")
