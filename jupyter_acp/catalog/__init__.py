"""Which agents there are, and how each one is started."""

from jupyter_acp.catalog.agent_file import agent_file_path, remove, save, save_all, user_entries
from jupyter_acp.catalog.launch import Launch, prepare
from jupyter_acp.catalog.lookup import command_spec, default_agent, find, load
from jupyter_acp.catalog.programs import locate
from jupyter_acp.catalog.spec import AgentSpec

__all__ = [
    "AgentSpec",
    "Launch",
    "agent_file_path",
    "command_spec",
    "default_agent",
    "find",
    "load",
    "locate",
    "prepare",
    "remove",
    "save",
    "save_all",
    "user_entries",
]
