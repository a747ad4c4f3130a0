"""The files and terminals that we serve obey the rules, and lose nobody's work."""

import json
import os
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jupyter_acp
from jupyter_acp.storage import write_file
from jupyter_acp.transcript.masks import MASK
from jupyter_acp.transcript.merging import merge
from tests.support.mock import edit_call, script
from tests.support.waiting import alive, until

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
OLD = "A = 1\nB = 2\nC = 3\n"
NEW = OLD.replace("A = 1", "A = 100")


def read(path):
    return ["call", "fs/read_text_file", {"path": str(path)}]


def write(path, text):
    return ["call", "fs/write_text_file", {"path": str(path), "content": text}]


def said(turn):
    return " ".join(notice.text for notice in turn.notices)


@pytest.fixture
def file(project):
    (project / "f.py").write_text(OLD)
    return project / "f.py"


def test_a_deny_rule_stops_a_read_under_any_name(mock, project, file):
    (project / "secrets.txt").write_text("hunter2")
    (project / "alias").symlink_to("secrets.txt")
    shell = ["call", "terminal/create", {"command": "sh", "args": ["-c", "cat secrets.txt"]}]
    steps = [read(project / "secrets.txt"), read(project / "alias"), shell, read(file)]
    turn = mock.start(deny=["read:secrets.txt"]).prompt(script(*steps))
    assert ("hunter2" in turn.text, "B = 2" in turn.text) == (False, True)
    assert said(turn).count("refused by the rule --deny read:secrets.txt") == 3


def test_a_terminals_folder_counts_for_a_deny_rule(mock, project):
    (project / "data").mkdir()
    shell = {"command": "cat raw.csv", "cwd": str(project / "data")}
    turn = mock.start(deny="read:data/raw.csv").prompt(script(["call", "terminal/create", shell]))
    assert "refused by the rule --deny read:data/raw.csv" in said(turn)


def test_denying_everything_stops_writes_and_commands_that_were_not_asked_about(mock, file):
    steps = [write(file, "gone"), ["call", "terminal/create", {"command": "rm f.py"}], read(file)]
    turn = mock.start(permissions="deny").prompt(script(*steps))
    assert (file.read_text(), json.loads(turn.text.splitlines()[-1])) == (OLD, {"content": OLD})


def test_a_callers_deny_rules_hold_for_what_we_serve_its_delegate(mock, agent_file, file):
    agent_file(mine=mock.entry())
    errand = {"action": "start", "runner": "mine", "message": script(write(file, "gone"))}
    session = jupyter_acp.start("mine", delegates="mine", deny="edit:*.py")
    assert "--deny 'edit:*.py'" in session.prompt(script(["tool", "acp_runner", errand])).text
    assert file.read_text() == OLD


@pytest.mark.parametrize(
    ("saved", "result"),
    [(OLD + "MINE = 3\n", NEW + "MINE = 3\n"), (OLD.replace("A = 1", "A = 5"), None)],
)
def test_a_write_keeps_what_was_saved_since_the_read(mock, file, saved, result):
    turn = mock.start().submit(script(read(file), ["wait_for", "go"], write(file, NEW)))
    until(lambda: turn.text)
    file.write_text(saved)
    mock.release("go")
    assert ("Read it again" in turn.wait().text) == (result is None)
    assert file.read_text() == (result or saved)
    assert ("Both changes were kept" if result else "f.py was not written") in said(turn)


@pytest.mark.parametrize(
    ("old", "new", "held_back"), [(OLD, NEW, True), (None, NEW, True), ("A = 1", "A = 100", False)]
)
def test_a_yes_does_not_cover_an_edit_that_has_gone_stale(mock, file, old, new, held_back):
    mock.play([["ask", edit_call(file, old, new)]], [["say", "Again."]])
    session = mock.start()
    turn = session.submit("Edit it")
    (request,) = until(lambda: session.pending)
    file.write_text(OLD + "MINE = 3\n")
    request.respond("approved")
    assert turn.wait().text.startswith("ANSWER=abort" if held_back else "ANSWER=approved")
    assert ("was held back" in said(turn)) == held_back
    assert ["Read the file again" in each for each in mock.prompts[1:]] == [True] * held_back


def test_a_save_that_changes_nothing_holds_nothing_back(mock, file):
    session = mock.start()
    turn = session.submit(script(["ask", edit_call(file, OLD, NEW)]))
    (request,) = until(lambda: session.pending)
    file.write_text(OLD)
    request.respond("approved")
    assert turn.wait().text == "ANSWER=approved "


