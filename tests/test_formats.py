"""What users have stored must go on opening. The files in `formats/` are never changed."""

import shutil
from pathlib import Path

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
