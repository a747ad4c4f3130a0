"""Importing this package fills `caller.HANDLERS`. A handler gets a command that is valid."""

from . import accounts, agents, sessions, tools, turns, viewing

__all__ = ["accounts", "agents", "sessions", "tools", "turns", "viewing"]
