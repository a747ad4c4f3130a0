"""A reload brings back the prompt cells and turns that were never saved, and nothing else."""

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.lab import PANEL
from tests.support.mock import prompt_cell

WAITING = prompt_cell(["say", "begun"], ["wait_for", "go"], ["say", " ended"])


def insert(lab, index, source):
    cell = {"cell_type": "code", "source": source, "metadata": {"trusted": True}}
    lab.page.evaluate(f"cell => void {PANEL}.model.sharedModel.insertCell({index}, cell)", cell)


def answer(lab, index, word):
    insert(lab, index, source := prompt_cell(["say", word]))
    lab.run(index)
    lab.saved_text(index, word)
    return source


def begin(lab, index):
    insert(lab, index, WAITING)
    lab.run(index)
    expect(lab.output(index)).to_contain_text("begun")


def test_unsaved_cells_come_back_in_their_places_with_their_turns(lab, mock):
    lab.start(mock, "'middle'", "'last'")
    for number, index in enumerate([1, 2, 1, 5, 0, 3]):
        answer(lab, index, f"word{number}")
    insert(lab, 4, "'never run'")
    begin(lab, 5)
    before = [each for each in lab.sources() if each != "'never run'"]
    for _ in range(2):
        lab.reload()
        lab.until(lambda: lab.sources() == before)
    expect(lab.output(4)).to_contain_text("begun")
    lab.picture("restored-light")
    mock.release("go")
    for index, text in {0: "word4", 2: "word2", 3: "word5", 4: "begun ended", 5: "word0"}.items():
        lab.saved_text(index, text)
    lab.saved_text(6, "word1")
    lab.saved_text(8, "word3")
    assert [len(each.outputs) for each in lab.save().cells] == [1, 0, 1, 1, 1, 1, 1, 0, 1, 0]
    assert len(mock.prompts) == 7


@pytest.mark.parametrize("minor", [4, 5])
def test_old_outputs_of_any_kind_give_way(lab, mock, minor):
    sources = [f"%load_ext jupyter_acp\n%acp start {mock.line}", WAITING]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(s) for s in sources])
    other_session = {"session": "0" * 32, "turn": 1, "version": 3, "prompt": False, "reused": False}
    notebook.cells[1].outputs = [
        nbformat.v4.new_output("stream", text="old"),
        nbformat.v4.new_output("error", ename="Old", evalue="", traceback=["old"]),
        nbformat.v4.new_output(
            "display_data",
            {"text/plain": "old", "application/vnd.jupyter-acp.turn+json": other_session},
        ),
    ]
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "python3"}
    notebook.nbformat_minor = minor
    for cell in notebook.cells if minor < 5 else ():
        del cell["id"]
    nbformat.write(notebook, lab.folder / "old.ipynb")
    lab.visit(f"{lab.folder.name}/old.ipynb")
    lab.run_all()
    expect(lab.output(1)).to_contain_text("begun")
    lab.reload()
    expect(lab.output(1)).to_contain_text("begun")
    mock.release("go")
    lab.saved_text(1, "begun ended")
    assert [len(each.outputs) for each in lab.save().cells] == [0, 1]


def test_what_the_user_removed_stays_gone(lab, mock):
    lab.start(mock)
    answer(lab, 1, "deleted")
    cleared = answer(lab, 2, "cleared")
    begin(lab, 3)
    for index, command in ((3, "delete-cell"), (2, "clear-cell-output"), (1, "delete-cell")):
        lab.select(index)
        lab.command(f"notebook:{command}")
    lab.save()
    mock.release("go")
    kept = answer(lab, 2, "kept")
    lab.select(2)
    lab.command("notebook:delete-cell")
    lab.page.wait_for_timeout(200)
    lab.command("notebook:undo-cell-action")
    lab.page.wait_for_timeout(200)
    lab.reload()
    lab.until(lambda: len(lab.cells()) > 2)
    lab.saved_text(2, "kept")
    assert (lab.sources()[1:], lab.cells()[1]["outputs"]) == ([cleared, kept], [])


def test_a_closed_session_has_its_cells_back_and_discarding_them_is_final(lab, mock):
    lab.start(mock, "%acp close")
    source = answer(lab, 1, "plum")
    lab.run(2)
    lab.finished(2)
    lab.reload()
    lab.until(lambda: source in lab.sources())
    lab.saved_text(1, "plum")
    lab.command("application:close")
    lab.page.get_by_role("button", name="Discard").click()
    expect(lab.page.locator(".jp-Notebook")).to_have_count(0)
    lab.visit(lab.path)
    lab.page.wait_for_timeout(1000)
    assert source not in lab.sources()
