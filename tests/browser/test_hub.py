"""A kernel under a real JupyterHub finds its own server's host."""

import subprocess
import sys

import psutil
import requests
from playwright.sync_api import expect

from tests.browser.lab import Lab
from tests.install import NODE_BIN, NODE_MODULES, require
from tests.support.mock import command_call, prompt_cell
from tests.support.server import bare_environment, free_port, write_json
from tests.support.waiting import until


class HubUser:
    token = ""

    def __init__(self, url, root):
        self.url, self.root = url, root
        root.mkdir(parents=True)


def answers(url):
    try:
        return requests.get(url, proxies={"http": None}).ok
    except requests.ConnectionError:
        return False


def test_each_users_kernel_finds_its_own_host(new_page, tmp_path, mock):
    require((NODE_MODULES / ".bin/configurable-http-proxy").exists(), "configurable-http-proxy")
    url, inner, proxy = (f"http://127.0.0.1:{free_port()}" for _ in range(3))
    arguments = ["--allow-root", "--LabApp.expose_app_in_browser=True", "--LabApp.news_url=None"]
    config = {
        "JupyterHub": {
            "bind_url": url,
            "hub_bind_url": inner,
            "authenticator_class": "dummy",
            "spawner_class": "simple",
        },
        "ConfigurableHTTPProxy": {"api_url": proxy},
        "Authenticator": {"allow_all": True},
        "Spawner": {"args": arguments, "http_timeout": 90},
        "SimpleLocalProcessSpawner": {"home_dir_template": str(tmp_path / "{username}")},
    }
    write_json(tmp_path / "hub.json", config)
    env = bare_environment(tmp_path)
    env["PATH"] += f":{NODE_MODULES / '.bin'}:{NODE_BIN}"
    argv = [sys.executable, "-m", "jupyterhub", "-f", "hub.json"]
    with subprocess.Popen(argv, cwd=tmp_path, env=env, stderr=subprocess.DEVNULL) as hub:
        try:
            until(lambda: answers(f"{url}/hub/health"), 90)
            for name in ("first", "second"):
                lab = Lab(new_page(), HubUser(f"{url}/user/{name}/", tmp_path / name))
                lab.page.goto(f"{url}/hub/login")
                lab.page.locator("#username_input").fill(name)
                lab.page.locator("#login_submit").click()
                lab.page.wait_for_url(f"**/user/{name}/lab**", timeout=90_000)
                lab.start(mock, prompt_cell(["ask", command_call("ls")], ["report"]))
                expect(lab.output(0)).to_contain_text("The Jupyter server holds it")
                lab.run(1)
                lab.page.locator("button.jp-acp-allow_once").click()
                assert "JUPYTERHUB" not in lab.saved_text(1, f'{name}/{lab.folder.name}"')
                server = psutil.Process(mock.log[-1]["pid"]).parent()
                assert server.environ()["JUPYTERHUB_USER"] == name
        finally:
            hub.terminate()
