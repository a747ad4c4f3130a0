"""Drives a notebook in a real page."""

import json
import os
import re
import uuid
from pathlib import Path

import nbformat
from playwright.sync_api import expect

from tests.install import NODE_MODULES, require
from tests.support.waiting import until

expect.set_options(timeout=30_000)
PANEL = "jupyterapp.shell.currentWidget"


class Lab:
    def __init__(self, page, server, route="lab/workspaces/{workspace}/tree/{path}"):
        self.page, self.server, self._route = page, server, route
        self.folder = server.root / uuid.uuid4().hex[:8]
        self.folder.mkdir()
        self.path = None

    def open(self, *sources, name="analysis.ipynb", kernel="python3"):
        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        metadata = {"kernelspec": {"name": kernel, "display_name": kernel}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), self.folder / name)
        self.visit(f"{self.folder.name}/{name}")

    def start(self, mock, *sources, options="", **more):
        """Open a notebook whose first cell starts the mock, and run that cell."""
        self.open(f"%load_ext jupyter_acp\n%acp start {options} {mock.line}", *sources, **more)
        self.run(0)
        expect(self.output(0)).to_contain_text("Started mock")

    def visit(self, path):
        self.path = path
        route = self._route.format(workspace=uuid.uuid4().hex, path=path)
        self.page.goto(f"{self.server.url}{route}?token={self.server.token}")
        self.ready(idle=False)

    def reload(self):
        self.page.reload()
        self.ready(idle=False)

    def ready(self, *, idle):
        kernel = f"window.jupyterapp && {PANEL}?.sessionContext?.session?.kernel"
        state = "status === 'idle'" if idle else "connectionStatus === 'connected'"
        self.page.wait_for_function(f"({kernel})?.{state}")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def command(self, name, **args):
        self.page.evaluate("([n, a]) => { jupyterapp.commands.execute(n, a) }", [name, args])

    def select(self, index):
        self.page.evaluate(
            f"{PANEL}.content.deselectAll(); {PANEL}.content.activeCellIndex = {index}"
        )

    def run(self, index):
        self.select(index)
        self.command("notebook:run-cell")

    def run_all(self):
        self.command("notebook:run-all-cells")

    def interrupt(self):
        self.command("notebook:interrupt-kernel")

    def restart(self):
        self.page.evaluate(f"{PANEL}.sessionContext.restartKernel()")
        self.ready(idle=True)

    def open_document(self, name):
        path = f"{self.folder.name}/{name}"
        self.command("docmanager:open", path=path)
        self.page.wait_for_function(
            f"{PANEL}.context?.path === '{path}' && {PANEL}.context.isReady"
        )

    def cell(self, index):
        panel = self.page.evaluate(f"{PANEL}.id")
        return self.page.locator(f"[id='{panel}'] .jp-Cell").nth(index)

    def output(self, index):
        return self.cell(index).locator(".jp-Cell-outputArea")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def finished(self, index):
        expect(self.cell(index).locator(".jp-InputPrompt")).to_have_text(re.compile(r"\[\d+\]"))

    def set_source(self, index, source):
        model = f"{PANEL}.model.cells.get({index}).sharedModel"
        self.page.evaluate(f"source => {model}.setSource(source)", source)

    def cells(self):
        return self.page.evaluate(f"{PANEL}.model.toJSON().cells")

    def sources(self):
        return [cell["source"] for cell in self.cells()]

    def save(self):
        self.page.evaluate(f"{PANEL}.context.save()")
        path = self.page.evaluate(f"{PANEL}.context.path")
        return nbformat.read(self.server.root / path, 4)

    def saved_text(self, index, containing):
        """The cell's saved plain text, once it has `containing`."""

        def text():
            found = "".join(
                o.get("data", {}).get("text/plain", "") for o in self.cells()[index]["outputs"]
            )
            return containing in found and found

        return self.until(text)

    def until(self, probe):
        return until(probe, 30, lambda seconds: self.page.wait_for_timeout(1000 * seconds))

    def sessions(self):
        return [
            each for each in self.server.acp("GET", "sessions") if self.folder.name in each["cwd"]
        ]

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        expect(self.page.locator("body")).to_have_attribute(
            "data-jp-theme-name", f"JupyterLab {name}"
        )
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def review(self, name):
        """Check accessibility in both themes, and save pictures if ACP_TEST_PICTURES is set."""
        axe = NODE_MODULES / "axe-core/axe.min.js"
        require(axe.exists(), "axe-core")
        self.page.evaluate(axe.read_text())
        for theme in ("Dark", "Light"):
            self.theme(theme)
            self.picture(f"{name}-{theme.lower()}")
            found = self.page.evaluate("axe.run('.jp-acp, .jp-acp-sidebar')")["violations"]
            serious = [each for each in found if each["impact"] in ("serious", "critical")]
            problems = [
                (e["id"], n["html"], n["failureSummary"]) for e in serious for n in e["nodes"]
            ]
            assert not problems, json.dumps(problems[:6], indent=1)
        size = self.page.viewport_size
        self.page.set_viewport_size({"width": 520, "height": size["height"]})
        self.picture(f"{name}-narrow")
        self.page.set_viewport_size(size)

    def picture(self, name):
        if folder := os.environ.get("ACP_TEST_PICTURES"):
            self.page.wait_for_timeout(500)
            self.page.screenshot(path=Path(folder, f"{name}.png"))
