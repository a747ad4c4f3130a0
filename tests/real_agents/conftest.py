import contextlib
import json
import os
import tempfile
from unittest import mock

import pytest

import jupyter_acp
from tests.install import require
from tests.real_agents import AGENTS, CACHE, ScriptedModel, installed


class Bench:
    """One real agent as shipped, with a fresh home and project, and the model that drives it."""

    def __init__(self, name, root, model, scratch):
        self.name, self.root, self.model = name, root, model
        self.tools = AGENTS[name].tools
        self.project = root / "project"
        self.project.mkdir()
        self.env = AGENTS[name].launch(CACHE, root / "home", model.url, ask=False).env
        self.env["TMPDIR"] = scratch  # Hermes puts a socket there, whose path must be short.
        for kind in ("DATA", "CONFIG", "RUNTIME"):
            self.env[f"JUPYTER_{kind}_DIR"] = str(root / "jupyter" / kind.lower())
        #: The kind of option that answers every request.
        self.answer = "reject_once"
        self.requests = []

    def write(self, files):
        """Add to files in ``home/`` and ``project/``: text at the end, or top-level JSON keys."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            old = path.read_text() if path.exists() else ""
            if isinstance(content, str):
                path.write_text(old + content)
            else:
                path.write_text(json.dumps(json.loads(old or "{}") | content))

    def environment(self):
        """One that has nothing of the developer's in it."""
        return mock.patch.dict(os.environ, self.env, clear=True)

    @contextlib.contextmanager
    def start(self, **options):
        options = {"cwd": str(self.project), "permissions": self._respond, **options}
        with (
            self.environment(),
            jupyter_acp.start(self.name, **options) as self.session,
        ):
            yield self.session

    def attempt(self, answer, *calls):
        """Have the model make the calls, one after another. Returns the requests that came."""
        self.answer, self.requests = answer, []
        self.model.play([*({"tools": [call]} for call in calls), {"text": "Done."}])
        self.session.prompt("Go on.")
        return self.requests

    def _respond(self, request):
        self.requests.append(request)
        return next(option.id for option in request.options if option.kind == self.answer)


@pytest.fixture
def bench(name, tmp_path):
    """The agent that the test's ``name`` parameter gives."""
    require(installed(name), name, f"python -m tests.real_agents install {name}")
    with ScriptedModel() as model, tempfile.TemporaryDirectory() as scratch:
        yield Bench(name, tmp_path, model, scratch)
