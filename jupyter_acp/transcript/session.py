"""What is known about a session, apart from its turns."""

from dataclasses import dataclass, field

from .settings import read_settings, with_value
from .values import Json, dig, mappings, number, string


@dataclass
class SessionState:
    """Changed only by "session" records, which patch these fields by name."""

    id: str
    name: str = ""
    #: The notebook that the session belongs to or, where none is known, the folder.
    owner: str | None = None
    #: Set for an unattended run, which takes up no session but its own.
    run: str | None = None
    created_at: float = 0.0
    closed: bool = False
    #: The agent's description, which holds no values of environment variables.
    agent: Json = field(default_factory=dict)
    cwd: str = ""
    env_names: list[str] = field(default_factory=list)
    #: What the user asked for at the start: rules, budget, system prompt and so on.
    options: Json = field(default_factory=dict)
    #: The settings that the user chose, which a new process is given again.
    chosen: Json = field(default_factory=dict)
    #: The agent's reply to `initialize`.
    hello: Json = field(default_factory=dict)
    agent_session: str | None = None
    #: Whether the agent has a conversation under that id, which a new process must take up.
    has_context: bool = False
    title: str = ""
    settings: list[Json] = field(default_factory=list)
    commands: list[Json] = field(default_factory=list)
    #: The context window's `used` and `size`.
    context: Json = field(default_factory=dict)
    cost: float | None = None
    #: The agent's running total, which some agents begin again in a new process.
    reported_cost: float = 0
    currency: str = ""
    tokens: float = 0
    #: How much had been spent when the user last let the session go past its budget.
    budget_base: float = 0
    #: What the agent is to be told ahead of the next prompt.
    preamble: list[str] = field(default_factory=list)
    #: Identifies the kernel process that the agent last worked with.
    kernel: str | None = None
    turn_count: int = 0

    def patch_for(self, update: Json) -> Json | None:
        """The patch that an agent's update amounts to, or None if it is about a turn."""
        match update.get("sessionUpdate"):
            case "available_commands_update":
                return {
                    "commands": [
                        {key: string(each.get(key)) for key in ("name", "description")}
                        for each in mappings(update.get("availableCommands"))
                    ]
                }
            case "config_option_update":
                return {"settings": read_settings(update, self.settings)}
            case "current_mode_update":
                mode = string(update.get("currentModeId"))
                return {"settings": with_value(self.settings, "mode", mode)}
            case "session_info_update":
                return {"title": string(update["title"])} if "title" in update else {}
            case "usage_update":
                patch: Json = {"context": {k: number(update.get(k)) for k in ("used", "size")}}
                if (cost := number(dig(update, "cost", "amount"))) is not None:
                    added = cost - self.reported_cost if cost >= self.reported_cost else cost
                    patch["cost"], patch["reported_cost"] = round((self.cost or 0) + added, 9), cost
                    patch["currency"] = string(dig(update, "cost", "currency"))
                return patch
        return None

    def offers(self, *path: str) -> bool:
        """Whether the agent has a capability. An empty object means that it does."""
        found = dig(self.hello, "agentCapabilities", *path)
        return found is not None and found is not False

    @property
    def resumable(self) -> bool:
        return self.offers("loadSession") or self.offers("sessionCapabilities", "resume")
