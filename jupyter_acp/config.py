"""Limits and settings, as traits."""

from jupyter_core.paths import jupyter_config_path
from traitlets import Bool, Float, Int
from traitlets.config import Application, Config, Configurable


class AcpConfig(Configurable):
    """Set in `jupyter_acp_config.py` or `.json`, or in the Jupyter server's own configuration."""

    max_record_bytes = Int(64 << 20, help="The size of one protocol record.").tag(config=True)
    max_queued_prompts = Int(32, help="Prompts that wait, per session.").tag(config=True)
    max_agents = Int(32, help="Live agent processes, per host.").tag(config=True)
    max_delegates = Int(4, help="Open delegates, per session.").tag(config=True)
    max_saved_bytes = Int(2 << 20, help="What a notebook saves of a turn.").tag(config=True)
    start_timeout = Float(120, help="Seconds for an agent to start.").tag(config=True)
    request_timeout = Float(30, help="Seconds for any other control request.").tag(config=True)
    silence_notice = Float(20, help="Seconds of silence before a turn says so.").tag(config=True)
    silence_timeout = Float(3600, help="Seconds of silence that end a turn.").tag(config=True)
    cancel_timeout = Float(10, help="Seconds for an agent to obey a cancel.").tag(config=True)
    idle_timeout = Float(
        1800, help="Seconds before an idle agent whose kernel is gone is stopped, if it can resume."
    ).tag(config=True)
    late_update_wait = Float(
        0.15, help="Seconds that a turn stays open for text that trails the agent's response."
    ).tag(config=True)
    save_private = Bool(
        False, help="Also save attachments, files read and command output in notebooks."
    ).tag(config=True)

    @classmethod
    def load(cls, overrides: Config | None = None) -> "AcpConfig":
        loader = Application()
        loader.load_config_file("jupyter_acp_config", path=jupyter_config_path())
        loader.config.merge(overrides or Config())
        return cls(config=loader.config)
