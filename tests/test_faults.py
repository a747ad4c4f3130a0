"""Agents that misbehave, hosts that die, and the limits."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import jupyter_acp
from tests.support.mock import LOAD_AGENT, command_call, open_view, script, view_call
from tests.support.waiting import alive, until


def in_another_process(code, **popen):
    source = f"import json, os, time, jupyter_acp\n{code}"
    return subprocess.Popen(
        [sys.executable, "-c", source], stdout=subprocess.PIPE, text=True, **popen
    )


@pytest.mark.parametrize("kind", ["garbage", "huge", "stderr", "unknown", "late"])
def test_the_load_agents_survivable_faults(project, kind):
    session = jupyter_acp.start(command=LOAD_AGENT)
    turn = session.prompt(f"load:fault kind={kind}")
    assert turn.text.replace("VENDOR=-32601 ", "").split() == [
        "BEFORE-FAULT",
        "AFTER-FAULT",
        "END-0",
    ]
    if kind == "late":
        until(lambda: "LATE-0" in turn.text)
    if kind == "garbage":
        assert ["noise", "Update available!"] in session.call("session.log")["protocol"]
    assert session.prompt("load:echo").text.split() == ["Ready.", "END-0"]


@pytest.mark.parametrize(
    ("kind", "said"), [("crash", "code 3(.|\n)*out of quota"), ("orphan", "code 4")]
)
def test_a_crash_is_explained_and_the_next_prompt_works(project, kind, said):
    session = jupyter_acp.start(command=[*LOAD_AGENT, "--log", "steps"])
    with pytest.raises(jupyter_acp.AgentError, match=said):
        session.prompt(f"load:fault kind={kind}")
    assert (session.turns[0].text, session.status) == ("BEFORE-FAULT ", "stopped")
    with pytest.warns(UserWarning, match="earlier context is gone"):
        assert "END-2" in session.prompt("load:echo tag=2").text
    steps = map(json.loads, Path("steps").read_text().splitlines())
    assert not any(alive(step["pid"]) for step in steps if step["event"] == "child")


def test_a_failed_start_gives_the_exit_code_and_stderr(mock):
    mock.configure(at_start=[["stderr", "SyntaxError: oops"], ["exit", 1]])
    with pytest.raises(jupyter_acp.AgentError, match=r"code 1(.|\n)*SyntaxError: oops"):
        mock.start(name="a")
    mock.configure(at_start=[["raw", "Loading...\n\n42\nno newline: "]])
    assert mock.start(name="a").prompt("fine").text == "fine"


def test_a_crashed_agent_resumes_and_its_replay_stays_out_of_the_turn(mock):
    session = mock.start()
    session.prompt("the word is plum")
    turn = session.submit(script(["ask", command_call("ls")]))
    (request,) = until(lambda: session.pending)
    os.kill(session.pid, signal.SIGKILL)
    with pytest.raises(jupyter_acp.AgentError, match="killed by signal 9"):
        turn.wait(20)
    with pytest.raises(jupyter_acp.UsageError, match="no longer open"):
        request.respond("approved")
    assert "Expired" in turn._repr_mimebundle_()["text/plain"]
    assert json.loads(session.prompt(script(["recall"])).text)[0] == "the word is plum"


@pytest.mark.parametrize("code", [-32002, -32603])
def test_a_failed_load_is_said_and_the_agent_gets_a_recap(mock, code):
    session = mock.start()
    session.prompt("the word is plum")
    session.stop()
    mock.configure(fail={"session/load": {"code": code, "message": "Disk on fire"}})
    with pytest.warns(UserWarning, match="context is gone.*Disk on fire.*--resume"):
        turn = session.prompt("which word?")
    assert "context is gone" in turn._repr_mimebundle_()["text/html"]
    assert "plum" in mock.prompts[-1]


def test_a_straggler_stays_with_its_turn(mock):
    session = mock.start()
    first, second = session.prompt(script(["later", 0.05, "TAIL"])), session.prompt("next")
    assert (first.text, second.text) == ("TAIL", "next")


def test_an_ignored_cancel_stops_the_agent(project, limits):
    limits(cancel_timeout=0.5)
    session = jupyter_acp.start(command=LOAD_AGENT)
    turn, pid = session.submit("load:fault kind=deaf"), session.pid
    until(lambda: turn.text)
    turn.cancel()
    with pytest.warns(UserWarning, match="ignored the cancel"):
        assert turn.wait().stop_reason == "cancelled"
    until(lambda: not alive(pid))


def test_a_cancel_while_the_agent_starts_sends_nothing(mock):
    session = mock.start()
    session.stop()
    mock.configure(delay={"initialize": 1})
    turn = session.submit("never")
    turn.cancel()
    assert (turn.wait().stop_reason, session.prompt("next").text) == ("cancelled", "next")
    assert mock.prompts == ["next"]


def test_silence_is_shown_with_stderr_and_then_is_an_error(mock, limits):
    limits(silence_notice=0.2, silence_timeout=2)
    session = mock.start()
    asked = session.submit(script(["ask", command_call("ls")]))
    with pytest.raises(TimeoutError, match="waits for an answer"):
        asked.wait(2.5)
    asked.cancel()
    turn = session.submit(
        script(
            ["stderr", "x" * 99 + "\n", 10_000], ["stderr", "Rate limit exceeded"], ["sleep", 60]
        )
    )
    shown = json.dumps(open_view(session, "v", turn))
    while "has been silent for" not in shown:
        shown = json.dumps(view_call(session, "view.next", view="v"))
    view_call(session, "view.toggle", view="v", key="stderr", open=True)
    assert "Rate limit exceeded" in json.dumps(view_call(session, "view.next", view="v"))
    with pytest.raises(jupyter_acp.LimitError, match="silence_timeout"):
        turn.wait()


def test_each_limit_names_its_setting(mock, limits, agent_file):
    limits(
        max_queued_prompts=1,
        max_agents=2,
        max_record_bytes=5000,
        start_timeout=3,
        request_timeout=0.3,
    )
    mock.offer(sessionCapabilities={"list": {}})
    session = mock.start()

    def refused(setting):
        return pytest.raises(jupyter_acp.LimitError, match=setting)

    with refused("max_record_bytes"):
        session.submit("x" * 5001)
    mock.play(
        [["raw", "x" * 3000], ["sleep", 0.1], ["raw", "x" * 3000], ["sleep", 60]], [["say", "ok"]]
    )
    with refused("max_record_bytes"):
        session.prompt("flood")
    assert session.prompt("again").text == "ok"
    agent_file(small=mock.entry(stdio_buffer_limit_bytes=50))
    with refused("more than 50 bytes"):
        jupyter_acp.start("small")
    mock.configure(delay={"session/list": 5, "session/new": 9})
    with refused("request_timeout"):
        session.call("agent.sessions")
    with refused("start_timeout"):
        mock.start()
    mock.configure(delay={})
    mock.start()
    with refused("max_agents"):
        mock.start()
    session.submit(script(["sleep", 60])), session.submit("queued")
    with refused("max_queued_prompts"):
        session.submit("too many")


def test_the_full_size_limits_hold_under_a_memory_cap(project):
    """A record of 60 MiB is taken and saved cut, and one of 200 MiB is refused."""
    code = f"""
