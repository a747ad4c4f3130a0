"""Text that trails the agent's response is part of the reply, for all who wait for it."""

import pytest

import jupyter_acp
from jupyter_acp.wire.commands import CellRun, Submit
from tests.support.mock import prompt_cell, script
from tests.test_cli import acp, named

LATE = [["say", "12"], ["later", 0.1, "34"]]


@pytest.fixture(autouse=True)
def patient(limits):
    """A busy machine may hold the agent's timer up."""
    limits(late_update_wait=0.4)


@pytest.mark.parametrize("attended", [False, True], ids=["static", "text"])
def test_a_cell(kernel, mock, attended):
    kernel.ok(f"%acp start {mock.line}", attended=attended)
    assert "1234" in kernel.ok(prompt_cell(*LATE), attended=attended)


def test_the_command_line(mock):
    assert acp("prompt", *named(mock), script(*LATE)).stdout == "1234\n"


def test_a_value_and_its_recording_though_the_session_closes_at_once(mock):
    mock.play(LATE)
    for strict in (False, True):
        with mock.start(replay="turns.json", strict=strict) as session:
            turn = session.prompt("Count", returns=int)
        assert (turn.value, turn.replayed) == (1234, strict)


def test_map(mock):
    assert jupyter_acp.map(mock.command, [script(*LATE)] * 2, concurrency=1).values == ["1234"] * 2


def test_the_wait_goes_on_while_text_comes_and_is_no_part_of_the_turns_time(mock):
    turn = mock.start().prompt(script(*LATE, ["later", 0.5, "56"]))
    assert (turn.reply, turn.seconds < 1) == ("123456", True)


def test_a_live_page_is_not_kept_waiting(mock, limits):
    limits(late_update_wait=60)
    session = mock.start()
    turn = session.send(Submit(session.id, text="Hi", run=CellRun(cell=None, live=True)))
    assert turn.wait(20).finished
