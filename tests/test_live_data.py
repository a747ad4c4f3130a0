"""`@` references, the kernel tools and `--until`, in real kernels."""

import asyncio
import json
import os
import re
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import requests
from mcp import Client, StdioServerParameters

from jupyter_acp.client.summaries import summarize
from tests.support.mock import prompt_cell, script
from tests.support.waiting import until


def python(code, *more):
    return ["tool", "run_python", {"code": code}, *more]


def attached(mock):
    blocks = mock.received("session/prompt")[-1]["prompt"][1:]
    return [b.get("resource", b).get("text") or b["type"] for b in blocks]


def test_names_are_attached_and_other_at_signs_are_left_alone(kernel, mock, project):
    (project / "etl").mkdir()
    (project / "etl/load.py").write_text("FILE")
    (project / "my notes.txt").write_text("NOTES")
    kernel.ok(f"%acp start {mock.line}")
    kernel.ok(
        "import types\nfrom functools import cache\nobj = types.SimpleNamespace(attr=[1, 2])\ndef clean(x):\n    return x"
    )
    kernel.ok("6 * 7")
    kernel.run("1 / 0")
    text = 'See @obj.attr, (@clean) and @etl/load.py. Also @"my notes.txt", @cell:4, @error and @obj.attr?'
    kernel.ok(f"%%acp\n{text}")
    found = attached(mock)
    assert found[:4] == [
        "list of 2 items\n[1, 2]",
        "def clean(x):\n    return x\n",
        "FILE",
        "NOTES",
    ]
    assert found[4] == "6 * 7\n--- result\nint\n42"
    assert "1 / 0" in found[5]
    assert "ZeroDivisionError" in found[5]
    assert (len(found), mock.prompts[-1]) == (6, text)
    text = "me@obj.com @types/node @property @cache `@obj`\n```\n@obj\n```\n@clean\ndef f(): ...\na @ b @nothing"
    shown = kernel.ok(f"%%acp\n{text}")
    assert (attached(mock), mock.prompts[-1]) == ([], text)
    assert (shown.count("matches no"), "@nothing matches no variable" in shown) == (1, True)
    kernel.ok("%acp fix quickly")
    assert "ZeroDivisionError" in attached(mock)[0]
    kernel.ok("import matplotlib.pyplot as plt; fig, ax = plt.subplots()")
    kernel.ok("%acp ask @fig @above")
    assert attached(mock)[0] == "image"
    assert "plt.subplots" in attached(mock)[1]


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frames_summary_is_right_and_bounded(library):
    text = summarize(library.DataFrame({"t": [1.0, None, 4.0], "city": ["Oslo", None, "x" * 9999]}))
    assert "3 rows x 2 columns" in text
    assert "nulls 1, min 1, mean 2.5, std 2.121320344, max 4" in text
    assert "Oslo" in text
    assert len(text) < 600
    assert "0 rows x 0 columns" in summarize(library.DataFrame())
    values = np.arange(10_000_000, dtype=float)
    values[7] = -1
    large = summarize(library.DataFrame({"v": values}))
    assert "10,000,000 rows" in large
    assert "nulls 0, min -1, mean ~" in large
    assert "max 9999999" in large
    assert "940 more columns" in summarize(library.DataFrame({f"c{n}": [n] for n in range(1000)}))


def test_an_arrays_summary():
    assert "shape (2, 2), float64\nNaN 1, min 1, mean 2" in summarize(
        np.array([[1, 2], [3, np.nan]])
    )


def test_the_agents_code_runs_in_the_namespace_and_leaves_history_alone(either_kernel, mock):
    kernel = either_kernel
    kernel.ok(
        f"%acp start --allow run_python {mock.line}\nimport numpy\nsecret = numpy.full((2, 3), 8128)"
    )
    kernel.ok("'last'")
    mock.play(
        [
            ["tool", "tools/list", {}],
            ["tool", "list_variables", {}],
            python("print('out'); made = secret.sum()\nint(made)"),
            python("import asyncio\nawait asyncio.sleep(0.01, 'awaited')"),
            python("import matplotlib.pyplot as plt\nplt.plot([1, 2]);"),
            python("import os; os.system('echo from-a-child');"),
            python("1 / 0"),
            python("input()"),
            python("raise SystemExit"),
            ["tool", "run_python", {}],
        ]
    )
    result = kernel.run("%acp ask -o t go", attended=False)
    assert (result.status, result.of("stream", "error")) == ("ok", [])
    assert '<img class="jp-acp-image"' in result.of("display_data")[0]["data"]["text/html"]
    listed, *results = re.split("RESULT=(?:Output:)?", kernel.ok("print(t.text)"))
    assert listed.startswith("TOOLS=list_variables,run_python The user")
    assert "lacks read_notebook, insert_cell" in listed
    assert "secret: numpy.ndarray, shape (2, 3)" in results[0]
    assert "8128" not in results[0]
    assert [each.strip() for each in results[1:5]] == [
        "out\n48768",
        "'awaited'",
        "[image]",
        "from-a-child",
    ]
    assert "ZeroDivisionError" in results[5]
    assert "evaluate.py" not in results[5]
    assert "cannot ask for input" in results[6]
    assert "ERROR='code' is a required property" in results[7]
    assert kernel.ok("print(made, _, len(In), list(Out))") == "48768 last 7 [3]\n"


