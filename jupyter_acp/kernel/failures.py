"""Remembers the cells that failed, for `@error` and `%acp fix`."""

import sys
import traceback
from functools import cache
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from ..errors import AcpError

_KEPT = 50


class Failures:
    def __init__(self) -> None:
        #: By execution count, each cell's source and traceback.
        self.by_count: dict[int, tuple[str, str]] = {}

    def note(self, result: Any) -> None:
        """IPython's `post_run_cell` hook."""
        error = result and (result.error_before_exec or result.error_in_exec)
        if isinstance(error, Exception) and not isinstance(error, AcpError):
            self.by_count[result.execution_count] = (result.info.raw_cell, _format(error))
            if len(self.by_count) > _KEPT:
                del self.by_count[next(iter(self.by_count))]

    def last(self) -> str | None:
        if self.by_count:
            source, report = next(reversed(self.by_count.values()))
            return f"This cell:\n{source}\n\nfailed with:\n{report}"
        error = getattr(sys, "last_value", None)  # From before the extension was loaded.
        usable = isinstance(error, Exception) and not isinstance(error, AcpError)
        return _format(error) if error and usable else None


@cache
def failures_of(shell: InteractiveShell) -> Failures:
    failures = Failures()
    shell.events.register("post_run_cell", failures.note)
    return failures


def _format(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [each for each in report.stack if "interactiveshell" not in each.filename]
    return "".join(report.format())
