"""The command line's arguments and exit codes. The commands load only once one is chosen."""

import argparse
import json
import sys

from .. import errors
from .._version import __version__

#: The first that fits is used.
EXIT_CODES: list[tuple[type[errors.AcpError], int]] = [
    (errors.UsageError, 2),
    (errors.AuthRequiredError, 3),
    (errors.PermissionNeededError, 4),
    (errors.LimitError, 5),
    (errors.AcpError, 1),
]
_EPILOG = (
    "exit codes: 0 done, 1 the agent failed, 2 a mistake in the call, 3 login needed, "
    "4 permission needed or denied, 5 a limit or a refusal ended it, 130 interrupted"
)


def _parser() -> argparse.ArgumentParser:
    def group() -> argparse.ArgumentParser:
        return argparse.ArgumentParser(add_help=False)

    output, agent, rules, start = group(), group(), group(), group()
    output.add_argument("--json", action="store_true", help="print JSON")
    agent.add_argument("--agent", metavar="ID", help="JUPYTER_ACP_AGENT by default")
    agent.add_argument("--command", metavar="BIN", help="any program that speaks ACP")
    agent.add_argument("--arg", metavar="A", action="append", default=[], help="for --command")
    rules.add_argument("--cwd", metavar="DIR", help="the agent's folder")
    rules.add_argument("--allow", metavar="RULE", action="append", help="allow without asking")
    rules.add_argument("--deny", metavar="RULE", action="append", help="reject without asking")
    for name in ("name", "model", "mode", "effort", "system", "budget", "delegates", "replay"):
        start.add_argument(f"--{name}", help="as for %%acp start")
    for name in ("trust", "trust-folder", "strict"):
        start.add_argument(f"--{name}", action="store_true", help="as for %%acp start")
    parser = argparse.ArgumentParser(
        "jupyter acp", description="Work with ACP coding agents.", epilog=_EPILOG
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="run", required=True, metavar="COMMAND")

    def add(name: str, help: str, *parents: argparse.ArgumentParser) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=help, description=help, parents=parents, epilog=_EPILOG
        )

    add("agents", "list the agents, and which are installed", output)
    add(
        "connect",
        "open a session, and print the agent's name and its id",
        output,
        agent,
        rules,
        start,
    )
    prompt = add("prompt", "send a prompt, and print the reply alone", output, agent, rules, start)
    prompt.add_argument("text", nargs="*", help="standard input is read if there is none, or for -")
    prompt.add_argument(
        "--verbose", action="store_true", help="show all the turn on standard error"
    )
    sessions = add("sessions", "list the sessions on this machine", output)
    sessions.add_argument("--all", action="store_true", help="closed ones too")
    add("doctor", "check that an agent starts", output, agent)
    serve = add("serve", "speak ACP on stdio, for Zed or any other client", agent, rules, start)
    for each in (prompt, serve):
        each.add_argument("--session", metavar="NAME", help="an existing session, by name or id")
    call = add("call", "send any command that has an HTTP route, and print its answer as JSON")
    call.add_argument("name", nargs="?", help="such as session.stop; without one, they are listed")
    call.add_argument("fields", nargs="*", metavar="FIELD=VALUE", help="or FIELD:=JSON")
    mcp = add("mcp", "offer the acp_runner tool on stdio, to any MCP client", rules)
    mcp.add_argument(
        "--delegates", metavar="A,B", help="every installed agent that asks, by default"
    )
    return parser


def _joined(argv: list[str]) -> list[str]:
    """`--arg -v` means the argument `-v`, which argparse would take for an option."""
    words = iter(argv)
    return [f"--arg={next(words, '')}" if word == "--arg" else word for word in words]


def main() -> int:
    options = _parser().parse_args(_joined(sys.argv[1:]))
    from . import commands

    try:
        code: int = getattr(commands, options.run)(options)
    except errors.AcpError as error:
        if getattr(options, "json", False):
            print(json.dumps({"error": {"type": type(error).__name__, "message": str(error)}}))
        print(f"jupyter acp: {commands.clean(str(error))}", file=sys.stderr)
        return next(code for kind, code in EXIT_CODES if isinstance(error, kind))
    except KeyboardInterrupt:
        return 130
    return code
