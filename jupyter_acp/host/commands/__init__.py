"""Importing this package fills `link.COMMANDS`."""

from . import accounts, sessions, starting, tools, turns, viewing

__all__ = ["accounts", "sessions", "starting", "tools", "turns", "viewing"]
