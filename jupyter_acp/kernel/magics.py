"""`%acp` and `%%acp`. The rest of the package loads when one of them is first used."""

import contextlib
import inspect
from collections.abc import Iterator
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from IPython.core.completer import CompletionContext, context_matcher
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class, no_var_expand

from ..errors import UsageError
from .failures import failures_of
from .syntax import protect

if TYPE_CHECKING:
    from .state import State

_HELP = ("-h", "--help")


class Interrupted(KeyboardInterrupt):
    def _render_traceback_(self) -> list[str]:
        return [f"KeyboardInterrupt: {self}"]


@magics_class
class AcpMagics(Magics):
    shell: InteractiveShell

    @property
    def state(self) -> "State":
        from .state import state_of

        return state_of(self.shell)

    @no_var_expand
    @line_magic("acp")  # type: ignore[arg-type]
    def line(self, line: str) -> None:
        """Start and manage coding agents. `%acp COMMAND --help` lists a command's options.

        %acp start demo              an agent that needs no account
        %acp start claude --name reviewer --mode plan
        %acp start -- python my_agent.py
        %acp ask what does @error mean?

        Prompts    ask, fix, respond, revoke, cancel, history, panel
        Sessions   start, use, sessions, status, set, fork, rename, export, stop, close, delete
        Agents     agents, login, logout, doctor, log

        Longer prompts go in a `%%acp` cell: see `%%acp?`.
        """
        from .commands import SUBCOMMANDS

        name, rest = [*line.split(maxsplit=1), "", ""][:2]
        if name in ("", "help", *_HELP):
            print(inspect.getdoc(self.line))
        elif name not in SUBCOMMANDS:
            close = get_close_matches(name, SUBCOMMANDS, 1)
            hint = f"Did you mean `%acp {close[0]}`?" if close else "To prompt, use `%acp ask ...`."
            raise UsageError(f"%acp has no command {name!r}. {hint} `%acp?` lists them.")
        elif rest.strip() in _HELP:
            print(SUBCOMMANDS[name].parser.format_help())
        else:
            with self._quiet_interrupts():
                SUBCOMMANDS[name].run(self.state, rest)

    @no_var_expand
    @cell_magic("acp")  # type: ignore[arg-type]
    def cell(self, line: str, cell: str) -> None:
        """Send the cell to the current agent, exactly as typed, and wait for the reply.

        %%acp
        Why does @df have gaps? Fix @etl/load.py.

        @name attaches a variable, a file, @cell:12, @above or @error. Interrupting the kernel
        cancels the turn. Quote an option's value if it has spaces.

        --to NAME        the session to send to, if not the current one
        --background     return at once, and stream into this cell
        --rerun          send even if the session has already answered this cell
        -o VAR           store the Turn, or with --returns its value
        --returns TYPE   a type that the answer must fit, such as list[str]
        --until EXPR     go on until EXPR is true in the kernel, for at most --max-turns (3)
        --compare A,B    give the task to several agents, each in a git worktree, then run --check
        """
        from .prompting import CELL_PARSER, run_prompt

        options = CELL_PARSER.parse_alone(line)
        with self._quiet_interrupts():
            run_prompt(self.state, options, cell.rstrip("\n"))

    @contextlib.contextmanager
    def _quiet_interrupts(self) -> Iterator[None]:
        from ..client.waiting import Restarting

        try:
            yield
        except Restarting:
            # The queued cells must still be stopped, but the turn goes on, so nothing failed.
            self.shell.showtraceback = lambda *args, **kwargs: None  # type: ignore[method-assign]
            raise
        except KeyboardInterrupt as interrupt:
            raise Interrupted(str(interrupt) or "cancelled.") from None


def register(shell: InteractiveShell) -> None:
    magics = AcpMagics(shell)
    shell.register_magics(magics)
    protect(shell)
    failures_of(shell)

    @context_matcher(identifier="jupyter_acp", priority=100)  # type: ignore[untyped-decorator]
    def matcher(context: CompletionContext) -> Any:
        if "%acp" not in context.full_text:
            return {"completions": []}
        from .completion import complete

        return complete(magics.state, context)

    matchers = shell.Completer.custom_matchers
    matchers[:] = [m for m in matchers if getattr(m, "matcher_identifier", "") != "jupyter_acp"]
    matchers.append(matcher)
