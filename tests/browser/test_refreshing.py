"""A file that is written for the agent reaches its open document as an edit."""

import json
import random
import re
import subprocess
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from playwright.sync_api import expect

from tests.browser.lab import PANEL, Lab
from tests.support.mock import script

EXTENSION = Path(__file__).parents[2] / "labextension"
EDITOR = f"{PANEL}.content.editor"
#: Keeps the reply to the page's next read of a file's content from it, until `release()`.
HOLD = """() => {
  const contents = jupyterapp.serviceManager.contents, get = contents.get;
  window.release = null;
  contents.get = async (path, options) => {
    const file = await get.call(contents, path, options);
    if (options?.content && file.type !== 'directory') {
      contents.get = get;
      await new Promise(resolve => { window.release = resolve });
    }
    return file;
  };
}"""


def write(lab, name, content):
    """Have the agent write, from outside any cell."""
    step = ["call", "fs/write_text_file", {"path": str(lab.folder / name), "content": content}]
    lab.server.acp("POST", f"sessions/{lab.sessions()[0]['id']}/turns", {"text": script(step)})
    lab.until(lambda: (lab.folder / name).read_bytes() == content.encode())


def write_while_typing(lab, name, content, keys):
    """The keys fall between the write and the page's learning what was written."""
    lab.page.evaluate(HOLD)
    write(lab, name, content)
    lab.page.wait_for_function("window.release !== null")
    lab.page.keyboard.type(keys)
    lab.page.evaluate("release()")


def edit(lab, mock, name, content):
    (lab.folder / name).write_bytes(content.encode())
    lab.start(mock, options="--allow all")
    lab.open_document(name)
    lab.page.locator(".jp-FileEditor .cm-content").click()


def holds(lab, text):
    lab.until(lambda: lab.page.evaluate(f"{PANEL}.context.model.toString()") == text)


def is_dirty(lab):
    return lab.page.evaluate(f"{PANEL}.context.model.dirty")


def save(lab):
    lab.page.evaluate(f"window.saved = false; void {PANEL}.context.save().then(() => saved = true)")
    lab.page.wait_for_function("saved || document.querySelector('.jp-Dialog')")
    expect(lab.page.get_by_role("dialog")).to_have_count(0)


def test_keys_typed_around_a_write_stay_where_they_were_typed(lab, mock):
    edit(lab, mock, "f.py", "A = 1\n")
    keyboard = lab.page.keyboard
    keyboard.press("Control+End")
    write_while_typing(lab, "f.py", "A = 100\nB = 2\n", "MINE")
    holds(lab, "A = 100\nB = 2\nMINE")
    keyboard.type(" = 3")
    holds(lab, "A = 100\nB = 2\nMINE = 3")
    for before in ("A = 100\nB = 2\nMINE", "A = 1\nMINE"):
        keyboard.press("Control+z")
        holds(lab, before)
    for _ in range(2):
        lab.command("fileeditor:redo")
    assert is_dirty(lab)
    save(lab)
    assert (lab.folder / "f.py").read_text() == "A = 100\nB = 2\nMINE = 3"
    write(lab, "f.py", "")
    holds(lab, "")
    assert not is_dirty(lab)


def test_every_view_keeps_its_place_and_the_file_its_line_endings(lab, mock, new_page):
    lines = [f"line{number} = '😀'" for number in range(300)]
    edit(lab, mock, "f.py", "\r\n".join(lines))
    other = Lab(new_page(), lab.server)
    other.folder = lab.folder
    other.visit(lab.path)
    other.open_document("f.py")
    lab.command("docmanager:clone")
    expect(lab.page.locator(".jp-FileEditor")).to_have_count(2)
    lab.page.locator(".jp-FileEditor .cm-content").last.click()
    chosen = {"start": {"line": 200, "column": 0}, "end": {"line": 200, "column": 7}}
    lab.page.evaluate(
        f"at => {{ {EDITOR}.setSelection(at); {EDITOR}.revealSelection(at) }}", chosen
    )
    line = lab.page.locator(".jp-FileEditor").last.locator(".cm-line", has_text="line200 ")
    expect(line).to_be_in_viewport()
    lab.page.wait_for_timeout(300)
    top = line.bounding_box()["y"]
    lines[200], lines[299] = "line200 = '😁'", "end = '🎉'"
    lines[1:1] = ["added"] * 5
    write(lab, "f.py", "\r\n".join(lines))
    for tab in (lab, other):
        holds(tab, "\n".join(lines))
        assert not is_dirty(tab)
    lab.until(lambda: abs(line.bounding_box()["y"] - top) < 2)
    lab.picture("refreshed")
    lab.page.keyboard.type("mine")
    save(lab)
    lines[205] = "mine = '😁'"
    assert (lab.folder / "f.py").read_bytes() == "\r\n".join(lines).encode()


