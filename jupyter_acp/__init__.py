"""Work with any Agent Client Protocol coding agent from a notebook, or from Python."""

from typing import TYPE_CHECKING, Any

from ._version import __version__
from .errors import (
    AcpError,
    AgentError,
    AuthRequiredError,
    BudgetError,
    CheckFailedError,
    ConfigError,
    HostError,
    LimitError,
    LogError,
    NotFoundError,
    PermissionNeededError,
    ReplayMissError,
    ResumeError,
    ReturnValueError,
    TurnCancelledError,
    TurnCutShortError,
    UsageError,
    WaitTimeoutError,
)

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from .api import Request, Session, Turn, agents, attach, compare, map, sessions, start

__all__ = [
    "AcpError",
    "AgentError",
    "AuthRequiredError",
    "BudgetError",
    "CheckFailedError",
    "ConfigError",
    "HostError",
    "LimitError",
    "LogError",
    "NotFoundError",
    "PermissionNeededError",
    "ReplayMissError",
    "Request",
    "ResumeError",
    "ReturnValueError",
    "Session",
    "Turn",
    "TurnCancelledError",
    "TurnCutShortError",
    "UsageError",
    "WaitTimeoutError",
    "__version__",
    "agents",
    "attach",
    "compare",
    "map",
    "sessions",
    "start",
]


def __getattr__(name: str) -> Any:
    """The API loads on first use, because every Jupyter server imports this package."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return list(__all__)


def load_ipython_extension(shell: "InteractiveShell") -> None:
    from .kernel.magics import register

    register(shell)


def _jupyter_server_extension_points() -> list[dict[str, Any]]:
    from .server.app import AcpExtension

    return [{"module": "jupyter_acp.server.app", "app": AcpExtension}]
