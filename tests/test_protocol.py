"""The rest of ACP v1. The `mock` fixture checks all that we send against the schema."""

import json
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

import jupyter_acp
from tests.support.mock import command_call, script, select
from tests.support.waiting import alive, until

AUTH = {"code": -32000, "message": "Authentication required"}


def reply(session, method, **params):
    return json.loads(session.prompt(script(["call", method, params])).text)


def test_settings_are_chosen_by_name_and_restored_in_a_new_process(mock):
    grouped = select("model", "model", "small")
    grouped["options"] = [
        {"group": "g", "name": "G", "options": select("", "", "small", "x/big")["options"]}
    ]
    fast = {
        "id": "quick",
        "name": "Quick",
        "category": "speed",
        "type": "boolean",
        "currentValue": False,
    }
    odd = {"id": "dial", "name": "Dial", "type": "slider", "currentValue": 1}
    mock.configure(
        session={
            "configOptions": [grouped, select("think", "thought_level", "low", "high"), fast, odd]
        }
    )
    session = mock.start(model="big", effort="HIGH")
    session.set(fast="on")
    with pytest.raises(jupyter_acp.UsageError, match="Choose from: small, x/big"):
        session.set(model="huge")
    with pytest.raises(jupyter_acp.UsageError, match="Its settings: model, think, quick"):
        session.set(mode="plan")
    session.prompt("one")
    session.stop()
    session.prompt("two")
    sent = [
        (each["configId"], each["value"]) for each in mock.received("session/set_config_option")
    ]
    assert sent == [("model", "x/big"), ("think", "high"), ("quick", True)] * 2


def test_legacy_models_and_modes(mock):
    modes = {"currentModeId": "a", "availableModes": [{"id": m, "name": m} for m in "ab"]}
    models = {"currentModelId": "x", "availableModels": [{"modelId": m, "name": m} for m in "xy"]}
    mock.configure(session={"modes": modes, "models": models})
    session = mock.start(model="y", mode="b")
    assert mock.received("session/set_model")[0]["modelId"] == "y"
    assert mock.received("session/set_mode")[0]["modeId"] == "b"
    session.prompt(script(["update", "current_mode_update", {"currentModeId": "a"}]))
    assert [each["value"] for each in session.state.settings] == ["y", "a"]


def test_the_agent_file_sets_defaults_folders_and_servers(mock, agent_file, tmp_path):
    mock.offer(sessionCapabilities={"additionalDirectories": {}})
    mock.configure(session={"configOptions": [select("model", "model", "big", "ok-1", "ok-2")]})
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a.txt").write_text("there")
    servers = {"db": {"command": sys.executable, "env": {"DB_USER": "swordfish"}}}
    entry = mock.entry(models=["ok-*"], extra_folders=["../data"], mcp_servers=servers)
    agent_file(mine={**entry, "tool_parse_mode": "update_detail"})
    session = jupyter_acp.start("mine")
    assert session.state.settings[0]["value"] == "ok-1"
    with pytest.raises(jupyter_acp.UsageError, match="Choose from: ok-1, ok-2"):
        session.set(model="big")
    (new,) = mock.received("session/new")
    assert new["additionalDirectories"] == [str(tmp_path / "data")]
    assert new["mcpServers"][0]["env"] == [{"name": "DB_USER", "value": "swordfish"}]
    assert "swordfish" not in json.dumps(session.call("session.log"))
    assert reply(session, "fs/read_text_file", path=str(tmp_path / "data/a.txt")) == {
        "content": "there"
    }
    turn = session.prompt(script(["update", "tool_call", {"toolCallId": "1", "title": "T"}]))
    assert '<details class="jp-acp-call" open>' in turn._repr_mimebundle_()["text/html"]


def test_a_refusal_of_our_mcp_server_is_said_and_of_the_users_is_an_error(mock, agent_file):
    mock.configure(refuse_mcp=True)
    session = mock.start(delegates="demo")
    with pytest.warns(UserWarning, match="refused the notebook tools"):
        assert session.prompt("hi").text == "hi"
    agent_file(mine=mock.entry(mcp_servers={"db": {"command": sys.executable}}))
    with pytest.raises(jupyter_acp.AgentError, match="No MCP servers here"):
        jupyter_acp.start("mine", delegates="demo")
    agent_file(mine=mock.entry(mcp_servers={"db": {"type": "sse", "url": "http://127.0.0.1/sse"}}))
    with pytest.raises(jupyter_acp.UsageError, match="cannot use the sse MCP server 'db'"):
        jupyter_acp.start("mine")


