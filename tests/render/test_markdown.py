import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_acp.render.content.ansi import ansi
from jupyter_acp.render.content.code import code_block
from jupyter_acp.render.content.diff import diff_rows
from jupyter_acp.render.content.escape import image, link
from jupyter_acp.render.content.markdown import markdown
from jupyter_acp.transcript.diffs import Diff

from .page import Page, dom

TAGS = "p div span a img em strong s code pre br hr h[1-6] ul ol li blockquote ins del t[rhd]"
ALLOWED_TAG = re.compile(TAGS.replace(" ", "|") + "|table|thead|tbody")
ALLOWED_VALUES = {
    "href": r"(?i)(https?://|mailto:)\S+",
    "src": r"data:image/(png|jpeg|gif|webp|bmp|avif);base64,[A-Za-z0-9+/=]+",
    "class": r"(( |^)(jp-acp-(code|python|math|task|image|diff-rows|hunk|added|removed|no-newline)"
    r"|highlight|\w+jax_process|ansi-[a-z-]+|\w{1,3}))+",
    "style": r"text-align:\w+|margin:0;font-family:monospace;white-space:pre-wrap"
    r"|((background-)?color:(#\w{6}|rgba\([\d.,]+\));?)+",
    "rel": "noopener noreferrer",
    "target": "_blank",
    "role": "img",
    "aria-label": "done|to do",
    "start": r"\d+",
    "data-acp": r"m\.\d+",
    "alt": "(?s).*",
    "title": "(?s).*",
}
HOSTILE = [
    *["<script>", "<img src=x onerror=y>", '<button class="jp-acp-allow_once">', "<!--", '"', "'"],
    *["[a](", "![a](", ")", "<", ">", "[a]: ", "[a]", ' "t', "\n", "\n\n", "```", "$", "$$", "\\("],
    *["javascript:x", "JaVa&#115;cript:x", "command:x", "//host/x", "../x", "http://a/", " a=b"],
    *["data:text/html,x", "data:image/svg+xml;base64,AA", "data:image/png;base64,AA", "- [x] "],
    *["\x1b[31m", "\x1b]8;;http://a\x07", "\u202e", "&#x202e;", "&#27;", "\0", "\ud800", "\r"],
    *['[a](javascript:x "\\"")', "![a](http://a/b.png)", '[a](<http://a" b="> "\\" c")', "|\n|:-|"],
]


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(HOSTILE), max_size=14))
def test_hostile_text_yields_only_allowed_markup(pieces):
    text = "".join(pieces)
    fragments = [
        markdown(text),
        code_block(text, text),
        code_block(text, "html"),
        ansi(text),
        link(text, text),
        link("http://a/" + text, text),
        image(text, "AA", text),
        image("image/png", text, text),
        diff_rows(Diff("a.html", "x" + text, text), 0, 40),
    ]
    for root in [*map(dom, fragments), Page().feed(pieces).root]:
        assert not re.search("[\0\r\x1b\u202e\ud800]", root.text)
        for element in root.walk():
            assert ALLOWED_TAG.fullmatch(element.tag)
            for name, value in element.attributes.items():
                assert re.fullmatch(ALLOWED_VALUES[name], value)


def formulas(text):
    elements = dom(markdown(text)).walk()
    return [e.text for e in elements if "jp-acp-math" in e.attributes.get("class", "")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("so $x^2$.", r"\(x^2\)"),
        ("$5 buys $a*b*c$", r"\(a*b*c\)"),
        (r"\(a_1 < b_1\)", r"\(a_1 < b_1\)"),
        ("$$x$$", r"\[x\]"),
        (r"\[a \\[2pt] \color{red} b\]", r"\[a \\[2pt] \color{red} b\]"),
        ("Thus\n$$\na\n=\n- b\n$$\nholds", "\\[\na\n=\n- b\n\\]"),
    ],
)
def test_formulas(text, expected):
    assert formulas(text) == [expected]


@pytest.mark.parametrize(
    "text", ["costs $5 or $10", "$5-$10", "echo $A $B", "$HOME/$USER", "${A}${B}", "5$ or 6$"]
)
def test_dollars_that_are_not_maths(text):
    assert markdown(text) == f"<p>{text}</p>"


@pytest.mark.parametrize(
    "tex",
    [r"\href{a}{b}", r"\def\a{b}", r"\renewcommand{a}{b}", r"\color{red;top:0}x", r"a\) \(b"],
)
def test_an_unsafe_formula_is_code(tex):
    assert markdown(f"${tex}$") == f"<p><code>{tex}</code></p>"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<b>a</b> ~~b~~", "<p>&lt;b&gt;a&lt;/b&gt; <s>b</s></p>"),
        ("[*a*](src/a.py)", "<p><em>a</em></p>"),
        ("![a](https://b/c.png)", f"<p>{link('https://b/c.png', 'a')}</p>"),
        ("[![a](https://b/c.png)](https://d)", f"<p>{link('https://d', 'a')}</p>"),
        ("![a](data:image/png;base64,AA==)", f"<p>{image('image/png', 'AA==', 'a')}</p>"),
        ("3. a\n\n4. b", '<ol start="3"><li><div>a</div></li><li><div>b</div></li></ol>'),
        ("a\n===", "<h1>a</h1>"),
        ("```py title=a\nx = 1\n```", code_block("x = 1", "python")),
    ],
)
def test_markup(text, expected):
    assert markdown(text) == expected


def test_only_the_start_of_an_item_is_a_task():
    assert dom(markdown("- [x] a\n\n  [ ] b\n- [ ] c")).text == "☑ a[ ] b☐ c"


def test_deep_nesting_hides_nothing():
    assert dom(markdown("- " * 200 + "deep\n\nafter")).text.endswith("deepafter")
