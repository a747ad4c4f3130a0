import contextlib
import json
import os
import resource

import pytest
from hypothesis import settings

from jupyter_acp.catalog import agent_file_path
from jupyter_acp.client.link import own_host
from jupyter_acp.storage import hosts_dir
from tests.install import IPYKERNEL_6, require
from tests.support import schema
from tests.support.kernel import Kernel
from tests.support.mock import Mock

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Each test has a host of its own, whose event loop stays open until the process ends.
_, MOST_FILES = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (min(8192, MOST_FILES), MOST_FILES))


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A working folder, with Jupyter's directories, and so a host, of the test's own."""
    folder = tmp_path / "project"
    folder.mkdir(exist_ok=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for kind in ("DATA", "CONFIG", "RUNTIME"):
        monkeypatch.setenv(f"JUPYTER_{kind}_DIR", str(tmp_path / "jupyter" / kind.lower()))
    (tmp_path / "jupyter/config").mkdir(parents=True)
    for name in [name for name in os.environ if name.startswith("JUPYTER_ACP_")]:
        monkeypatch.delenv(name)
    yield folder
    runner = own_host(hosts_dir())
    runner.thread.run(runner.shut_down())


@pytest.fixture
def mock(tmp_path, project):
    agent = Mock(tmp_path / "mock")
    yield agent
    if schema.FOLDER.exists() or os.environ.get("CI"):
        agent.check_schema()


@pytest.fixture
def limits(project):
    """Sets `AcpConfig` traits for the host that the test has yet to start."""

    def configure(**traits):
        path = agent_file_path().with_name("jupyter_acp_config.json")
        path.write_text(json.dumps({"AcpConfig": traits}))

    return configure


@pytest.fixture
def agent_file(project):
    return lambda **entries: agent_file_path().write_text(json.dumps(entries))


@pytest.fixture(params=[7, 6], ids=["ipykernel7", "ipykernel6"])
def either_kernel(request, project):
    require(request.param == 7 or IPYKERNEL_6.exists(), "ipykernel 6")
    with contextlib.closing(Kernel(PYTHONPATH=str(IPYKERNEL_6) * (request.param == 6))) as started:
        yield started


@pytest.fixture
def kernel(project):
    with contextlib.closing(Kernel()) as started:
        yield started