import resource
resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20,) * 2)
session = jupyter_acp.start(command={LOAD_AGENT})
saved = session.prompt("load:fault kind=huge mib=60")._repr_mimebundle_()
print(len(json.dumps(saved)) < 2 << 20)
try:
    session.prompt("load:fault kind=huge mib=200")
except jupyter_acp.LimitError as error:
    print("max_record_bytes" in str(error))
"""
    assert in_another_process(code).communicate(timeout=120)[0].split() == ["True", "True"]


def test_a_saved_turn_is_cut_with_a_notice_and_the_log_keeps_it_all(project, limits):
    limits(max_saved_bytes=20_000)
    session = jupyter_acp.start(command=LOAD_AGENT)
    for load in ("stream chunks=9000", "tools calls=200", "diff lines=9000"):
        bundle = session.prompt(f"load:{load}")._repr_mimebundle_()
        assert len(json.dumps(bundle, ensure_ascii=False).encode()) < 20_000
        assert "max_saved_bytes" in bundle["text/html"]
    assert session.export("all.md").read_text().count("END-0") == 3


def test_an_idle_agent_whose_caller_has_gone_is_stopped(mock, limits):
    limits(idle_timeout=0.4)
    kept, dropped = mock.start(), mock.start()
    dropped.prompt("one")
    host = dropped.call("session.summary")["host"]
    code = f"""
