"""`jupyter acp`, and the front ends that run in a terminal or in batch."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pexpect
import pytest
from mcp import Client, StdioServerParameters, types

from tests.support.acpx import BIN, acpx
from tests.support.mock import command_call, edit_call, prompt_cell, script, select


def acp(*args, stdin=""):
    return subprocess.run(
        [BIN / "jupyter", "acp", *args], input=stdin, capture_output=True, text=True
    )


def named(mock):
    return [
        "--command",
        mock.command[0],
        *(word for arg in mock.command[1:] for word in ("--arg", arg)),
    ]


def test_prompt_writes_the_reply_alone(mock, monkeypatch):
    done = acp(
        "prompt", *named(mock), "--arg", "-v", "--verbose", script(["think", "Hm"], ["say", "Hi"])
    )
    assert (done.returncode, done.stdout, "Hm" in done.stderr) == (0, "Hi\n", True)
    assert acp("prompt", *named(mock), stdin="\ufeffpiped $x\r\n").stdout == "piped $x\n"
    assert (
        json.loads(acp("prompt", *named(mock), "--json", "a", "-", stdin="b").stdout)["text"]
        == "a b"
    )
    monkeypatch.setenv("JUPYTER_ACP_AGENT", "demo")
    assert "I have no model" in acp("prompt", "hello").stdout


@pytest.mark.parametrize(
    ("step", "code"),
    [
        (["exit", 9], 1),
        (["fail", {"code": -32000, "message": "Log in"}], 3),
        (["ask", command_call("ls")], 4),
        (["end", {"stopReason": "refusal"}], 5),
    ],
)
def test_exit_codes(mock, step, code):
    done = acp("prompt", *named(mock), script(["say", "so far "], step))
    assert (done.returncode, done.stdout[:6], "Traceback" in done.stderr) == (code, "so far", False)


def test_agents_connect_sessions_and_doctor(mock):
    assert {"id": "demo", "installed": True}.items() <= json.loads(acp("agents", "--json").stdout)[
        -1
    ].items()
    name, session = acp("connect", *named(mock)).stdout.split()
    assert name == "mock"
    acp("prompt", "--session", session, "plum")
    assert acp("prompt", "--session", session, script(["recall"])).stdout == '["plum"]\n'
    assert [each["turn_count"] for each in json.loads(acp("sessions", "--json").stdout)] == [2]
    mock.offer(auth={"status": {}})
    mock.configure(results={"auth/status": {"state": "authenticated"}})
    report = json.loads(acp("doctor", *named(mock), "--json").stdout)
    assert (report["login"], report["error"]) == ("authenticated", None)
    assert "prompt.image" in report["capabilities"]
    mock.configure(at_start=[["stderr", "bad flag"], ["exit", 2]])
    failed = acp("doctor", *named(mock))
    assert (failed.returncode, "bad flag" in failed.stdout) == (1, True)
    assert acp("prompt", "--agent", "nobody", "hi").returncode == 2


@pytest.mark.parametrize(("flag", "made"), [("--approve-all", True), ("--deny-all", False)])
def test_serve_under_a_client_that_we_did_not_write(project, flag, made):
    done = acpx("--agent demo", flag, "exec", "Create a.txt with `hi`", cwd=project, env=os.environ)
    assert ("I wrote" if made else "not allowed") in done.stdout, done.stderr
    assert (project / "a.txt").exists() == made


def test_serve_under_the_protocols_own_sdk(mock, project):
    import acp as sdk

    mock.configure(session={"configOptions": [select("model", "model", "a", "b")]})
    seen = []

    class Editor:
        async def session_update(self, session_id, update, **_):
            seen.append(update.session_update)

    async def drive():
        program = [str(BIN / "jupyter-acp"), "serve", *named(mock)]
        async with sdk.spawn_agent_process(Editor(), *program, env=dict(os.environ)) as (agent, _):
            await agent.initialize(protocol_version=1)
            session = (await agent.new_session(cwd=str(project), mcp_servers=[])).session_id
            changed = await agent.set_config_option(
                config_id="model", session_id=session, value="b"
            )
            call = {"toolCallId": "1", **edit_call(project / "a.py")}
            plan = {"entries": [{"content": "Edit"}]}
            text = script(["update", "plan", plan], ["update", "tool_call", call], ["sleep", 60])
            turn = asyncio.ensure_future(
                agent.prompt(
                    session_id=session, prompt=[sdk.schema.TextContentBlock(type="text", text=text)]
                )
            )
            while "tool_call" not in seen:
                await asyncio.sleep(0.05)
            await agent.cancel(session_id=session)
            return changed.config_options[0].current_value, (await turn).stop_reason

    assert asyncio.run(drive()) == ("b", "cancelled")
    assert "plan" in seen


@pytest.mark.parametrize("how", ["rule", "person", "nobody"])
def test_mcp_offers_the_runner_to_any_client(project, how):
    async def answer(context, params):
        assert "+hi" in params.message
        return types.ElicitResult(action="accept", content={"option": "allow"})

    async def delegate():
        args = ["mcp", "--delegates", "demo", *(["--allow", "edit"] * (how == "rule"))]
        server = StdioServerParameters(
            command=str(BIN / "jupyter-acp"), args=args, env=dict(os.environ)
        )
        person = {"elicitation_callback": answer, "mode": "legacy"} if how == "person" else {}
        async with Client(server, **person) as client:
            arguments = {"action": "start", "runner": "demo", "message": "Create a.txt with `hi`"}
            return json.loads((await client.call_tool("acp_runner", arguments)).content[0].text)

    report = asyncio.run(delegate())
    assert (report["status"], (project / "a.txt").exists()) == ("end_turn", how != "nobody")
    assert ("--allow edit:a.txt" in report.get("denied", "")) == (how == "nobody")


@pytest.mark.parametrize(
    "program", [["ipython", "--simple-prompt"], ["jupyter-console", "--simple-prompt"]]
)
def test_terminal_front_ends(mock, program):
    mock.play([["say", "streamed"], ["wait_for", "go"], ["ask", edit_call("/a.py")]])
    env = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}
    with pexpect.spawn(
        str(BIN / program[0]), program[1:], encoding="utf-8", timeout=60, env=env, use_poll=True
    ) as shell:
        for line in ("%load_ext jupyter_acp", f"%acp start {mock.line}", "%acp ask what is df?"):
            shell.expect(r"In \[\d+\]")
            shell.sendline(line)
        shell.expect("streamed")
        mock.release("go")
        shell.expect_exact("\x1b[32m+a = 2")
        shell.expect("Choose 1-3")
        shell.sendline("1")
        shell.expect("ANSWER=approved")
        shell.expect(r"In \[\d+\]")
        shell.sendline("exit")
        shell.expect(pexpect.EOF)
    assert mock.prompts == ["what is df?"]


def test_nbconvert_and_papermill_get_one_final_output(mock):
    cell = prompt_cell(["say", "**bold** <script>1</script>"], ["ask", edit_call("a.py")])
    for name, rule in (("allowed", "--allow edit"), ("asks", "")):
        cells = [f"%load_ext jupyter_acp\n%acp start {rule} {mock.line}", cell]
        nbformat.write(
            nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)]),
            f"{name}.ipynb",
        )

    def run(*args):
        return subprocess.run(
            [sys.executable, "-m", *args], capture_output=True, text=True, timeout=90
        )

    assert (
        run("papermill", "-k", "python3", "-l", "python", "allowed.ipynb", "out.ipynb").returncode
        == 0
    )
    (output,) = nbformat.read("out.ipynb", 4).cells[1].outputs
    assert "+a = 2" in output.data["text/plain"]
    assert (
        run("nbconvert", "--execute", "--to", "html", "--no-input", "allowed.ipynb").returncode == 0
    )
    page = Path("allowed.html").read_text()
    assert "<strong>bold</strong> &lt;script&gt;" in page
    failed = run("nbconvert", "--execute", "--to", "html", "asks.ipynb")
    assert (failed.returncode, "--allow edit:a.py" in failed.stderr) == (1, True)
