"""One scenario on every agent, and what only some of them can do."""

import contextlib
import json
import time

import pytest

import jupyter_acp
from jupyter_acp.transcript import settings
from tests.install import require
from tests.real_agents import AGENTS, CACHE, ScriptedModel, installed
from tests.support import schema
from tests.support.kernel import Kernel
from tests.support.waiting import alive, until

pytestmark = pytest.mark.filterwarnings("error:.*(resumed|refused|not restored)")


def check_what_we_sent(session):
    asked = {}
    for source, line in session.call("session.log")["protocol"]:
        if source == "noise" or len(line) > 3900:  # The trace cuts long lines.
            continue
        message = json.loads(line)
        method = message.get("method")
        if source == "agent" and method:
            asked[message.get("id")] = method
        elif source == "client" and method not in (None, "session/set_model"):
            schema.validate(
                method, "Request" if "id" in message else "Notification", message["params"]
            )
        elif source == "client" and "result" in message:
            schema.validate(asked[message["id"]], "Response", message["result"])


@pytest.mark.parametrize("name", AGENTS)
def test_reason_read_edit_reject_cancel_switch_and_load(bench):
    file, model, tools = bench.project / "hello.py", bench.model, bench.tools
    file.write_text('# pelican\nprint("hello")\n')
    edit = tools.edit(str(file), 'print("hello")', 'print("goodbye")')
    with bench.start() as session:
        bench.answer = "allow_once"
        model.play(
            [
                {"reasoning": "Look first.", "tools": [tools.read(str(file))]},
                {"tools": [edit]},
                {"text": "Edited."},
            ]
        )
        turn = session.prompt("Remember the heron.")
        assert ("Look first." in turn.thoughts, turn.text.strip()) == (True, "Edited.")
        assert "pelican" in model.main_requests[1].text
        assert "goodbye" in file.read_text()
        assert any("goodbye" in diff.new_text for diff in bench.requests[-1].tool_call.diffs)
        assert '+print("goodbye")' in turn._repr_mimebundle_()["text/plain"]

        (request,) = bench.attempt("reject_once", tools.shell("touch rejected.txt"))
        assert "touch rejected.txt" in request.tool_call.command
        assert (request.tool_call.kind, (bench.project / "rejected.txt").exists()) == (
            "execute",
            False,
        )
        assert not session.turns[-1].cancelled

        model.play([{"text": "tick " * 500, "delay": 0.1}])
        turn = session.submit("Count slowly.")
        until(lambda: "tick" in turn.text, 60)
        turn.cancel()
        assert turn.wait(30).stop_reason == "cancelled"

        before = model.main_requests[0]
        current = settings.lookup(session.state.settings, "model")
        others = [
            c["value"]
            for c in current["choices"]
            if c["value"] not in (current["value"], "auto", "default")
        ]
        session.set(model=(chosen := others[:2][-1] if others else current["value"]))
        check_what_we_sent(session)

        pid = session.pid
        session.stop()
        assert not alive(pid)
        model.play([{"text": "Back."}] * 2)  # Codex first compacts for the new model.
        assert session.prompt("Still there?").text.strip() == "Back."
        after = model.main_requests[-1]
        assert "Remember the heron." in after.text
        assert settings.lookup(session.state.settings, "model")["value"] == chosen
        assert (
            (after.path, after.body.get("model")) != (before.path, before.body.get("model"))
        ) == bool(others)
        assert bench.attempt("reject_once", tools.shell("touch rejected.txt"))
        check_what_we_sent(session)


@pytest.mark.parametrize("name", ["opencode", "claude", "codex", "kimi", "hermes"])
def test_a_fork_has_the_conversation_and_still_asks(bench):
    with bench.start() as session:
        bench.model.play([{"text": "Noted."}])
        session.prompt("Remember the heron.")
        with session.fork("branch") as bench.session:
            assert bench.attempt("reject_once", bench.tools.shell("touch x"))
            assert "Remember the heron." in bench.model.main_requests[-1].text
        assert session.state.agent_session in [
            each["sessionId"] for each in session.call("agent.sessions")
        ]


