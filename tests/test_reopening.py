"""A closed session can be opened again, and the list of sessions offers that."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import jupyter_acp
from jupyter_acp.wire import commands
from tests.support.mock import script
from tests.support.waiting import until


def test_a_reopened_session_goes_on_with_its_conversation(mock):
    session = mock.start(name="a")
    session.prompt(script(["say", "first"]))
    with ThreadPoolExecutor() as pool:  # The agent may still be on its way out.
        closing = pool.submit(session.close)
        until(lambda: session.status == "closed")
        session.call("session.reopen")
        closing.result()
    assert session.status == "stopped"
    assert "first" in session.prompt(script(["recall"])).text
    assert mock.start(name="a").id == session.id


def test_a_name_that_has_been_taken_since_is_not_taken_back(mock):
    old, new = mock.start(name="a"), mock.start(name="a", new=True)
    with pytest.raises(jupyter_acp.UsageError, match="now called 'a'"):
        old.call("session.reopen")
    assert (old.status, new.status) == ("closed", "idle")


def test_a_closed_session_keeps_its_row(mock):
    def rows(frame):
        return [re.findall(r"<strong>(\w+)", html) for *_, html in frame.ops[-2:]]

    a, b = mock.start(name="a"), mock.start(name="b")
    assert rows(a.link.call(commands.OpenView("1", commands.Target()))) == [["b", "a"], []]
    b.close()
    frame = a.link.call(commands.NextFrame("1"))
    assert rows(frame) == [["b", "a"], []]
    assert frame.ops[0][3].count("session.reopen") == 1
