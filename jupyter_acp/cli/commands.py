"""The commands of `jupyter acp`. Each returns its exit code."""

import argparse
import asyncio
import json
import sys
from dataclasses import asdict
from typing import Any, cast

from ..client import doctor as examination
from ..client import listing, opening
from ..client.frontend import Frontend
from ..client.listing import Table
from ..client.opening import StartOptions
from ..client.session import Session
from ..client.terminal import TerminalWatcher
from ..errors import AcpError, UsageError
from ..render.text import clean
from ..render.words import STOP_REASONS
from ..transcript.values import dig, string

__all__ = ["agents", "clean", "connect", "doctor", "mcp", "prompt", "serve", "sessions"]


def agents(options: argparse.Namespace) -> int:
    return _print_table(listing.agents(), options)


def sessions(options: argparse.Namespace) -> int:
    return _print_table(listing.sessions(Frontend(), closed=options.all), options)


def doctor(options: argparse.Namespace) -> int:
    report = examination.examine(Frontend(), *_agent(options))
    print(json.dumps(report) if options.json else clean(examination.report_text(report)))
    return (
        3
        if report.get("login") == "unauthenticated" and report["error"]
        else int(bool(report["error"]))
    )


def connect(options: argparse.Namespace) -> int:
    session = _start(options)
    state = session.state
    name = string(dig(state.hello, "agentInfo", "name")) or state.agent["name"]
    found = {"agent": name, "session": session.id, "agent_session": state.agent_session}
    print(json.dumps(found) if options.json else clean(f"{name}\n{session.id}"))
    return 0


def prompt(options: argparse.Namespace) -> int:
    words = options.text or ["-"]
    if options.text == [] and sys.stdin.isatty():
        raise UsageError("Give the prompt as an argument, or on standard input.")
    piped = (
        sys.stdin.buffer.read().decode("utf-8-sig", "replace").rstrip("\r\n")
        if "-" in words
        else ""
    )
    text = " ".join(piped if word == "-" else word for word in words)
    if not text.strip():
        raise UsageError("The prompt is empty.")
    session = _attach(options) if options.session else _start(options)
    turn = session.submit(text)
    watcher = TerminalWatcher(
        show=options.verbose, attended=session.frontend.attended, stream=sys.stderr
    )
    try:
        turn.follow(watcher)
    except AcpError:
        if not options.json:
            _print_reply(turn.text)
        raise
    finally:
        if not (options.session or options.name):
            session.close()
    if options.json:
        print(json.dumps({"session": session.id, **session.call("turn.get", turn=turn.number)}))
    else:
        _print_reply(turn.text)
    if turn.stop_reason in STOP_REASONS:
        print(f"jupyter acp: {STOP_REASONS[turn.stop_reason]}", file=sys.stderr)
        return 5
    return 130 if turn.cancelled else 0


def serve(options: argparse.Namespace) -> int:
    from .serve import AcpServer

    held = _attach(options) if options.session else None
    if held is None:
        opening.find_spec(*_agent(options))
    asyncio.run(AcpServer(held, lambda **more: _start(options, **more)).run())
    return 0


def mcp(options: argparse.Namespace) -> int:
    from .mcp import serve_runner

    serve_runner(options)
    return 0


def _agent(options: argparse.Namespace) -> tuple[str | None, list[str] | None]:
    if options.arg and not options.command:
        raise UsageError("--arg goes with --command.")
    return options.agent, [options.command, *options.arg] if options.command else None


def _start_options(options: argparse.Namespace) -> dict[str, Any]:
    return {k: v for k, v in vars(options).items() if v and k in StartOptions.__annotations__}


def _start(options: argparse.Namespace, **more: Any) -> Session:
    given = cast(StartOptions, {**more, **_start_options(options)})
    return opening.start(Frontend(), *_agent(options), given)[0]


def _attach(options: argparse.Namespace) -> Session:
    if given := [*_start_options(options), *(k for k in ("agent", "command") if vars(options)[k])]:
        raise UsageError(f"--{given[0]} is for a new session, so it cannot go with --session.")
    return opening.attach(Frontend(), options.session)


def _print_reply(text: str) -> None:
    """A pipe gets it exactly; a terminal gets it with escapes made harmless."""
    if text:
        print(clean(text) if sys.stdout.isatty() else text, end="\n" * (not text.endswith("\n")))


def _print_table(table: Table[Any], options: argparse.Namespace) -> int:
    print(json.dumps([asdict(each) for each in table]) if options.json else table)
    return 0