@pytest.mark.parametrize("name", AGENTS)
def test_a_reused_process_gives_each_item_a_fresh_conversation(bench):
    bench.model.play([{"text": "One."}, {"text": "Two."}])
    with bench.environment():
        results = jupyter_acp.map(
            bench.name, ["The heron.", "The stork."], concurrency=1, cwd=bench.project
        )
        assert len(jupyter_acp.sessions(closed=True)) == 1
    assert [each.strip() for each in results.values] == ["One.", "Two."]
    assert "The heron." not in bench.model.main_requests[-1].text


@pytest.mark.parametrize("name", [name for name in AGENTS if name != "pi"])
def test_the_agent_runs_code_in_the_kernel(bench, monkeypatch):
    bench.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"  # Or it ignores every MCP server.
    call = bench.tools.mcp("jupyter", "run_python", {"code": "made = 8128; made + 1"})
    monkeypatch.chdir(bench.project)
    with bench.environment(), contextlib.closing(Kernel()) as kernel:
        kernel.ok(f"%acp start {bench.name} --allow run_python,other")
        bench.model.play([{"tools": [call]}, {"text": "Done."}])
        shown = kernel.ok("%acp ask Go.", attended=False)
        assert (kernel.ok("made"), shown.count("• ")) == ("8128", 1), shown
    assert "8129" in bench.model.main_requests[-1].text


@pytest.mark.parametrize("name", ["claude", "codex", "kimi"])
def test_a_question_arrives_as_a_form(bench):
    with bench.start(allow="all") as session:
        bench.model.play(
            [
                {"tools": [bench.tools.question("Which?", ["pandas", "polars"])]},
                {"text": "OK.", "delay": 0.5},
                {"text": "OK."},
            ]
        )
        turn = session.submit("Ask me.")
        (form,) = until(lambda: session.pending, 60)
        form.respond("accept", {next(iter(form.schema["properties"])): "polars"})
        turn.wait(60)
    assert "polars" in json.dumps(
        bench.model.main_requests[-1].body.get(
            "messages", bench.model.main_requests[-1].body.get("input")
        )[-1]
    )


@pytest.mark.parametrize("name", ["opencode"])
def test_opencode_delegates_to_codex(bench):
    require(installed("codex"), "codex")
    file, codex = bench.project / "a.txt", AGENTS["codex"]
    file.write_text("old\n")
    with ScriptedModel() as second:
        theirs = codex.launch(CACHE, bench.root / "home", second.url, ask=False).env
        bench.env = {**theirs, **bench.env, "PATH": f"{bench.env['PATH']}:{theirs['PATH']}"}
        second.play(
            [{"tools": [codex.tools.edit(str(file), "old", "new")]}, {"text": "Codex did it."}]
        )
        task = {"action": "start", "runner": "codex", "message": "Change a.txt."}
        with bench.start(delegates="codex") as session:
            (request,) = bench.attempt("allow_once", bench.tools.mcp("jupyter", "acp_runner", task))
            assert "Codex did it." in session.turns[0]._repr_mimebundle_()["text/html"]
    assert (request.tool_call.diffs[0].path, file.read_text()) == (str(file), "new\n")
    assert "Codex did it." in bench.model.main_requests[-1].text


@pytest.mark.parametrize(("name", "runs"), [("opencode", True), ("kimi", False)])
def test_an_answer_that_takes_over_a_minute(bench, monkeypatch, runs):
    """Progress reports keep opencode's call alive. Kimi gives up, and then nothing may run."""
    monkeypatch.chdir(bench.project)
    with bench.environment(), contextlib.closing(Kernel()) as kernel:
        kernel.ok(f"%acp start {bench.name} --allow other")
        call = bench.tools.mcp("jupyter", "run_python", {"code": "made = 1"})
        bench.model.play([{"tools": [call]}, {"text": "tick " * 60, "delay": 0.2}])
        kernel.ok("%acp ask --background -o turn Go.")
        until(lambda: "Run Python" in kernel.ok("%acp status"), 60)
        time.sleep(65)
        assert (kernel.run("%acp respond allow").status == "ok") == runs
        assert kernel.ok("turn.wait(); 'made' in dir()").endswith(str(runs))