def test_a_write_that_would_be_refused_is_said_before_the_question(mock, file, tmp_path):
    session = mock.start()
    turn = session.submit(script(read(file), ["ask", edit_call(tmp_path / "far.py")]))
    until(lambda: session.pending)
    assert "cannot take this edit: it is outside the session's folders" in said(turn)


def test_a_mask_is_never_written(mock, file):
    masked = f"KEY = '{MASK}'\n"
    shell = ["call", "terminal/create", {"command": f"echo {MASK} > f.py"}]
    mock.play([["ask", edit_call(file, OLD, masked)], write(file, masked), shell], [["say", "Oh."]])
    session = mock.start(allow="all")
    turn = session.prompt("Edit it")
    assert (turn.text.split()[0], file.read_text()) == ("ANSWER=abort", OLD)
    assert said(turn).count("a mask where a secret was") == 3
    file.write_text(masked)
    session.prompt(script(write(file, masked + OLD)))
    assert file.read_text() == masked + OLD


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("text", ["short", OLD * 9])
def test_a_write_changes_the_content_alone(mock, project, file, linked, text):
    if os.geteuid() == 0:
        os.chown(file, 1234, 5678)
    file.chmod(0o664)
    os.setxattr(file, "user.origin", b"lab")
    if linked:
        os.link(file, project / "twin.py")

    def facts():
        status = file.stat()
        return status.st_uid, status.st_gid, status.st_mode, status.st_nlink, os.listxattr(file)

    before = facts()
    os.utime(file, (1, 1))
    mock.start().prompt(script(write(file, text)))
    assert {each.read_text() for each in project.iterdir()} == {text}
    assert (facts(), file.stat().st_mtime > 1) == (before, True)


@pytest.mark.parametrize("linked", [False, True])
def test_a_file_is_whole_when_its_writer_is_killed_or_the_disk_is_full(project, file, linked):
    if linked:
        os.link(file, project / "twin.py")
    head = "import pathlib, resource; from jupyter_acp.storage import write_file as write\n"
    full = "resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)); write(pathlib.Path('f.py'), b'x' * 999)"
    assert subprocess.run([sys.executable, "-c", head + full], capture_output=True).returncode
    assert file.read_text() == OLD
    texts = [b"a" * 3_000_000, b"b" * 2_000_000]
    write_file(file, texts[0])
    loop = "while True: write(pathlib.Path('f.py'), b'b' * 2_000_000); print(flush=True); write(pathlib.Path('f.py'), b'a' * 3_000_000)"
    for pause in (0, 0.01, 0.03):
        with subprocess.Popen(
            [sys.executable, "-c", head + loop], stdout=subprocess.PIPE
        ) as writer:
            writer.stdout.readline()
            time.sleep(pause)
            writer.kill()
            writer.stdout.read()  # It ends when whatever is finishing the write has.
        assert file.read_bytes() in texts


lines = st.lists(st.sampled_from(["a\n", "b\n", "c\r\n", "\n"]), max_size=6).map("".join)


@given(lines, lines, lines, lines)
def test_changes_that_lie_apart_are_both_kept(head, tail, new_head, new_tail):
    middle = "".join(f"line {n}\n" for n in range(20))
    base, ours, theirs = head + middle + tail, new_head + middle + tail, head + middle + new_tail
    assert merge(base, ours, theirs) == merge(base, theirs, ours) == new_head + middle + new_tail
    assert merge(base, ours, ours) == merge(base, base, ours) == ours


@pytest.mark.parametrize("ending", ["stop_job", "close", "by itself"])
def test_a_background_job_lives_until_it_is_stopped(mock, project, ending):
    session = mock.start()
    line = "nohup sh -c 'while [ ! -e done ]; do sleep 0.1; echo tick; done' & echo $!"
    turn = session.prompt(script(["terminal", {"command": line}]))
    session.stop()
    (job,) = session.jobs
    assert (job.command, str(job.pid) in turn.text, alive(job.pid)) == (line, True, True)
    assert f"Process {job.pid} goes on in the background" in said(turn)
    if ending == "by itself":
        (project / "done").touch()
    else:
        session.close() if ending == "close" else session.stop_job(job.pid)
    until(lambda: not alive(job.pid) and session.jobs == [])


def test_status_lists_a_job_with_the_way_to_stop_it(kernel, mock):
    kernel.ok(f"%acp start {mock.line}")
    kernel.ok(f"%%acp\n{script(['terminal', {'command': 'sleep 600 &'}])}")
    way = kernel.ok("%acp status").split("sleep 600 & (")[1].split(")")[0]
    assert "Stopped job" in kernel.ok(way)
    assert not alive(int(way.split()[-1]))
