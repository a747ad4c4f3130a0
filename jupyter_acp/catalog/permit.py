"""Whether a launch that was prepared earlier may still become a process."""

from jupyter_acp.catalog import consent
from jupyter_acp.catalog.launch import Launch
from jupyter_acp.catalog.lookup import find
from jupyter_acp.errors import UsageError
from jupyter_acp.transcript.spec import AgentSpec


def require_startable(launch: Launch) -> None:
    """The agent file and the folder may both have changed since."""
    spec, path = launch.spec, launch.agent_file
    # A preset whose entry was removed is still found, but is no longer what the launch runs.
    if path and _what_runs(find(spec.id, path)) != _what_runs(spec):
        raise UsageError(
            f"The entry for {spec.id} in {path} was changed or removed after this session began. "
            "Run its `%acp start` line again to go on with the agent as it is now."
        )
    consent.require_agreed(launch)


def _what_runs(spec: AgentSpec) -> tuple[object, ...]:
    return spec.id, spec.command, spec.args, spec.trusted, set(spec.env)
