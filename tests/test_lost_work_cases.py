"""Work is kept where served files, waiting edits, background jobs and forks meet."""

import subprocess

import pytest

from tests.support.mock import command_call, edit_call, prompt_cell, script
from tests.support.scripts import printed
from tests.support.waiting import alive, until
from tests.test_served import NEW, OLD, read, said, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_line_added_to_a_file_that_the_agent_made_is_kept(mock, project):
    file, session = project / "f.py", mock.start()
    session.prompt(script(read(file), write(file, OLD)))
    file.write_text(OLD + "MINE = 3\n")
    session.prompt(script(write(file, NEW)))
    assert file.read_text() == NEW + "MINE = 3\n"


def test_a_glance_at_some_lines_does_not_count_as_reading_the_rest(mock, project):
    file, session = project / "f.py", mock.start()
    file.write_text(OLD)
    session.prompt(script(read(file)))
    file.write_text(OLD + "MINE = 3\n")
    glance = ["call", "fs/read_text_file", {"path": str(file), "line": 1, "limit": 1}]
    session.prompt(script(glance, write(file, NEW)))
    assert file.read_text() == NEW + "MINE = 3\n"
    glance[2]["line"] = 4
    session.prompt(script(glance, write(file, NEW + "MINE = 4\n")))
    assert file.read_text() == NEW + "MINE = 4\n"


def test_an_agent_is_not_told_to_redo_an_edit_that_the_user_then_rejected(mock, project):
    (file := project / "f.py").write_text(OLD)
    mine = OLD + "MINE = 3\n"
    mock.play([["ask", edit_call(file, OLD, NEW)], ["ask", edit_call(file, mine, NEW)]])
    answers = ["abort", "approved"]

    def answer(request):
        file.write_text(mine)
        return answers.pop()

    mock.start(permissions=answer).prompt("Edit it")
    assert (answers, mock.prompts[1:]) == ([], [])


def test_a_background_job_with_an_environment_of_its_own_lives(mock, project):
    session = mock.start()
    line = "nohup env -i sleep 600 > /dev/null 2>&1 & echo $! > pid; sleep 0.3"
    session.prompt(script(["terminal", {"command": line}]))
    pid = int((project / "pid").read_text())
    assert (alive(pid), [job.pid for job in session.jobs]) == (True, [pid])
    session.close()
    until(lambda: not alive(pid))


def test_a_job_whose_terminal_was_never_released_ends_with_the_session(mock, project):
    session = mock.start()
    line = "nohup sleep 600 > /dev/null 2>&1 & echo $! > pid"
    session.prompt(script(["call", "terminal/create", {"command": line}], ["sleep", 1]))
    pid = int((project / "pid").read_text())
    session.close()
    until(lambda: not alive(pid))


@pytest.mark.parametrize("drops", ["", "\r", "\ufeff"])
def test_a_windows_file_is_merged_with_its_own_line_endings(mock, project, drops):
    file, session = project / "f.py", mock.start()
    old = "\ufeff" + OLD.replace("\n", "\r\n")
    file.write_bytes(old.encode())
    session.prompt(script(read(file)))
    file.write_bytes(f"{old}MINE = 3\r\n".encode())
    turn = session.prompt(script(write(file, old.replace("B = 2", "B = 7").replace(drops, ""))))
    text = file.read_bytes().decode()
    assert text.removeprefix("\ufeff") == "A = 1\r\nB = 7\r\nC = 3\r\nMINE = 3\r\n"
    assert "Both changes were kept" in said(turn)


def test_edits_that_wait_under_one_id_keep_their_diffs(mock, project):
    calls = [edit_call(project / "a.py"), edit_call(project / "a.py", "a = 2\n", "a = 3\n")]
    calls += [edit_call(project / "b.py"), command_call("ls")]
    done = ["update", "tool_call_update", {"toolCallId": "call_0", "status": "completed"}]
    steps = [s for call in calls for s in (["ask", {**call, "toolCallId": "call_0"}], done)]
    turn = mock.start(allow="all").prompt(script(*steps))
    assert [len(call.diffs) for call in turn.tool_calls] == [1, 1, 1, 0]


def test_a_forked_worker_leaves_a_background_job_alone(mock):
    code = f"""
import psutil, warnings
warnings.simplefilter("ignore")
session = jupyter_acp.start(command={mock.command})
session.prompt({script(["terminal", {"command": "sleep 600 &"}])!r})
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(abs, range(4))
if not os.fork():
    sys.exit()
os.wait()
print(psutil.Process(pid := session.jobs[0].pid).status(), pid, sep="\\n")
"""
    status, pid = printed(code)
    assert status == "sleeping"
    until(lambda: not alive(int(pid)))


def test_a_typed_answer_that_comes_late_is_read_and_replayed(mock, project):
    mock.play([["say", "[1, "], ["later", 0.1, "2]"]])
    for _ in range(2):
        with mock.start(replay=project / "r.jsonl") as session:
            assert session.prompt("Two numbers.", returns=list[int]).value == [1, 2]
    assert len(mock.prompts) == 1


def test_a_file_that_is_mounted_by_itself_can_be_written(project):
    for name in ("f.py", "outside.py"):
        (project / name).write_text(OLD)
    mount = ["unshare", "-rm", "sh", "-c", 'mount --bind outside.py f.py && exec "$@"', "sh"]
    if subprocess.run(["env", *mount, "true"], capture_output=True).returncode:
        pytest.skip("Nothing can be mounted here.")
    code = "from jupyter_acp.storage import Path, write_file\nwrite_file(Path('f.py'), b'new')"
    printed(code, mount)
    assert (project / "outside.py").read_text() == "new"


def test_an_agents_code_cannot_end_the_kernel_but_its_workers_end(kernel, mock):
    kernel.ok(f"%acp start --allow all {mock.line}\nkept = 1")
    pool = (
        "import multiprocessing as m\nwith m.get_context('fork').Pool(2) as p: x = p.map(abs, [-7])"
    )
    codes = ["exit()", "quit()", "exit", "get_ipython().run_cell('exit()')", pool]
    kernel.ok(prompt_cell(*(["tool", "run_python", {"code": code}] for code in codes)))
    assert "1 [7]" in kernel.ok("print(kept, x)")


def test_a_check_that_could_never_fail_is_refused(kernel, mock):
    kernel.ok(f"%acp start {mock.line}\nx = 'b'")
    for check in (r'"x == \"a\""', '"(x == 1, x == 2)"', '"(c == 1 for c in x)"'):
        assert "cannot be a check" in kernel.run(f"%%acp --until {check}\nFix it").error
    assert '--until "len(x) /2 > 5"' in kernel.run("%acp ask --until len(x) /2 > 5 fix it").error
    assert mock.prompts == []
