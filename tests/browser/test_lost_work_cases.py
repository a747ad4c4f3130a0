"""What a person types or runs in JupyterLab is kept, whatever the agent does meanwhile."""

import pytest
from playwright.sync_api import expect

from tests.browser.lab import PANEL
from tests.browser.test_refreshing import holds, is_dirty, save
from tests.browser.test_restoring import insert
from tests.support.mock import edit_call, prompt_cell
from tests.test_served import NEW, OLD, read, write


@pytest.mark.parametrize("saves", [True, False])
def test_a_line_typed_in_a_windows_file_while_an_edit_waits_is_kept(lab, mock, saves):
    file = lab.folder / "f.py"
    old, new = ("\ufeff" + each.replace("\n", "\r\n") for each in (OLD, NEW))
    file.write_bytes(old.encode())
    asking = ["ask", edit_call(file, "A = 1", "A = 100")]
    lab.start(mock, prompt_cell(read(file), asking, write(file, new), ["say", "over"]))
    lab.run(1)
    expect(lab.button("Yes")).to_be_visible()
    lab.open_document("f.py")
    lab.page.locator(".jp-FileEditor .cm-content").click()
    lab.page.keyboard.press("Control+End")
    lab.page.keyboard.type("MINE = 3")
    if saves:
        save(lab)
    lab.open_document("analysis.ipynb")
    lab.button("Yes").click()
    lab.saved_text(1, "over")
    lab.open_document("f.py")
    holds(lab, f"\ufeff{NEW if saves else OLD}MINE = 3")
    assert is_dirty(lab) != saves
    save(lab)
    assert file.read_bytes().decode() == f"{new if saves else old}MINE = 3"


def test_a_reload_brings_back_every_turn_of_an_unsaved_cell(lab, mock):
    lab.start(mock)
    mock.play([["say", "first"]], [["say", "begun"], ["wait_for", "go"], ["say", " ended"]])
    insert(lab, 1, "answers = iter([False, True])")
    insert(lab, 2, source := "%%acp --until next(answers)\nFix it")
    lab.run(1)
    lab.run(2)
    expect(lab.output(2)).to_contain_text("begun")
    lab.reload()
    lab.until(lambda: lab.sources()[1:] == [source])
    mock.release("go")
    lab.saved_text(1, "begun ended")
    lab.picture("until")
    assert "first" in lab.saved_text(1, "ended")
    assert len(lab.save().cells[1].outputs) == 2


def test_a_reload_after_a_rename_brings_back_an_unsaved_cell(lab, mock):
    lab.start(mock)
    insert(lab, 1, source := prompt_cell(["say", "plum"]))
    lab.run(1)
    lab.saved_text(1, "plum")
    lab.page.evaluate(f"{PANEL}.context.rename('named.ipynb')")
    lab.page.wait_for_timeout(1500)
    lab.visit(f"{lab.folder.name}/named.ipynb")
    lab.until(lambda: source in lab.sources())
    lab.saved_text(1, "plum")


def test_an_editor_takes_an_edit_that_the_agent_wrote_by_itself(lab, mock):
    (file := lab.folder / "f.py").write_text(OLD)
    steps = [["ask", edit_call(file, "A = 1", "A = 100")], ["write_file", str(file), NEW]]
    lab.start(mock, prompt_cell(*steps))
    lab.open_document("f.py")
    lab.page.locator(".jp-FileEditor .cm-content").click()
    lab.page.keyboard.press("Control+End")
    lab.page.keyboard.type("MINE = 3")
    lab.open_document("analysis.ipynb")
    lab.run(1)
    lab.button("Yes").click()
    lab.open_document("f.py")
    holds(lab, f"{NEW}MINE = 3")
    save(lab)
    assert file.read_text() == f"{NEW}MINE = 3"
