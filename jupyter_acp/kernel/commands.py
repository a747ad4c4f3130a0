"""The subcommands of `%acp`. Each takes the magics' state and its parsed options."""

import argparse
import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from IPython.display import display, publish_display_data

from .. import catalog
from ..client import doctor, listing, opening
from ..client.listing import Table
from ..client.session import Session, Turn
from ..errors import AuthRequiredError, UsageError
from ..render import words
from ..render.text import clean
from ..transcript import settings
from ..transcript.settings import Setting
from ..transcript.values import string
from ..wire import commands
from ..wire.results import Started
from .prompting import follow, prompt_parser, run_prompt
from .state import State
from .syntax import Parser, split

Run = Callable[[State, argparse.Namespace], None]
Argument = tuple[list[str], dict[str, Any]]


@dataclass(frozen=True)
class Subcommand:
    parser: Parser
    run: Callable[[State, str], None]


SUBCOMMANDS: dict[str, Subcommand] = {}


def argument(*names: str, help: str, **more: Any) -> Argument:
    return list(names), {"help": help, **more}


def switch(name: str, help: str) -> Argument:
    return argument(name, help=help, action="store_true")


_SESSION = argument("session", nargs="?", help="a session's name or id; the current one by default")
_TO = argument("--to", metavar="NAME", help="the session, if not the current one")


def subcommand(name: str, *arguments: Argument) -> Callable[[Run], Run]:
    def register(run: Run) -> Run:
        parser = Parser(f"%acp {name}", run.__doc__ or "")
        for names, more in arguments:
            parser.add_argument(*names, **more)

        def parse_and_run(state: State, line: str) -> None:
            given = split(line)
            end = given.index("--") if "--" in given and name == "start" else len(given)
            options = parser.parse(given[:end])
            options.command = given[end + 1 :] if end < len(given) else None
            run(state, options)

        SUBCOMMANDS[name] = Subcommand(parser, parse_and_run)
        return run

    return register


def say(text: str) -> None:
    print(clean(text))


@subcommand(
    "start",
    argument("agent", nargs="?", help="an agent from `%%acp agents`; or put a command after --"),
    argument("--name", help="the session's name; the agent's by default"),
    argument("--cwd", metavar="DIR", help="the agent's folder; the kernel's by default"),
    argument("--model", help="a model that the agent offers"),
    argument("--effort", help="how hard the model thinks"),
    argument("--mode", help="one of the agent's modes, such as plan"),
    argument("--config", metavar="ID=VALUE", action="append", help="any other setting"),
    argument("--system", metavar="TEXT", help="added to the agent's system prompt"),
    argument("--allow", metavar="RULE", action="append", help="allow without asking"),
    argument("--deny", metavar="RULE", action="append", help="reject without asking"),
    switch("--trust", "run the agent as it is shipped, even if it does not ask"),
    switch("--trust-folder", "agree to what the folder's settings now loosen or run"),
    argument("--budget", help="a cost, such as 2.50, or tokens, such as 200k"),
    switch("--new", "close the session of this name, and start another"),
    argument("--resume", metavar="ID", help="go on with an earlier conversation"),
    argument("--delegates", metavar="A,B", help="agents that this one may hand work to"),
    argument("--replay", metavar="FILE", help="record turns there, and replay those unchanged"),
    switch("--strict", "with --replay: fail where the file has no such turn"),
)
def start(state: State, options: argparse.Namespace) -> None:
    """Start an agent, or reattach to this notebook's session of that name."""
    given = {k: v for k, v in vars(options).items() if k not in ("agent", "command")}
    given["config"] = _pairs(given["config"] or [])
    try:
        session, report = opening.start(
            state.frontend,
            options.agent,
            options.command,
            cast(opening.StartOptions, given),
            name_after_agent=True,
        )
    except AuthRequiredError:
        name = options.name or catalog.choose(options.agent, options.command, os.environ).id
        if name in state.names():  # So that `%acp login` knows which agent is meant.
            state.use(state.session(name))
        raise
    state.use(session)
    say("\n".join([_started(session, report, replays=bool(options.replay)), *report.notices]))


