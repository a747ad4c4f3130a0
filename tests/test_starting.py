"""A start that fails changes nothing, and a wrong type gets no further than the entrance."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import pytest

import jupyter_acp
from tests.support.mock import command_call, script, select
from tests.support.waiting import until

FAILURES = [
    {"model": "nope"},
    {"model": "big", "effort": "nope"},
    {"mode": "wild", "config": {"nope": "x"}},
    {"model": "nope", "env": {"COLOUR": "blue"}},
    {"model": "nope", "system": "Be brief.", "budget": 5},
    {"model": "nope", "new": True},
    {"model": "nope", "delegates": "demo"},
    {"resume": "unheard-of"},
    {"delegates": "nobody"},
]


@pytest.fixture
def agent(mock):
    options = [select("model", "model", "small", "big"), select("mode", "mode", "ask", "wild")]
    mock.offer(sessionCapabilities={"systemPrompt": {}})
    mock.configure(session={"configOptions": [*options, select("t", "thought_level", "low")]})
    return mock


def standing(session):
    listed = [(each.id, each.status, each.pid) for each in jupyter_acp.sessions(closed=True)]
    return session.state, listed


def test_a_failed_start_answers_no_request(agent):
    session = agent.start(name="a")
    turn = session.submit(script(["ask", command_call("rm data.csv")]))
    until(lambda: session.pending)
    before = standing(session)
    with pytest.raises(jupyter_acp.UsageError, match="'nope' is not a value of model"):
        agent.start(name="a", allow="all", model="nope", permissions=lambda _: "approved")
    assert (standing(session), len(session.pending), agent.outcomes) == (before, 1, [])
    agent.start(name="a", allow="all", model="big")
    assert turn.wait().text == "ANSWER=approved "


@pytest.mark.parametrize("was", ["idle", "stopped", "closed"])
def test_a_failed_start_leaves_the_session_as_it_was(agent, was):
    session = agent.start(name="a", deny="execute")
    session.prompt("one")
    {"idle": lambda: None, "stopped": session.stop, "closed": session.close}[was]()
    before, which = standing(session), {"resume": session.id} if was == "closed" else {}
    for options in FAILURES:
        with pytest.raises(jupyter_acp.AcpError):
            agent.start(name="a", allow="all", **{**which, **options})
        assert standing(session) == before, options
    assert "wild" not in [each["value"] for each in agent.received("session/set_config_option")]
    assert '"all"' not in Path(session.call("session.log")["path"]).read_text()
    if was != "closed":
        text = session.prompt(script(["ask", command_call("ls")], ["report"])).text
        assert ("ANSWER=abort" in text, "COLOUR" in text) == (True, False)


def test_a_failed_start_takes_back_nobody_elses_change(agent):
    session = agent.start(name="a")
    session.stop()
    agent.configure(delay={"session/new": 0.5})
    for change in (lambda: session.rename("Mine"), session.close):
        with ThreadPoolExecutor() as pool:
            failing = pool.submit(agent.start, name="a", model="nope")
            until(lambda: session.status == "starting")
            change()
            assert isinstance(failing.exception(), jupyter_acp.AcpError)
    assert (session.state.title, session.status) == ("Mine", "closed")


def test_a_start_that_replays_still_checks_the_model(agent):
    agent.start(name="a").stop()
    with pytest.raises(jupyter_acp.UsageError, match="'nope' is not a value"):
        agent.start(name="a", model="nope", replay="turns.json")
    assert agent.start(name="a").prompt("fine").text == "fine"


def test_a_new_session_whose_agent_refuses_is_not_left_behind(mock):
    mock.configure(fail={"session/new": {"code": -32603, "message": "No such provider"}})
    with pytest.raises(jupyter_acp.AgentError, match="No such provider"):
        mock.start(name="a")
    assert jupyter_acp.sessions(closed=True) == []


def test_starts_of_one_name_at_once_make_one_session(mock):
    mock.configure(delay={"session/new": 0.3})
    found = []
    threads = [
        threading.Thread(target=lambda: found.append(mock.start(name="a").id)) for _ in "123"
    ]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    assert (len(found), len(set(found)), len(mock.received("initialize"))) == (3, 1, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": 1}, "name must be a string or None, not a whole number"),
        ({"name": b"a"}, "name must be"),
        ({"system": 3}, "system must be"),
        ({"allow": [1]}, r"allow\[0\] must be a string"),
        ({"deny": {"edit": True}}, "deny must be"),
        ({"permissions": ["read", None]}, r"permissions\[1\] must be"),
        ({"permissions": 1}, "permissions is"),
        ({"env": {"A": 1}}, "env.* must be a string"),
        ({"env": {1: "a"}}, "Each name in env must be a string"),
        ({"env": ["A=1"]}, "env must be a mapping"),
        ({"trust": "no"}, "trust must be true or false"),
        ({"budget": True}, "budget must be"),
        ({"cwd": 3}, "cwd must be"),
        ({"config": {"a": 1}}, "config.* must be"),
        ({"delegates": [object()]}, r"delegates\[0\] must be"),
        ({"mcp_servers": [{"command": "x"}]}, r"mcp_servers\[0\].name is required"),
        ({"replay": 3}, "replay must be"),
    ],
)
def test_an_option_of_the_wrong_type_is_named(project, options, message):
    for call in (
        lambda: jupyter_acp.start("demo", **options),
        lambda: jupyter_acp.map("demo", ["a"], **options),
        lambda: jupyter_acp.compare(["demo"], "a", **options),
    ):
        with pytest.raises(jupyter_acp.UsageError, match=message):
            call()
    assert jupyter_acp.sessions(closed=True) == []


def test_any_other_argument_of_the_wrong_type_is_named(mock):
    session = mock.start()
    turn = session.submit(script(["ask", command_call("ls")]))
    (request,) = until(lambda: session.pending)
    for name, call in [
        ("agent", lambda: jupyter_acp.start(3)),
        ("command", lambda: jupyter_acp.start(command=["python", 3])),
        ("name", lambda: jupyter_acp.attach(3)),
        ("env", lambda: jupyter_acp.attach(session.id, env=3)),
        ("closed", lambda: jupyter_acp.sessions(closed="yes")),
        ("concurrency", lambda: jupyter_acp.map("demo", ["a"], concurrency="4")),
        ("timeout", lambda: jupyter_acp.map("demo", ["a"], timeout="1")),
        ("checkpoint", lambda: jupyter_acp.map("demo", ["a"], checkpoint=1)),
        ("prompts", lambda: jupyter_acp.map("demo", 3)),
        ("agents", lambda: jupyter_acp.compare([1], "a")),
        ("prompt", lambda: jupyter_acp.compare(["demo"], 3)),
        ("text", lambda: session.prompt(3)),
        ("context", lambda: session.prompt("a", context=3)),
        ("returns", lambda: session.prompt("a", returns=3)),
        ("returns", lambda: session.prompt("a", returns={"type": "integer"})),
        ("command", lambda: session.call(1)),
        ("name", lambda: session.fork("")),
        ("model", lambda: session.set(model=3)),
        ("title", lambda: session.rename(None)),
        ("name", lambda: session.fork(3)),
        ("path", lambda: session.export(3)),
        ("timeout", lambda: turn.wait("1")),
        ("option", lambda: request.respond(1)),
        ("values", lambda: request.respond("approved", ["a"])),
    ]:
        with pytest.raises(jupyter_acp.UsageError, match=name):
            call()
    assert (len(session.pending), len(session.turns)) == (1, 1)


def test_values_as_a_data_scientist_has_them_are_taken(mock, project):
    options = {"name": numpy.str_("a"), "budget": numpy.float64(2.5), "trust": numpy.True_}
    session = jupyter_acp.start(
        command=(Path(mock.command[0]), *mock.command[1:]), allow=("read",), cwd=project, **options
    )
    assert (session.name, session.state.options["budget"]) == ("a", 2.5)
    assert session.prompt(numpy.array(["hello"])[0]).text == "hello"
