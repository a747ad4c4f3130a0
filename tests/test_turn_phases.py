"""The phases of a turn, and the policy that the host applies for every front end."""

import asyncio
import gc

import pydantic
import pytest

import jupyter_acp
from jupyter_acp.client.link import own_host
from jupyter_acp.host.session.turns import Job, Step
from jupyter_acp.storage import hosts_dir
from jupyter_acp.transcript.records import End, Prompt
from tests.support.waiting import until


@pytest.mark.parametrize(
    ("ending", "reason"), [("well", "end_turn"), ("fails", "error"), ("cancelled", "cancelled")]
)
def test_steps_surround_a_turn_however_it_ends(mock, ending, reason):
    handle, runner, seen = mock.start(), own_host(hosts_dir()), []

    class Noting(Step):
        def __init__(self, name):
            self.name = name

        async def before(self, turn):
            seen.append((self.name, turn.phase))

        async def after(self, turn):
            runner.host.held[handle.id].turns.cancel(turn)
            await asyncio.sleep(0.01)
            seen.append((self.name, turn.phase))

    class Work(Job):
        async def run(self, turn):
            seen.append(("job", turn.phase))
            if ending == "fails":
                raise jupyter_acp.AgentError("It failed.")
            if ending == "cancelled":
                runner.host.held[handle.id].turns.cancel(turn)
            await asyncio.sleep(0.01)
            return End("end_turn")

    async def run():
        session = runner.host.held[handle.id]
        turn = session.journal.begin(Prompt("Go"))
        session.turns.add(turn, Work(), [Noting("outer"), Noting("inner")])
        seen.append(("caller", turn.phase))
        await session.turns.ended(turn)
        return turn.phase, turn.stop_reason

    assert runner.thread.run(run()) == ("ended", reason)
    assert seen == [
        ("caller", "queued"),
        ("outer", "preparing"),
        ("inner", "preparing"),
        ("job", "running"),
        ("inner", "finishing"),
        ("outer", "finishing"),
    ]


class Even(pydantic.BaseModel):
    n: int

    @pydantic.field_validator("n")
    @classmethod
    def is_even(cls, n):
        assert n % 2 == 0, "it is odd"
        return n


def test_a_misfit_is_asked_about_before_the_next_prompt_and_with_nobody_waiting(mock):
    mock.play([["sleep", 0.2], ["say", '{"n": 1}']], [["say", '{"n": 2}']], [["say", "later"]])
    session = mock.start()
    typed, later = session.submit("Count", returns=Even), session.submit("Next")
    assert later.wait().text == "later"
    assert ("it is odd" in mock.prompts[1], mock.prompts[2]) == (True, "Next")
    assert typed.value == Even(n=2)


def test_the_schema_stands_in_for_a_type_whose_handle_has_gone(mock):
    mock.play([["sleep", 0.3], ["say", '["a"]']], [["say", "[1]"]])
    session = mock.start()
    session.submit("Count", returns=list[int])
    gc.collect()
    assert "- 0: 'a' is not of type 'integer'" in until(lambda: mock.prompts[1:])[0]


def test_a_stopped_turn_is_not_asked_about_again(mock):
    session = mock.start()
    mock.play([["say", "so far"], ["sleep", 60]])
    turn = session.submit("Count", returns=int)
    until(lambda: turn.text)
    turn.cancel()
    with pytest.raises(jupyter_acp.ReturnValueError, match="stopped"):
        _ = turn.value
    assert len(mock.prompts) == 1


def test_a_reply_of_blank_lines_does_not_stall_the_host(mock):
    (mock.home / "reply").write_text("\n" * 200_000 + "```json\n1\n```")
    mock.play([["drip", "reply", 50_000]])
    assert mock.start().prompt("Count", returns=int).value == 1


def test_a_typed_turn_is_not_done_during_its_retry_and_cancelling_stops_that(mock, project):
    mock.play([["say", "many"]], [["sleep", 60], ["write_file", "made", "x"]])
    session = mock.start()
    looked_at, turn = (session.submit("Count", returns=int) for _ in "12")
    until(lambda: len(mock.prompts) == 2)
    assert not looked_at.done
    turn.cancel()
    session.turns[0].cancel()
    assert (looked_at.wait().cancelled, len(mock.prompts)) == (True, 2)
    assert not (project / "made").exists()


@pytest.mark.parametrize("queued_when_recorded", [True, False])
def test_a_retry_replays_whether_or_not_another_prompt_was_queued(mock, queued_when_recorded):
    mock.play([["sleep", 0.2], ["say", "many"]], [["say", "3"]], [["say", "4"]])
    for queued, strict in ((queued_when_recorded, False), (True, True), (False, True)):
        session = mock.start(replay="turns.json", strict=strict)
        first = session.submit("A", returns=int)
        second = (first if queued else first.wait()).session.submit("B")
        assert (first.value, second.wait().text, len(mock.prompts)) == (3, "4", 3)


def test_a_validator_may_prompt_another_session(mock):
    judge = jupyter_acp.start("demo")

    class Judged(pydantic.RootModel[int]):
        @pydantic.model_validator(mode="after")
        def ask(self):
            assert judge.prompt("hello").text
            return self

    mock.play([["say", "1"]])
    assert mock.start().prompt("Count", returns=Judged).value.root == 1
