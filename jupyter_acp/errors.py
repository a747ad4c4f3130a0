"""Every error that jupyter-acp raises. The type says whose mistake it was."""


class AcpError(Exception):
    """The base of all our errors. The message names the cause and the next step."""

    #: Set when the turn's own output has just shown the message.
    shown = False

    def _render_traceback_(self) -> list[str]:
        # IPython prints this in place of a traceback, which would only show our own frames.
        return [
            f"{type(self).__name__}: {'the turn failed, as shown above.' if self.shown else self}"
        ]


class UsageError(AcpError):
    """The caller asked for something that cannot be done as asked."""


class NotFoundError(UsageError):
    """No agent, session, turn or request goes by that name."""


class ConfigError(UsageError):
    """The user's agent file has a mistake."""


class LimitError(AcpError):
    """A configurable limit was crossed."""


class BudgetError(LimitError):
    """The session has spent its budget."""


class AgentError(AcpError):
    """The agent failed to start, crashed, or answered with an error."""


class AuthRequiredError(AgentError):
    """The agent needs a login."""


class ResumeError(AgentError):
    """The agent could not take up its earlier conversation."""


class PermissionNeededError(AcpError):
    """The agent asked for something, nobody could be asked, and so it was denied."""


class TurnCancelledError(AcpError):
    """The user stopped a turn that a cell was waiting for."""


class TurnCutShortError(AcpError):
    """The agent ended a turn before it had finished, as at a limit or with a refusal."""


class WaitTimeoutError(AcpError, TimeoutError):
    """A wait ran out of time. The turn goes on."""


class HostError(AcpError):
    """The process that holds the session is gone, or cannot be used."""


class LogError(AcpError):
    """A session's log cannot be read."""


class ReturnValueError(AcpError):
    """The agent gave no whole answer of the type that was asked for. `text` is its last reply."""

    text: str = ""


class CheckFailedError(AcpError):
    """The `--until` expression was still not true after the last turn."""


class ReplayMissError(AcpError):
    """A strict replay met a prompt that its file does not have."""
