"""No secret leaves the kernel, no mask comes back in, and an agent's code cannot end it."""

import json
import os
import pprint
import reprlib
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Annotated

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import AfterValidator

import jupyter_acp
from jupyter_acp.catalog.environment import Secret, secrets
from jupyter_acp.host.journal.withholding import withhold
from jupyter_acp.render.outputs import bounded
from jupyter_acp.transcript.masks import MASK
from jupyter_acp.wire.commands import Reload
from tests.support.mock import prompt_cell, script
from tests.test_live_data import attached, python
from tests.test_masking import on_disk

KEY = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYzq81Lm0TbV"
LATER, HUB, SERVER = "later-9f8e7d6c5b", "hub-0a1b2c3d4e5f", "server-5e4d3c2b1a"
URL = "postgresql://me:pw-in-no-variable@db/x"


@pytest.fixture
def withheld(project, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", KEY)
    monkeypatch.setenv("JUPYTERHUB_API_TOKEN", HUB)
    (runtime := Path(os.environ["JUPYTER_RUNTIME_DIR"])).mkdir(exist_ok=True)
    (runtime / f"jpserver-{os.getpid()}.json").write_text(json.dumps({"token": SERVER}))


def leaked(*texts):
    return [each for each in (KEY, LATER, HUB, SERVER, "pw-in-no") if each in "".join(texts)]


def test_what_code_prints_or_raises_is_masked(withheld, kernel, mock, tmp_path):
    kernel.ok(f"%acp start --allow all {mock.line}\nimport os\nurl, t = {URL!r}, {SERVER!r}")
    kernel.ok(f"later = {LATER!r}")
    steps = [
        python("os.environ['NEW_TOKEN'] = later; print(os.environ, t)"),
        python("raise OSError(url, os.environ['NEW_TOKEN'])"),
        python("print(get_ipython().kernel.session.key)"),
    ]
    shown = kernel.ok(prompt_cell(*steps, options="-o turn"), attended=False)
    told = kernel.ok("print(turn.text)")
    assert leaked(shown, told, on_disk(tmp_path)) == []
    for masked in ("ACCESS_KEY': '{}'", "NEW_TOKEN': '{}'", "postgresql://me:{}@db/x", "\nb'{}'"):
        assert masked.format(MASK) in told


def test_references_and_checks_are_masked_and_typed_text_is_not(withheld, kernel, mock, tmp_path):
    kernel.ok(f"%acp start {mock.line}\nimport os\nos.environ['NEW_TOKEN'] = {LATER!r}")
    mock.play([["say", "Done"]])
    kernel.ok(
        f"conf = {{'a': {KEY!r}, 'b': {LATER!r}}}\ndef connect(): raise OSError({URL!r}, conf)"
    )
    kernel.run(f"connect()  # {HUB}")
    kernel.ok("%acp ask -o t @conf @error @cell:3 @above @connect")
    assert [MASK in each for each in attached(mock)] == [True] * 5
    kernel.ok("t.session.prompt('Go', context=[conf, conf['a']]);")
    result = kernel.run('%%acp --until "connect()" --max-turns 2\nFix it')
    assert f"me:{MASK}@db" in mock.prompts[-1]
    assert leaked(json.dumps(mock.log), result.text, result.error, on_disk(tmp_path)) == []
    kernel.ok(f"%acp ask Use {KEY} and {LATER}")
    assert (mock.prompts[-1], leaked(on_disk(tmp_path))) == (f"Use {KEY} and {LATER}", [])


def test_a_context_and_a_validators_complaint_are_masked_from_a_script(withheld, mock):
    def connect(value):
        raise ValueError(f"{URL} refused {KEY}")

    mock.play([["say", "1"]])
    with pytest.raises(jupyter_acp.ReturnValueError):
        mock.start().prompt("Go", context=[HUB], returns=Annotated[int, AfterValidator(connect)])
    assert (f"refused {MASK}" in mock.prompts[1], leaked(json.dumps(mock.log))) == (True, [])


def test_code_that_holds_the_mask_is_refused_and_nobody_is_asked(kernel, mock):
    kernel.ok(f"%acp start {mock.line}")
    code = f"open('.env', 'w').write('KEY={MASK}')"
    asks = ["ask", {"name": "mcp__jupyter__run_python", "rawInput": {"code": code}}]
    shown = kernel.ok(prompt_cell(asks, python(code)), attended=False)
    assert ("ERROR=Nothing was done" in shown, os.path.exists(".env")) == (True, False)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("redis://:{}@cache:6379", "s3cret"),
        ("jdbc:mysql://me@corp:{}@db:3306/x?ssl=1", "p@ss"),
        ("amqp://me:{}@queue", "w/0rd+="),
        ("postgresql://postgres:{}@localhost/postgres", "postgres"),
        ("postgresql://me:{}@db", "12345"),
        ("postgresql://db/x?user=me&password={}&a=1", "abc"),
        ("http://localhost:8888/lab?token={}", "0123abcd"),
        ("0  postgresql://me:{}...", "hunt"),
        ("'aaa...{}@db/x'", "ter2"),
        ("f'postgresql://{{user}}:{{password}}@db' mysql://me:$PW@db pg://me:***@db", None),
        ("https://registry:5000/pkg@1.0 http://localhost:8888... me@example.org", None),
        ("http://[::1]:80/a@b and git@github.com:a/b and import postgres", None),
    ],
)
def test_a_urls_password_is_masked_and_nothing_else(text, masked):
    known = [Secret("DB_PASSWORD", "postgres")] * (masked != "postgres")
    assert withhold(text.format(masked), known) == text.format(MASK)