def _started(session: Session, report: Started, *, replays: bool) -> str:
    facts = [f"{name} {value}" for name, value in settings.labels(report.settings).items()]
    if report.turn_count:
        facts.append(f"{report.turn_count} turn{'s' * (report.turn_count > 1)} so far")
    verb = {"started": "Started", "reattached": "Reattached to", "resumed": "Resumed"}[report.how]
    text = f"{verb} {session.name}" + (f" ({', '.join(facts)})" if facts else "")
    text += ": the same process." if report.how == "reattached" else "."
    if report.changed:
        text += f" Changed: {', '.join(report.changed)}."
    if replays:
        return f"{text}\nTurns that the file has are replayed; the agent runs only for others."
    if session.link.on_server:
        return f"{text}\nThe Jupyter server holds it, so it outlives this kernel."
    return f"{text}\nThis process holds it, so the agent will not outlive the kernel."


def _pairs(given: list[str]) -> dict[str, str]:
    if bad := [each for each in given if "=" not in each]:
        raise UsageError(f"{bad[0]!r} should be NAME=VALUE, as in model=sonnet.")
    return dict(each.split("=", 1) for each in given)


_ASK = prompt_parser("%acp ask", "Send the rest of the line as a prompt, exactly as typed.")
SUBCOMMANDS["ask"] = Subcommand(
    _ASK, lambda state, line: run_prompt(state, *_ASK.parse_leading(line))
)


def _fix(state: State, line: str) -> None:
    options, more = _FIX.parse_leading(line)
    if state.failures.last() is None:
        raise UsageError("No cell has failed in this kernel, so there is nothing to fix.")
    run_prompt(state, options, f"Find the cause of @error and fix it. {more}".strip())


_FIX = prompt_parser(
    "%acp fix", "Send the last failing cell and its traceback, and any text given."
)
SUBCOMMANDS["fix"] = Subcommand(_FIX, _fix)


@subcommand("revoke", _SESSION)
def revoke(state: State, options: argparse.Namespace) -> None:
    """Take back "Allow for this turn" and "Allow for this session" on the notebook tools."""
    session = state.session(options.session)
    granted = session.link.call(commands.Revoke(session.id))
    say(f"Revoked {', '.join(granted)}." if granted else "Nothing was granted.")


@subcommand("panel", _SESSION)
def panel(state: State, options: argparse.Namespace) -> None:
    """Show the conversation with a prompt box, as a widget."""
    display(state.session(options.session).widget())


@subcommand("agents")
def agents(state: State, options: argparse.Namespace) -> None:
    """List the agents, with how to install them and log in."""
    display(listing.agents())


@subcommand(
    "sessions",
    switch("--all", "those of other notebooks, and closed ones; with --agent, of all folders"),
    switch("--agent", "the conversations that the current agent itself has stored"),
)
def sessions(state: State, options: argparse.Namespace) -> None:
    """List this notebook's sessions."""
    if not options.agent:
        display(listing.sessions(state.frontend, closed=options.all, here=not options.all))
        return
    columns = {"id": "sessionId", "title": "title", "updated": "updatedAt", "folder": "cwd"}
    session = state.session()
    stored = session.link.call(commands.ListStored(session.id, everywhere=options.all))
    display(Table(stored, lambda s: {k: string(s.get(v)) for k, v in columns.items()}, "None."))


@subcommand("use", argument("session", help="a session's name or id"))
def use(state: State, options: argparse.Namespace) -> None:
    """Make a session the one that prompts go to."""
    state.use(session := state.session(options.session))
    say(f"Prompts now go to {session.name}.")


