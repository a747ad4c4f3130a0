"""Kernels, pages, sockets and servers come and go; the turn stays."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.lab import PANEL, Lab
from tests.support.mock import command_call, edit_call, prompt_cell
from tests.support.server import Server

COUNTED = "".join(f"n{number} " for number in range(1, 61))


@pytest.mark.parametrize("blow", ["restart", "reload", "save and reload"])
def test_a_turn_goes_on_in_its_cell_and_gets_saved(lab, mock, blow):
    lab.start(mock, prompt_cell(["count", 60, 0.08], ["ask", command_call("ls")]))
    lab.run(1)
    expect(lab.output(1)).to_contain_text("n10 ")
    for _ in ("in mid-stream", "with a button pending"):
        if "save" in blow:
            lab.save()
        lab.restart() if blow == "restart" else lab.reload()
        expect(lab.button("Yes")).to_be_visible()
    lab.button("Yes").click()
    expect(lab.output(1).locator(".jp-acp-markdown").first).to_have_text(COUNTED)
    assert lab.saved_text(1, "ANSWER=approved").startswith(COUNTED + "\n")
    assert [each.output_type for each in lab.save().cells[1].outputs] == ["display_data"]
    lab.run(0)
    expect(lab.output(0)).to_contain_text("Reattached to mock (1 turn so far): the same process")
    assert (len({each["pid"] for each in mock.log}), mock.received("session/cancel")) == (1, [])


def test_a_cell_that_was_never_saved_comes_back_with_its_turn(lab, mock):
    lab.start(mock)
    lab.command("notebook:insert-cell-below")
    lab.set_source(1, source := prompt_cell(["ask", command_call("ls")]))
    lab.run(1)
    expect(lab.button("Yes")).to_be_visible()
    lab.reload()
    lab.button("Yes").click()
    lab.saved_text(1, "ANSWER=approved")
    assert lab.sources()[1] == source


def test_restart_and_run_all_sends_nothing_twice(lab, mock):
    first = prompt_cell(["tool", "run_python", {"code": "made = 5"}], options="-o t")
    second = prompt_cell(["wait_for", "go"], ["say", "late"])
    lab.start(
        mock, first, second, "print(len(t.tool_calls), 'made' in dir())", options="--allow all"
    )
    lab.run_all()
    lab.until(lambda: len(mock.prompts) == 2)
    lab.restart()
    lab.run_all()
    expect(lab.output(2)).to_contain_text("not sent again")
    expect(lab.output(1)).to_contain_text("has not run in this kernel")
    lab.review("reused")
    mock.release("go")
    expect(lab.output(3)).to_have_text("1 False")
    assert len(mock.prompts) == 2
    lab.button("Run its code in this kernel").click()
    expect(lab.output(1)).to_contain_text("Its code has run again")
    lab.run(3)
    expect(lab.output(3)).to_have_text("1 True")
    lab.output(2).get_by_role("button", name="Run again").click()
    lab.until(lambda: len(mock.prompts) == 3)
    expect(lab.output(2)).not_to_contain_text("not sent again")


def test_a_dropped_socket_catches_up(lab, mock):
    lab.page.add_init_script(
        "window.sockets = []; WebSocket = class extends WebSocket {"
        " constructor(...a) { super(...a); if (a[0].includes('/acp/')) sockets.push(this) } }"
    )
    lab.start(mock, prompt_cell(["count", 60, 0.05]))
    lab.run(1)
    for number in (5, 25, 45):
        expect(lab.output(1)).to_contain_text(f"n{number} ")
        lab.page.evaluate("sockets.at(-1).close()")
    expect(lab.output(1).locator(".jp-acp-markdown")).to_have_text(COUNTED)
    expect(lab.output(1).locator(".jp-acp-failure")).to_be_empty()
    assert lab.page.evaluate("sockets.length") > 1


def test_two_tabs_show_one_truth(lab, mock, new_page):
    lab.start(mock, prompt_cell(["ask", command_call("ls")]))
    other = Lab(new_page(), lab.server)
    other.visit(lab.path)
    lab.run(1)
    for tab in (lab, other):
        expect(tab.button("Yes")).to_be_visible()
    at = lab.page.evaluate("Date.now() + 500")
    for tab, kind in ((lab, "allow_once"), (other, "reject_once")):
        click = f"const b = document.querySelector('.jp-acp-{kind}'); setTimeout(() => b.click(), {at} - Date.now())"
        tab.page.evaluate(click)
    chosen = lab.until(lambda: mock.outcomes)[0]["optionId"]
    for tab in (lab, other):
        expect(tab.output(1)).to_contain_text(f"ANSWER={chosen}")
        expect(tab.button("Yes")).to_have_count(0)
    assert len(mock.outcomes) == 1


def test_sessions_follow_a_rename_and_never_reach_a_copy_or_a_namesake(lab, mock):
    insert = ["tool", "insert_cell", {"source": "from_agent"}]
    lab.start(mock, prompt_cell(["ask", command_call("ls")], insert), options="--allow notebook")
    lab.run(1)
    expect(lab.button("Yes")).to_be_visible()
    lab.save()
    for name in ("copy.ipynb", "spare.ipynb"):
        shutil.copy(lab.folder / "analysis.ipynb", lab.folder / name)
    lab.page.evaluate(f"{PANEL}.context.rename('renamed.ipynb')")
    lab.restart()
    (lab.folder / "spare.ipynb").rename(lab.folder / "analysis.ipynb")
    for name in ("analysis.ipynb", "copy.ipynb"):
        lab.open_document(name)
        lab.ready(idle=False)
        expect(lab.output(1)).to_contain_text("still running when the notebook was saved")
        lab.run(0)
        expect(lab.output(0)).to_contain_text("Started mock")
        lab.until(lambda name=name: any(each["owner"].endswith(name) for each in lab.sessions()))
    (waiting,) = (each for each in lab.sessions() if each["status"] == "waiting")
    (request,) = lab.server.acp("GET", f"sessions/{waiting['id']}")["pending"]
    lab.server.acp(
        "POST", f"sessions/{waiting['id']}/requests/{request['request_id']}", {"option": "approved"}
    )
    lab.until(
        lambda: (
            "waiting" not in json.dumps(lab.sessions())
            and "running" not in json.dumps(lab.sessions())
        )
    )
    assert len(lab.cells()) == 2
    lab.open_document("renamed.ipynb")
    assert lab.sources()[2] == "from_agent"
    lab.run(0)
    expect(lab.output(0)).to_contain_text("Reattached")


@pytest.mark.parametrize("kill", [False, True])
def test_after_a_server_restart_buttons_have_expired_and_the_session_resumes(
    new_page, tmp_path, mock, kill
):
    with Server(tmp_path / "own", config={"ServerApp": {"base_url": "/under/here/"}}) as server:
        lab = Lab(new_page(), server)
        lab.start(
            mock, prompt_cell(["say", "plum"], ["ask", command_call("ls")]), prompt_cell(["recall"])
        )
        lab.run(1)
        expect(lab.button("Yes")).to_be_visible()
        lab.save()
        server.stop(kill=kill)
        server.start()
        lab.visit(lab.path)
        expect(lab.output(1).locator(".jp-acp-answered")).to_contain_text("Expired")
        expect(lab.button("Yes")).to_have_count(0)
        lab.saved_text(1, "plum")
        lab.run(0)
        expect(lab.output(0)).to_contain_text("Resumed mock")
        lab.run(2)
        expect(lab.output(2).locator(".jp-acp-markdown")).to_contain_text("plum")


def test_a_saved_notebook_shows_the_turn_with_no_extension_kernel_or_trust(
    lab, mock, new_page, tmp_path
):
    call = {"toolCallId": "1", **edit_call(lab.folder / "a.py"), "status": "completed"}
    plan = {"entries": [{"content": "Edit", "status": "completed"}]}
    text = "It **costs** $5 or $10, and $x^2$.\n\n```python\nx = 1\n```"
    mock.play([["think", "Hm"], ["update", "plan", plan], ["ask", call], ["say", text]])
    lab.start(mock, "%%acp\nGo", options="--allow edit")
    lab.run(1)
    lab.finished(1)
    outputs = json.dumps(lab.save().cells[1].outputs)
    assert str(lab.server.root) not in outputs
    for extension in (True, False):
        stranger = Server(tmp_path / str(extension))
        if not extension:
            stranger.disable("jupyter-acp")
        shutil.copy(lab.folder / "analysis.ipynb", stranger.root)
        with stranger:
            reader = Lab(new_page(), stranger)
            reader.visit("analysis.ipynb")
            expect(reader.output(1)).to_contain_text("It costs $5 or $10")
            expect(reader.output(1).locator("ins")).to_be_visible()
            expect(reader.output(1).locator("mjx-container")).to_have_count(1)
            reader.picture(f"untrusted-{extension}")


def test_a_session_follows_its_folder_and_leaves_a_deleted_notebook(lab, mock):
    lab.start(mock, "%acp ask plum", prompt_cell(["recall"]))
    lab.run(1)
    lab.finished(1)
    lab.save()
    old, contents = lab.folder.name, "jupyterapp.serviceManager.contents"
    lab.page.evaluate(f"{contents}.rename('{old}', '{old}-moved')")
    lab.until(lambda: lab.sessions()[0]["cwd"].endswith("-moved"))
    lab.run(0)
    lab.run(2)
    expect(lab.output(2).locator(".jp-acp-markdown")).to_contain_text("plum")
    lab.server.call("DELETE", f"api/contents/{old}-moved/analysis.ipynb")
    lab.until(lambda: lab.sessions()[0]["owner"] is None)
