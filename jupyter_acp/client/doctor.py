"""Proves that an agent starts, or finds out why it does not."""

import msgspec

from ..wire.commands import Examine
from ..wire.results import Report
from .frontend import Frontend


def examine(frontend: Frontend, agent: str | None, command: list[str] | None) -> Report:
    return frontend.link.call(Examine(agent, command, frontend.origin()))


def report_text(report: Report) -> str:
    rows = [f"{report.agent}: {f'FAILED: {report.error}' if report.error else 'OK'}"]
    for name, value in msgspec.to_builtins(report).items():
        if value and name not in ("agent", "error"):
            joiner = " " if name == "command" else ", "
            rows.append(f"  {name:<14}{joiner.join(value) if isinstance(value, list) else value}")
    return "\n".join(rows)
