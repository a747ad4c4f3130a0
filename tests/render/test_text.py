"""Escaping, code and terminal output."""

from unittest.mock import patch

import pytest

from jupyter_acp.render.content.ansi import ansi, strip_ansi
from jupyter_acp.render.content.code import code_block, language_of
from jupyter_acp.render.content.escape import escape, image, link, plain

from .page import dom


def test_a_command_cannot_be_disguised():
    assert plain("rm a\r\x1b[Kls\u202e\t<\n") == "rm a␍␛[Kls⟨U+202E⟩\t<\n"
    assert escape("<'\"&\x9b") == "&lt;&#x27;&quot;&amp;⟨U+009B⟩"


def test_links_and_images():
    assert link("https://a/?b&c", "<") == (
        '<a href="https://a/?b&amp;c" rel="noopener noreferrer" target="_blank">&lt;</a>'
    )
    assert link("file:///a", "a") == "a"
    assert 'src="data:image/png;base64,AAAA"' in image("image/png", "AA\nAA")
    assert image("image/svg+xml", "AAAA") == "[image not shown: image/svg+xml]"


def test_code_is_compact():
    assert code_block("if a: b(1)\n", "py") == (
        '<div class="jp-acp-code highlight jp-acp-python"><pre><code>'
        '<span class="k">if</span> a: b(<span class="mi">1</span>)</code></pre></div>'
    )


@pytest.mark.parametrize("language", ["python", "console", "json", "md", "robotframework", "?"])
def test_code_keeps_its_text(language):
    text = '\n\n$ a\t<b> "c\n  d\n' * 200 + "e" * 9000
    assert dom(code_block(text, language)).text == text


def test_long_strings_stay_strings_across_pieces():
    text = ('def f():\n    """\n' + "if this were code\n" * 90 + '    """\n') * 5
    keywords = [
        e.text for e in dom(code_block(text, "py")).walk() if e.attributes == {"class": "k"}
    ]
    assert keywords == ["def"] * 5


def test_highlighting_is_bounded():
    assert "<span" not in code_block("1+" * 5000, "python")
    assert code_block("1\n" * 200_000, "python").count("<span") < 30_000


def test_no_look_up_scans_for_plugins():
    with patch("pygments.lexers.find_plugin_lexers", side_effect=AssertionError):
        assert "<span" not in code_block("if a", "no-such-language")
        assert "<span" in code_block("# a\n```no-such-language\nb\n```", "markdown")
        paths = ["a/b.py", "C:\\a\\Dockerfile", "a.h", "a.R", "a.sql", "a.txt", "a.unknown", "c"]
        assert [*map(language_of, paths)] == ["python", "docker", "c", "splus", "sql", "", "", ""]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\x1b[1;31m<\x1b[mb", '<span class="ansi-bold ansi-red-fg">&lt;</span>b'),
        ("\x1b[102ma\x1b[49mb", '<span class="ansi-green-intense-bg">a</span>b'),
        ("\x1b[38;5;196;4ma", '<span class="ansi-underline" style="color:#ff0000">a</span>'),
        ("\x1b[48:2::1:2:3ma", '<span style="background-color:#010203">a</span>'),
        ("\x1b[38;5ma", "a"),
        ("\x1b[31mabc\r\x1b[0mx", 'x<span class="ansi-red-fg">bc</span>'),
    ],
)
def test_colours(text, expected):
    assert ansi(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\n10% done\r99%\r\nb\r", "a\n99% done\nb"),
        ("working\r\x1b[Kok", "ok"),
        ("working\x1b[2K\x1b[1Gok", "ok"),
        ("\x1b]8;;http://a\x1b\\b\x1b]8;;\x07\x1b[?25l\x1b(Bc\x1b[3", "bc"),
        ("a\x9bb", "a⟨U+009B⟩b"),
    ],
)
def test_terminal_text(text, expected):
    assert strip_ansi(text) == expected
