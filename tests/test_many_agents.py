"""`map`, `compare` and `acp_runner`."""

import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pydantic
import pytest

import jupyter_acp
from tests.support.mock import Mock, command_call, script
from tests.support.waiting import alive, until


class Reading(pydantic.BaseModel):
    city: str
    degrees: int


def test_map_keeps_order_and_reuses_processes_for_fresh_conversations(mock):
    prompts = [script(["sleep", 0.2 * (n % 2)], ["recall"], ["say", str(n)]) for n in range(9)]
    results = jupyter_acp.map(mock.command, prompts, concurrency=3)
    assert results.values == [f"[]{n}" for n in range(9)]
    pids = {each["pid"] for each in mock.log}
    assert (len(pids), any(map(alive, pids)), len(mock.received("session/new"))) == (3, False, 9)


def test_a_failure_or_a_timeout_loses_no_other_result(mock):
    prompts = [
        "a",
        script(["exit", 3]),
        script(["sleep", 60]),
        script(["ask", command_call("ls")]),
        "b",
    ]
    with pytest.warns(UserWarning, match="3 of 5 prompts failed"):
        results = jupyter_acp.map(mock.command, prompts, timeout=1, concurrency=2)
    kinds = [type(each.error).__name__ for each in results]
    assert kinds == [
        "NoneType",
        "AgentError",
        "WaitTimeoutError",
        "PermissionNeededError",
        "NoneType",
    ]
    with pytest.raises(jupyter_acp.AgentError):
        print(results.values)
    assert results.to_frame()["value"].dropna().tolist() == ["a", "b"]


