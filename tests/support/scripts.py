"""A user's script, in a process of its own."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile


@contextlib.contextmanager
def running(code, before=()):
    """`before` is a command to run it under. Whatever it forked ends with it."""
    with tempfile.NamedTemporaryFile("w", suffix=".py") as file:
        file.write(f"import json, multiprocessing, os, sys, time, jupyter_acp\n{code}")
        file.flush()
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        argv = [*before, sys.executable, file.name]
        with subprocess.Popen(argv, text=True, start_new_session=True, **pipes) as process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def printed(code, before=()):
    """Its lines, if it ends well and without complaint."""
    with running(code, before) as process:
        out, err = process.communicate(timeout=90)
    assert (process.returncode, err) == (0, "")
    return out.splitlines()