def test_a_system_prompt_goes_in_its_field_or_else_with_the_first_prompt(mock):
    session = mock.start(system="Be brief.")
    assert [session.prompt(text).text for text in ("/init", "a", "b")] == [
        "/init",
        "Be brief.\n\na",
        "b",
    ]
    mock.offer(sessionCapabilities={"systemPrompt": {}})
    session = mock.start(system="Be brief.")
    assert session.prompt("a").text == "a"
    session.stop()
    session.prompt("b")
    for params in (mock.received("session/new")[1], mock.received("session/load")[0]):
        assert params["systemPrompt"]["content"][0]["text"] == "Be brief."


def test_attachments_take_the_richest_form_that_the_agent_accepts(mock, project):
    (project / "a.png").write_bytes(b"\x89PNG")
    (project / "a.bin").write_bytes(b"\xff\xfe\xfd")

    def kinds(*context):
        mock.start().prompt("See", context=list(context))
        return [block["type"] for block in mock.received("session/prompt")[-1]["prompt"][1:]]

    assert kinds("text", project / "a.bin") == ["resource", "resource_link"]
    assert kinds("text", project / "a.png") == ["resource", "image"]
    mock.offer(promptCapabilities={})
    with pytest.warns(UserWarning, match="a.png was not sent"):
        assert kinds("text", project / "a.png") == ["text"]


@pytest.mark.parametrize("method", ["session/new", "session/prompt"])
def test_a_login_and_a_retry_need_no_restart(mock, kernel, method):
    mock.offer([{"id": "key", "name": "A key"}, {"id": "web", "name": "Web"}], auth={"logout": {}})
    mock.configure(fail={method: AUTH})
    failed = kernel.run(f"%acp start {mock.line}\n%acp ask hello")
    assert "needs a login" in failed.error
    assert "%acp login` (methods: key, web)" in failed.error
    assert "%acp login web  # Web" in kernel.run("%acp login").error
    assert "Logged in." in kernel.ok("%acp login key")
    answered = kernel.ok("%acp ask hello")
    assert "hello" in answered
    assert "context is gone" not in answered
    kernel.ok("%acp logout")
    assert (len(mock.received("authenticate")), len(mock.received("logout"))) == (1, 1)


def test_a_terminal_login_with_no_server_gives_the_command(mock, kernel):
    mock.offer([{"id": "tty", "name": "Terminal", "type": "terminal", "args": ["--login"]}])
    assert f"{mock.home} --login" in kernel.ok(f"%acp start {mock.line}\n%acp login")
    assert mock.received("authenticate") == []


def test_the_agents_sessions_are_listed_loaded_forked_renamed_and_deleted(mock):
    offered = ("list", "fork", "title", "close", "delete")
    mock.offer(sessionCapabilities={name: {} for name in offered})
    mock.configure(results={"session/set_title": {"title": "Tidied"}})
    (mock.home / "foreign.history").write_text('"first"\n"second"\n')
    session = mock.start(resume="foreign")
    assert [(t.prompt, t.text) for t in session.turns] == [
        ("first", "An old reply."),
        ("second", "An old reply."),
    ]
    fork = session.fork("branch")
    assert json.loads(fork.prompt(script(["recall"])).text) == ["first", "second"]
    assert (len(fork.turns), len(session.turns), fork.pid != session.pid) == (3, 2, True)
    assert len(session.call("agent.sessions")) == 2
    assert mock.received("session/list")[1] == {"cwd": session.cwd, "cursor": "1"}
    session.rename("tidied")
    assert session.state.title == "Tidied"
    session.close()
    assert mock.received("session/close") == [{"sessionId": "foreign"}]
    assert mock.start(resume=session.id[:8]).id == session.id
    path = fork.call("session.log")["path"]
    fork.delete()
    assert len(mock.received("session/delete")) == 1
    assert list(Path(path).parent.glob(f"{fork.id}*")) == []
    with pytest.raises(jupyter_acp.ResumeError, match="no record of the conversation"):
        mock.start(resume="unheard-of")


def test_what_is_not_offered_is_not_called(mock):
    mock.offer(loadSession=False, sessionCapabilities={"resume": {}, "fork": None})
    session = mock.start()
    session.prompt("one")
    for attempt in (
        lambda: session.fork("b"),
        lambda: session.call("agent.sessions"),
        lambda: session.call("auth.logout"),
    ):
        with pytest.raises(jupyter_acp.UsageError):
            attempt()
    session.rename("Local")
    session.stop()
    session.prompt("two")
    session.delete()
    assert {each["method"] for each in mock.log} == {
        "initialize",
        "session/new",
        "session/prompt",
        "session/resume",
    }


def test_another_protocol_version_is_refused(mock):
    mock.configure(hello={"protocolVersion": 2})
    with pytest.raises(jupyter_acp.AgentError, match="speaks version 2"):
        mock.start()


