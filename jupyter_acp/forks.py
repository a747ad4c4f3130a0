"""What `os.fork` must not hand to a child: our descriptors, and locks that our threads hold.

Our threads are brought to rest for the moment of the fork. In the child, our pipes and sockets
then lead nowhere, so it neither keeps them open nor disturbs them.
"""

# Hooks run before a fork in the reverse order of their making. These three have hooks that would
# stop our threads before they came to rest, so they are imported first.
import concurrent.futures.thread  # noqa: F401
import contextlib
import logging  # noqa: F401
import mmap
import os
import threading
from collections.abc import Callable, Iterable
from typing import IO, Any, Protocol
from weakref import WeakSet

import filelock  # noqa: F401


class Worker(Protocol):
    def rest(self, until: threading.Event) -> None:
        """Return once its threads hold no lock and are opening nothing."""

    def descriptors(self) -> Iterable[int]: ...


_workers: list[Worker] = []
_pipes: WeakSet[IO[Any]] = WeakSet()
#: Never dropped: their finalizers would act on what is the parent's.
_inherited: list[Worker] = []
_forking = threading.local()
#: Shared with forked children, and set by any that is waiting for a turn.
_child_waits = mmap.mmap(-1, 1)


def register(worker: Worker) -> None:
    _workers.append(worker)


def withhold(*pipes: IO[Any] | None) -> None:
    """Open them on a worker's thread, so that no fork comes in between."""
    _pipes.update(filter(None, pipes))


def in_child(reset: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)


def note_waiting() -> None:
    """Called often while a caller waits for a turn."""
    if _inherited:
        _child_waits[0] = 1


def child_has_waited() -> bool:
    """Whether a forked child has waited for a turn since this was last asked."""
    waited, _child_waits[0] = _child_waits[0], 0
    return bool(waited)


def _before() -> None:
    _forking.over = threading.Event()
    for worker in list(_workers):
        worker.rest(_forking.over)


def _disown() -> None:
    descriptors = [each for worker in _workers for each in worker.descriptors()]
    descriptors += [pipe.fileno() for pipe in _pipes if not pipe.closed]
    _inherited.extend(_workers)
    _workers.clear()
    _pipes.clear()
    if descriptors:
        # Not closed, since their objects live on and would later close whatever had the number.
        with contextlib.suppress(OSError), open(os.devnull, "r+b", buffering=0) as nowhere:
            for each in descriptors:
                os.dup2(nowhere.fileno(), each, inheritable=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before, after_in_parent=lambda: _forking.over.set(), after_in_child=_disown
    )
