"""What users have stored must go on opening. The files in `formats/` are never changed."""

import shutil
from pathlib import Path

import pytest

import jupyter_acp
from jupyter_acp.storage import sessions_dir

FORMATS = Path(__file__).with_name("formats")


def assert_whole(turn):
    assert (turn.prompt, turn.stop_reason) == (
        "Create a.py with `x = 1`\nRun `echo ran`",
        "end_turn",
    )
    assert turn.text.startswith("I wrote `a.py`.")
    assert [(diff.old_text, diff.new_text) for diff in turn.diffs] == [(None, "x = 1\n")]
    assert [item.status for item in turn.plan] == ["completed"] * 2
    assert "Allow (rule --allow all)" in turn._repr_mimebundle_()["text/plain"]


def test_a_log_of_format_1(project):
    sessions_dir().mkdir(parents=True)
    shutil.copy(FORMATS / "log-1.jsonl", sessions_dir() / f"{'1' * 32}.jsonl")
    (turn,) = jupyter_acp.attach("1" * 32).turns
    assert_whole(turn)
    assert turn.tool_calls[-1].output == "ran\n"


def test_a_replay_file_of_format_1(project):
    session = jupyter_acp.start("demo", replay=FORMATS / "replay-1.json", strict=True)
    assert_whole(session.prompt("Create a.py with `x = 1`\nRun `echo ran`"))


@pytest.fixture
def mine(mock, agent_file):
    """The agent with which the typed files were written. Their second answer was its secret."""
    agent_file(mine=mock.entry(env={"MY_KEY": "sk-secret-123"}))
    mock.play([["say", '"asked again"']])


@pytest.fixture
def typed_log(project, mine):
    sessions_dir().mkdir(parents=True)
    text = (FORMATS / "log-1-typed.jsonl").read_text().replace("/project", str(project))
    (sessions_dir() / "4979579ead91439cb751e4cde83f318d.jsonl").write_text(text)


def test_cells_find_their_turns_in_a_log_of_format_1(typed_log, kernel, mock):
    kernel.ok("%config AcpDisplay.mode = 'text'\n%acp start mine\nrows = [1, 2, 3]")
    kernel.ok("%%acp --returns list[int] -o count\nCount @rows", cell="a")
    assert (kernel.ok("count"), mock.prompts) == ("[3]", [])
    kernel.ok("%%acp --returns str -o key\nWhich key?", cell="b")
    assert (kernel.ok("key"), len(mock.prompts)) == ("'asked again'", 1)


def test_a_mask_in_a_log_of_format_1_is_shown_and_is_no_result(typed_log):
    turn = jupyter_acp.attach("mine").turns[2]
    assert turn._repr_mimebundle_()["text/plain"] == '"••••••"'
    with pytest.raises(jupyter_acp.LogError, match="stored masked"):
        _ = turn.text


def test_typed_turns_in_a_replay_file_of_format_1(mine, mock):
    session = jupyter_acp.start("mine", replay=FORMATS / "replay-1-typed.json", strict=True)
    assert (session.prompt("Count", returns=list[int]).value, mock.prompts) == ([3], [])
    with pytest.raises(jupyter_acp.ReplayMissError, match="with a secret masked"):
        session.prompt("Which key?", returns=str)


def test_the_first_map_checkpoint(mine):
    path = shutil.copy(FORMATS / "checkpoint-1.jsonl", "done.jsonl")
    results = jupyter_acp.map("mine", ["One", "Two"], returns=str, checkpoint=path)
    assert results.values == ["plain", "asked again"]
