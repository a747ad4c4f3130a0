"""The agents that give up when told no."""

import pytest


@pytest.mark.parametrize("name", ["codex", "codebuddy"])
def test_a_turn_that_ends_at_a_denial_is_declined_and_the_next_finishes(bench):
    with bench.start() as session:
        bench.attempt("reject_once", bench.tools.shell("touch rejected.txt"))
        bench.attempt("reject_once")
        ended = [(turn.snapshot().declined, turn.finished) for turn in session.turns]
    assert ended == [(True, False), (False, True)]
