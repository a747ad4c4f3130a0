"""ipywidgets for conversations. They share the view that JupyterLab's outputs use."""

from .parts import Controls, Conversation, Pending, SessionList, TurnView

__all__ = ["Controls", "Conversation", "Pending", "SessionList", "TurnView"]
