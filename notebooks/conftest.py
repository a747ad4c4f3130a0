"""Runs each tutorial in a folder, and with Jupyter directories, of its own."""

import os
import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

import nbval.plugin
from nbval.kernel import RunningKernel


class IsolatedKernel(RunningKernel):
    def __init__(self, *args, cwd, **kwargs):
        self._scratch = tempfile.TemporaryDirectory()
        home = Path(self._scratch.name)
        folder = shutil.copytree(Path(cwd, "recordings"), home / "work/recordings").parent
        directories = {f"JUPYTER_{kind}_DIR": str(home) for kind in ("DATA", "CONFIG", "RUNTIME")}
        with patch.dict(os.environ, HOME=str(home), **directories):
            super().__init__(*args, cwd=str(folder), **kwargs)

    def stop(self):
        super().stop()
        self._scratch.cleanup()


nbval.plugin.RunningKernel = IsolatedKernel
