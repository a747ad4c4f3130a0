import random
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st
from nbconvert import HTMLExporter
from nbformat import v4

from jupyter_acp.render.content import diff as drawing
from jupyter_acp.render.content.diff import diff_rows, row_count
from jupyter_acp.transcript.diffs import Diff

from .page import dom

FILES = st.lists(st.sampled_from(["a\n", "a\n" * 7, "b\n", "a\r\n", "\n", "c", "\r", "\f"]))
EXAMPLES = settings(derandomize=True, database=None, deadline=None)


def rows(diff, start=0, count=1000):
    return dom(diff_rows(diff, start, count)).children[0].children


def applied(diff):
    old = [line + "\n" for line in diff.old_text.split("\n")]
    old[-1] = old[-1][:-1]
    new, position = [], 0
    for hunk in diff.hunks:
        assert position <= hunk.old.start
        new += old[position : hunk.old.start]
        assert [(x.old, x.text) for x in hunk.lines if x.old] == [(i + 1, old[i]) for i in hunk.old]
        assert [x.new for x in hunk.lines if x.new] == [i + 1 for i in hunk.new]
        assert hunk.new.start == len(new)
        new += [line.text for line in hunk.lines if line.new]
        position = hunk.old.stop
    return "".join(new + old[position:])


@EXAMPLES
@given(FILES, FILES)
def test_hunks_turn_the_old_text_into_the_new(old, new):
    diff = Diff("a", "".join(old), "".join(new))
    assert applied(diff) == diff.new_text


@EXAMPLES
@given(FILES, FILES, st.integers(1, 9))
def test_windows_stack_into_the_whole(old, new, size):
    diff = Diff("a.py", "".join(old), "".join(new))
    stacked = [row for start in range(0, row_count(diff), size) for row in rows(diff, start, size)]
    assert [row.text for row in stacked] == [row.text for row in rows(diff)]
    assert len(stacked) == row_count(diff)


def test_unified():
    assert Diff("a", None, "x\n").unified() == "--- /dev/null\n+++ a\n@@ -0,0 +1,1 @@\n+x\n"
    assert Diff("a", "x\n", "").unified() == "--- a\n+++ a\n@@ -1,1 +0,0 @@\n-x\n"
    assert Diff("a", "x", "x\n").unified().endswith("-x\n\\ No newline at end of file\n+x\n")


def test_a_large_repetitive_file_is_drawn_a_window_at_a_time():
    old = random.Random(0).choices(["a\n", "b\n", "}\n"], k=50_000)
    new = [line if index % 50 else "z\n" for index, line in enumerate(old)]
    diff = Diff("a.py", "".join(old), "".join(new))
    assert (diff.added, diff.removed) == (1000, 1000)
    assert applied(diff) == diff.new_text
    with patch.object(drawing, "lex", wraps=drawing.lex) as lex:
        assert len(rows(diff, 5000, 40)) == 40
    assert sum(len(call.args[0]) for call in lex.call_args_list) < 200


def test_indentation_survives_nbconvert():
    html = diff_rows(Diff("a.py", None, "        pass\n"), 0, 40)
    cell = v4.new_code_cell(outputs=[v4.new_output("display_data", {"text/html": html})])
    page, _ = HTMLExporter().from_notebook_node(v4.new_notebook(cells=[cell]))
    assert '>        <span class="k">pass' in page


def marked(old, new):
    elements = dom(diff_rows(Diff("a.py", old, new), 0, 40)).walk()
    return [(e.tag, e.text) for e in elements if e.tag in ("ins", "del")]


def test_changed_words_are_marked_in_lines_that_are_alike():
    assert marked("x = f('a b c')\n", "x = f('a d e')\n") == [("del", "b c"), ("ins", "d e")]
    assert marked("import os\n", "x = 1\n") == []
    assert marked("a, " * 5000 + "b", "a, " * 5000 + "c") == []


def test_line_endings_show_only_when_they_differ():
    assert [r.text for r in rows(Diff("a", "a\r\n", "b\r\n"))[1:]] == ["1   - a", "  1 + b"]
    assert [r.text for r in rows(Diff("a", "a\r\n", "a\n"))[1:]] == ["1   - a␍", "  1 + a"]
    assert "no newline" in rows(Diff("a", "a\n", "a"))[2].text
