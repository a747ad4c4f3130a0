"""A real Jupyter server, with a home and an environment of its own."""

import json
import os
import secrets
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import requests

from tests.install import IPYKERNEL_6
from tests.support.waiting import until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def bare_environment(home):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    return {"HOME": str(home), "PATH": path, "LANG": "C.UTF-8"}


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


class Server:
    def __init__(self, folder, *, app="jupyterlab", env=None, config=None, python=sys.executable):
        self.home, self.root, self.log = folder / "home", folder / "files", folder / "server.log"
        self.root.mkdir(parents=True, exist_ok=True)
        self.port, self.token = free_port(), secrets.token_hex(12)
        self.env = {**bare_environment(self.home), **(env or {})}
        self._argv = [python, "-m", app, f"--config={folder / 'server.json'}"]
        settings = {
            "IdentityProvider": {"token": self.token},
            "ServerApp": {
                "port": self.port,
                "port_retries": 0,
                "allow_root": True,
                "ip": "127.0.0.1",
            },
            "LabApp": {"expose_app_in_browser": True, "news_url": None, "open_browser": False},
            "JupyterNotebookApp": {"expose_app_in_browser": True, "open_browser": False},
        }
        for section, values in (config or {}).items():
            settings.setdefault(section, {}).update(values)
        write_json(folder / "server.json", settings)
        self.url = f"http://127.0.0.1:{self.port}{settings['ServerApp'].get('base_url', '/')}"
        self.disable("@jupyterlab/apputils-extension:announcements")
        argv = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        old = {"argv": argv, "display_name": "Six", "language": "python"}
        old["env"] = {"PYTHONPATH": str(IPYKERNEL_6)}
        write_json(self.data / "kernels/six/kernel.json", old)
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.headers["Authorization"] = f"token {self.token}"

    @property
    def data(self):
        return Path(
            self.env.get("JUPYTER_DATA_DIR") or Path(self.env["HOME"], ".local/share/jupyter")
        )

    @property
    def config_dir(self):
        return Path(self.env.get("JUPYTER_CONFIG_DIR") or Path(self.env["HOME"], ".jupyter"))

    def disable(self, *extensions):
        self._disabled = {**getattr(self, "_disabled", {}), **dict.fromkeys(extensions, True)}
        page_config = {"disabledExtensions": self._disabled}
        write_json(self.config_dir / "labconfig/page_config.json", page_config)

    def start(self):
        with self.log.open("ab") as log:
            self.process = psutil.Popen(
                self._argv,
                env=self.env,
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        until(self._answers, 90)
        return self

    def stop(self, *, kill=False):
        if self.process.poll() is None:
            kernels = [p for p in self.process.children() if "ipykernel_launcher" in p.cmdline()]
            (self.process.kill if kill else self.process.terminate)()
            self.process.wait(60)
            for kernel in kernels if kill else ():
                kernel.kill()

    def call(self, method, path, body=None, **params):
        return self.http.request(method, self.url + path, json=body, params=params, timeout=60)

    def acp(self, method, path, body=None, **params):
        response = self.call(method, f"api/acp/{path}", body, **params)
        assert response.ok, response.text
        return response.json() if response.content else None

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.call("GET", "api").ok
        except requests.ConnectionError:
            return False
