"""One task for several agents, side by side."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import AcpError, NotFoundError, UsageError
from ..render import words
from ..render.canvas import Canvas, clipped
from ..render.content.code import code_block
from ..render.content.escape import escape
from ..render.outputs import bounded
from ..render.saved import ROOT_CLASSES
from ..transcript.shapes import Attachment
from ..wire.checking import argument
from ..wire.commands import Submit
from . import opening, worktrees
from .frontend import Frontend
from .listing import Table
from .opening import StartOptions
from .session import Turn

Agents = Sequence[str] | Mapping[str, str | Sequence[str]]


@dataclass
class Attempt:
    name: str
    turn: Turn | None = None
    error: AcpError | None = None
    #: What the agent changed, as a patch, and the files in it.
    diff: str = ""
    files: list[str] = field(default_factory=list)
    #: Whether the check exited with 0, or None if there was no check.
    passed: bool | None = None
    check_output: str = ""
    seconds: float | None = None
    cost: float | None = None
    currency: str = ""


class Comparison(Table[Attempt]):
    def __init__(self, attempts: list[Attempt], root: Path, base: str) -> None:
        super().__init__(attempts, _row, "")
        self._root, self._base = root, base

    def get(self, name: str) -> Attempt:
        for attempt in self:
            if attempt.name == name:
                return attempt
        raise NotFoundError(
            f"{name!r} was not compared. Choose from: {', '.join(a.name for a in self)}."
        )

    def apply(self, name: str) -> list[str]:
        """Make one agent's changes in the real checkout, and return the files changed."""
        attempt, root = self.get(name), self._root
        since = worktrees.changed_paths(root, self._base, worktrees.snapshot(root))
        if clashes := sorted(since.intersection(attempt.files)):
            raise UsageError(
                f"{', '.join(clashes)} changed after the comparison began, so nothing was applied. "
                f"Compare again, or take what you need from .get({name!r}).diff."
            )
        if attempt.files:
            patch = attempt.diff.encode(errors="surrogateescape")
            worktrees.git(root, "apply", "--whitespace=nowarn", stdin=patch)
        return attempt.files

    def _repr_html_(self) -> str:
        canvas, folds = Canvas(saved=True), []
        for each in (attempt for attempt in self if attempt.diff):
            body = code_block(bounded(each.diff, 100_000), "diff")
            folds.append(canvas.fold("", "jp-acp-more", f"{escape(each.name)}'s diff", body.strip))
        return f'{super()._repr_html_()}<div class="{ROOT_CLASSES}">{"".join(folds)}</div>'


def compare(
    frontend: Frontend,
    agents: Agents,
    prompt: str,
    attachments: list[Attachment],
    check: str | None,
    options: StartOptions,
    *,
    show: bool,
) -> Comparison:
    named, prompt = _named(agents), argument("prompt", prompt, str)
    check = argument("check", check, str | None)
    here = Path(opening.start_command(None, None, options).cwd or ".").resolve()
    root = worktrees.root_of(here)
    base = worktrees.snapshot(root)
    attempts = {name: Attempt(name) for name in named}
    with contextlib.ExitStack() as stack:
        sessions, folders = {}, {}
        for name, agent in named.items():  # All start before any is paid for.
            folders[name] = stack.enter_context(worktrees.worktree(root, base))
            (cwd := folders[name] / here.relative_to(root)).mkdir(parents=True, exist_ok=True)
            given: StartOptions = {**options, "cwd": cwd, "name": None, "notebook_tools": False}
            known, command = opening.name_or_command(agent)
            sessions[name] = stack.enter_context(opening.start(frontend, known, command, given)[0])
        unattended = not frontend.attended
        turns = {
            name: session.send(
                Submit(session.id, text=prompt, attachments=attachments, unattended=unattended)
            )
            for name, session in sessions.items()
        }
        watchers = {name: frontend.watcher(show=show) for name in turns}
        for name, turn in turns.items():
            watchers[name].begin(turn)
        for name, turn in turns.items():
            attempt = attempts[name]
            try:
                turn.follow(watchers[name]).require_finished()
            except AcpError as error:
                attempt.error = error
            state = sessions[name].state
            attempt.turn, attempt.seconds = turn, turn.seconds
            attempt.cost, attempt.currency = state.cost, state.currency
            sessions[name].close()
        for name, attempt in attempts.items():
            tree = worktrees.snapshot(folders[name])
            patch = worktrees.difference(root, base, tree, "--patch", "--binary")
            attempt.diff = patch.decode(errors="surrogateescape")
            attempt.files = sorted(worktrees.changed_paths(root, base, tree))
            if check:
                attempt.passed, attempt.check_output = _run(check, sessions[name].cwd)
    return Comparison(list(attempts.values()), root, base)


def _named(agents: Agents) -> dict[str, str | Sequence[str]]:
    if isinstance(agents, str) or not agents:
        raise UsageError("Name the agents in a list, as in ['opencode', 'claude'].")
    agents = argument("agents", agents, list[str] | dict[str, str | list[str]])
    if isinstance(agents, Mapping):
        return dict(agents)
    names = [each.strip() for each in agents]
    return {
        name if name not in names[:index] else f"{name}-{names[:index].count(name) + 1}": name
        for index, name in enumerate(names)
    }


def _run(check: str, cwd: str) -> tuple[bool, str]:
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
    done = subprocess.run(
        check,
        shell=True,
        cwd=cwd,
        env={**os.environ, "PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    return done.returncode == 0, bounded(done.stdout.decode(errors="replace"))


def _row(attempt: Attempt) -> dict[str, str]:
    lines = [line for line in attempt.diff.split("\n") if line[:4] not in ("+++ ", "--- ")]
    added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    files = clipped(", ".join(attempt.files), 60)
    return {
        "agent": attempt.name,
        "diff": f"+{added} −{removed} in {files}" if files else "none",
        "check": {True: "passed", False: "failed", None: ""}[attempt.passed],
        "time": "" if attempt.seconds is None else words.duration(attempt.seconds),
        "cost": words.money(attempt.cost, attempt.currency) if attempt.cost else "",
        "error": clipped(str(attempt.error or ""), 200),
    }
