"""What is known about a session, apart from its turns."""

import os
from dataclasses import dataclass, field
from typing import TypedDict

from .settings import Setting, read_settings, with_value
from .shapes import Number
from .spec import AgentSpec
from .values import Json, dig, mappings, number, string

#: The kinds of update that are about the session, and not about a turn.
SESSION_UPDATES = (
    "available_commands_update",
    "config_option_update",
    "current_mode_update",
    "session_info_update",
    "usage_update",
)


class Options(TypedDict):
    """What the user asked for at the start."""

    allow: list[str]
    deny: list[str]
    #: Whether the agent is offered the kernel, and the cells of a notebook in JupyterLab.
    kernel: bool
    lab: bool
    delegates: list[str]
    budget: str | Number | None
    system: str | None
    trust: bool
    #: Whether the agent was given as a command, and not by name.
    command: bool
    #: The names of the variables that were given.
    env: list[str]


def no_options() -> Options:
    return Options(
        allow=[],
        deny=[],
        kernel=False,
        lab=False,
        delegates=[],
        budget=None,
        system=None,
        trust=False,
        command=False,
        env=[],
    )


class SlashCommand(TypedDict):
    name: str
    description: str


@dataclass
class SessionState:
    """Logged as "session" records, so a field is replaced and never changed in place."""

    id: str
    name: str = ""
    #: The notebook that the session belongs to or, where none is known, the folder.
    owner: str | None = None
    #: Set for an unattended run, which takes up no session but its own.
    run: str | None = None
    created_at: float = 0.0
    closed: bool = False
    #: The agent's description, which holds no values of environment variables.
    agent: AgentSpec = field(default_factory=lambda: AgentSpec("", "", ""))
    cwd: str = ""
    env_names: list[str] = field(default_factory=list)
    options: Options = field(default_factory=no_options)
    #: The settings that the user chose, which a new process is given again.
    chosen: dict[str, str | bool] = field(default_factory=dict)
    #: The agent's reply to `initialize`.
    hello: Json = field(default_factory=dict)
    agent_session: str | None = None
    #: Whether the agent has a conversation under that id, which a new process must take up.
    has_context: bool = False
    title: str = ""
    settings: list[Setting] = field(default_factory=list)
    commands: list[SlashCommand] = field(default_factory=list)
    #: The context window's `used` and `size`.
    context: dict[str, Number | None] = field(default_factory=dict)
    cost: float | None = None
    #: The agent's running total, which some agents begin again in a new process.
    reported_cost: float = 0
    currency: str = ""
    tokens: Number = 0
    #: How much had been spent when the user last let the session go past its budget.
    budget_base: float = 0
    #: What the agent is to be told ahead of the next prompt.
    preamble: list[str] = field(default_factory=list)
    #: Identifies the kernel process that the agent last worked with.
    kernel: str | None = None
    turn_count: int = 0

    def take(self, update: Json) -> None:
        """Apply an agent's update of one of the `SESSION_UPDATES` kinds."""
        match update["sessionUpdate"]:
            case "available_commands_update":
                self.commands = [
                    {"name": string(c.get("name")), "description": string(c.get("description"))}
                    for c in mappings(update.get("availableCommands"))
                ]
            case "config_option_update":
                self.settings = read_settings(update, self.settings)
            case "current_mode_update":
                mode = string(update.get("currentModeId"))
                self.settings = with_value(self.settings, "mode", mode)
            case "session_info_update":
                self.title = string(update.get("title", self.title))
            case "usage_update":
                self.context = {key: number(update.get(key)) for key in ("used", "size")}
                if (cost := number(dig(update, "cost", "amount"))) is not None:
                    added = cost - self.reported_cost if cost >= self.reported_cost else cost
                    self.cost, self.reported_cost = round((self.cost or 0) + added, 9), cost
                    self.currency = string(dig(update, "cost", "currency"))

    @property
    def usage(self) -> Json:
        return {**self.context, "cost": self.cost, "currency": self.currency}

    @property
    def folders(self) -> list[str]:
        extra = map(os.path.expanduser, self.agent.extra_folders)
        return [self.cwd, *(os.path.normpath(os.path.join(self.cwd, each)) for each in extra)]

    def offers(self, *path: str) -> bool:
        """Whether the agent has a capability. An empty object means that it does."""
        found = dig(self.hello, "agentCapabilities", *path)
        return found is not None and found is not False

    @property
    def resumable(self) -> bool:
        return self.offers("loadSession") or self.offers("sessionCapabilities", "resume")
