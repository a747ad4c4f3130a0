"""The magics, in real kernels with no server."""

import json
import re

import pytest

from tests.support.mock import command_call, edit_call, prompt_cell, select
from tests.support.waiting import alive, until


@pytest.fixture
def started(kernel, mock):
    assert "will not outlive the kernel" in kernel.ok(f"%acp start {mock.line}")
    return kernel


def test_a_prompt_arrives_exactly_as_typed(started, mock):
    started.ok("x = 1; df = []")
    bodies = [
        'explain {v:k for k,v in d.items()} and {"a": 1} and a lone {',
        ">>> x\n... y\n\n  $x?",
        "In [1]: x",
    ]
    lines = [
        """why does "$x {len('ab')}" fail""",
        "what is df?",
        "what is df??",
        "explain print(' ')",
    ]
    lines += ["it's broken, see #12, 数据", "a  b\\c (", "-5 degrees?"]
    for body in bodies:
        started.ok(f"%%acp\n{body}")
    for line in lines:
        started.ok(f"%acp ask {line}")
    started.ok("for _ in range(1):\n    %acp ask -o t -- --verbose?\nassert t.text == '--verbose?'")
    assert mock.prompts == [*bodies, *lines, "--verbose?"]


def test_help_still_works(started):
    for code, expected in [
        ("%acp?", "Start and manage"),
        ("%%acp?", "--background"),
        ("len?", "number of items"),
    ]:
        reply = started._reply(started.send(code))
        assert expected in reply["payload"][0]["data"]["text/plain"]
    assert "usage: %acp start [--name NAME]" in started.ok("%acp start --help")
    assert "`%acp agents`" in started.ok("%acp start --help")


def test_arguments_are_quoted_and_commented_as_users_expect(kernel, mock, project):
    from jupyter_acp.kernel.syntax import split

    assert split(r'--cwd="C:\Users\new\My Data"') == [r"--cwd=C:\Users\new\My Data"]
    for number, folder in enumerate(["My Data", "run#2"]):
        (project / folder).mkdir()
        typed = f'"{project / folder}"' if " " in folder else folder
        kernel.ok(
            f"%acp start --cwd={typed} {mock.line.replace('mock', f'm{number}', 1)} -v  # my agent"
        )
        report = json.loads(
            kernel.ok(prompt_cell(["report"], options="-o t"))[:0] + kernel.ok("print(t.text)")
        )
        assert (report["cwd"], report["argv"]) == (str(project / folder), ["-v"])
    kernel.ok(f"%cd run#2\n%acp start {mock.line}")
    assert mock.received("session/new")[-1]["cwd"] == str(project / "run#2")


def test_mistakes_get_one_message_and_no_traceback(kernel):
    for code, expected in {
        "%%acp\nHello": "no session yet",
        "%acp start opencod": "opencode",
        "%acp start -- no-such-program": "not found",
        "%acp start demo --modle x": "did you mean --mode or --model?",
        "%acp strat demo": "Did you mean `%acp start`?",
        "%%acp --backgruond\nHello": "did you mean --background?",
        "%%acp --returns Nope\nHello": "not a type here",
        '%acp start demo --cwd "open': "quote is not closed",
        "%acp use nobody": "no session 'nobody'",
        "%acp ask": "prompt is empty",
        "%acp fix": "No cell has failed",
    }.items():
        result = kernel.run(code)
        assert (result.status, len(result.of("error")[0]["traceback"])) == ("error", 1)
        assert expected in result.error


def test_several_sessions_and_their_commands(started, mock, project):
    started.ok("%acp start demo --name helper\n%acp ask --to mock -o t to the mock")
    assert mock.prompts == ["to the mock"]
    assert [line.split()[:3] for line in started.ok("%acp sessions").splitlines()[1:]] == [
        ["mock", "mock_agent", "idle"],
        ["helper", "demo", "idle"],
    ]
    assert "Plan only" in started.ok("%acp set mode plan")
    assert "Reattached to helper (mode Ask first): the same process. Changed: mode." in started.ok(
        "%acp start demo --name helper --mode ask"
    )
    started.ok("%acp use mock")
    assert "turns      1" in started.ok("%acp status")
    assert started.ok("%acp history") == "> to the mock\n\nto the mock"
    assert "session/prompt" in started.ok("%acp log")
    assert "version       mock 7" in started.ok("%acp doctor")
    assert "npm install -g opencode-ai" in started.ok("%acp agents")
    started.ok("%acp export all.md")
    assert "to the mock" in (project / "all.md").read_text()
    started.ok(prompt_cell(["ask", command_call("ls")], options="--background -o t"))
    until(lambda: "waits for  ls" in started.ok("%acp status"))
    assert "ANSWER=abort" in started.ok("%acp respond 3\nprint(t.wait().text)")
    started.ok(prompt_cell(["sleep", 60], options="--background"))
    assert "Cancelled 1 turn." in started.ok("%acp cancel")
    started.ok("%acp close")
    assert not alive(mock.log[0]["pid"])
    assert "I have no model" in started.ok("%acp ask hello")


