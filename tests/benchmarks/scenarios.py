"""What is measured in the browser."""

import asyncio
import contextlib
import math
import statistics
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from tests.benchmarks.pages import Session
from tests.benchmarks.servers import Metrics, rss_mb


def percentile(values: list[float], percent: int) -> float:
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


async def echo(session: Session, turns: int) -> Metrics:
    """From the key press that submits to the reply's end in the document."""
    delays = []
    for _ in range(turns):
        end = await session.wait_for(f"END-{await session.submit('echo')}")
        delays.append(end - await session.last_input())
        await session.settle()
    return {"submit_to_end_ms": statistics.median(delays) * 1000}


async def burst(session: Session, workload: str) -> Metrics:
    """From the agent's receipt of the prompt to the reply's end in the document."""
    tag = await session.submit(workload)
    end = await session.wait_for(f"END-{tag}")
    return {"prompt_to_end_s": end - session.server.agent_events("prompt", tag)[0]["t"]}


async def paced(session: Session, chunks: int, rate: int) -> Metrics:
    """How far the document trails an agent that streams at a steady rate."""
    tag = await session.submit(f"stream chunks={chunks} rate={rate}")
    end = await session.wait_for(f"END-{tag}")
    seen: Metrics = await session.page.evaluate("benchProbe.seen")
    start = session.server.agent_events("prompt", tag)[0]["t"]
    marks = session.server.agent_events("mark", tag)
    # Lag runs from when a marker was due, not sent: a client that reads slowly blocks the
    # agent's writes, and would otherwise be excused the delay it caused.
    due = {m["marker"]: start + int(m["marker"].rstrip(".").split("-")[-1]) / rate for m in marks}
    lags = [seen.get(marker, end) - when for marker, when in due.items()]
    return {
        "lag_p50_ms": percentile(lags, 50) * 1000,
        "lag_p95_ms": percentile(lags, 95) * 1000,
        "marks_unseen": len(due.keys() - seen.keys()),
    }


async def permission(session: Session, rounds: int) -> Metrics:
    """From the agent's request to a usable button, and from the click to the agent's receipt."""
    await session.page.evaluate("css => { benchProbe.button = css }", session.driver.allow_button)
    tag = await session.submit(f"permission rounds={rounds}")
    shown, clicked = [], []
    for index in range(rounds):
        shown.append(await session.wait_for(f"ASK-{tag}-{index}"))
        await session.driver.allow(session.page)
        clicked.append(await session.last_input())
    await session.wait_for(f"END-{tag}")
    asked, answered = (session.server.agent_events(name, tag) for name in ("asked", "answered"))
    if [each["answer"] for each in answered] != ["yes-7f"] * rounds:
        raise RuntimeError(f"the agent got the wrong answers: {answered}")
    to_button = [when - each["t"] for each, when in zip(asked, shown, strict=True)]
    to_agent = [each["t"] - when for each, when in zip(answered, clicked, strict=True)]
    return {
        "asked_to_button_ms": statistics.median(to_button) * 1000,
        "click_to_answered_ms": statistics.median(to_agent) * 1000,
    }


async def long_notebook(session: Session, turns: int) -> Metrics:
    """Saving and opening a notebook of finished turns, each with text, code and a diff."""
    page, panel = session.page, "jupyterapp.shell.currentWidget"
    sources = [
        f"%%acp\nload:{'stream chunks=200' if n % 2 else 'diff lines=100'} seed={n}"
        for n in range(turns)
    ]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    await page.evaluate(f"cells => {panel}.model.sharedModel.insertCells(2, cells).length", cells)
    await page.evaluate(f"{panel}.content.activeCellIndex = 2")
    await page.evaluate("jupyterapp.commands.execute('notebook:run-all-below')")
    await session.settle()
    began = time.monotonic()
    await page.evaluate(f"{panel}.context.save()")
    saved = time.monotonic()
    await page.evaluate(f"{panel}.dispose()")
    await session.settle()
    closed = time.monotonic()
    await page.evaluate(
        "jupyterapp.commands.execute('docmanager:open', {path: 'bench.ipynb'}).then(w => w.revealed)"
    )
    await page.locator(".jp-acp-turn").first.wait_for()
    size = (session.server.root / "bench.ipynb").stat().st_size
    return {"save_s": saved - began, "open_s": time.monotonic() - closed, "file_mb": size / 1e6}


@dataclass(frozen=True)
class Scenario:
    run: Callable[[Session], Awaitable[Metrics]]
    #: A workload that runs first, unmeasured, to give the conversation a history.
    history: str | None = None


SCENARIOS = {
    "echo": Scenario(partial(echo, turns=5)),
    "stream-500": Scenario(partial(burst, workload="stream chunks=500")),
    "stream-5000": Scenario(partial(burst, workload="stream chunks=5000")),
    "stream-50000": Scenario(partial(burst, workload="stream chunks=50000")),
    "paced-2000": Scenario(partial(paced, chunks=2000, rate=200)),
    "tools-300": Scenario(partial(burst, workload="tools calls=300")),
    "diff-5000": Scenario(partial(burst, workload="diff lines=5000")),
    "permission-10": Scenario(partial(permission, rounds=10)),
    "paced-after-tools": Scenario(partial(paced, chunks=2000, rate=200), "tools calls=100"),
}
#: These apply to this project alone, and run only when named.
NOTEBOOKS = {f"notebook-{n}": Scenario(partial(long_notebook, turns=n)) for n in (20, 200)}


async def measure(session: Session, scenario: Scenario, cap_s: float) -> Metrics:
    """One sample. A turn that hits the cap has no latency, only its costs up to that point."""
    if scenario.history:
        async with asyncio.timeout(cap_s):
            await burst(session, scenario.history)
            await session.settle()
    before = {**await session.page_counters(), **session.process_counters()}
    metrics: Metrics = {}
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(cap_s):
            metrics = await scenario.run(session)
            await session.settle()
    metrics["timed_out"] = int(not metrics)
    after = {**session.process_counters(), **await session.page_counters()}
    return {
        **metrics,
        **{name: value - before[name] for name, value in after.items() if name in before},
        "server_rss_mb": rss_mb([session.server.process]),
        "kernel_rss_mb": rss_mb(session.server.kernels()),
    }
