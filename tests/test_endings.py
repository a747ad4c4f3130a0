"""A turn that did not finish never passes for one that did: each ending, in each interface."""

import json
import signal
import subprocess
import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import pytest

import jupyter_acp
from jupyter_acp.client.link import own_host
from jupyter_acp.storage import hosts_dir
from tests.support.acpx import BIN
from tests.support.mock import Mock, command_call, prompt_cell, script
from tests.support.waiting import until
from tests.test_cli import named

CUT, STOPPED = "TurnCutShortError", "TurnCancelledError"
RULES = ["--deny", "execute:rm", "--budget", "1"]
OPTIONS = {"deny": ["execute:rm"], "budget": 1}


@dataclass
class Ending:
    steps: list
    stop_reason: str
    #: What a cell raises, and the exit code.
    error: str | None
    code: int | None
    #: What is done to the session in mid-turn.
    blow: str | None = None

    @property
    def script(self):
        """Each begins with what would pass for an answer."""
        return [["say", "```json\n12\n```\n"], *self.steps]

    @property
    def finished(self):
        return self.stop_reason == "end_turn"


def says(reason):
    return ["end", {"stopReason": reason}]


WORKS, DENIES_IT = ["sleep", 60], ["if_cancelled", {"stopReason": "end_turn"}]
COST = {"used": 1, "size": 9, "cost": {"amount": 2, "currency": "USD"}}
SPENDS = ["update", "usage_update", COST]
ENDINGS = {
    "end_turn": Ending([], "end_turn", None, 0),
    "max_tokens": Ending([says("max_tokens")], "max_tokens", CUT, 5),
    "max_turn_requests": Ending([says("max_turn_requests")], "max_turn_requests", CUT, 5),
    "refusal": Ending([says("refusal")], "refusal", CUT, 5),
    "novel": Ending([says("paused")], "paused", CUT, 1),
    "missing": Ending([says(None)], "unknown", CUT, 1),
    "gives_up": Ending([says("cancelled")], "cancelled", CUT, 1),
    "declined": Ending([["ask", command_call("rm")], says("cancelled")], "cancelled", None, 4),
    "unattended": Ending([["ask", command_call("ls")]], "error", "PermissionNeededError", 4),
    "budget": Ending([SPENDS, WORKS], "error", "BudgetError", 5),
    "budget_as_end_turn": Ending([DENIES_IT, SPENDS, WORKS], "error", "BudgetError", 5),
    "crash": Ending([["exit", 3]], "error", "AgentError", 1),
    "cancel": Ending([WORKS], "cancelled", STOPPED, 130, "cancel"),
    "cancel_as_end_turn": Ending([DENIES_IT, WORKS], "cancelled", STOPPED, 130, "cancel"),
    "stop": Ending([WORKS], "cancelled", STOPPED, None, "stop"),
    "close": Ending([WORKS], "cancelled", STOPPED, None, "close"),
    "shutdown": Ending([WORKS], "error", "HostError", None, "shutdown"),
}
#: Those that need nobody's help, and no budget of the session's own.
PLAIN = {name: e for name, e in ENDINGS.items() if not e.blow and SPENDS not in e.steps}


def each_of(endings):
    return pytest.mark.parametrize("ending", endings.values(), ids=endings)


@each_of(ENDINGS)
def test_a_handle_its_value_its_result_and_its_recording(mock, ending):
    mock.play(ending.script)
    session = mock.start(replay="turns.json", **OPTIONS)
    turn = session.submit("Count", returns=int)
    if ending.blow:
        until(lambda: turn.text)
        if ending.blow == "shutdown":
            runner = own_host(hosts_dir())
            runner.thread.run(runner.host.shut_down())
        else:
            getattr(session, ending.blow)()
    failed = ending.stop_reason == "error"
    with warnings.catch_warnings(action="ignore"):
        with pytest.raises(getattr(jupyter_acp, ending.error)) if failed else nullcontext():
            turn.wait()
        assert (turn.stop_reason, turn.finished) == (ending.stop_reason, ending.finished)
        assert turn.cancelled == (ending.error == STOPPED)
        with nullcontext() if ending.finished else pytest.raises(jupyter_acp.AcpError):
            assert turn.value == 12
    result = session.call("turn.settle", turn=1)
    assert (result["answer"], result["misfit"] is None, result["turn"]["finished"]) == (
        "12" if ending.finished else None,
        ending.finished,
        ending.finished,
    )
    assert (Path("turns.json").exists(), len(mock.prompts)) == (ending.finished, 1)


