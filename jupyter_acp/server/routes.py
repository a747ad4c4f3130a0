"""The HTTP API, built on the same handles as the Python API."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, TypeVar, cast, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, RootModel

from .. import catalog
from ..catalog import redaction
from ..client import doctor, listing, opening
from ..client.context import attachments
from ..client.frontend import Frontend
from ..client.link import Link, link_to
from ..client.session import Session
from ..errors import NotFoundError
from ..transcript.values import Json

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    #: The right that Jupyter's authorizer must grant.
    action: str
    status: int
    run: Callable[..., Any]
    body: type[BaseModel] | None
    query: type[BaseModel] | None


ROUTES: list[Route] = []


def route(method: str, path: str, action: str, status: int = 200) -> Callable[[F], F]:
    def register(run: F) -> F:
        hints = get_type_hints(run)
        ROUTES.append(
            Route(method, path, action, status, run, hints.get("body"), hints.get("query"))
        )
        return run

    return register


class HttpCaller(Frontend):
    """It can be asked, through the route for answers. Its sessions belong to the root folder."""

    def __init__(self, address: str, root: str) -> None:
        self._address, self.root = address, root

    @property
    def link(self) -> Link:
        return link_to(self._address)

    @property
    def attended(self) -> bool:
        return True

    def document(self) -> str:
        return self.root

    def session(self, session_id: str) -> Session:
        return opening.handle(self, session_id)


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class AgentEntry(RootModel[dict[str, Any]]):
    """An entry of the agent file. A null for a variable or a header keeps the stored value."""


class AgentEntries(RootModel[dict[str, dict[str, Any]]]):
    """Entries by id. Agents that are not named stay as they are."""


class Start(_Strict):
    agent: str | None = None
    command: list[str] | None = None
    name: str | None = None
    cwd: str | None = Field(None, description="Relative to the server's root.")
    env: dict[str, str] | None = None
    model: str | None = None
    mode: str | None = None
    effort: str | None = None
    system: str | None = None
    allow: list[str] | None = None
    deny: list[str] | None = None
    trust: bool = False
    budget: str | float | None = None
    new: bool = False
    resume: str | None = None
    delegates: list[str] | None = None


class Prompt(_Strict):
    text: str
    context: list[str] | dict[str, str] = []


class Answer(_Strict):
    option: str
    values: dict[str, Any] = {}


class Follow(BaseModel):
    after: int | None = Field(None, description="Wait until the turn's version is past this one.")
    wait: float = Field(30, ge=0, le=300, description="The most seconds to wait.")


class Ending(BaseModel):
    forget: bool = Field(False, description="Also delete the session's log.")


@route("GET", "agents", "read")
def list_agents(caller: HttpCaller) -> list[Json]:
    """The agents, each with the user's `entry` for it. Stored values of variables are null."""
    entries = catalog.user_entries()
    return [
        {**asdict(each), "entry": redaction.hide(entries.get(each.id, {}))}
        for each in listing.agents()
    ]


@route("PUT", "agents", "execute")
def put_agents(caller: HttpCaller, body: AgentEntries) -> list[Json]:
    """Add or replace several entries of the agent file. If one is wrong, none is saved."""
    stored = catalog.user_entries()
    catalog.save_all({id: redaction.restore(e, stored.get(id, {})) for id, e in body.root.items()})
    return list_agents(caller)


@route("GET", "agents/{id}", "read")
def get_agent(caller: HttpCaller, id: str) -> Json:
    """One agent."""
    spec = catalog.load().get(id) or catalog.find(id)
    return next(each for each in list_agents(caller) if each["id"] == spec.id)


@route("PUT", "agents/{id}", "execute")
def put_agent(caller: HttpCaller, id: str, body: AgentEntry) -> Json:
    """Add or replace one entry of the agent file."""
    put_agents(caller, AgentEntries({id: body.root}))
    return get_agent(caller, id)


@route("DELETE", "agents/{id}", "execute", 204)
def delete_agent(caller: HttpCaller, id: str) -> None:
    """Remove one of the user's agents, or reset a preset."""
    catalog.remove(id)


@route("POST", "agents/{id}/test", "execute")
def test_agent(caller: HttpCaller, id: str) -> Json:
    """Start the agent, and report what it offers or why it failed."""
    return doctor.examine(caller, id, None)


@route("GET", "sessions", "read")
def list_sessions(caller: HttpCaller) -> list[Json]:
    """The sessions that are not closed."""
    return [asdict(each) for each in listing.sessions(caller, closed=False)]


@route("POST", "sessions", "execute", 201)
def start_session(caller: HttpCaller, body: Start) -> Json:
    """Start an agent in the server's environment, or reattach to the session of that name."""
    options = body.model_dump(exclude={"agent", "command"})
    if body.cwd or not opening.find_spec(body.agent, body.command).cwd:
        options["cwd"] = os.path.join(caller.root, body.cwd or "")
    session, _ = opening.start(
        caller, body.agent, body.command, cast(opening.StartOptions, options)
    )
    return get_session(caller, session.id)


@route("GET", "sessions/{id}", "read")
def get_session(caller: HttpCaller, id: str) -> Json:
    """A session's status, settings and open requests."""
    session = caller.session(id)
    summary = {k: v for k, v in session.call("session.summary").items() if k not in ("host", "run")}
    return {
        **summary,
        "settings": session.state.settings,
        "pending": session.call("session.pending"),
    }


@route("DELETE", "sessions/{id}", "execute", 204)
def close_session(caller: HttpCaller, id: str, query: Ending) -> None:
    """Close a session."""
    session = caller.session(id)
    (session.delete if query.forget else session.close)()


@route("POST", "sessions/{id}/turns", "execute", 202)
def prompt(caller: HttpCaller, id: str, body: Prompt) -> Json:
    """Queue a prompt, and return its turn at once."""
    session = opening.attach(caller, id)
    turn = session.submit_prepared({"text": body.text, "attachments": attachments(body.context)})
    return dict(session.call("turn.get", turn=turn.number))


@route("GET", "sessions/{id}/turns/{number}", "read")
async def follow(caller: HttpCaller, id: str, number: str, query: Follow) -> Json:
    """A turn as it stands. Pass its `version` as `after` to wait for the next change."""
    session, turn = await asyncio.to_thread(caller.session, id), _number(number)

    async def get() -> Json:
        address = {"session": session.id, "turn": turn}
        newer = await session.link.request(
            "turn.get", known=query.after, wait=query.wait, **address
        )
        return dict(newer or await session.link.request("turn.get", **address))

    return await session.link.thread.awaited(get())


@route("POST", "sessions/{id}/turns/{number}/cancel", "execute", 204)
def cancel(caller: HttpCaller, id: str, number: str) -> None:
    """Cancel a turn."""
    caller.session(id).call("turn.cancel", turn=_number(number))


@route("POST", "sessions/{id}/requests/{request}", "execute", 204)
def respond(caller: HttpCaller, id: str, request: str, body: Answer) -> None:
    """Answer an open request with one of its options."""
    caller.session(id).call("request.respond", request=request, **body.model_dump())


def _number(text: str) -> int:
    if not text.isdecimal():
        raise NotFoundError(f"{text!r} is not a turn's number.")
    return int(text)
