"""Times each feature at a usual size and at ten times that: `python -m tests.benchmarks.interfaces`.

Name cases to run only those. Each figure is the median of three samples, in seconds.
"""

import asyncio
import contextlib
import json
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import jupyter_acp
from tests.support.kernel import Kernel
from tests.support.mock import LOAD_AGENT, Mock, edit_call, open_view, view_call
from tests.support.server import Server

CASES = {}
BIN = Path(sys.executable).parent
WORDS = ["river", "**gauge**", "`flow`", "rose", "at", "night", "[a](https://example.org)", "3.5"]


def case(name, small):
    """Registers a generator that sets up, then yields the work to time."""

    def register(function):
        CASES[name] = (contextlib.contextmanager(function), (small, 10 * small))
        return function

    return register


def new_mock():
    return Mock(Path(uuid.uuid4().hex).absolute())


def draw(session, text, form="html"):
    """Send a prompt, and take every frame as a page or a terminal would."""
    turn, view = session.submit(text), uuid.uuid4().hex
    frame = open_view(session, view, turn, form)
    while not frame["done"]:
        frame = view_call(session, "view.next", view=view)
    view_call(session, "view.close", view=view)
    assert turn.stop_reason == "end_turn"


def reply_case(name, head, line):
    @case(f"reply: one {name}, lines", 500)
    def reply(size):
        rng, mock = random.Random(size), new_mock()
        text = head + "".join(line.format(*rng.choices(WORDS, k=6)) for _ in range(size))
        (mock.home / "reply").write_text(text)
        mock.play([["drip", "reply", 12]])
        with mock.start() as session:
            yield lambda: draw(session, "Go")


reply_case("paragraph", "", "{} {} {} {} {} {} ")
reply_case("code block", "```python\n", "value = call({!r}, {!r}, 12)  # {}\n")
reply_case("table", "|a|b|c|\n|-|-|-|\n", "|{} {}|{} {}|{} {}|\n")
reply_case("list", "", "- {} {} {} {} {} {}\n")


@case("diff of repetitive lines", 5000)
def diff(size):
    mock = new_mock()
    with mock.start() as session:

        def run():
            old = random.choices(["pass\n", "\n", "return x\n"], k=size)
            new = [line if random.random() > 0.02 else "changed\n" for line in old]
            mock.play(
                [
                    [
                        "update",
                        "tool_call",
                        {"toolCallId": "1", **edit_call("/a.py", "".join(old), "".join(new))},
                    ]
                ]
            )
            draw(session, "Go")

        yield run


@case("terminal output, MB", 10)
def terminal(size):
    mock = new_mock()
    command = f"yes 'a line of a long build log' | head -c {size}000000"
    mock.play([["terminal", {"command": command, "outputByteLimit": 100}]])
    with mock.start() as session:
        yield lambda: draw(session, "Go")


@case("Python API, chunks", 5000)
def python_api(size):
    with jupyter_acp.start(command=LOAD_AGENT) as session:
        yield lambda: session.prompt(f"load:stream chunks={size}").text


@case("the SDK's typed client, chunks", 5000)
def sdk(size):
    import acp

    class Collector(list):
        async def session_update(self, session_id, update, **_):
            self.append(update.content.text)

    prompt = [acp.schema.TextContentBlock(type="text", text=f"load:stream chunks={size}")]
    with asyncio.Runner() as runner:
        process = acp.spawn_agent_process(Collector(), *LOAD_AGENT)
        agent, _ = runner.run(process.__aenter__())
        runner.run(agent.initialize(protocol_version=1))
        session = runner.run(agent.new_session(cwd=os.getcwd(), mcp_servers=[])).session_id
        yield lambda: runner.run(agent.prompt(session_id=session, prompt=prompt))
        runner.run(process.__aexit__(None, None, None))


def magic_case(name, widget):
    @case(f"magic as {name}, chunks", 5000)
    def magic(size):
        with contextlib.closing(Kernel()) as kernel:
            kernel.ok(f"%acp start -- {shlex.join(LOAD_AGENT)}")
            client = kernel.client

            def follow_widget(message):
                content = message["content"]
                if target := content.get("data", {}).get("state", {}).get("_target"):
                    ask = {
                        "id": "1",
                        "method": "view.open",
                        "params": {"target": target, "view": uuid.uuid4().hex},
                    }
                    body = {
                        "comm_id": content["comm_id"],
                        "data": {"method": "custom", "content": ask},
                    }
                    client.shell_channel.send(client.session.msg("comm_msg", body))

            code = f"%acp ask load:stream chunks={size}"
            yield lambda: kernel.finish(
                kernel.send(code, cell="c" * widget), on_message=follow_widget
            )


magic_case("terminal text", False)
magic_case("a widget", True)


@case("CLI prompt, with start-up, chunks", 5000)
def cli(size):
    argv = [BIN / "jupyter-acp", "prompt", "--command", LOAD_AGENT[0], "--arg", LOAD_AGENT[1]]
    yield lambda: subprocess.run(
        [*argv, f"load:stream chunks={size}"], check=True, capture_output=True
    )