def test_the_agents_code_runs_when_the_kernel_is_idle_or_awaiting(either_kernel, mock):
    kernel = either_kernel
    kernel.ok(f"%acp start --allow notebook {mock.line}")
    kernel.ok(
        prompt_cell(
            ["wait_for", "go"], python("open('ran', 'w').write(state)"), options="--background -o t"
        )
    )
    busy = kernel.send(
        f"import time; state = 'mid'; open({str(mock.home / 'go')!r}, 'w'); time.sleep(3); state = 'done'"
    )
    kernel.finish(busy)
    assert until(lambda: Path("ran").exists() and Path("ran").read_text()) == "done"
    assert "Output:\n3" in kernel.ok(
        f"print((await t.session.submit({script(python('1 + 2'))!r})).text)"
    )


@pytest.mark.parametrize(
    "code", ["import time; time.sleep(600)", "import asyncio; await asyncio.sleep(600)"]
)
def test_an_interrupt_stops_the_agents_code_and_the_turn(either_kernel, mock, code):
    kernel = either_kernel
    kernel.ok(f"%acp start --allow all {mock.line}")
    sent = kernel.send(
        prompt_cell(python(f"open('began', 'w')\n{code}"), ["sleep", 60], options="-o t")
    )
    until(lambda: os.path.exists("began"))
    kernel.manager.interrupt_kernel()
    assert kernel.finish(sent).status == "error"
    assert kernel.ok("print(t.wait().stop_reason)") == "cancelled\n"


def test_the_gate_asks_remembers_and_is_revoked(kernel, mock):
    kernel.ok(f"%acp start {mock.line}\nn = 0")
    twice = prompt_cell(python("n += 1"), python("n += 1"))
    shown = kernel.ok(twice, typed=["4", "1"])
    assert "```python\nn += 1\n```" in shown
    assert "ERROR=The user did not allow this." in shown
    kernel.ok(twice, typed=["2"])
    kernel.ok(twice, typed=["3"])
    assert "as granted for this session" in kernel.ok(twice)
    assert kernel.ok("%acp revoke") == "Revoked run_python.\n"
    kernel.ok(twice, typed=["4", "4"])
    assert kernel.ok("n") == "7"


def test_the_agents_own_question_grants_only_that_very_call_once(kernel, mock):
    kernel.ok(f"%acp start {mock.line}\nran = []")
    code = "ran.append(1)"
    named = {"name": "mcp__jupyter__run_python", "rawInput": {"code": code}}
    titled = {"title": "mcp__jupyter__run_python", "rawInput": {"code": code}}
    assert kernel.ok(prompt_cell(["ask", named], python(code)), typed=["1"]).count("asks:") == 1
    for steps in (
        [["ask", named], python("ran.append(2)")],
        [["ask", titled], python(code)],
        [["ask", named], python(code), python(code)],
    ):
        assert kernel.ok(prompt_cell(*steps), typed=["1", "4"]).count("asks:") == 2
    assert kernel.ok("ran") == "[1, 1]"


def test_code_whose_caller_gave_up_never_runs(kernel, mock):
    kernel.ok(f"%acp start {mock.line}")
    kernel.ok(prompt_cell(python("ran = True", 1), ["wait_for", "go"], options="--background -o t"))
    until(lambda: "GAVE-UP" in kernel.ok("print(t.text)"))
    until(lambda: "status     running" in kernel.ok("%acp status"))
    assert "No request is open" in kernel.run("%acp respond allow").error
    assert kernel.ok("'ran' in dir()") == "False"


def test_a_token_opens_only_its_own_sessions_tools(kernel, mock):
    kernel.ok(f"%acp start --allow all {mock.line}")
    kernel.ok(
        prompt_cell(
            ["ask", {}, [{"optionId": "a", "name": "A", "kind": "allow_always"}]],
            options="--background",
        )
    )
    mock.offer(mcpCapabilities={})
    kernel.ok(f"%acp start --allow all {mock.line.replace('mock', 'idle', 1)}")
    http, stdio = (each["mcpServers"][0] for each in mock.received("session/new"))
    env = {each["name"]: each["value"] for each in stdio["env"]}

    async def through_the_bridge():
        bridge = StdioServerParameters(command=stdio["command"], args=stdio["args"], env=env)
        async with Client(bridge) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            return names, (await client.call_tool("run_python", {"code": "1"})).content[0].text

    names, refusal = asyncio.run(through_the_bridge())
    assert (names, "only while you are answering" in refusal) == (
        ["list_variables", "run_python"],
        True,
    )
    web = requests.Session()
    web.trust_env = False
    own = {"Authorization": http["headers"][0]["value"]}
    assert (
        web.post(http["url"], json={}, headers={"Authorization": "Bearer guess"}).status_code == 403
    )
    (host,) = Path(os.environ["JUPYTER_RUNTIME_DIR"], "acp").glob("*.json")
    with socket.create_connection(("127.0.0.1", json.loads(host.read_text())["port"])) as private:
        private.sendall(own["Authorization"][7:].encode().ljust(64))
        assert private.recv(1) == b""
    kernel.ok("%acp close mock")
    assert web.post(http["url"], json={}, headers=own).status_code == 403


def test_until_reloads_checks_and_gives_up(kernel, mock, project):
    (project / "etl.py").write_text("def clean():\n    return 1\n")
    kernel.ok(f"%acp start {mock.line}\nfrom etl import clean")
    mock.play(*([["write_file", "etl.py", f"def clean():\n    return {n}\n"]] for n in ("x", 2, 3)))
    shown = kernel.ok('%%acp --until "clean() == 3"\nFix it')
    assert shown.count("failed, with etl reloaded") == 2
    assert "Check 3 passed" in shown
    assert "NameError" in mock.prompts[1]
    assert "It is False" in mock.prompts[2]
    assert (
        "still fails after 2 turns"
        in kernel.run('%%acp --until "clean() == 4" --max-turns 2\nMore').error
    )
    assert "not a Python expression" in kernel.run('%%acp --until "a ="\nMore').error
    assert len(mock.prompts) == 5
