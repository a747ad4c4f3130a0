"""Importing this package fills `caller.HANDLERS`. A handler gets a command that is valid."""

from . import accounts, agents, restoring, sessions, tools, turns, viewing

__all__ = ["accounts", "agents", "restoring", "sessions", "tools", "turns", "viewing"]
