"""The agent works in the open notebook."""

import nbformat
from playwright.sync_api import expect

from tests.browser.lab import PANEL
from tests.support.acpx import acpx
from tests.support.mock import prompt_cell


def tool(name, **arguments):
    return ["tool", name, arguments]


def test_cells_land_in_order_below_the_prompt_run_and_undo(lab, mock):
    sources = ["a=1", "b=a+1", "print(b)"]
    mock.play(
        [
            step
            for s in sources
            for step in (tool("insert_cell", source=s), tool("run_cell", cell_id="$ID"))
        ]
    )
    lab.start(mock, "%%acp\nGo", "'last'")
    lab.run(1)
    for tool_name in ("Insert a cell", "Run a cell"):
        expect(lab.page.locator(".jp-acp-request", has_text=tool_name)).to_contain_text("a=1")
        lab.picture("tool-request")
        lab.button("Allow for this session").click()
    lab.finished(1)
    assert lab.sources()[2:] == [*sources, "'last'"]
    expect(lab.output(4)).to_have_text("2")
    lab.review("cells")
    lab.button("Revoke").first.click()
    expect(lab.output(1)).to_contain_text("will ask again")
    lab.command("notebook:undo-cell-action")
    assert lab.sources()[2:] == [*sources[:2], "'last'"]
    lab.run(1)
    expect(lab.button("Allow")).to_be_visible()


def test_reading_sees_unsaved_work_and_an_edit_never_overwrites_it(lab, mock):
    lab.start(mock, "x = 1", "%%acp\nGo", "%acp ask @above")
    cell_id = lab.cells()[1]["id"]
    lab.set_source(1, "x = 2\nprint('unsaved', x)")
    lab.run(1)
    edit = tool("edit_cell", cell_id=cell_id, source="x = 3")
    mock.play([tool("read_notebook"), edit, edit, tool("read_notebook"), edit])
    lab.run(2)
    lab.button("Allow for this turn").click()
    expect(lab.output(2)).to_contain_text("unsaved 2")
    expect(lab.page.locator(".jp-acp-request .jp-acp-added")).to_contain_text("x = 3")
    lab.set_source(1, "x = 'mine'")
    lab.button("Allow").click()
    expect(lab.output(2)).to_contain_text("changed that cell meanwhile")
    expect(lab.output(2)).to_contain_text("changed that cell since you read it")
    expect(lab.page.locator(".jp-acp-request .jp-acp-removed")).to_contain_text("mine")
    assert lab.sources()[1] == "x = 'mine'"
    lab.button("Allow").click()
    lab.finished(2)
    assert lab.sources()[1] == "x = 3"
    lab.cell(1).locator(".cm-content").click()
    lab.page.keyboard.press("Control+z")
    assert lab.sources()[1] == "x = 'mine'"


def test_a_file_write_never_destroys_unsaved_work(lab, mock):
    (lab.folder / "a.py").write_text("saved")
    other = nbformat.writes(nbformat.v4.new_notebook())

    def write(name, content):
        return ["call", "fs/write_text_file", {"path": str(lab.folder / name), "content": content}]

    read = ["call", "fs/read_text_file", {"path": str(lab.folder / "a.py")}]
    mock.play(
        [
            write("a.py", "clean"),
            ["wait_for", "go"],
            read,
            write("a.py", "lost"),
            write("analysis.ipynb", other),
            ["write_file", "analysis.ipynb", other],
        ]
    )
    lab.start(mock, "%%acp\nGo")
    lab.open_document("a.py")
    lab.open_document("analysis.ipynb")
    lab.run(1)
    lab.open_document("a.py")
    editor = lab.page.locator(".jp-FileEditor .cm-content")
    expect(editor).to_have_text("clean")
    editor.fill("typed")
    lab.open_document("analysis.ipynb")
    mock.release("go")
    lab.finished(1)
    text = lab.saved_text(1, '{"content": "typed"}')
    # For each write, the user is told and so is the agent.
    assert (text.count("unsaved changes"), (lab.folder / "a.py").read_text()) == (4, "clean")
    lab.command("docmanager:save")
    expect(lab.page.get_by_role("dialog")).to_contain_text("changed on disk")


def test_an_edited_module_is_offered_for_reload(lab, mock):
    (lab.folder / "etl.py").write_text("def f(): return 1")
    lab.start(
        mock,
        "from etl import f",
        prompt_cell(["write_file", "etl.py", "def f(): return 2"]),
        "print(f())",
    )
    lab.run_all()
    expect(lab.output(3)).to_have_text("1")
    lab.button("Reload").click()
    expect(lab.output(2)).to_contain_text("Reloaded etl")
    lab.run(3)
    expect(lab.output(3)).to_have_text("2")


def test_fix_with_agent_sends_the_failing_cell_and_its_chip_shows_what_went(lab, mock):
    lab.start(mock, "{}['missing']")
    lab.run(1)
    expect(lab.button("Fix with agent")).to_be_visible()
    lab.picture("fix")
    lab.button("Fix with agent").click()
    lab.page.locator(".jp-acp-chip summary", has_text="@above").click()
    sent = mock.received("session/prompt")[0]["prompt"][1]["resource"]["text"]
    assert "KeyError" in sent
    expect(lab.page.locator(".jp-acp-chip pre")).to_have_text(sent)
    lab.review("chip")
    types = lab.page.evaluate(f"[...{PANEL}.model.cells].map(cell => cell.mimeType)")
    assert ["gfm" in each for each in types] == [False, False, True]


def test_another_acp_client_drives_the_session_with_its_kernel(lab):
    lab.open("%load_ext jupyter_acp\n%acp start demo --name shared\nonly_here = 8128")
    lab.run(0)
    lab.finished(0)
    prompt = "Evaluate `only_here + 1`"
    done = acpx(
        "--session shared", "--approve-all", "exec", prompt, cwd=lab.folder, env=lab.server.env
    )
    assert "The kernel answered `8129`" in done.stdout, done.stderr
    assert lab.sessions()[0]["turn_count"] == 1
