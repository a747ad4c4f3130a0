from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_acp.render.content import blocks, code, stream
from jupyter_acp.render.content.markdown import markdown

from .page import Page, dom

MARKERS = ["", "- ", "-", "* ", "1. ", "2) ", "> ", ">", " ", "  ", "   ", "    ", "\t"]
PROSE = "a **b c** d `e f` g [h i](http://j) k $l$ m n o p q r s t u v w"
TEXTS = [
    *["", "", "a", "1", "1 2", "# h", "---", "===", "-", "a  ", "a\\", "a\r", "[ ] a", "[x] a"],
    *["~~~", "~~~~python", "x = '''", "a | b", "-|-", "|a|", "|-|", "$$", "\0", PROSE, "字" * 50],
]
LINES = st.tuples(st.lists(st.sampled_from(MARKERS), max_size=3), st.sampled_from(TEXTS))
LONG = {
    "paragraph": ("", "word {} is **very bold** and `so on` "),
    "stray marks": ("", "a *{} [b "),
    "Chinese": ("", "这是一个很长的段落，没有任何空格。"),
    "code": ("```python\n", 'def f{}():\n    """a\n\n    b"""\n'),
    "indented code": ("", "    line {}\n\n"),
    "code in a list": ("1. Run:\n   ```\n", "   line {}\n"),
    "table": ("| a | b |\n|--:|---|\n", "| {} | b |\n"),
    "list": ("", "- item {}\n"),
    "loose nested list": ("3. top\n", "   - item {}\n\n"),
    "quote": ("", "> line {} of a quote\n"),
    "sections": ("", "## Step {}\n\nText.\n\n```sh\nls\n```\n"),
}


def cut(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def long_text(kind, count):
    head, unit = LONG[kind]
    return head + "".join(unit.format(1000 + number) for number in range(count))


def assert_streams(text, size):
    page, expected = Page().feed(cut(text, size)), dom(markdown(text)).shape()
    assert page.root.shape() == expected
    assert page.close().root.shape() == expected


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.lists(LINES, max_size=10), st.sampled_from([1, 2, 3, 7, 30, 1000]))
def test_any_cutting_gives_the_same_page(lines, size):
    # Tiny thresholds make short texts take the paths of long ones.
    with (
        patch.multiple(stream, _LONG_BLOCK=0, LONG_PARAGRAPH=40, _HELD_WORDS=6),
        patch.object(blocks, "LONG_PARAGRAPH", 40),
        patch.object(code, "_WINDOW", 16),
    ):
        assert_streams("\n".join("".join(markers) + text for markers, text in lines), size)


@pytest.mark.parametrize("size", [37, 65536])
@pytest.mark.parametrize("kind", LONG)
def test_long_blocks_give_the_same_page(kind, size):
    assert_streams(long_text(kind, 150) + "\n---\n\nThe end", size)


def work(text):
    """Characters parsed and characters sent, to stream a text."""
    with patch.object(stream, "parse", wraps=stream.parse) as parse:
        page = Page().feed(cut(text, 60)).close()
    return sum(len(call.args[0]) for call in parse.call_args_list), page.received


@pytest.mark.parametrize("kind", LONG)
def test_cost_is_linear(kind):
    for small, large in zip(work(long_text(kind, 200)), work(long_text(kind, 600)), strict=True):
        assert large < 4 * small


def test_cost_is_linear_for_text_that_cannot_be_divided():
    assert work("a" * 160_000)[0] < 5 * work("a" * 40_000)[0]


def test_a_finished_block_is_not_sent_again():
    reply = stream.MarkdownStream("m")
    assert reply.feed("One") == [("stream", "m", "", "<p>One</p>")]
    assert reply.feed("\n\n") == []
    assert reply.feed("Two") == [("stream", "m", "<p>One</p>", "<p>Two</p>")]
    assert reply.close() == [("stream", "m", "<p>Two</p>", "")]


@pytest.mark.parametrize(
    "text",
    [
        '[a]: http://example.com "title"\n\nOne\n\nSee [a].',
        "One\n```not a fence`\n\n```python\nx = 1\n```\nTwo",
        "One\n\\[\na\n- b\n\\]\nTwo",
        "```python\n" + "x = 1  # a line of code\n" * 30 + "```\n\nTwo",
    ],
)
def test_lines_whose_meaning_comes_late(text):
    assert_streams(text, 1)


def test_code_beyond_the_highlighting_limit():
    with patch.object(code, "LARGEST_TEXT", 1500):
        assert_streams(long_text("code", 150), 37)
