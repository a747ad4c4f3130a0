"""Importing this package fills `link.COMMANDS`."""

from . import accounts, sessions, starting, turns, viewing

__all__ = ["accounts", "sessions", "starting", "turns", "viewing"]
