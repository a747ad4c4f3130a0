"""A client open in a browser, with a probe in the page."""

import asyncio
import contextlib
import itertools
import os
import shlex
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.async_api import CDPSession, Page, Playwright
from playwright.async_api import Error as PlaywrightError

from tests.benchmarks.drivers import Driver
from tests.benchmarks.servers import (
    START_TIMEOUT_S,
    STEP_TIMEOUT_S,
    Metrics,
    Server,
    cpu_seconds,
    write,
)

CHROMIUM_ARGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
)

PROBE = Path(__file__).with_name("probe.js").read_text()

# Playwright always enables DevTools' Network domain, which makes the page copy each websocket
# frame to Playwright and so taxes a client for its traffic a second time. This launcher sits on
# the DevTools command pipe (descriptor 3) and leaves that domain off.
LAUNCHER = r"""
import os, subprocess, sys, threading
source, (reader, writer) = os.dup(3), os.pipe()
os.dup2(reader, 3)

def relay(pending=b""):
    with open(writer, "wb") as commands:
        while data := os.read(source, 1 << 16):
            whole, end, pending = (pending + data).rpartition(b"\0")
            commands.write(whole.replace(b'"Network.enable"', b'"Network.disable"') + end)
            commands.flush()

threading.Thread(target=relay, daemon=True).start()
os._exit(subprocess.call(sys.argv[1:], pass_fds=(3, 4)))
"""


@dataclass
class Session:
    """One client, open in a browser."""

    driver: Driver
    server: Server
    page: Page
    devtools: CDPSession
    tags: Iterator[int]

    async def submit(self, workload: str) -> str:
        """Start a turn and return its tag. Tags have one width, so none is another's prefix."""
        tag = f"t{next(self.tags):04}"
        await self.driver.submit(self.page, f"load:{workload} tag={tag}")
        return tag

    async def wait_for(self, marker: str) -> float:
        """When `marker` first entered the document."""
        return float(await self.page.evaluate("key => benchProbe.waitFor(key)", marker))

    async def last_input(self) -> float:
        return float(await self.page.evaluate("benchProbe.lastInput"))

    async def settle(self) -> None:
        """Wait for half a second with no websocket message and no long task."""
        await self.page.evaluate("benchProbe.settle()")

    def process_counters(self) -> Metrics:
        harness = psutil.Process()
        playwright = [child for child in harness.children() if child != self.server.process]
        return {
            "server_cpu_s": cpu_seconds([self.server.process]),
            "kernel_cpu_s": cpu_seconds(self.server.kernels()),
            "harness_cpu_s": cpu_seconds([harness, *playwright]),
        }

    async def page_counters(self) -> Metrics:
        """Empty if the page is too busy to answer, or has crashed."""
        with contextlib.suppress(TimeoutError, PlaywrightError):
            async with asyncio.timeout(STEP_TIMEOUT_S):
                totals: Metrics = await self.page.evaluate("benchProbe.totals")
                reply = await self.devtools.send("Performance.getMetrics")
                values = {each["name"]: each["value"] for each in reply["metrics"]}
                return {**totals, "main_thread_cpu_s": values["TaskDuration"]}
        return {}


@contextlib.asynccontextmanager
async def open_page(playwright: Playwright, chromium: str, scratch: Path) -> AsyncIterator[Page]:
    launcher = scratch / "chromium"
    command = shlex.join([sys.executable, "-c", LAUNCHER, chromium])
    write(launcher, f'#!/bin/sh\nexec {command} "$@"\n')
    launcher.chmod(0o700)
    browser = await playwright.chromium.launch(
        executable_path=launcher,
        args=CHROMIUM_ARGS,
        env={"PATH": os.defpath, "HOME": str(scratch)},
        timeout=START_TIMEOUT_S * 1000,
    )
    try:
        page = await browser.new_page(viewport={"width": 1400, "height": 900})
        page.set_default_timeout(START_TIMEOUT_S * 1000)
        await page.add_init_script(PROBE)
        yield page
    finally:
        # If this fails, Playwright kills the browser when it exits.
        with contextlib.suppress(Exception):
            await asyncio.wait_for(browser.close(), START_TIMEOUT_S)


@contextlib.asynccontextmanager
async def open_session(
    playwright: Playwright, chromium: str, driver: Driver, venv: Path
) -> AsyncIterator[Session]:
    """Start a server and a browser, open the client, and warm it up with one turn."""
    async with contextlib.AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        server = Server(venv, scratch)
        driver.configure(server)
        stack.enter_context(server.running())
        page = await stack.enter_async_context(open_page(playwright, chromium, scratch))
        async with asyncio.timeout(START_TIMEOUT_S):
            devtools = await page.context.new_cdp_session(page)
            await devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
            session = Session(driver, server, page, devtools, itertools.count())
            await driver.open(page, server)
            await session.settle()
            await session.wait_for(f"END-{await session.submit('echo')}")
            await session.settle()
        yield session
