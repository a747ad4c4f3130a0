"""Lets a widget's clicks through while a cell blocks the kernel.

Messages are read where they wait, and none is removed or reordered, so the kernel delivers each
again later. This relies on ipykernel's internals, which `possible` checks for.
"""

import re
from collections.abc import Callable
from typing import Any

from .transcript.values import dig

#: By comm id, who wants to see that comm's custom messages early. Called on any thread.
LISTENERS: dict[str, Callable[[Any], None]] = {}
_tapped: list[Any] = []


def connection_file(kernel: Any) -> str:
    return str(getattr(getattr(kernel, "parent", None), "connection_file", ""))


def kernel_id(kernel: Any) -> str | None:
    """As a Jupyter server knows the kernel."""
    named = re.search(r"kernel-(.+)\.json$", connection_file(kernel))
    return named[1] if named else None


def possible(kernel: Any) -> bool:
    has_queue = hasattr(getattr(kernel, "msg_queue", None), "_queue")
    return has_queue or bool(getattr(kernel, "shell_channel_thread", None))


def tap(kernel: Any) -> None:
    """ipykernel 7 receives on a thread of its own. The tap stays, so no message falls between."""
    thread = getattr(kernel, "shell_channel_thread", None)
    if thread is None or kernel in _tapped:
        return
    _tapped.append(kernel)

    def receive(frames: Any) -> Any:
        _read(kernel, frames)
        return kernel.shell_channel_thread_main(frames)

    thread.io_loop.add_callback(kernel.shell_stream.on_recv, receive, copy=False)


def poll(kernel: Any) -> None:
    """ipykernel 6 receives on the main thread, so the blocked cell has to look for itself."""
    if LISTENERS and hasattr(kernel, "msg_queue"):
        kernel.shell_stream.flush()
        for _, _, arguments in list(kernel.msg_queue._queue):
            if arguments:
                _read(kernel, arguments[0])


def _read(kernel: Any, frames: Any) -> None:
    try:
        _, parts = kernel.session.feed_identities(frames, copy=False)
        # Without its content, this checks the signature and records nothing.
        message = kernel.session.deserialize(parts, content=False, copy=False)
    except (ValueError, TypeError):  # The kernel reports it when its turn comes.
        return
    if message["header"]["msg_type"] == "comm_msg":
        content = kernel.session.unpack(message["content"])
        listener = LISTENERS.get(content.get("comm_id"))
        if listener and dig(content, "data", "method") == "custom":
            listener(content["data"]["content"])