BLOW = """
import threading, time, jupyter_acp
def blow(name, number):
    session = jupyter_acp.attach("mock")
    while len(session.turns) < number or not session.turns[-1].text:
        time.sleep(0.02)
    getattr(session, name)()
def soon(name):
    count = len(jupyter_acp.attach("mock").turns)
    threading.Thread(target=blow, args=[name, count + 1]).start()
"""


def test_a_cell_its_variable_and_its_check(kernel, mock):
    kernel.ok(BLOW)
    for name, ending in ENDINGS.items():
        if ending.blow == "shutdown":
            continue
        mock.play(ending.script)
        start = f"%acp start --new {' '.join(RULES)} {mock.line}"
        kernel.ok(f"{start}\nv, checks = 'stale', []", attended=False)
        if ending.blow:
            kernel.ok(f"soon({ending.blow!r})", attended=False)
        sent = len(mock.prompts)
        cell = '%%acp -o v --returns int --until "not checks.append(v)"\nCount'
        raised = [each["ename"] for each in kernel.run(cell, attended=False).of("error")]
        expected = [] if ending.finished else [ending.error or "ReturnValueError"]
        assert (name, raised, len(mock.prompts)) == (name, expected, sent + 1)
        left = kernel.ok("globals().get('v'), checks")
        assert (name, left) == (name, "(12, [12])" if ending.finished else "(None, [])")


def test_run_all_stops_at_what_did_not_finish_and_sends_it_again(kernel, mock):
    endings = {name: each for name, each in PLAIN.items() if name != "unattended"}
    for first in (True, False):
        kernel.ok(f"%config AcpDisplay.mode = 'text'\n%acp start --deny execute:rm {mock.line}")
        for name, ending in endings.items():
            sent = len(mock.prompts)
            result = kernel.run(prompt_cell(*ending.script, options="-o t"), cell=name)
            assert [each["ename"] for each in result.of("error")] == [ending.error] * bool(
                ending.error
            )
            assert (name, len(mock.prompts) - sent) == (name, first or not ending.finished)
            assert kernel.ok("t.finished") == str(ending.finished)
        if first:
            kernel.restart()


def test_a_background_cell_leaves_no_stale_value(kernel, mock):
    kernel.ok(f"%acp start {mock.line}\nv = 'stale'")
    cell = "%%acp --background --returns int -o v\nCount"
    mock.play([["wait_for", "go"], *ENDINGS["max_tokens"].script], [["say", "7"]])
    kernel.ok(cell)
    assert kernel.ok("'v' in globals()") == "False"
    mock.release("go")
    kernel.ok("%acp ask wait")
    assert kernel.ok("'v' in globals()") == "False"
    kernel.ok(cell)
    until(lambda: kernel.ok("print(globals().get('v'))") == "7\n")


@each_of({name: each for name, each in ENDINGS.items() if each.code is not None})
def test_the_exit_code_and_json(mock, ending):
    line = [BIN / "jupyter-acp", "prompt", "--json", *RULES, *named(mock), script(*ending.script)]
    with subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        if ending.blow:
            until(lambda: mock.prompts)
            process.send_signal(signal.SIGINT)
        printed = json.loads(process.stdout.read() or "{}")
    assert (process.returncode, printed.get("finished", False)) == (ending.code, ending.finished)


