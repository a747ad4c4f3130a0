"""The commands of `jupyter acp`. Each returns its exit code."""

import argparse
import asyncio
import inspect
import json
import os
import sys
from dataclasses import asdict
from typing import Any, cast

import msgspec

from .. import catalog
from ..client import calling, listing, opening
from ..client import doctor as examination
from ..client.frontend import Frontend
from ..client.listing import Table
from ..client.opening import StartOptions
from ..client.session import Session, Turn
from ..client.terminal import TerminalWatcher
from ..errors import AcpError, UsageError
from ..render.text import clean
from ..render.words import STOP_REASONS, shortfall
from ..transcript.values import dig, string
from ..wire.checking import checked
from ..wire.declaring import DECLARED

__all__ = ["agents", "call", "clean", "connect", "doctor", "mcp", "prompt", "serve", "sessions"]


def agents(options: argparse.Namespace) -> int:
    return _print_table(listing.agents(), options)


def sessions(options: argparse.Namespace) -> int:
    return _print_table(listing.sessions(Frontend(), closed=options.all), options)


def doctor(options: argparse.Namespace) -> int:
    report = examination.examine(Frontend(), *_agent(options))
    as_json = json.dumps(msgspec.to_builtins(report))
    print(as_json if options.json else clean(examination.report_text(report)))
    return 3 if report.error and report.login == "unauthenticated" else int(bool(report.error))


def call(options: argparse.Namespace) -> int:
    routed = {name: each for name, each in DECLARED.items() if each.route}
    if options.name is None:
        for name, each in routed.items():
            print(name, *each.public().__struct_fields__, f"\n    {inspect.getdoc(each.kind)}")
        return 0
    if options.name not in routed:
        raise UsageError(f"There is no command {options.name!r}. `jupyter acp call` lists them.")
    declared = routed[options.name]
    given = checked(dict(map(_field, options.fields)), declared.public(), from_text=True)
    link, fields = calling.addressed(Frontend(), declared, msgspec.to_builtins(given))
    print(json.dumps(link.call_named(declared.name, fields)))
    return 0


def connect(options: argparse.Namespace) -> int:
    session = _start(options)
    state = session.state
    name = string(dig(state.hello, "agentInfo", "name")) or state.agent.name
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
            _print_reply(turn)
        raise
    finally:
        if not (options.session or options.name):
            session.close()
    if options.json:
        whole = turn.masked() if sys.stdout.isatty() else turn.snapshot()
        print(json.dumps({"session": session.id, **msgspec.to_builtins(whole)}))
    else:
        _print_reply(turn)
    if (ended := turn.masked()).finished:
        return 0
    print(f"jupyter acp: {clean(shortfall(ended))}", file=sys.stderr)
    if ended.cancel_requested:
        return 130
    return 4 if ended.declined else 5 if ended.stop_reason in STOP_REASONS else 1


def serve(options: argparse.Namespace) -> int:
    from .serve import AcpServer

    held = _attach(options) if options.session else None
    if held is None:
        catalog.choose(*_agent(options), os.environ)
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


def _field(word: str) -> tuple[str, object]:
    name, equals, value = word.partition("=")
    if not equals:
        raise UsageError(f"{word!r} should be FIELD=VALUE, or FIELD:=JSON.")
    try:
        return (name[:-1], json.loads(value)) if name.endswith(":") else (name, value)
    except ValueError as error:
        raise UsageError(f"The value of {name[:-1]} is not JSON: {error}.") from None


def _start_options(options: argparse.Namespace) -> dict[str, Any]:
    return {k: v for k, v in vars(options).items() if v and k in StartOptions.__annotations__}


def _start(options: argparse.Namespace, **more: Any) -> Session:
    given = cast(StartOptions, {**more, **_start_options(options)})
    return opening.start(Frontend(), *_agent(options), given)[0]


def _attach(options: argparse.Namespace) -> Session:
    if given := [*_start_options(options), *(k for k in ("agent", "command") if vars(options)[k])]:
        option = given[0].replace("_", "-")
        raise UsageError(f"--{option} is for a new session, so it cannot go with --session.")
    return opening.attach(Frontend(), options.session)


def _print_reply(turn: Turn) -> None:
    """A pipe gets it exactly. A terminal gets it with secrets masked and escapes made harmless."""
    if text := clean(turn.masked().text) if sys.stdout.isatty() else turn.text:
        print(text, end="\n" * (not text.endswith("\n")))


def _print_table(table: Table[Any], options: argparse.Namespace) -> int:
    print(json.dumps([asdict(each) for each in table]) if options.json else table)
    return 0
