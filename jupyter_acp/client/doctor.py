"""Proves that an agent starts, or finds out why it does not."""

import time
from collections.abc import Sequence
from dataclasses import asdict

from .._version import __version__
from ..errors import AcpError
from ..transcript.values import Json
from .frontend import Frontend
from .opening import find_spec, prepare


def examine(frontend: Frontend, agent: str | None, command: Sequence[str] | None) -> Json:
    """`error` is None if the agent opened a session. No prompt is sent."""
    spec, link, began = find_spec(agent, command), frontend.link, time.monotonic()
    report: Json = {"agent": spec.id, "jupyter-acp": __version__, "error": None}
    report["host"] = "the Jupyter server" if link.on_server else "this process"
    try:
        launch = prepare(spec, None)
        report["command"] = launch.argv
        report |= link.call("agent.examine", launch=asdict(launch))
    except AcpError as error:
        report["error"] = str(error)
    return {**report, "seconds": round(time.monotonic() - began, 1)}


def report_text(report: Json) -> str:
    verdict = f"FAILED: {report['error']}" if report["error"] else "OK"
    rows = [f"{report['agent']}: {verdict}"]
    for name, value in report.items():
        if value and name not in ("agent", "error"):
            joiner = " " if name == "command" else ", "
            rows.append(f"  {name:<14}{joiner.join(value) if isinstance(value, list) else value}")
    return "\n".join(rows)
