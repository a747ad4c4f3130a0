"""A JupyterLab to measure, and what its processes cost."""

import contextlib
import json
import secrets
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import psutil

from tests.support.server import free_port

Json = dict[str, Any]
Metrics = dict[str, float]

AGENT = Path(__file__).resolve().with_name("load_agent.py")
START_TIMEOUT_S = 90
STEP_TIMEOUT_S = 15


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total


def rss_mb(processes: Iterable[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss / 1e6
    return total


class Server:
    """JupyterLab from `venv`, with its HOME, configuration and files all under `scratch`."""

    process: psutil.Popen

    def __init__(self, venv: Path, scratch: Path) -> None:
        self.venv, self.home, self.root = venv, scratch / "home", scratch / "files"
        self.log, self.agent_log = scratch / "server.log", scratch / "agent.jsonl"
        self.agent_command = [sys.executable, str(AGENT), "--log", str(self.agent_log)]
        self.env = {"PATH": str(venv / "bin"), "HOME": str(self.home), "LANG": "C.UTF-8"}
        self._port, self._token = free_port(), secrets.token_hex(16)
        self.config: Json = {
            "IdentityProvider": {"token": self._token},
            "ServerApp": {
                "ip": "127.0.0.1",
                "port": self._port,
                "port_retries": 0,
                "root_dir": str(self.root),
                "allow_root": True,
            },
            "LabApp": {
                "open_browser": False,
                "expose_app_in_browser": True,
                "news_url": None,
                "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
                "extension_manager": "readonly",
            },
        }
        self.root.mkdir(parents=True)
        self.agent_log.touch()
        unwanted = (
            "@jupyterlab/apputils-extension:announcements",
            "@jupyterlab/extensionmanager-extension",
        )
        page_config = {"disabledExtensions": dict.fromkeys(unwanted, True)}
        write(self.home / ".jupyter/labconfig/page_config.json", json.dumps(page_config))

    def url(self, path: str) -> str:
        return f"http://127.0.0.1:{self._port}/{path}?token={self._token}"

    @contextlib.contextmanager
    def running(self) -> Iterator[float]:
        """Run the server, yielding the seconds it took to answer its first request."""
        write(self.home / ".jupyter/jupyter_server_config.json", json.dumps(self.config))
        start = time.monotonic()
        with self.log.open("ab") as log:
            self.process = psutil.Popen(
                [str(self.venv / "bin/jupyter-lab")],
                env=self.env,
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            while not self._answers():
                if self.process.poll() is not None or time.monotonic() - start > START_TIMEOUT_S:
                    raise RuntimeError(f"JupyterLab did not start:\n{self.log.read_text()[-2000:]}")
                time.sleep(0.02)
            yield time.monotonic() - start
        finally:
            self._stop()

    def kernels(self) -> list[psutil.Process]:
        """Every process the server started, but for the agent: kernels, as a rule."""
        found = []
        for child in self.process.children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                if str(AGENT) not in child.cmdline():
                    found.append(child)
        return found

    def agent_events(self, event: str, tag: str) -> list[Json]:
        whole_lines = self.agent_log.read_text().split("\n")[:-1]
        records: list[Json] = [json.loads(line) for line in whole_lines]
        return [each for each in records if each["event"] == event and each["tag"] == tag]

    def _answers(self) -> bool:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(self.url("api/status"), timeout=STEP_TIMEOUT_S):
                return True
        except OSError:
            return False

    def _stop(self) -> None:
        if self.process.poll() is not None:
            return
        family = [self.process, *self.process.children(recursive=True)]
        self.process.terminate()
        psutil.wait_procs([self.process], timeout=5)
        kill(family)
        psutil.wait_procs([self.process], timeout=5)
