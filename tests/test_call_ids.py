"""Models that give every tool call the same id."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jupyter_acp
from jupyter_acp.transcript.entries import Request
from jupyter_acp.transcript.fold import fold
from jupyter_acp.transcript.records import Answer, Question, Update
from tests.support.mock import OPTIONS, command_call, edit_call, prompt_cell, script

ID = {"toolCallId": "call_0"}


def new(call=None, **more):
    return ["update", "tool_call", {**ID, **(call or {}), **more}]


def change(call=None, **more):
    return ["update", "tool_call_update", {**ID, **(call or {}), **more}]


def ask(call=None):
    params = {"toolCall": {**ID, **(call or {})}, "options": OPTIONS}
    return ["request", "session/request_permission", params]


DONE = change(status="completed")


def folded(*steps):
    records = []
    for verb, kind, fields in steps:
        if verb == "update":
            records.append(Update({"sessionUpdate": kind, **fields}))
        else:
            number = str(len(records))
            records.append(Question("permission", OPTIONS, number, call=fields["toolCall"]))
            records.append(Answer(number, "answered", "approved"))
    return fold(1, records)


def gist(call):
    return call.kind, call.command, call.paths, len(call.diffs)


def test_an_edit_and_a_later_command_are_two_cards_also_from_the_log(mock):
    session = mock.start(permissions="allow")
    edit, command = edit_call("/a.py"), command_call("pytest")
    session.prompt(script(new(edit), ask(), DONE, new(command), ask(), DONE))
    for later_prompts in ("", "abcde"):  # Only the last few turns stay in memory.
        for text in later_prompts:
            session.prompt(text)
        turn = session.turns[0]
        assert list(map(gist, turn.tool_calls)) == [
            ("edit", "", ["/a.py"], 1),
            ("execute", "pytest", [], 0),
        ]
        assert [call.id for call in turn.tool_calls] == ["call_0", "call_0#2"]
        assert "+a = 2" in turn._repr_mimebundle_()["text/plain"]


@pytest.mark.parametrize(
    "later",
    [
        [DONE, ask({"title": "rm data", "kind": "execute"})],
        [DONE, ask()],
        [ask({"title": "rm data", "kind": "execute"})],
        [new(title="rm data", kind="execute"), ask()],
        [ask(edit_call("/etc/x"))],
        [DONE, new(command_call("ls")), new(command_call("rm data")), ask()],
    ],
)
def test_a_rule_for_an_earlier_call_allows_no_later_one(mock, later):
    session = mock.start(allow="execute:ls")
    with pytest.raises(jupyter_acp.PermissionNeededError):
        session.prompt(script(new(command_call("ls")), ask(), *later))
    assert [each["outcome"] for each in mock.outcomes] == ["selected", "cancelled"]


def test_a_call_is_not_taken_for_one_that_an_earlier_turn_left_open(mock):
    session = mock.start()
    first = session.prompt(script(new(edit_call("/a.py"))))
    second = session.prompt(script(change(command_call("ls"), status="in_progress"), DONE))
    session.prompt(script(change(status="failed")))
    assert [(*gist(c), c.status) for turn in (first, second) for c in turn.tool_calls] == [
        ("edit", "", ["/a.py"], 1, "pending"),
        ("execute", "ls", [], 0, "completed"),
    ]


def test_our_own_tools_keep_to_their_cards_and_lend_no_permission(kernel, mock):
    def ours(name, **arguments):
        return new(name=f"mcp__jupyter__{name}", title=name, rawInput=arguments)

    def run(code):
        return ["tool", "run_python", {"code": code}]

    kernel.ok(f"%acp start --allow run_python --deny execute {mock.line}")
    steps = [ours("run_python", code="1 + 1"), ours("run_python", code="2 + 2")]
    steps += [run("1 + 1"), run("2 + 2"), DONE, ours("list_variables"), ask(command_call("rm x"))]
    kernel.ok(prompt_cell(*steps))
    calls = jupyter_acp.attach("mock").turns[0].tool_calls
    assert [(c.code, c.status) for c in calls[:2]] == [(f"{n} + {n}", "completed") for n in (1, 2)]
    assert (len(calls), mock.outcomes) == (3, [{"outcome": "cancelled"}])


def test_text_that_may_begin_a_secret_stays_above_the_next_card(mock):
    session = mock.start(env={"API_KEY": "sk-0123456789abcdef"})
    steps = [new(command_call("a")), DONE, ["say", "I will ask"], new(command_call("b")), DONE]
    assert session.prompt(script(*steps)).snapshot().messages == ["I will ask"]


def test_a_command_that_is_first_known_by_its_folder_is_one_card():
    first = new(kind="execute", title="bash", rawInput={"cwd": "/p"}, locations=[{"path": "/p"}])
    assert [c.command for c in folded(first, ask(command_call("ls")), DONE).tool_calls] == ["ls"]


def test_terminals_named_after_their_calls_do_not_merge():
    def run(word):
        output = {"terminal_output": {"terminal_id": "call_0", "data": word}}
        return new(command_call(f"echo {word}")), change(_meta=output), DONE

    assert [call.output for call in folded(*run("a"), *run("b")).tool_calls] == ["a", "b"]


def test_calls_made_together_are_each_asked_about_and_ended():
    a, b = command_call("a"), command_call("b")
    turn = folded(new(a), new(b), ask(a), change(status="failed"), ask(), DONE)
    assert [request.call.command for request in turn.of(Request)] == ["a", "b"]
    assert [call.status for call in turn.tool_calls] == ["failed", "completed"]


def test_a_call_that_was_dropped_does_not_stand_in_for_its_second_try():
    arguments = {"rawInput": {"command": "rm x"}}
    begun = [new(title="Bash", status="in_progress"), change(arguments)]
    turn = folded(*begun, *begun, new(command_call("rm x")), ask(arguments), DONE)
    assert [gist(each.call) for each in turn.of(Request)] == [("execute", "rm x", [], 0)]
    assert [call.status for call in turn.tool_calls] == ["in_progress", "completed"]


STYLES = [
    lambda call: [new(call), ask(), DONE],
    lambda call: [new(call), ask(call)],
    lambda call: [ask(call), new(call), DONE],
    lambda call: [new(title="Tool", kind=call["kind"]), change(call), ask(call), DONE],
    lambda call: [new(title="Tool", status="in_progress"), new(call), ask(), DONE],
    lambda call: [change(call, status="in_progress"), ask(), DONE],
]


@given(st.sampled_from(STYLES), st.lists(st.booleans(), min_size=1, max_size=6))
def test_a_shared_id_gives_the_cards_and_requests_that_separate_ids_would(style, edits):
    calls = [edit_call(f"/{n}") if e else command_call(f"run {n}") for n, e in enumerate(edits)]
    alone = [gist(folded(new(call)).tool_calls[0]) for call in calls]
    turn = folded(*(step for call in calls for step in style(call)))
    assert list(map(gist, turn.tool_calls)) == alone
    assert [gist(request.call) for request in turn.of(Request)] == alone


def test_a_request_that_could_mean_a_denied_call_is_rejected(mock):
    session = mock.start(allow="all", deny="execute:rm")
    session.prompt(script(new(command_call("rm data")), new(command_call("ls")), ask()))
    assert [r.answered_by for r in session.turns[0].snapshot().requests] == [
        "rule --deny execute:rm"
    ]