def test_serve_passes_on_how_it_ended(mock, project):
    line = [BIN / "jupyter-acp", "serve", *named(mock)]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def call(method, **params):
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(message), file=server.stdin, flush=True)
            return next(each for each in map(json.loads, server.stdout) if "id" in each)

        session = call("session/new", cwd=str(project))["result"]["sessionId"]
        for name in ("end_turn", "max_tokens", "gives_up", "novel", "missing", "crash"):
            text = {"type": "text", "text": script(*ENDINGS[name].script)}
            reply = call("session/prompt", sessionId=session, prompt=[text])
            if ENDINGS[name].code == 1 and name != "gives_up":
                assert "error" in reply
            else:
                assert reply["result"] == {"stopReason": ENDINGS[name].stop_reason}


def test_map_and_its_checkpoint(mock):
    prompts = [script(*each.script) for each in PLAIN.values()]
    with pytest.warns(UserWarning, match=f"{len(PLAIN) - 1} of {len(PLAIN)} prompts failed"):
        results = jupyter_acp.map(
            mock.command, prompts, checkpoint="job", deny=["execute:rm"], concurrency=2
        )
    assert [(each.stop_reason, each.error is None) for each in results] == [
        (each.stop_reason, each.finished) for each in PLAIN.values()
    ]
    (stored,) = Path("job").read_text().splitlines()
    Path("job").write_text(stored.replace("end_turn", "max_tokens"))
    assert jupyter_acp.map(mock.command, prompts[:1], checkpoint="job")[0].stop_reason == "end_turn"


def test_compare(mock, tmp_path):
    subprocess.run(["git", "init", "-q"], check=True)
    (other := Mock(tmp_path / "other")).play(ENDINGS["max_tokens"].script)
    whole, cut = jupyter_acp.compare({"whole": mock.command, "cut": other.command}, "Go")
    assert (whole.error, type(cut.error).__name__) == (None, CUT)


def test_a_delegates_report(mock, tmp_path, agent_file):
    agent_file(helper=Mock(tmp_path / "helper").entry())
    session = mock.start(delegates="helper", deny=["execute:rm"])
    for name, ending in PLAIN.items():
        if name != "unattended":
            action = "message" if session.turns else "start"
            asked = {"action": action, "runner": "helper", "message": script(*ending.script)}
            with warnings.catch_warnings(action="ignore"):
                text = session.prompt(script(["tool", "acp_runner", asked])).text
            report = json.loads(text.removeprefix("RESULT="))
            assert (report["status"], "error" in report) == (
                ending.stop_reason,
                not ending.finished,
            )


def test_a_recap_says_what_did_not_finish(mock):
    mock.offer(loadSession=False)
    mock.play(*(ENDINGS[name].script for name in ("max_tokens", "refusal", "end_turn")))
    session = mock.start()
    for text in ("Long", "Wicked", "Fine"):
        session.prompt(text)
    session.stop()
    with pytest.warns(UserWarning, match="context is gone"):
        session.prompt("Next")
    recap = mock.prompts[-1]
    assert (recap.count("did not finish"), "Wicked" in recap, "Fine" in recap) == (1, False, True)


def test_a_stored_turn_that_was_cut_short_is_sent_again_or_replays_as_cut_short(mock):
    mock.play([["say", "12"]])
    mock.start(replay="turns.json").prompt("Count", returns=int)
    path = Path("turns.json")
    path.write_text(path.read_text().replace("end_turn", "max_tokens"))
    turn = mock.start(replay=path, strict=True).prompt("Count", returns=int)
    with pytest.raises(jupyter_acp.ReturnValueError, match="token limit"):
        _ = turn.value
    turn = mock.start(replay=path).prompt("Count", returns=int)
    assert (turn.replayed, turn.value, "max_tokens" in path.read_text()) == (False, 12, False)


def test_a_declined_turn_replays_as_declined(mock):
    for strict in (False, True):
        session = mock.start(replay="turns.json", strict=strict, deny=["execute:rm"])
        turn = session.prompt(script(*ENDINGS["declined"].script))
        assert (turn.replayed, turn.finished, turn.snapshot().declined) == (strict, False, True)