def test_a_budget_caps_the_whole(mock):
    mock.play([["say", "ok"], ["end", {"usage": {"totalTokens": 400}}]])
    with pytest.warns(UserWarning, match="budget of 1k"):
        results = jupyter_acp.map(mock.command, list("abcde"), budget="1k", concurrency=1)
    assert [each.text for each in results] == ["ok"] * 3 + [""] * 2


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_job_goes_on_from_its_checkpoint(mock, project, blow):
    prompts = ["a", "a", script(["wait_for", "go"], ["say", "c"]), "d"]
    code = f"""
import jupyter_acp
try:
    jupyter_acp.map({mock.command}, {prompts}, concurrency=1, checkpoint="job.jsonl")
except KeyboardInterrupt as stop:
    print([each.text for each in stop.results])
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as job:
        until(lambda: len(mock.prompts) == 3)
        job.send_signal(blow)
        assert job.stdout.read() == "['a', 'a', '', '']\n" * (blow == signal.SIGINT)
    with open("job.jsonl", "a") as file:
        file.write('{"key":"cut sh')
    mock.release("go")
    assert jupyter_acp.map(mock.command, prompts, checkpoint="job.jsonl").values == [
        "a",
        "a",
        "c",
        "d",
    ]
    assert len(mock.prompts) == 5
    (project / "data.csv").write_text("a,b")
    with pytest.raises(jupyter_acp.UsageError, match="not a checkpoint"):
        jupyter_acp.map(mock.command, prompts, checkpoint="data.csv")


@pytest.mark.parametrize("kind", ["dask", "processes"])
def test_map_runs_on_any_executor(project, kind):
    from distributed import Client

    prompts = [f"Extract: Oslo had {n} degrees" for n in (1, 2, 2, 3)]
    if kind == "dask":
        pool = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    else:
        pool = ProcessPoolExecutor(2, get_context("spawn"))
    with pool:
        executor = pool.get_executor() if kind == "dask" else pool
        frame = jupyter_acp.map("demo", prompts, returns=Reading, executor=executor).to_frame()
    assert (frame["city"].tolist(), frame["degrees"].tolist()) == (["Oslo"] * 4, [1, 2, 2, 3])
    assert sum(each.turn_count for each in jupyter_acp.sessions(closed=True)) == 4


def git(*args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *args], text=True)


@pytest.mark.parametrize("committed", [True, False])
def test_compare_isolates_checks_and_applies(project, tmp_path, mock, committed):
    git("init", "-q")
    (project / "a.txt").write_text("committed\n")
    git("add", "a.txt")
    if committed:
        git("commit", "-qm", "First")
    (project / "a.txt").write_text("uncommitted\n")
    (project / "new.txt").write_text("untracked\n")
    before, other = git("status", "--porcelain"), Mock(tmp_path / "other")
    mock.play([["write_file", "a.txt", "good\n"], ["write_file", "b.txt", "b\n"]])
    other.play([["write_file", "a.txt", "bad\n"], ["exit", 1]])
    agents = {"one": mock.command, "two": other.command}
    result = jupyter_acp.compare(
        agents, "Fix", check="cat new.txt; touch litter; grep -q good a.txt"
    )
    assert [(each.passed, each.files, each.check_output) for each in result] == [
        (True, ["a.txt", "b.txt"], "untracked\n"),
        (False, ["a.txt"], "untracked\n"),
    ]
    assert "-uncommitted\n+good" in result.get("one").diff
    assert "exited with code 1" in repr(result)
    assert (git("status", "--porcelain"), len(git("worktree", "list").splitlines())) == (before, 1)
    assert result.apply("one") == ["a.txt", "b.txt"]
    with pytest.raises(jupyter_acp.UsageError, match=r"a\.txt changed after"):
        result.apply("two")
    assert (project / "a.txt").read_text() == "good\n"


def test_compare_from_a_cell(kernel, project):
    assert "git init" in kernel.run("%%acp --compare demo,demo\nHello").error
    git("init", "-q")
    shown = kernel.ok(
        "%%acp --compare demo,demo --allow edit --check 'test -e a.py' -o c\nCreate a.py with `x = 1`"
    )
    assert shown.count("+1 −0 in a.py  passed") == 2
    kernel.ok("c.apply('demo-2')")
    assert (project / "a.py").read_text() == "x = 1\n"


def runner(action, **arguments):
    return ["tool", "acp_runner", {"action": action, **arguments}]


@pytest.fixture
def helper(tmp_path, agent_file):
    agent = Mock(tmp_path / "helper")
    agent_file(helper=agent.entry())
    return agent


def test_delegation_is_off_by_default(mock):
    mock.start()
    assert mock.received("session/new")[0]["mcpServers"] == []


def test_a_delegate_works_nested_and_asks_the_person(mock, helper, project, limits):
    limits(max_delegates=1)
    (project / "sub").mkdir()
    helper.play([["say", "Working. "], ["ask", command_call("make")]], [["recall"]])
    mock.play(
        [
            runner("list"),
            runner("start", runner="helper", message="escape", cwd=".."),
            runner("start", runner="helper", message="first", cwd="sub"),
            runner("start", runner="helper", message="too many"),
            runner("message", runner="helper-1", message="second"),
            runner("close", runner="helper-1"),
        ]
    )
    session = mock.start(delegates=["helper"])
    turn = session.submit("Delegate")
    (request,) = until(lambda: session.pending)
    request.respond("approved")
    text = turn.wait().text
    for expected in (
        '"helper"',
        "outside the session's folders",
        "Working. ANSWER=approved",
        "max_delegates",
        r"[\"first\"]",
        "closed",
    ):
        assert expected in text
    assert (
        'style="margin-left:20px"><div class="jp-acp-markdown"><p>Working.'
        in turn._repr_mimebundle_()["text/html"]
    )
    assert helper.received("session/new") == [{"cwd": str(project / "sub"), "mcpServers": []}]
    assert not alive(helper.log[0]["pid"])


def test_a_caller_can_reject_but_never_grant_and_a_cancel_reaches_its_delegate(mock, helper):
    helper.play([["ask", command_call("rm x")], ["sleep", 60]])
    start = ["tool", "acp_runner", {"action": "start", "runner": "helper", "message": "Go"}, 1]
    respond = [runner("respond", runner="helper", option_id=each) for each in ("approved", "abort")]
    mock.play([start, ["wait_for", "asked"], *respond])
    session = mock.start(delegates="helper")
    turn = session.submit("Delegate")
    until(lambda: session.pending)
    mock.release("asked")
    until(lambda: helper.outcomes)
    assert "ERROR=Only the user or their rules" in turn.text
    assert helper.outcomes == [{"outcome": "selected", "optionId": "abort"}]
    turn.cancel()
    until(lambda: helper.received("session/cancel"))
    session.close()
    assert not alive(helper.log[0]["pid"])


def test_what_a_delegate_spends_counts_toward_the_budget(mock, helper):
    usage = {"used": 1, "size": 9, "cost": {"amount": 2, "currency": "USD"}}
    helper.play([["update", "usage_update", usage], ["sleep", 60]])
    mock.play([runner("start", runner="helper", message="Go")])
    with pytest.raises(jupyter_acp.BudgetError, match=r"2\.00 USD spent"):
        mock.start(delegates="helper", budget=1).prompt("Delegate")
    until(lambda: helper.received("session/cancel"))
