"""Each way of installing runs the main job, outside the checkout and with no Node on PATH."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.lab import Lab
from tests.support.server import Server

ROOT = Path(__file__).parents[2]


@pytest.mark.network
@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_quick_start(new_page, tmp_path, source):
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("git", "sh"):
        (tools / name).symlink_to(shutil.which(name))

    def run(*argv):
        subprocess.run(argv, check=True, cwd=tmp_path, env={**os.environ, "PATH": str(tools)})

    python = str(tmp_path / "venv/bin/python")
    run(sys.executable, "-m", "venv", "venv")
    target = f"git+file://{ROOT}"
    if source == "wheel":
        run("git", "clone", "-q", ROOT, "clone")
        run(sys.executable, "-m", "uv", "build", "-q", "--python", python, "-o", "dist", "clone")
        (target,) = tmp_path.glob("dist/*.whl")
    run(python, "-m", "pip", "install", "-q", target, "jupyterlab")
    assert os.access(next(tmp_path.glob("venv/**/jupyter_acp/catalog/addons/pi.sh")), os.X_OK)
    path = f"{Path(python).parent}:{os.defpath}"
    with Server(tmp_path / "server", python=python, env={"PATH": path}) as server:
        shutil.copy(ROOT / "notebooks/01-quick-start.ipynb", server.root)
        lab = Lab(new_page(), server)
        lab.visit("01-quick-start.ipynb")
        lab.command("notebook:clear-all-cell-outputs")
        lab.run_all()
        lab.button("Allow").click()
        expect(lab.page.locator(".jp-OutputArea", has_text="outlives this kernel")).to_have_count(1)
        last = max(index for index, cell in enumerate(lab.cells()) if cell["cell_type"] == "code")
        lab.until(
            lambda: (
                lab.cells()[last]["execution_count"]
                or lab.button("Allow").evaluate_all("all => all.forEach(b => b.click())")
            )
        )
        assert all(
            output["output_type"] != "error"
            for cell in lab.cells()
            for output in cell.get("outputs", [])
        )