@subcommand("status", _SESSION)
def status(state: State, options: argparse.Namespace) -> None:
    """Show a session's state, settings, usage and open requests."""
    session = state.session(options.session)
    known, details = session.masked_state, session.link.call(commands.GetSession(session.id))
    rows = {
        "session": f"{session.name} ({session.id[:8]})",
        "title": known.title,
        "agent": known.agent.name + (f", process {details.pid}" if details.pid else ""),
        "status": details.status,
        "held by": "the Jupyter server" if session.link.on_server else "this process",
        "folder": known.cwd,
        "turns": str(known.turn_count),
        **{each["id"]: settings.label(each) for each in known.settings},
        "usage": ", ".join(words.meters({**known.usage, "totalTokens": known.tokens})),
        "allow": shlex.join([*known.options["allow"], *known.agent.allow]),
        "deny": shlex.join([*known.options["deny"], *known.agent.deny]),
        "granted": ", ".join(session.link.call(commands.Granted(session.id))),
        "budget": str(known.options["budget"] or ""),
        "jobs": "; ".join(f"{job.command} (%acp stop --job {job.pid})" for job in details.jobs),
        "waits for": "; ".join(
            f"{each.title} ({', '.join(o.id for o in each.options)})" for each in details.pending
        ),
    }
    say("\n".join(f"{name:<10} {value}" for name, value in rows.items() if value))


@subcommand(
    "history", _SESSION, argument("-n", type=int, default=20, help="how many turns; 20 by default")
)
def history(state: State, options: argparse.Namespace) -> None:
    """Show the latest turns, with their prompts."""
    turns = state.handle(options.session).turns
    shown = turns[max(0, len(turns) - options.n) :]
    if len(shown) < len(turns) or not turns:
        say(f"The last {len(shown)} of {len(turns)} turns." if turns else "No turns yet.")
    for turn in shown:
        publish_display_data(state.frontend.bundle(turn, prompt=True))


@subcommand("set", argument("pairs", nargs="*", metavar="NAME=VALUE", help="or NAME VALUE"), _TO)
def set_values(state: State, options: argparse.Namespace) -> None:
    """Change the model, mode, effort or another setting. With no arguments, list them."""
    session, given = state.session(options.to), options.pairs
    if len(given) == 2 and "=" not in given[0]:
        given = ["=".join(given)]
    session.set(**_pairs(given))
    known = session.masked_state

    def row(setting: Setting) -> dict[str, str]:
        choices = [each["value"] for each in settings.allowed_choices(setting, known.agent.models)]
        return {
            "setting": setting["id"],
            "value": settings.label(setting),
            "choices": "" if given else ", ".join(choices or ["on", "off"]),
        }

    display(Table(known.settings, row, f"{known.agent.name} has no settings."))


@subcommand("login", argument("method", nargs="?", help="one that the agent offers"), _TO)
def login(state: State, options: argparse.Namespace) -> None:
    """Log in to the agent. Then prompt again."""
    session = state.session(options.to)
    how = session.link.call(commands.LogIn(session.id, options.method))
    if how.turn:
        follow(Turn(session, how.turn), state.frontend.watcher(show=True))
    elif how.terminal:
        say(f"Log in in the Jupyter terminal {how.terminal}, then prompt again.")
    else:
        line = shlex.join([*(f"{k}={v}" for k, v in how.env.items()), *how.argv])
        say(f"Run this in a terminal, then prompt again:\n  {'env ' * bool(how.env)}{line}")


@subcommand("logout", _SESSION)
def logout(state: State, options: argparse.Namespace) -> None:
    """Log out of the agent."""
    session = state.session(options.session)
    session.link.call(commands.LogOut(session.id))
    say("Logged out.")


@subcommand(
    "respond",
    argument("option", help="an option's id, or its number"),
    argument("values", nargs="*", metavar="FIELD=VALUE", help="the answers to a form"),
    _TO,
)
def respond(state: State, options: argparse.Namespace) -> None:
    """Answer the oldest open request."""
    pending = state.session(options.to).pending
    if not pending:
        raise UsageError("No request is open.")
    ids = [each.id for each in pending[0].options]
    named = {**{str(n): each for n, each in enumerate(ids, 1)}, **{each: each for each in ids}}
    pending[0].respond(named.get(options.option, options.option), _pairs(options.values))


