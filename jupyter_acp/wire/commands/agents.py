"""Commands about the agents that there are, and the agent file."""

from typing import Annotated

from ...catalog.form import AgentForm
from ...transcript.spec import AgentEntry
from .. import results
from ..declaring import LOCAL, Command, command
from .base import From


@command("agents.list", "GET agents")
class ListAgents(Command[list[results.AgentCard]]):
    """The agents, each with the user's `entry` for it. Stored values of variables are null."""


@command("agents.save", "PUT agents", body="entries")
class SaveAgents(Command[list[results.AgentCard]]):
    """Add or replace several entries of the agent file. If one is wrong, none is saved."""

    entries: dict[str, AgentEntry]


@command("agent.get", "GET agents/{id}")
class GetAgent(Command[results.AgentCard]):
    """One agent."""

    agent: str


@command("agent.save", "PUT agents/{id}", body="entry")
class SaveAgent(Command[results.AgentCard]):
    """Add or replace one entry of the agent file. A null keeps a variable's stored value."""

    agent: str
    entry: AgentEntry


@command("agent.form")
class GetAgentForm(Command[AgentForm]):
    """An agent's entry as the text of a form."""

    agent: str


@command("agent.add")
class AddAgent(Command[None]):
    """Add an agent, unless its id already stands for one."""

    agent: str
    saved: AgentForm


@command("agent.edit")
class EditAgent(Command[None]):
    """Change in the agent file what differs between the form as it was shown and as it is saved."""

    agent: str
    shown: AgentForm
    saved: AgentForm


@command("agent.enable")
class EnableAgent(Command[None]):
    agent: str
    enabled: bool


@command("agent.remove", "DELETE agents/{id}")
class RemoveAgent(Command[None]):
    """Remove one of the user's agents, or reset a preset."""

    agent: str


@command("agent.examine", "POST agents/{id}/test")
class Examine(Command[results.Report]):
    """Start the agent, and report what it offers or why it failed. No prompt is sent."""

    agent: str | None = None
    command: Annotated[list[str] | None, LOCAL] = None
    origin: From = None
