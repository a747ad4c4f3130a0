"""Serving JSON-RPC on this process's standard input and output, as an ACP agent does."""

import asyncio
import contextlib
import json
import sys
import threading

from .rpc import Handler, Message, Peer, encode
from .transcript.values import mapping


def stdio_peer(handle: Handler) -> Peer:
    def send(message: Message) -> None:
        with contextlib.suppress(BrokenPipeError):
            sys.stdout.buffer.write(encode(message))
            sys.stdout.buffer.flush()

    return Peer(send, handle)


async def serve(peer: Peer) -> None:
    """Returns when the client closes our input."""
    loop, ended = asyncio.get_running_loop(), asyncio.Event()

    def read() -> None:
        with open(sys.stdin.fileno(), "rb", closefd=False) as lines:
            for line in lines:
                with contextlib.suppress(ValueError):
                    loop.call_soon_threadsafe(peer.receive, mapping(json.loads(line)))
        loop.call_soon_threadsafe(ended.set)

    threading.Thread(target=read, daemon=True).start()
    await ended.wait()
