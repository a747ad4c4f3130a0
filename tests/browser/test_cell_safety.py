"""The notebook tools keep secrets in, keep masks out, and run only code."""

from playwright.sync_api import expect

from jupyter_acp.transcript.masks import MASK
from tests.browser.lab import PANEL
from tests.browser.test_notebook_tools import tool

KEY = "sk-9f8e7d6c5b4a3210"


def test_secrets_are_masked_and_a_mask_never_replaces_one(lab, mock):
    setting = f"import os\nos.environ['MY_KEY'] = '{KEY}'\nprint(os.environ['MY_KEY'])"
    lab.start(mock, setting, "%acp ask @above", f"dots = '{MASK}'", "%%acp\nGo")
    ids = [cell["id"] for cell in lab.cells()]
    mock.play(
        [["say", "Seen"]],
        [
            tool("read_notebook"),
            tool("edit_cell", cell_id=ids[1], source=setting.replace(KEY, MASK) + "\n1"),
            tool("insert_cell", source=f"key = '{MASK}'"),
            tool("edit_cell", cell_id=ids[3], source=f"bullets = '{MASK}'"),
            tool("run_cell", cell_id=ids[1]),
        ],
    )
    lab.run(1)
    expect(lab.output(1)).to_have_text(KEY)
    lab.run(2)
    lab.finished(2)
    above = mock.received("session/prompt")[0]["prompt"][1]["resource"]["text"]
    assert (above.count(MASK), KEY in above) == (2, False)
    lab.run(4)
    for title in ("Read the notebook", "Edit a cell", "Run a cell"):
        expect(lab.page.locator(".jp-acp-request")).to_contain_text(title)
        lab.button("Allow").click()
    lab.finished(4)
    expect(lab.output(1)).to_have_text(MASK)
    text = lab.saved_text(4, "Edited.")
    assert (text.count("ERROR=Nothing was done"), KEY in text) == (2, False)
    assert f"--- output\n{MASK}" in text
    assert lab.sources()[1:] == [setting, "%acp ask @above", f"bullets = '{MASK}'", "%%acp\nGo"]


def test_only_a_code_cell_is_run_and_nobody_is_asked_about_another(lab, mock):
    lab.start(mock, "%%acp\nGo")
    for kind in ("markdown", "raw"):
        cell = f"{{cell_type: '{kind}', id: '{kind}', source: \"open('ran', 'w')\"}}"
        lab.page.evaluate(f"void {PANEL}.model.sharedModel.addCell({cell})")
    asks = ["ask", {"name": "mcp__jupyter__run_cell", "rawInput": {"cell_id": "markdown"}}]
    mock.play([asks, tool("run_cell", cell_id="markdown"), tool("run_cell", cell_id="raw")])
    lab.run(1)
    lab.finished(1)
    text = lab.saved_text(1, "That is a raw cell, and only a code cell can be run.")
    assert ("That is a markdown cell" in text, (lab.folder / "ran").exists()) == (True, False)
    lab.picture("not-code")