from jupyter_acp.client import link, opening, frontend
class Elsewhere(frontend.Frontend):
    link = link.link_to({host!r})
print(opening.start(Elsewhere(), None, {mock.command}, {{}})[0].pid)
"""
    pid = int(in_another_process(code).communicate()[0])
    until(lambda: not alive(pid))
    assert kept.status == dropped.status == "idle"


@pytest.mark.parametrize("ending", ["close", "exit", "kill"])
def test_no_process_outlives_its_host(mock, ending):
    wrapper = ["sh", "-c", '"$@"; true', "sh", *mock.command]
    code = f"""
import asyncio
asyncio.BaseEventLoop.subprocess_exec = None  # As on Windows, under Jupyter.
session = jupyter_acp.start(command={wrapper})
print(json.dumps([session.pid, *json.loads(session.prompt({script(["spawn"])!r}).text)]), flush=True)
if input() == "close":
    session.close()
    input()
"""
    with in_another_process(code, stdin=subprocess.PIPE) as host:
        pids = [*json.loads(host.stdout.readline()), mock.log[0]["pid"]]
        assert all(map(alive, pids))
        host.kill() if ending == "kill" else print(ending, file=host.stdin, flush=True)
        until(lambda: not any(map(alive, pids)))
        host.kill()


def test_a_host_killed_in_mid_write_leaves_a_session_that_resumes(mock):
    code = f"""
session = jupyter_acp.start(command={mock.command}, name="a", env={{"MY_TOKEN": "s3cret-value"}})
session.prompt("the word is plum")
session.submit({script(["say", "so far"], ["ask", command_call("ls")])!r})
while not session.pending: time.sleep(0.02)
print(session.call("session.log")["path"], flush=True)
time.sleep(60)
"""
    with in_another_process(code) as host:
        log = Path(host.stdout.readline().strip())
        assert [each.status for each in jupyter_acp.sessions()] == ["elsewhere"]
        assert jupyter_acp.attach("a").pending[0].title == "ls"
        host.kill()
    with log.open("ab") as file:
        file.write(b'{"turn":2,"type":"update","at":1,"upd')
    log.with_suffix(".json").unlink()
    with pytest.raises(jupyter_acp.UsageError, match="MY_TOKEN, whose values are never stored"):
        jupyter_acp.attach("a")
    session = jupyter_acp.attach("a", env={"MY_TOKEN": "s3cret-value"})
    assert [(t.text, t.stop_reason) for t in session.turns] == [
        ("the word is plum", "end_turn"),
        ("so far", "error"),
    ]
    assert "Expired" in session.turns[1]._repr_mimebundle_()["text/plain"]
    assert "plum" in session.prompt(script(["recall"])).text


def test_a_newer_log_format_is_refused(mock):
    session = mock.start()
    log = Path(session.call("session.log")["path"])
    session.close()
    log.write_text(log.read_text().replace('"format":1', '"format":22'))
    with pytest.raises(jupyter_acp.LogError, match=r"format 22.*Upgrade"):
        jupyter_acp.attach(session.id)


def test_a_full_disk_is_reported_and_ends_no_turn(mock):
    code = f"""
import resource, warnings
session = jupyter_acp.start(command={mock.command})
unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (6000, unlimited[1]))
turns = [session.prompt(str(n) * 3000) for n in range(7)]
print(json.dumps([[notice.text for turn in turns for notice in turn.notices], session.turns[1].text]))
resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
session.prompt("room again")
"""
    notices, text = json.loads(in_another_process(code).communicate()[0])
    assert (notices, text) == (["The session's log cannot be written: File too large."], "1" * 3000)
    turns = jupyter_acp.attach(jupyter_acp.sessions()[0].id).turns
    assert [turn.text for turn in turns] == [*(str(n) * 3000 for n in range(7)), "room again"]


def test_a_viewer_that_never_reads_stalls_nobody(project):
    session = jupyter_acp.start(command=LOAD_AGENT)
    turn = session.submit("load:stream chunks=30000")
    open_view(session, "slow", turn)
    assert turn.wait().text.endswith("END-0")
    frames = [view_call(session, "view.next", view="slow")]
    while not frames[-1]["done"]:
        frames.append(view_call(session, "view.next", view="slow"))
    assert "END-0" in json.dumps(frames[-1])
    assert max(len(json.dumps(frame)) for frame in frames) < 150_000
