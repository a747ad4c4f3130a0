"""What the kernel does when a turn ends: notice edited modules, and evaluate `--until`."""

import ast

from IPython.core.interactiveshell import InteractiveShell

from ..catalog.environment import own_secrets, server_tokens
from ..client.reading import TurnReader
from ..client.session import Session
from ..errors import UsageError
from ..host.journal.withholding import withhold
from ..transcript.records import Remark
from ..wire.buttons import SHOWN_SESSION, action
from ..wire.commands import Reload
from . import modules


class Check:
    def __init__(self, shell: InteractiveShell, session: Session, until: str | None) -> None:
        try:
            tree = ast.parse(until or "0", mode="eval")
        except SyntaxError as error:
            raise UsageError(
                f"--until {until!r} is not a Python expression: {error.msg}."
            ) from None
        if advice := _never_false(tree.body):
            raise UsageError(f"--until {until} cannot be a check, since it is {advice}.")
        self._shell, self._folder, self._until = shell, session.cwd, until
        self._stamps = modules.stamps(self._folder)
        self._count = 0
        #: Why the expression was not true, the last time.
        self.failure: str | None = None

    def after(self, turn: TurnReader) -> list[Remark]:
        edited = modules.changed(self._folder, self._stamps)
        if self._until:
            return self._evaluate(self._until, edited)
        if not edited:
            return []
        reload = action("Reload", Reload(SHOWN_SESSION, turn.number, edited))
        return [Remark(f"The kernel still has the old {', '.join(edited)}.", action=reload)]

    def complaint(self) -> str:
        return (
            f"This must be true in my kernel:\n{self._until}\n{self.failure}\nKeep working on it."
        )

    def _evaluate(self, expression: str, edited: list[str]) -> list[Remark]:
        from .evaluate import reload_modules, value_of

        self._count += 1
        passed, report = False, reload_modules(self._shell, edited)
        if not report:
            self._stamps = modules.stamps(self._folder)
            passed, report = value_of(self._shell, f"bool({expression}\n)")
        report = withhold(report, own_secrets() | server_tokens())
        # Only true or false goes back: the values stay in the kernel.
        self.failure = None if passed else report or "It is False."
        reloaded = f", with {', '.join(edited)} reloaded" if edited else ""
        text = f"Check {self._count} {'passed' if passed else 'failed'}{reloaded}: {expression}"
        return [Remark(text, "success" if passed else "warning", report)]


def _never_false(node: ast.expr) -> str:
    """What a check is that would pass whatever the agent did, and how to mend it."""
    match node:
        case ast.Constant(value=str()):
            return "a string. Use one kind of quote around it and the other inside, with no \\"
        case ast.Tuple(elts=[_, *_]):
            return "a tuple. Join its parts with `and`"
        case ast.GeneratorExp():
            return "a generator. Put it in all() or any()"
    return ""
