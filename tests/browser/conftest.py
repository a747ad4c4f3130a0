import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.lab import Lab
from tests.install import IPYKERNEL_6, require
from tests.support.server import Server

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


# Per package, because Playwright keeps an event loop running on this thread.
@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium") or playwright.chromium.executable_path
        require(os.path.exists(chromium), "Chromium", "playwright install chromium")
        with playwright.chromium.launch(executable_path=chromium, args=QUIET) as launched:
            yield launched


@pytest.fixture
def new_page(browser, request):
    contexts = []

    def make():
        contexts.append(browser.new_context(viewport={"width": 1200, "height": 900}))
        page = contexts[-1].new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        return page

    yield make
    for context in contexts:
        if folder := os.environ.get("ACP_TEST_PICTURES"):
            for page in context.pages:
                page.screenshot(path=f"{folder}/last-{request.node.name[:60]}.png")
        context.close()


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture
def lab(new_page, server):
    driven = Lab(new_page(), server)
    yield driven
    for session in server.acp("GET", "sessions"):
        server.acp("DELETE", f"sessions/{session['id']}")
    for session in server.call("GET", "api/sessions").json():
        server.call("DELETE", f"api/sessions/{session['id']}")
    (server.config_dir / "acp_agents.json").unlink(missing_ok=True)


@pytest.fixture
def notebook7(new_page, server, lab):
    return Lab(new_page(), server, "notebooks/{path}")


@pytest.fixture(params=["python3", "six"])
def kernel_name(request):
    require(request.param == "python3" or IPYKERNEL_6.exists(), "ipykernel 6")
    return request.param
