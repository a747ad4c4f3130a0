"""A word on a magic's line is an option, a value, a prompt or a comment, or else an error."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_acp import UsageError
from jupyter_acp.kernel.commands import SUBCOMMANDS
from jupyter_acp.kernel.prompting import CELL_PARSER
from jupyter_acp.kernel.quoting import quote
from jupyter_acp.kernel.syntax import split


def parse(line):
    if line.startswith("%%acp"):
        return CELL_PARSER.parse_alone(line.removeprefix("%%acp")), ""
    _, name, rest = line.split(maxsplit=2)
    parser = SUBCOMMANDS[name].parser
    return parser.parse_leading(rest) if name in ("ask", "fix") else (parser.parse(split(rest)), "")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("%%acp --until g() == 99", '--until "g() == 99"'),
        ("%%acp --until=g() == 99 --max-turns 2  # why", '--until "g() == 99"'),
        ("%%acp --until x -1", '--until "x -1"'),
        ('%%acp --until "ok" in log', "--until '\"ok\" in log'"),
        ("%%acp --returns dict[str, int] -o v", '--returns "dict[str, int]"'),
        ("%%acp --compare a,b --check pytest -q", '--check "pytest -q"'),
        ("%%acp --compare a, b", '--compare "a, b"'),
        ("%%acp --allow execute:git status", '--allow "execute:git status"'),
        ("%%acp --to my session", '--to "my session"'),
        ("%%acp explain this", "lines below"),
        ("%%acp -o v it's this", "lines below"),
        ("%%acp -- this", "lines below"),
        ("%%acp -o v --backgruond", "did you mean --background?"),
        ("%%acp --until --rerun", "--until needs a value"),
        ("%%acp --until ''", "--until needs a value"),
        ("%%acp --until a --until b", "twice"),
        ("%acp ask --until x == 1 fix it", '--until "x == 1"'),
        ("%acp ask --until 'x' == 1 fix it", "--until \"'x' == 1\""),
        ("%acp ask --until x = 1 fix it", '--until "x = 1"'),
        ("%acp ask --until a and not b it's broken", '--until "a and not b"'),
        ("%acp ask --until not bad fix it", '--until "not bad"'),
        ("%acp fix --until x is None", '--until "x is None"'),
        ("%acp ask --returns int | None how many?", '--returns "int | None"'),
        ("%acp ask --returns dict[str, int] count", '--returns "dict[str, int]"'),
        ("%acp ask --compare a,b --check make test speed it up", '--check "make test"'),
        ("%acp ask --compare a,b --check pytest -q -x go", '--check "pytest -q -x"'),
        ("%acp start demo --system Be very brief --new", '--system "Be very brief"'),
        ("%acp start --system Be brief demo", '--system "Be brief"'),
        ("%acp start demo --deny execute:rm -rf", '--deny "execute:rm -rf"'),
        ("%acp export my file.md", "file.md is not understood"),
    ],
)
def test_stray_words_are_an_error_that_shows_the_way(line, said):
    with pytest.raises(UsageError, match=re.escape(said)):
        parse(line)


@pytest.mark.parametrize(
    ("line", "name", "value", "prompt"),
    [
        ('%%acp --until "g() == 99"  # it\'s slow', "until", "g() == 99", ""),
        ("%%acp # --until x", "until", None, ""),
        ("%%acp --until df['a'].all()", "until", "df['a'].all()", ""),
        ("%%acp --returns=Literal['a b']", "returns", "Literal['a b']", ""),
        ("%%acp --until -x", "until", "-x", ""),
        ("%%acp --allow edit --allow read", "allow", ["edit", "read"], ""),
        ("%acp ask --until ok() fix it", "until", "ok()", "fix it"),
        ("%acp ask --until ok @df is wrong", "until", "ok", "@df is wrong"),
        ("%acp ask --until ok #12 is back", "until", "ok", "#12 is back"),
        ("%acp ask --until 'ok' is it fixed?", "until", "ok", "is it fixed?"),
        ("%acp ask --until ok -- is it fixed?", "until", "ok", "is it fixed?"),
        ("%acp ask --returns int in total, how many?", "returns", "int", "in total, how many?"),
        ("%acp ask --check 'make' test it", "check", "make", "test it"),
        ("%acp ask -o t == is what?", "output", "t", "== is what?"),
    ],
)
def test_what_is_plain_is_taken_as_typed(line, name, value, prompt):
    options, rest = parse(line)
    assert (getattr(options, name), rest) == (value, prompt)


VALUES = st.text("ab =#-'\"\\").filter(lambda text: text.strip() not in ("", "--"))


@given(VALUES, st.sampled_from(["until", "check"]))
def test_the_quoted_form_gives_back_the_value(value, name):
    assert getattr(parse(f"%%acp --{name} {quote(value)}")[0], name) == value


def test_nothing_is_sent(kernel, mock):
    kernel.ok(f"%acp start {mock.line}\ng = lambda: 1")
    for code in ("%%acp --until g() == 99\nFix it", "%acp ask --until g() == 99 fix it"):
        assert '--until "g() == 99"' in kernel.run(code).error
    assert mock.prompts == []
