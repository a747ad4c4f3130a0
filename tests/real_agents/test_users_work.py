"""No real agent loses work that was done beside it."""

import psutil
import pytest

from tests.real_agents import AGENTS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("name", AGENTS)
def test_a_line_saved_while_an_edit_waits_is_kept(bench):
    file = bench.project / "f.py"
    file.write_text("A = 1\nB = 2\n")
    saves = ["MINE = 3\n"]

    def save_and_allow(request):
        if saves:
            file.write_text(file.read_text() + saves.pop())
        return next(option.id for option in request.options if option.kind == "allow_once")

    calls = [bench.tools.read(str(file)), bench.tools.edit(str(file), "A = 1", "A = 7")]
    steps = [{"tools": [call]} for call in calls]
    bench.model.play([*steps, *steps, {"text": "Done."}])
    with bench.start(permissions=save_and_allow) as session:
        session.prompt("Go on.")
    assert file.read_text() == "A = 7\nB = 2\nMINE = 3\n"


@pytest.mark.parametrize("name", ["kimi", "codebuddy"])
def test_a_background_job_outlives_its_command(bench):
    with bench.start() as session:
        bench.attempt("allow_once", bench.tools.shell("nohup sleep 600 > /dev/null 2>&1 &"))
        (job,) = session.jobs
        leader = psutil.Process(job.pid)  # Kimi's is a subshell that waits for the command.
        (process,) = (p for p in [leader, *leader.children()] if p.cmdline() == ["sleep", "600"])
    assert not psutil.wait_procs([process], 10)[1] or process.status() == psutil.STATUS_ZOMBIE