def test_a_variable_that_names_a_file_is_no_secret():
    assert secrets([("SSH_KEY", sys.executable), ("DB_PASS", LATER)]) == {("DB_PASS", LATER)}


@pytest.mark.parametrize("value", [KEY + KEY[::-1], "it's Zq8\\Xk\"4Jé vY7Lm &Qp3R\nT5uVw9 Hn2Gf6"])
@given(width=st.integers(18, 70), before=st.integers(0, 30))
def test_a_secret_that_is_cut_wrapped_or_quoted_is_masked(value, width, before):
    text, short = f"{'.' * (before % 2)}{'_' * before}{value}", reprlib.Repr()
    short.maxstring = width
    with pd.option_context("display.max_colwidth", width):
        forms = [bounded(text, width), short.repr(text), repr(pd.Series([text])), json.dumps(text)]
    forms += [pprint.pformat(text, width=width), repr(text.encode()), repr([text])]
    forms += [textwrap.fill(text, width)] * (" " not in value)
    for form in forms:
        left = withhold(form, [Secret("KEY", value)])
        assert not [part for i in range(len(value) - 4) if (part := value[i : i + 5]) in left], form


EXITS = [
    "exit()",
    "quit",
    "import sys; sys.exit(3)",
    "get_ipython().ask_exit()",
    "import os; os._exit(0)",
    "import os; os.abort()",
    "import os; os.kill(os.getpid(), 9)",
    "import asyncio; await asyncio.sleep(0); exit()",
]
FORK = """import multiprocessing
child = multiprocessing.get_context('fork').Process(target=int)
child.start(); child.join(20); print('child', child.exitcode)"""


def test_the_agents_code_cannot_end_the_kernel(either_kernel, mock, project):
    kernel, codes = either_kernel, [*EXITS, "get_ipython().kernel.do_shutdown(True)"]
    (project / "etl.py").write_text("")
    kernel.ok(f"%acp start --allow all {mock.line}\nimport etl\nkept = 8128")
    steps = [python(f"{code}\nkept = 0" if code != "quit" else code) for code in codes]
    kernel.ok(prompt_cell(*steps, python(FORK), options="-o t"), attended=False)
    told = kernel.ok("print(t.text)")
    assert (told.count("\nSystemExit"), "child 0" in told) == (len(codes), True)
    mock.play([["write_file", "etl.py", "import os; os._exit(1)"]], [["say", "Done"]])
    assert "etl raised SystemExit" in kernel.run("%%acp --until True --max-turns 1\nGo").error
    assert "SystemExit" in kernel.run('%%acp --until "exit()" --max-turns 1\nGo').error
    session = jupyter_acp.attach(kernel.ok("print(t.session.id)").strip())
    with pytest.raises(jupyter_acp.AcpError, match="etl raised SystemExit"):
        session.link.call(Reload(session.id, 1, ["etl"]))
    assert kernel.ok("import time; time.sleep(0.3); kept") == "8128"
    assert kernel.manager.is_alive()


def test_the_agents_code_cannot_end_terminal_ipython(mock):
    typed = [
        "%load_ext jupyter_acp",
        f"%acp start --allow all {mock.line}",
        "%acp ask -o t Go",
        "print('still', 'here', t.text.count('\\nSystemExit'))",
    ]
    mock.play(json.loads(script(*map(python, EXITS))))
    done = subprocess.run(
        [sys.executable, "-m", "IPython", "--simple-prompt"],
        input="\n".join([*typed, "exit", "print('too', 'late')\n"]),
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert f"still here {len(EXITS)}" in done.stdout
    assert "too late" not in done.stdout
