"""Real coding agents, run with no network and no keys: a loopback server plays the model.

Install them, at 100 to 450 MB each, with ``python -m tests.real_agents install [NAME ...]``.
They run real commands, and some call their makers, so run their tests with loopback alone::

    unshare -n sh -c 'ip link set lo up && pytest tests/real_agents'

Call ``model.play`` before each prompt, since some agents end the turn at a refusal. If a newer
agent seems to skip a step, it has a new side request: add that to ``SIDE_MARKERS``.
"""

from tests.real_agents.agents import AGENTS, CACHE, installed
from tests.real_agents.scripted_model import ScriptedModel

__all__ = ["AGENTS", "CACHE", "ScriptedModel", "installed"]
