"""Sessions and turns, through the Python API."""

import asyncio
import json
import stat
import subprocess
import sys
import threading

import pydantic
import pytest

import jupyter_acp
from tests.support.mock import command_call, edit_call, script
from tests.support.waiting import alive, until


def test_a_turn_has_its_parts_in_order(mock, project):
    call = {"toolCallId": "c1", **edit_call(project / "a.py"), "status": "completed"}
    call["rawInput"] = {"path": str(project / "a.py")}
    with mock.start() as session:
        turn = session.prompt(
            script(
                ["think", "Let me see."],
                ["update", "plan", {"entries": [{"content": "Edit", "status": "completed"}]}],
                ["say", "Before."],
                ["update", "tool_call", call],
                ["say", "After."],
                ["end", {"usage": {"inputTokens": 3, "outputTokens": 4, "totalTokens": 7}}],
            )
        )
        assert (session.status, alive(session.pid), len(session.turns)) == ("idle", True, 1)
        pid = session.pid
    assert (session.status, alive(pid)) == ("closed", False)
    assert (turn.text, turn.thoughts, turn.stop_reason) == (
        "Before.\n\nAfter.",
        "Let me see.",
        "end_turn",
    )
    assert [(c.id, c.kind, c.status) for c in turn.tool_calls] == [("c1", "edit", "completed")]
    assert [(d.old_text, d.new_text) for d in turn.diffs] == [("a = 1\n", "a = 2\n")]
    assert (turn.plan[0].content, turn.usage["totalTokens"]) == ("Edit", 7)
    assert str(project) not in turn._repr_mimebundle_()["text/html"]
    assert turn._repr_mimebundle_()["text/plain"] == (
        "> Let me see.\n\n- [x] Edit\n\nBefore.\n\n• Edit a.py (done)\n```diff\n--- a.py\n+++ a.py\n"
        "@@ -1,1 +1,1 @@\n-a = 1\n+a = 2\n```\n\nAfter."
    )
    with pytest.raises(jupyter_acp.UsageError, match="is closed"):
        session.prompt("More")


def test_prompts_queue_and_a_queued_one_can_be_cancelled(mock):
    session = mock.start()
    first, second, third = map(session.submit, (script(["wait_for", "go"]), "two", "three"))
    with pytest.raises(TimeoutError, match="still running"):
        first.wait(0.2)
    second.cancel()
    assert len(mock.prompts) == 1
    mock.release("go")
    assert (third.wait().text, second.stop_reason, first.wait(0).stop_reason) == (
        "three",
        "cancelled",
        "end_turn",
    )
    assert mock.prompts[1:] == ["three"]


def test_turns_are_awaited_and_iterated_from_any_loop_or_thread(mock):
    session, steps = mock.start(), script(["think", "Hm"], ["count", 5, 0.03])

    async def consume():
        events = [event async for event in session.submit(steps)]
        return events, await session.submit("awaited")

    found = []
    thread = threading.Thread(target=lambda: found.append(asyncio.run(consume())))
    thread.start()
    thread.join()
    for events in (found[0][0], list(session.submit(steps))):
        assert (events[0].kind, events[0].text) == ("thought", "Hm")
        assert len(events) > 2
        assert "".join(event.text for event in events[1:]) == "n1 n2 n3 n4 n5 "
    assert found[0][1].text == "awaited"


def test_a_request_gets_exactly_one_answer(mock):
    session = mock.start()
    turn = session.submit(script(["ask", command_call("ls")]))
    (request,) = until(lambda: session.pending)
    assert (request.title, request.tool_call.command, session.status) == ("ls", "ls", "waiting")
    with pytest.raises(jupyter_acp.UsageError, match="approved, forever, abort"):
        request.respond("yes")
    request.respond("abort")
    with pytest.raises(jupyter_acp.UsageError, match="no longer open"):
        request.respond("approved")
    assert turn.wait().text == "ANSWER=abort "
    assert len(mock.outcomes) == 1


def test_with_nobody_to_ask_the_answer_is_no_and_the_call_raises(mock, project):
    session = mock.start()
    with pytest.raises(jupyter_acp.PermissionNeededError, match="--allow 'execute:make test'"):
        session.prompt(script(["ask", command_call("make test")], ["say", "went on"]))
    assert session.turns[0].text == "ANSWER=abort went on"


def test_a_permissions_function_decides_and_its_failure_is_a_no(mock):
    answers = iter(["approved", "abort", "nonsense"])
    session, steps = (
        mock.start(permissions=lambda _: next(answers)),
        script(["ask", command_call("ls")]),
    )
    assert [session.prompt(steps).text for _ in "12"] == ["ANSWER=approved ", "ANSWER=abort "]
    for expected in ("'nonsense' is not an option", "raised"):
        with pytest.raises(jupyter_acp.AcpError, match=expected):
            session.prompt(steps)
    assert [each["optionId"] for each in mock.outcomes[2:]] == ["abort", "abort"]


class Answer(pydantic.BaseModel):
    rows: pydantic.PositiveInt


def test_a_wrong_reply_goes_back_twice_at_most(mock):
    session = mock.start()
    mock.play([["say", '{"rows": -1}']], [["say", 'Here:\n```json\n{"rows": 3}\n```\nDone.']])
    assert session.prompt("Count", returns=Answer).value == Answer(rows=3)
    assert '"exclusiveMinimum": 0' in mock.prompts[0]
    assert "rows: Input should be greater than 0" in mock.prompts[1]
    mock.play([["say", "No idea."]])
    with pytest.raises(jupyter_acp.ReturnValueError, match="No idea") as caught:
        session.prompt("Count", returns=list[str])
    assert (caught.value.text, len(mock.prompts)) == ("No idea.", 5)


