"""Keeps code that an agent wrote from ending the user's kernel."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any
from unittest.mock import patch

from IPython.core.interactiveshell import InteractiveShell

_ENDING = {getattr(signal, name, None) for name in ("SIGKILL", "SIGTERM", "SIGQUIT", "SIGABRT")}


@contextlib.contextmanager
def kept_alive(shell: InteractiveShell) -> Iterator[None]:
    """Inside, the usual ways to end the process raise `SystemExit`, for the caller to catch."""
    pid, others = os.getpid(), set(threading.enumerate()) - {threading.current_thread()}

    def guarded(real: Callable[..., Any], ends: Callable[..., bool]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            # A forked worker must be able to end, and so must a kernel that is told to.
            if os.getpid() == pid and threading.current_thread() not in others and ends(*args):
                raise SystemExit("The code stopped here. The kernel is the user's, and goes on.")
            return real(*args, **kwargs)

        return call

    def always(*args: object) -> bool:
        return True

    routes: list[tuple[object, str, Callable[..., bool]]] = [
        (shell, "ask_exit", always),
        (getattr(shell, "kernel", None), "do_shutdown", always),
        (os, "_exit", always),
        (os, "abort", always),
        (os, "kill", lambda target, number: target == pid and number in _ENDING),
    ]
    with contextlib.ExitStack() as patches:
        for owner, name, ends in routes:
            if real := getattr(owner, name, None):
                patches.enter_context(patch.object(owner, name, guarded(real, ends)))
        yield