def test_an_open_notebook_takes_a_write_cell_by_cell(lab, mock):
    lab.start(mock, "gone", "retyped", "a = 1\n", "shown", options="--allow all")
    lab.finished(0)
    lab.cell(3).locator(".cm-content").click()
    lab.page.keyboard.press("Control+End")
    notebook = lab.save()
    start, _, retyped, typed_in, shown = notebook.cells
    typed_in.source = "a = 100\n"
    shown.outputs = [new_output("display_data", {"text/html": "<b>bold</b><script>ran=1</script>"})]
    retyped = new_markdown_cell("retyped", id=retyped.id)
    notebook.cells = [typed_in, start, new_code_cell("new"), retyped, shown]
    write_while_typing(lab, "analysis.ipynb", nbformat.writes(notebook), "MINE")
    lab.until(lambda: lab.sources()[0] == "a = 100\nMINE")
    lab.page.keyboard.type(" = 3")
    expect(lab.output(4)).to_have_text("bold")
    assert lab.page.evaluate("window.ran") is None
    save(lab)
    notebook.cells[0].source += "MINE = 3"
    saved = nbformat.read(lab.folder / "analysis.ipynb", 4)
    assert [(each.id, each.cell_type, each.source) for each in saved.cells] == [
        (each.id, each.cell_type, each.source) for each in notebook.cells
    ]
    for number, cell in enumerate(saved.cells):
        cell.id = f"renamed{number}"
    saved.cells[2].source = "newer"
    write(lab, "analysis.ipynb", nbformat.writes(saved))
    lab.until(lambda: lab.sources() == [each.source for each in saved.cells])
    assert not is_dirty(lab)
    lab.page.keyboard.type("0")
    save(lab)
    assert lab.sources()[0] == "a = 100\nMINE = 30"


def test_any_write_arrives_whole_and_takes_no_typed_key():
    chance = random.Random(12)
    pieces = ["a", "bc", " ", "\n", "\n", "😀", "😁", "é", "=", "\r"]

    def changed(text, choices, cut):
        for _ in range(chance.randrange(4)):
            at, new = chance.randint(0, len(text)), chance.choices(choices, k=chance.randrange(4))
            text = text[:at] + "".join(new) + text[at + chance.randint(0, cut) :]
        return text

    cases = []
    for _ in range(1000):
        base = "".join(chance.choices(pieces, k=chance.randrange(30)))
        written = changed(base, pieces, 5)
        cases += [(base, written, live) for live in (base, written, changed(base, "XYZ", 0))]
    long, unlike = ("".join(f"{word}{n}\n" for n in range(3000)) for word in ("a", "b"))
    cases += [(long, unlike, long), (long, unlike, long + "X")]
    program = """
        import { editsFor } from './src/lab/merging';
        const apply = (text, { from, to, insert }) =>
          text.slice(0, from).toWellFormed() + insert.toWellFormed() + text.slice(to).toWellFormed();
        const cases = JSON.parse(require('fs').readFileSync(0, 'utf8'));
        console.log(JSON.stringify(cases.map(each => editsFor(...each).reduce(apply, each[2]))));
    """

    def run(*command, given):
        return subprocess.check_output(command, input=given, cwd=EXTENSION, encoding="utf-8")

    esbuild = EXTENSION / "node_modules/.bin/esbuild"
    bundle = run(esbuild, "--bundle", "--platform=node", "--minify", given=program)
    results = json.loads(run("node", "-e", bundle, given=json.dumps(cases)))
    for (base, written, live), merged in zip(cases, results, strict=True):
        if live in (base, written):
            assert merged == written
        assert re.findall("[XYZ�]", merged) == re.findall("[XYZ]", live)