def follow(server, session, text):
    turn = server.acp("POST", f"sessions/{session}/turns", {"text": text})
    while not turn["stop_reason"]:
        turn = server.acp(
            "GET", f"sessions/{session}/turns/{turn['number']}", after=turn["version"]
        )


@case("HTTP prompt and follow, chunks", 5000)
def http(size):
    with Server(Path(uuid.uuid4().hex).absolute(), app="jupyter_server") as server:
        session = server.acp("POST", "sessions", {"command": LOAD_AGENT})["id"]
        yield lambda: follow(server, session, f"load:stream chunks={size}")


@case("100 other requests while sessions stream, sessions", 2)
def busy_server(size):
    with Server(Path(uuid.uuid4().hex).absolute(), app="jupyter_server") as server:
        for session in [
            server.acp("POST", "sessions", {"command": LOAD_AGENT})["id"] for _ in range(size)
        ]:
            server.acp(
                "POST", f"sessions/{session}/turns", {"text": "load:stream chunks=20000 rate=200"}
            )
        yield lambda: [server.call("GET", "api/status") for _ in range(100)]


def history_case(name, code):
    @case(f"{name}, in a new process, turns", 100)
    def history(size):
        mock = new_mock()
        (mock.home / "reply").write_text("Some **words** and `code`.\n\n" * 20)
        mock.play(
            [
                ["drip", "reply", 20],
                ["update", "tool_call", {"toolCallId": "1", **edit_call("/a.py")}],
            ]
        )
        build = f"s = start(command={mock.command})\nfor _ in range({size}): s.prompt('Go')\nprint(s.id)"
        session = in_new_process(build).strip()
        yield lambda: in_new_process(f"s = attach({session!r})\n{code}")


def in_new_process(code):
    return subprocess.check_output(
        [sys.executable, "-c", f"from jupyter_acp import attach, start\n{code}"], text=True
    )


history_case("reattach", "s.turns[-1].text")
history_case("resume and prompt", "s.prompt('More')")
history_case("export as HTML", "s.export('all.html')")


def frame_case(library):
    @case(f"@df of 10 columns in {library}, rows", 1_000_000)
    def frame(size):
        import numpy as np

        from jupyter_acp.client.summaries import summarize

        rng = np.random.default_rng(0)
        columns = {f"x{n}": rng.normal(size=size) for n in range(7)}
        columns |= {
            "count": rng.integers(0, 99, size),
            "when": np.arange(size).astype("datetime64[ms]"),
        }
        data = __import__(library).DataFrame(
            {**columns, "city": rng.choice(["Oslo", "Lima"], size)}
        )
        yield lambda: summarize(data)


frame_case("pandas")
frame_case("polars")


@case("map, prompts", 100)
def many(size):
    yield lambda: jupyter_acp.map(LOAD_AGENT, ["load:echo"] * size).values


def start_up():
    Path("empty.py").write_text("def load_ipython_extension(shell): pass")
    for name in ("empty", "jupyter_acp"):
        code = (
            "import IPython, time; shell = IPython.InteractiveShell.instance(); began = time.perf_counter();"
            f"shell.run_line_magic('load_ext', {name!r}); print(time.perf_counter() - began)"
        )
        seconds = statistics.median(
            float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5)
        )
        print(f"| %load_ext {name} | | {seconds:.3f} | | |")
    for args in (["--help"], ["acp", "--help"]):
        seconds = timed(
            lambda args=args: subprocess.run(
                [BIN / "jupyter", *args], capture_output=True, check=True
            )
        )
        print(f"| jupyter {' '.join(args)} | | {seconds:.3f} | | |")


def timed(work):
    samples = []
    for _ in range(3):
        began = time.perf_counter()
        work()
        samples.append(time.perf_counter() - began)
    return statistics.median(samples)


def main(wanted):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for kind in ("DATA", "CONFIG", "RUNTIME"):
            os.environ[f"JUPYTER_{kind}_DIR"] = scratch
        # Prompts here follow each other at once, and the wait for stragglers is not work.
        Path("jupyter_acp_config.json").write_text(
            json.dumps({"AcpConfig": {"late_update_wait": 0}})
        )
        print("| Case | Size | Seconds | At ten times | Growth |\n| --- | --: | --: | --: | --: |")
        for name, (prepare, sizes) in CASES.items():
            if not wanted or any(word in name for word in wanted):
                seconds = []
                for size in sizes:
                    with prepare(size) as work:
                        seconds.append(timed(work))
                small, large = seconds
                print(
                    f"| {name} | {sizes[0]:,} | {small:.3f} | {large:.3f} | {large / small:.1f} |",
                    flush=True,
                )
        if not wanted or "start-up" in wanted:
            start_up()


if __name__ == "__main__":
    main(sys.argv[1:])
