"""Folders that are full, read-only or without locks, and a clock that is set back."""

import json
import re
import signal
import subprocess
import time

import pytest

import jupyter_acp
from jupyter_acp.storage import sessions_dir
from jupyter_acp.transcript.fold import fold
from jupyter_acp.transcript.records import End, Prompt, Start
from tests.support.mock import open_view, script
from tests.support.scripts import printed, running
from tests.support.server import Server
from tests.support.waiting import until

NO_LOCKS = """
import errno, fcntl
def refuse(*_):
    raise OSError(errno.ENOLCK, "No locks available")
fcntl.flock = refuse
"""
MOUNTS = {
    "Read-only file system": "mount --bind $0 $0 && mount -o remount,bind,ro $0",
    "No space left on device": "mount -t tmpfs -o size=4k none $0 && head -c 4096 /dev/zero >$0/f",
}


def mounted(folder, fault):
    folder.mkdir(parents=True, exist_ok=True)
    command = ["unshare", "-rm", "sh", "-c", f'{MOUNTS[fault]} && exec "$@"', str(folder)]
    if subprocess.run(["env", *command, "true"], capture_output=True).returncode:
        pytest.skip("Nothing can be mounted here.")
    return command


def attempt(statement):
    return f"try:\n    {statement}\nexcept jupyter_acp.AcpError as error:\n    print(repr(error))\n"


@pytest.mark.parametrize("fault", MOUNTS)
def test_a_data_folder_that_takes_nothing_gives_a_clear_error(mock, tmp_path, fault):
    code = attempt(f"jupyter_acp.start(command={mock.command})") + "print(jupyter_acp.sessions())"
    error, listed = printed(code, mounted(tmp_path / "jupyter", fault))
    assert re.match(rf"LogError.*acp/sessions.*{fault}.*JUPYTER_DATA_DIR", error)
    assert (listed.startswith("No sessions"), mock.log) == (True, [])


@pytest.mark.parametrize("fault", MOUNTS)
def test_a_runtime_folder_that_takes_nothing_is_done_without(mock, tmp_path, fault):
    code = f"print(jupyter_acp.start(command={mock.command}).prompt('hello').text)"
    assert printed(code, mounted(tmp_path / "jupyter/runtime", fault)) == ["hello"]


def test_with_nowhere_to_write_the_error_says_so(project):
    code = "import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))\n"
    (error,) = printed(code + attempt("jupyter_acp.sessions()"))
    assert re.match("HostError.*File too large.*JUPYTER_RUNTIME_DIR", error)


def test_read_only_sessions_are_listed_and_exported(mock, tmp_path):
    printed(f"jupyter_acp.start(command={mock.command}, name='old').prompt('pelican')")
    code = "from jupyter_acp.client import frontend, opening\n"
    code += "print(jupyter_acp.sessions()[0].status)\n"
    code += "opening.handle(frontend.Frontend(), 'old').export('old.md')\n"
    code += attempt("jupyter_acp.attach('old').prompt('more')")
    status, error = printed(code, mounted(tmp_path / "jupyter", "Read-only file system"))
    assert (status, "pelican" in (tmp_path / "project/old.md").read_text()) == ("stopped", True)
    assert re.match("LogError.*Read-only file system", error)


def test_a_server_whose_folders_take_nothing_starts_and_says_why(tmp_path, mock):
    server = Server(tmp_path, app="jupyter_server")
    for blocked in (server.data / "acp", server.data / "runtime/acp"):
        blocked.parent.mkdir(parents=True, exist_ok=True)
        blocked.touch()
    with server:
        assert server.acp("GET", "sessions") == []
        refusal = server.call("POST", "api/acp/sessions", {"command": mock.command}).json()
    assert (refusal["type"], "JUPYTER_DATA_DIR" in refusal["message"]) == ("LogError", True)
    assert "Traceback" not in server.log.read_text()


def holder(mock):
    return f"""{NO_LOCKS}
session = jupyter_acp.start(command={mock.command}, name="held")
print(session.prompt("one").text, flush=True)
input()
import warnings; warnings.simplefilter("ignore")
turn = session.prompt("late")
print(turn.text, [notice.text for notice in turn.notices], flush=True)
"""


def test_without_file_locks_a_session_has_one_holder_at_a_time(mock):
    look = f"{NO_LOCKS}print((found := jupyter_acp.sessions()[0]).status)\n"
    take = attempt(f"print(jupyter_acp.start(command={mock.command}, resume=found.id).status)")
    with running(holder(mock)) as first:
        assert first.stdout.readline() == "one\n"
        status, error = printed(look + take)
        assert (status, "in use by another process" in error) == ("elsewhere", True)
        first.kill()
        first.wait()
        assert printed(look + take) == ["stopped", "idle"]
    assert not list(sessions_dir().glob("*.lease"))


def test_a_holder_whose_lease_was_taken_writes_no_more(mock):
    with running(holder(mock)) as first:
        assert first.stdout.readline() == "one\n"
        (lease,) = sessions_dir().glob("*.lease")
        age = f"os.utime({str(lease)!r}, (0, 0))\n"
        first.send_signal(signal.SIGSTOP)
        printed(f"{NO_LOCKS}{age}jupyter_acp.attach('held').prompt('two')")
        first.send_signal(signal.SIGCONT)
        assert "taken the session over" in first.communicate("\n")[0]
    assert [turn.text for turn in jupyter_acp.attach("held").turns] == ["one", "two"]


def test_the_agent_file_is_saved_without_file_locks(project):
    code = f"""{NO_LOCKS}
from concurrent.futures import ThreadPoolExecutor
from jupyter_acp.catalog import agent_file
list(ThreadPoolExecutor(4).map(lambda name: agent_file.save(name, {{"command": "x"}}), "abcd"))
print(json.dumps(sorted(agent_file.user_entries())))
"""
    assert json.loads(printed(code)[0]) == list("abcd")


def test_a_clock_set_back_changes_no_duration_and_no_order(mock, monkeypatch):
    session, real = mock.start(name="first"), time.time
    turn = session.submit(script(["say", "Begun."], ["wait_for", "go"], ["sleep", 0.2]))
    until(lambda: turn.text)
    monkeypatch.setattr(time, "time", lambda: real() - 3600)
    assert 0 <= open_view(session, "view", turn)["now"] - turn.snapshot().started_at < 60
    mock.release("go")
    assert 0.2 <= turn.wait().seconds < 60
    assert abs(session.prompt("next").snapshot().queued_at - time.time()) < 60
    printed(f"time.time = lambda: 1e9\njupyter_acp.start(command={mock.command}, name='second')")
    assert [each.name for each in jupyter_acp.sessions()] == ["first", "second"]


def test_a_stored_turn_never_ends_before_it_starts():
    turn = fold(1, [Prompt("x", at=100), Start({}, at=101), End("end_turn", at=50)])
    assert turn.ended_at == turn.started_at