def test_python_callers_get_no_expansion_of_names(mock, project):
    (project / "api_key").write_text("hunter2")
    mock.start().prompt("row: @api_key", context={"note": "attached"})
    (sent,) = mock.received("session/prompt")
    assert [block.get("text") or block["resource"]["text"] for block in sent["prompt"]] == [
        "row: @api_key",
        "attached",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agent": "opencod"}, "opencode"),
        ({"command": ["no-such-program"]}, "not found"),
        ({"command": "python agent.py"}, "as a list"),
        ({"agent": "demo", "cwd": "nowhere"}, "does not exist"),
        ({"agent": "demo", "modle": "x"}, "Did you mean.*model"),
        ({"agent": "demo", "permissions": "yes"}, '"ask", "allow"'),
        ({"agent": "demo", "allow": "edits"}, "not a rule"),
        ({"agent": "demo", "budget": "lots"}, "not a budget"),
        ({"agent": "demo", "mode": "wild"}, "Choose from: ask, plan"),
        ({}, "Name an agent"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(project, options, message):
    with pytest.raises(jupyter_acp.AcpError, match=message):
        jupyter_acp.start(**options)
    assert jupyter_acp.sessions(closed=True) == []


def test_a_changed_option_is_applied_or_refused(mock, project):
    first = mock.start(name="a", allow="all")
    pid, _ = first.pid, first.prompt("one")
    again = mock.start(name="a")
    assert (again.id, again.pid, again.state.options["allow"]) == (first.id, pid, [])
    with pytest.raises(jupyter_acp.UsageError, match=r"has the folder .* Add --new"):
        mock.start(name="a", cwd=project.parent)
    changed = mock.start(name="a", env={"COLOUR": "blue"})
    assert changed.pid != pid
    assert json.loads(changed.prompt(script(["report"])).text)["env"]["COLOUR"] == "blue"
    fresh = mock.start(name="a", new=True)
    assert (fresh.turns, first.status) == ([], "closed")
    assert mock.start().id != mock.start().id
    assert jupyter_acp.attach("a").id == fresh.id


def test_the_environment_is_the_basics_and_secrets_are_masked(mock, monkeypatch, tmp_path):
    secret = "sk-very-secret-123"
    for name in ("JUPYTER_TOKEN", "JUPYTERHUB_API_TOKEN", "UNRELATED"):
        monkeypatch.setenv(name, "private")
    session = mock.start(env={"MY_API_KEY": secret})
    env = json.loads(session.prompt(script(["report"])).text)["env"]
    assert "private" not in env.values()
    assert env["PATH"].startswith(sys.executable.rpartition("/")[0])
    halves = script(
        ["say", secret[:6]], ["sleep", 0.1], ["say", secret[6:] + " sk"], ["stderr", secret]
    )
    assert session.prompt(halves).masked().text == "sk•••••• sk"
    shell = {"command": "printf sk-very; sleep 0.1; echo -secret-123"}
    assert session.prompt(script(["terminal", shell])).masked().text.count("••••••") == 1
    log = session.call("session.log")
    stored = [p for p in (tmp_path / "jupyter").rglob("*") if p.is_file()]
    assert secret not in json.dumps(log) + "".join(path.read_text() for path in stored)
    assert {stat.S_IMODE(path.stat().st_mode) for path in stored} == {0o600}


@pytest.mark.parametrize("save_private", [False, True])
def test_a_saved_turn_leaves_out_what_is_private(mock, limits, save_private, project):
    limits(save_private=save_private)
    content = [{"type": "content", "content": {"type": "text", "text": "FILE-BODY"}}]
    read = {"toolCallId": "1", "title": "Read x", "content": content, "rawOutput": "FILE-BODY"}
    as_json = [{"type": "content", "content": {"type": "text", "text": '{"a": "FILE-BODY"}'}}]
    running = {"toolCallId": "3", "status": "in_progress", "content": as_json}
    shell = {"toolCallId": "2", "_meta": {"terminal_output": {"terminal_id": "t", "data": "OUT2"}}}
    mock.play([["update", "tool_call", each] for each in (read, running, shell)])
    session = mock.start()
    bundle = session.prompt("Go", context={"@df": "ATTACHED"})._repr_mimebundle_()
    for private in ("FILE-BODY", "OUT2", "ATTACHED"):
        assert (private in bundle["text/html"]) == save_private
        assert save_private or private not in bundle["text/plain"]
    assert "@df" in bundle["text/html"]
    for suffix in ("md", "html", "json"):
        exported = session.export(f"all.{suffix}").read_text()
        assert "FILE-BODY" in exported
        assert "OUT2" in exported


def test_importing_the_package_loads_nothing_heavy():
    code = (
        "import sys, jupyter_acp; jupyter_acp._jupyter_server_extension_points(); "
        "print([m for m in ('acp', 'mcp', 'ipywidgets', 'pydantic', 'markdown_it') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_every_export_exists_and_every_error_is_ours():
    exported = [getattr(jupyter_acp, name) for name in jupyter_acp.__all__]
    errors = {each for each in vars(jupyter_acp.errors).values() if isinstance(each, type)}
    assert errors == {
        e for e in exported if isinstance(e, type) and issubclass(e, jupyter_acp.AcpError)
    }
