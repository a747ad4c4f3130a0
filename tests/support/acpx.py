"""acpx, an ACP client that we did not write, in front of `jupyter acp serve`."""

import subprocess
import sys
from pathlib import Path

from tests.install import NODE_BIN, NODE_MODULES, require

BIN = Path(sys.executable).parent


def acpx(command, *args, cwd, env):
    program = NODE_MODULES / ".bin/acpx"
    require(program.exists(), "acpx")
    env = {**env, "PATH": f"{NODE_BIN}:{env['PATH']}"}
    argv = [program, "--agent", f"{BIN}/jupyter-acp serve {command}", *args]
    return subprocess.run(argv, capture_output=True, text=True, cwd=cwd, env=env, timeout=90)
