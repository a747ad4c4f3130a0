"""Sending a prompt from a cell."""

import argparse
import contextlib
import os
import threading
from contextvars import copy_context
from functools import partial
from typing import Any

from IPython.display import display

from ..client.comparing import compare
from ..client.opening import StartOptions
from ..client.reading import TurnReader
from ..client.session import Turn
from ..client.typing_aids import expand
from ..client.watching import Watcher
from ..errors import AcpError, CheckFailedError, UsageError
from ..transcript.records import Remark
from ..wire.commands import CellRun, Submit
from ..wire.results import Expanded
from .checks import Check
from .outputs import BackgroundWatcher, LabWatcher, LiveWatcher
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


class _Output:
    """The variable of `-o`. It gets a turn at once, and a value only when there is one."""

    def __init__(self, names: dict[str, Any], name: str | None, turn: Turn, *, typed: bool) -> None:
        self._names, self._name, self._turn, self._typed = names, name, turn, typed
        if name and not typed:
            names[name] = turn

    def store(self) -> None:
        if self._typed:
            value = self._turn.value_now()
            if self._name:
                self._names[self._name] = value

    def clear(self) -> None:
        """An earlier run's value must not pass for this one's."""
        if self._name and self._typed:
            self._names.pop(self._name, None)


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
        watcher = state.frontend.watcher(show=True)
        prompt = Submit(session.id, text=text, attachments=found.attachments, hints=found.hints)
        prompt.rerun, prompt.unattended = options.rerun, not state.frontend.attended
        prompt.run = CellRun(
            cell=cell,
            returns=options.returns,
            until=options.until,
            attempt=attempt,
            reminder=check.complaint() if check.failure else "",
            live=isinstance(watcher, LabWatcher) and not (options.output or options.until),
        )
        turn = session.send(prompt, returns)
        output = _Output(state.shell.user_ns, options.output, turn, typed=bool(options.returns))
        watcher.epilogue = partial(_check_after, check, output) if options.until else check.after
        if options.background:
            _follow_in_background(turn, watcher, output)
            return
        try:
            follow(turn, watcher)
            output.store()
        except BaseException:
            output.clear()
            raise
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


def _check_after(check: Check, output: _Output, turn: TurnReader) -> list[Remark]:
    """`--until` may look at the value, and is not asked about work that was cut short."""
    if not _ended_well(turn):
        return []
    try:
        output.store()
    except Exception:  # The agent is asked again, or else the cell raises this in a moment.
        check.failure = "There was no answer to check."
        return []
    return check.after(turn)


def _ended_well(turn: TurnReader) -> bool:
    ended = turn.snapshot()
    return ended.finished or ended.declined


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
    if not _ended_well(turn):
        turn.require_finished()


def _follow_in_background(turn: Turn, watcher: Watcher, output: _Output) -> None:
    def run() -> None:
        with contextlib.suppress(AcpError):  # The output shows it.
            turn.follow(watcher)
            output.store()

    output.clear()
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
