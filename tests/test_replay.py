"""Recording turns to a file, and replaying them."""

import shutil
from pathlib import Path

import pytest

import jupyter_acp
from tests.support.mock import edit_call, prompt_cell


@pytest.fixture
def recorded(mock, project, agent_file):
    agent_file(mine=mock.entry(env={"MY_KEY": "sk-secret-value"}))
    read = {"toolCallId": "r", "title": f"Read {project}/x", "rawOutput": "PRIVATE"}
    edit = {"toolCallId": "e", **edit_call(project / "a.py"), "status": "completed"}
    edit["title"] = str(project / "a.py")[1:]
    first = [
        ["update", "tool_call", read],
        ["update", "tool_call", edit],
        ["write_file", "a.py", "a = 2\n"],
    ]
    mock.play([*first, ["say", "one sk-secret-value"]], [["say", "[2]"]], [["say", "live"]])
    with jupyter_acp.start("mine", replay="turns.json") as session:
        shown = session.prompt("First", context={"data": "ATTACHED"})._repr_mimebundle_()[
            "text/plain"
        ]
        session.prompt("Second", returns=list[int])
    return shown


def test_the_file_is_fit_to_commit(recorded, tmp_path):
    text = Path("turns.json").read_text()
    for absent in ("sk-secret", str(tmp_path)[1:], "PRIVATE", "ATTACHED"):
        assert absent not in text


def test_a_replay_needs_no_agent_and_no_particular_folder(
    recorded, mock, project, agent_file, monkeypatch
):
    agent_file(mine={"command": "not-installed"})
    monkeypatch.chdir(moved := shutil.copytree(project, project.with_name("moved")))
    session = jupyter_acp.start("mine", replay="turns.json")
    first = session.prompt("First", context={"data": "ATTACHED"})
    assert (
        first._repr_mimebundle_()["text/plain"]
        == f"[Replayed from a file. Nothing was sent.]\n\n{recorded}"
    )
    assert (first.replayed, first.diffs[0].path) == (True, str(moved / "a.py"))
    assert (session.prompt("Second", returns=list[int]).value, session.pid) == ([2], None)
    with pytest.raises(jupyter_acp.AgentError, match=r"has no such turn.*not found"):
        session.prompt("Third")
    assert len(mock.prompts) == 2


def test_the_agent_takes_over_from_the_first_change(recorded, mock):
    Path("a.py").write_text("changed since")
    for _ in range(2):
        session = jupyter_acp.start("mine", replay="turns.json")
        first = session.prompt("First", context={"data": "ATTACHED"})
        assert "a.py differs" in first.notices[0].text
        assert session.prompt("Other").text == "live"
        assert len(mock.prompts) == 3
    assert "<user>\nFirst\n</user>" in mock.prompts[2]
    assert Path("a.py").read_text() == "changed since"


def test_strict_fails_on_a_miss(recorded, mock):
    session = jupyter_acp.start("mine", replay="turns.json", strict=True)
    for text, context in (("First", {"data": "OTHER"}), ("Second", {})):
        with pytest.raises(jupyter_acp.ReplayMissError):
            session.prompt(text, context=context)
    assert len(mock.prompts) == 2


def test_a_file_from_windows_replays_and_a_broken_one_is_refused_untouched(recorded):
    path = Path("turns.json")
    good = path.read_text()
    path.write_bytes(b"\xef\xbb\xbf" + good.replace("\n", "\r\n").encode())
    Path("a.py").write_bytes(b"a = 2\r\n")
    turn = jupyter_acp.start("mine", replay=path, strict=True).prompt(
        "First", context={"data": "ATTACHED"}
    )
    assert turn.notices == []
    for text in (
        good[:200],
        good.replace('"end"', '"x"'),
        good.replace('"type": "update"', '"type": "x"'),
        good.replace('"format": 2', '"format": 3'),
        "[]",
    ):
        path.write_text(text)
        with pytest.raises(jupyter_acp.UsageError, match=r"turns\.json"):
            jupyter_acp.start("mine", replay=path)
        assert path.read_text() == text


def test_code_is_replayed_only_with_permission(kernel, mock):
    cell = prompt_cell(["tool", "run_python", {"code": "made = 1"}])
    kernel.ok(f"%acp start --allow all --replay t.json {mock.line}", attended=False)
    kernel.ok(cell, attended=False)
    for rule, outcome in (("", "False"), ("--allow run_python", "True")):
        kernel.restart()
        kernel.ok(f"%acp start {rule} --replay t.json {mock.line}", attended=False)
        result = kernel.run(cell, attended=False)
        assert ("--allow run_python" in result.error) == (not rule)
        assert kernel.ok("'made' in dir()") == outcome
    assert len(mock.prompts) == 1
