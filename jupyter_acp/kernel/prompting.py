"""Sending a prompt from a cell."""

import argparse
import contextlib
import os
import threading
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from typing import Any

from IPython.display import display

from ..client.comparing import compare
from ..client.opening import StartOptions
from ..client.session import Turn
from ..client.typing_aids import expand
from ..client.watching import Watcher
from ..errors import AcpError, CheckFailedError, TurnCancelledError, UsageError
from ..wire.commands import CellRun, Submit
from ..wire.results import Expanded
from .checks import Check
from .outputs import BackgroundWatcher, LiveWatcher
from .state import State
from .syntax import Parser


def prompt_parser(name: str, description: str) -> Parser:
    parser = Parser(name, description)
    add = parser.add_argument
    add("--to", metavar="NAME", help="the session to send to, if not the current one")
    add("--background", action="store_true", help="return at once, and stream into this cell")
    add("--rerun", action="store_true", help="send even if the session has answered this cell")
    add("-o", "--output", metavar="VAR", help="store the Turn, or with --returns its value")
    add("--returns", metavar="TYPE", help="a type that the answer must fit, such as list[str]")
    add("--until", metavar="EXPR", help="go on until this is true in the kernel")
    add("--max-turns", metavar="N", type=int, default=3, help="for --until; 3 by default")
    add("--compare", metavar="A,B", help="give the task to each of these agents, in a git worktree")
    add("--check", metavar="COMMAND", help="for --compare: what to run in each worktree")
    add("--allow", metavar="RULE", action="append", help="for --compare: allow without asking")
    return parser


CELL_PARSER = prompt_parser("%%acp", "")


def run_prompt(state: State, options: argparse.Namespace, text: str) -> None:
    _validate(options, text)
    returns = _evaluate_type(state, options.returns) if options.returns else None
    if options.compare:
        _compare(state, options, text)
        return
    session = state.session(options.to)
    found, cell = _expand(state, text, session.cwd), state.frontend.cell()
    check = Check(state.shell, session, options.until)
    for attempt in range(1, options.max_turns + 1):
        prompt = Submit(session.id, text=text, attachments=found.attachments, hints=found.hints)
        prompt.rerun, prompt.unattended = options.rerun, not state.frontend.attended
        prompt.run = CellRun(
            cell=cell,
            returns=options.returns,
            until=options.until,
            attempt=attempt,
            reminder=check.complaint() if check.failure else "",
        )
        turn = session.send(prompt, returns)
        watcher = state.frontend.watcher(show=True)
        watcher.epilogue = check.after
        store = partial(_store, state, options, turn)
        if returns is None:
            store()
        if options.background:
            _follow_in_background(turn, watcher, store)
            return
        follow(turn, watcher)
        store()
        if check.failure is None:
            return
    raise CheckFailedError(
        f"{options.until} still fails after {options.max_turns} turns: {check.failure}\n"
        "Say more in the prompt, or raise --max-turns."
    )


def _validate(options: argparse.Namespace, text: str) -> None:
    if not text.strip():
        raise UsageError("The prompt is empty. Write it under `%%acp`, or after `%acp ask`.")
    if options.output and not options.output.isidentifier():
        raise UsageError(f"-o takes a variable's name, and {options.output!r} is not one.")
    if options.max_turns < 1:
        raise UsageError("--max-turns must be at least 1.")
    if options.until and options.background:
        raise UsageError("--until needs the kernel after each turn, so it cannot be --background.")
    if options.compare and (options.until or options.background or options.returns or options.to):
        raise UsageError("--compare goes with --check, --allow and -o only.")
    if (options.check or options.allow) and not options.compare:
        raise UsageError("--check and --allow go with --compare. Rules are set by `%acp start`.")


def _store(state: State, options: argparse.Namespace, turn: Turn) -> None:
    if options.output:
        state.shell.user_ns[options.output] = turn.value if options.returns else turn


def _compare(state: State, options: argparse.Namespace, text: str) -> None:
    found, agents = _expand(state, text, os.getcwd()), options.compare.split(",")
    print(*found.hints, sep="\n", end="\n" * bool(found.hints))
    rules: StartOptions = {"allow": options.allow}
    result = compare(
        state.frontend, agents, text, found.attachments, options.check, rules, show=True
    )
    state.shell.user_ns[options.output or "comparison"] = result
    display(result)


def follow(turn: Turn, watcher: Watcher) -> None:
    """Show a turn to its end, and stop Run All unless it ended well."""
    try:
        turn.follow(watcher)
    except AcpError as error:
        error.shown = watcher.shows_errors and turn.stop_reason == "error"
        raise
    if turn.cancelled:
        raise TurnCancelledError("The turn was stopped.")


def _follow_in_background(turn: Turn, watcher: Watcher, then: Callable[[], None]) -> None:
    def run() -> None:
        with contextlib.suppress(AcpError):  # The output shows it.
            turn.follow(watcher)
            then()

    if not isinstance(watcher, LiveWatcher):
        watcher = BackgroundWatcher(attended=watcher.attended)
    watcher.begin(turn)
    threading.Thread(target=copy_context().run, args=[run], name="acp-turn", daemon=True).start()


def _expand(state: State, text: str, folder: str) -> Expanded:
    frontend = state.frontend
    in_notebook = "@" in text and frontend.cell_id and frontend.in_lab()
    return expand(frontend, text, folder, frontend.cell() if in_notebook else None)


def _evaluate_type(state: State, expression: str) -> Any:
    try:
        return state.shell.ev(expression)
    except Exception as error:
        raise UsageError(
            f"--returns {expression} is not a type here ({error}). Define it first, and quote it "
            "if it has spaces."
        ) from None
