"""Every agent, behind a model server that gives all calls the same id."""

import pytest

from tests.real_agents import AGENTS, dialects


# CodeBuddy itself drops some of the calls that repeat an id.
@pytest.mark.parametrize("name", [name for name in AGENTS if name != "codebuddy"])
def test_calls_that_share_an_id_stay_apart(bench, monkeypatch):
    unique = dialects._id
    monkeypatch.setattr(
        dialects, "_id", lambda kind: "call_0" if kind in ("call", "toolu") else unique(kind)
    )
    file, tools = bench.project / "hello.py", bench.tools
    file.write_text('print("hello")\n')
    calls = [tools.read(str(file)), tools.edit(str(file), 'print("hello")', 'print("goodbye")')]
    calls += [tools.shell("touch one"), tools.shell("touch two")]
    with bench.start() as session:
        *_, edit, first, second = bench.attempt("allow_once", *calls)
        turn = session.turns[-1]
    assert any("goodbye" in diff.new_text for diff in edit.tool_call.diffs)
    for request, word in ((first, "one"), (second, "two")):
        assert (f"touch {word}" in request.tool_call.command, request.tool_call.diffs) == (True, [])
    assert [(diff.added, diff.removed) for diff in turn.diffs] == [(1, 1)]
    commands = [call.command for call in turn.tool_calls if "touch" in call.command]
    assert ["one" in each for each in commands] == [True, False]