def test_files_stay_inside_the_sessions_folders(mock, project, tmp_path):
    (tmp_path / "outside.txt").write_text("no")
    (project / "link").symlink_to(tmp_path)
    (project / "run.sh").write_text("old")
    (project / "run.sh").chmod(0o755)
    session, new = mock.start(), str(project / "sub/new.txt")
    for path in (new, str(project / "run.sh")):
        assert reply(session, "fs/write_text_file", path=path, content="1\r\n2\r\n3é") == {}
    assert (project / "run.sh").stat().st_mode & 0o777 == 0o755
    assert reply(session, "fs/read_text_file", path=new, line=2, limit=1) == {"content": "2\r\n"}
    assert reply(session, "fs/read_text_file", path=str(project / "none"))["code"] == -32002
    for path in (
        tmp_path / "outside.txt",
        project / "link/outside.txt",
        project / "../outside.txt",
        "run.sh",
    ):
        assert reply(session, "fs/read_text_file", path=str(path))["code"] == -32602
        assert reply(session, "fs/write_text_file", path=str(path), content="x")["code"] == -32602
    assert (tmp_path / "outside.txt").read_text() == "no"


def test_terminals(mock):
    session = mock.start()

    def run(*step):
        turn = session.prompt(script(["terminal", *step]))
        return json.loads(turn.text), turn.tool_calls[0].output

    env = [{"name": "X", "value": "ééé"}]
    result, shown = run(
        {"command": "sh", "args": ["-c", "printf $X >&2; exit 3"], "env": env, "outputByteLimit": 5}
    )
    assert result == {
        "output": "éé",
        "truncated": True,
        "exitStatus": {"exitCode": 3, "signal": None},
    }
    assert shown == "ééé"
    result, shown = run({"command": "setsid sleep 600 & echo $!; sleep 600"}, 0.3)
    assert result["exitStatus"] == {"exitCode": None, "signal": "SIGKILL"}
    assert not alive(int(shown))
    assert reply(session, "terminal/output", terminalId="none")["code"] == -32002
    assert reply(session, "terminal/create", command="nope", args=["x"])["code"] == -32602


def test_requests_are_withdrawn_or_refused_but_always_answered(mock):
    session = mock.start()
    options = [{"optionId": "a", "name": "A", "kind": "allow_once"}]
    ask = {"toolCall": {"toolCallId": "1", **command_call("ls")}, "options": options}
    turn = session.submit(script(["call", "session/request_permission", ask, 0.3]))
    assert json.loads(turn.wait(20).text)["code"] == -32800
    assert "Withdrawn" in turn._repr_mimebundle_()["text/plain"]
    assert (
        reply(session, "session/request_permission", **ask, sessionId="stranger")["code"] == -32002
    )
    assert reply(session, "elicitation/create", mode="telepathy", message="?")["code"] == -32602
    assert (
        reply(session, "elicitation/create", mode="url", url="javascript:1", message="?")["code"]
        == -32602
    )
    url = {
        "mode": "url",
        "url": "https://example.invalid",
        "elicitationId": "1",
        "message": "Visit",
    }
    turn = session.submit(script(["call", "elicitation/create", url]))
    until(lambda: session.pending)[0].respond("accept")
    assert json.loads(turn.wait().text) == {"action": "accept"}


def test_subagents_todos_notices_and_compaction(mock):
    said = {"content": {"type": "text", "text": "From the child."}}
    spawn = {"toolCallId": "s", "title": "Task", "status": "completed"}
    todos = {"toolCallId": "t", "title": "todowrite", "status": "completed"}
    todos["rawInput"] = {"todos": [{"content": "Look", "status": "in_progress"}]}
    turn = mock.start().prompt(
        script(
            ["update", "subagent_update", {"sessionId": "kid", "title": "Explorer"}],
            [
                "update",
                "tool_call",
                {**spawn, "content": [{"type": "session", "sessionId": "kid"}]},
            ],
            ["update", "agent_message_chunk", said, "kid"],
            ["update", "tool_call", todos],
            ["update", "notice", {"severity": "info", "title": "Slow today"}],
            ["update", "compaction_update", {"compactionId": "c", "status": "completed"}],
            ["say", "Mine."],
            ["end", {"stopReason": "max_tokens"}],
        )
    )
    assert (turn.text, [item.content for item in turn.plan]) == ("Mine.", ["Look"])
    assert [call.title for call in turn.tool_calls] == ["Task"]
    page = BeautifulSoup(turn._repr_mimebundle_()["text/html"], "html.parser")
    assert (
        page.select_one(".jp-acp-entry .jp-acp-entry .jp-acp-entry").text.strip()
        == "From the child."
    )
    for words in ("Slow today", "Context compacted", "reached its token limit"):
        assert words in page.text