def test_tab_completion(kernel, mock, project):
    (project / "etl").mkdir()
    (project / "etl/load.py").touch()
    mock.configure(session={"configOptions": [select("model", "model", "a/one", "a/two")]})
    commands = {"availableCommands": [{"name": "review", "description": ""}]}
    kernel.ok(f"%acp start {mock.line}\nimport types; frame = types.SimpleNamespace(shape=1)")
    kernel.ok(prompt_cell(["update", "available_commands_update", commands]))
    for typed, completed in {
        "%acp sta": ["%acp start", "%acp status"],
        "%acp start openc": ["%acp start opencode"],
        "%acp start demo --eff": ["%acp start demo --effort"],
        "%acp use m": ["%acp use mock"],
        "%acp set model=a/t": ["%acp set model=a/two"],
        "%%acp --ba": ["%%acp --background"],
        "%%acp\n/re": ["%%acp\n/review"],
        "%%acp\nSee @fra": ["%%acp\nSee @frame"],
        "%%acp\nSee @frame.sh": ["%%acp\nSee @frame.shape"],
        "%acp ask see @etl/l": ["%acp ask see @etl/load.py"],
        "%acp status\nframe.sh": ["%acp status\nframe.shape"],
    }.items():
        assert kernel.complete(typed) == completed


def test_a_console_streams_text_and_asks_a_numbered_question(started, mock):
    schema = {
        "properties": {"n": {"type": "integer"}, "pick": {"type": "string", "enum": ["x", "y"]}}
    }
    form = {"mode": "form", "message": "Which?", "requestedSchema": schema}
    mock.play(
        [["say", "\x1b[2JHi"], ["ask", edit_call("/a.py")], ["call", "elicitation/create", form]]
    )
    result = started.run("%acp ask go", typed=["9", "1", "1", "7", "2"])
    raw = "".join(each["text"] for each in result.of("stream"))
    assert "\x1b[32m+a = 2" in raw
    assert "\x1b[2J" not in raw
    for expected in (
        "  1. Yes\n  2. Always\n  3. No",
        "Type a number from 1 to 3",
        "ANSWER=approved",
        '{"n": 7, "pick": "y"}',
    ):
        assert expected in result.text


def test_an_unattended_run_gets_one_output_and_never_waits(kernel, mock):
    kernel.ok(f"%acp start {mock.line}", attended=False)
    result = kernel.run(prompt_cell(["say", "Hi "], ["ask", command_call("ls")]), attended=False)
    assert [each["msg_type"] for each in result.messages[-2:]] == ["display_data", "error"]
    assert not result.of("update_display_data", "stream")
    assert "Hi" in result.of("display_data")[0]["data"]["text/html"]
    assert "--allow execute:ls" in result.error
    kernel.restart()
    assert "Started" in kernel.ok(f"%acp start {mock.line}", attended=False)


def test_an_interrupt_frees_the_kernel_though_the_agent_is_deaf(started, mock):
    sent = started.send(prompt_cell(["deaf", 60]))
    until(lambda: mock.prompts)
    started.manager.interrupt_kernel()
    result = started.finish(sent)
    assert (result.status, "still running" in result.error) == ("error", True)
    assert "status     running" in started.ok("%acp status")
    started.ok("%acp stop")
    assert not alive(mock.log[0]["pid"])


def test_a_host_in_a_kernel_resumes_after_a_restart_and_pays_for_nothing_twice(kernel, mock):
    def run_all():
        started = kernel.ok(f"%config AcpDisplay.mode = 'text'\n%acp start {mock.line}")
        kernel.ok("%%acp -o v --returns list[int]\nCount", cell="a")
        kernel.ok("for _ in range(2):\n    %acp ask continue", cell="b")
        assert kernel.ok("v") == "[1]"
        return started

    mock.play([["say", "oops"]], [["say", "[1]"]], [["say", "[2]"]])
    run_all()
    kernel.restart()
    assert not alive(mock.log[0]["pid"])
    assert "Resumed mock (4 turns so far)" in run_all()
    assert len(mock.prompts) == 4
    kernel.ok("%acp ask continue", cell="c")
    assert mock.prompts[-1].startswith("[The user's Jupyter kernel has restarted.")
    kernel.ok("%%acp -o v --returns list[int]\nCount", cell="a")
    assert kernel.ok("v") == "[2]"
    kernel.restart()
    kernel.ok("%acp ask --rerun continue", cell="c")
    assert len(mock.prompts) == 7


def test_a_bare_front_end_answers_through_the_widget_while_cells_queue(either_kernel, mock):
    kernel, client = either_kernel, either_kernel.client
    kernel.ok(f"%acp start {mock.line}")
    sent = kernel.send(prompt_cell(["ask", command_call("ls")]), cell="a")
    queued = kernel.send("print('after')", cell="b")
    widget = {}

    def tell(method, params):
        data = {"method": "custom", "content": {"id": method, "method": method, "params": params}}
        client.shell_channel.send(
            client.session.msg("comm_msg", {"comm_id": widget["id"], "data": data})
        )

    def on_message(message):
        content = message["content"]
        if target := content.get("data", {}).get("state", {}).get("_target"):
            widget.update(id=content["comm_id"], target=target)
            tell("view.open", {"target": target, "view": "v"})
        elif found := re.search(r"request&quot;: &quot;(\w+)", json.dumps(content)):
            tell(
                "request.respond",
                {"session": widget["target"]["session"], "request": found[1], "option": "approved"},
            )

    result = kernel.finish(sent, on_message=on_message)
    assert set(result.of("update_display_data")[0]["data"]) == {"text/plain", "text/html"}
    assert "ANSWER=approved" in result.text
    assert kernel.finish(queued).text == "after\n"
    assert len(mock.outcomes) == 1


def test_where_no_widget_appears_the_question_is_typed(started):
    assert "ANSWER=abort" in started.ok(
        prompt_cell(["ask", command_call("ls")]), typed=["3"], cell="a"
    )


def test_a_fork_cell_can_be_run_again(kernel):
    kernel.ok("%acp start demo\n%acp ask first")
    assert kernel.ok("%acp fork branch").startswith("Forked.")
    assert "exists already" in kernel.ok("%acp fork branch")
    assert "1. first" in kernel.ok("%acp ask What did I say?")