@subcommand("cancel", _SESSION)
def cancel(state: State, options: argparse.Namespace) -> None:
    """Cancel the running turn, and the prompts that wait behind it."""
    session = state.session(options.session)
    count = session.link.call(commands.CancelAll(session.id))
    say(f"Cancelled {count} turn{'s' * (count > 1)}." if count else "No turn is running.")


@subcommand(
    "stop", _SESSION, argument("--job", metavar="PID", type=int, help="only this background job")
)
def stop(state: State, options: argparse.Namespace) -> None:
    """End the agent's process. The next prompt starts it again and resumes."""
    session = state.session(options.session)
    if options.job is None:
        session.stop()
    else:
        session.stop_job(options.job)
    say(f"Stopped {session.name if options.job is None else f'job {options.job}'}.")


@subcommand("fork", argument("name", help="the new session's name"), _TO)
def fork(state: State, options: argparse.Namespace) -> None:
    """Go on from this conversation in a new session, which becomes the current one."""
    exists = options.name in state.names()  # As it does on Restart & Run All.
    state.use(
        state.session(options.name) if exists else state.session(options.to).fork(options.name)
    )
    done = "That session exists already" if exists else "Forked"
    say(f"{done}. Prompts now go to {options.name}.")


@subcommand("rename", argument("title", nargs="+", help="the new title"), _TO)
def rename(state: State, options: argparse.Namespace) -> None:
    """Give the conversation a title, in the agent's own list too where it allows that."""
    state.session(options.to).rename(" ".join(options.title))


@subcommand("close", _SESSION)
def close(state: State, options: argparse.Namespace) -> None:
    """End a session. Its log stays."""
    session = state.handle(options.session)
    session.close()
    state.forget(session)
    say(f"Closed {session.name}.")


@subcommand(
    "delete",
    argument("session", help="a session's name or id"),
    switch("--agent", "the id is of a conversation that the current agent has stored"),
)
def delete(state: State, options: argparse.Namespace) -> None:
    """End a session and delete its log."""
    if options.agent:
        session = state.session()
        session.link.call(commands.DeleteStored(session.id, options.session))
    else:
        (session := state.handle(options.session)).delete()
        state.forget(session)
    say(f"Deleted {options.session}.")


@subcommand("export", argument("file", help="ending in .md, .html or .json"), _TO)
def export(state: State, options: argparse.Namespace) -> None:
    """Write the whole conversation to a file, attachments and tool output included."""
    say(f"Wrote {state.handle(options.to).export(options.file)}.")


@subcommand(
    "log", _SESSION, argument("-n", type=int, default=40, help="how many lines; 40 by default")
)
def log(state: State, options: argparse.Namespace) -> None:
    """Show the agent's stderr and the latest protocol messages, with secrets masked."""
    session = state.handle(options.session)
    found = session.link.call(commands.Diagnose(session.id))
    arrows = {"client": "→", "agent": "←", "noise": "noise:"}
    lines = [f"{arrows[source]} {line[:500]}" for source, line in found.protocol][-options.n :]
    stderr = found.stderr.split("\n")[-options.n :]
    say("\n".join([f"Log: {found.path}", "", "stderr:", *stderr, "", "protocol:", *lines]))


@subcommand("doctor", argument("agent", nargs="?", help="the current session's agent by default"))
def run_doctor(state: State, options: argparse.Namespace) -> None:
    """Start an agent, and show its version, capabilities and login state, or why it fails."""
    agent, command = options.agent, None
    if agent is None and state.current:
        known = state.current.state
        agent = None if known.options["command"] else state.current.agent
        command = None if agent else [known.agent.command, *known.agent.args]
    say(doctor.report_text(doctor.examine(state.frontend, agent, command)))
