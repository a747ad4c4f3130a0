"""Which agents there are, and how each one is started."""

from jupyter_acp.catalog import consent
from jupyter_acp.catalog.agent_file import agent_file_path, remove, save, save_all, user_entries
from jupyter_acp.catalog.folders.sources import folder_settings_patterns
from jupyter_acp.catalog.launch import Launch, prepare
from jupyter_acp.catalog.lookup import (
    AgentInfo,
    choose,
    command_spec,
    default_agent,
    find,
    load,
    survey,
)
from jupyter_acp.catalog.permit import require_startable
from jupyter_acp.catalog.presets import quirks_of
from jupyter_acp.catalog.programs import locate
from jupyter_acp.transcript.spec import AgentSpec

__all__ = [
    "AgentInfo",
    "AgentSpec",
    "Launch",
    "agent_file_path",
    "choose",
    "command_spec",
    "consent",
    "default_agent",
    "find",
    "folder_settings_patterns",
    "load",
    "locate",
    "prepare",
    "quirks_of",
    "remove",
    "require_startable",
    "save",
    "save_all",
    "survey",
    "user_entries",
]
