"""How a turn ends, in JupyterLab."""

from playwright.sync_api import expect

from tests.support.mock import prompt_cell


def test_late_text_is_saved_and_a_turn_that_was_cut_short_stops_run_all(lab, mock):
    late = [["say", "HEAD"], ["later", 0.1, "TAIL"]]
    cut = [["say", "The first half"], ["end", {"stopReason": "max_tokens"}]]
    lab.start(mock, prompt_cell(*late), prompt_cell(*cut), "print('went on')")
    lab.run_all()
    lab.saved_text(1, "TAIL")
    expect(lab.output(2)).to_contain_text("TurnCutShortError")
    lab.review("cut-short")
    assert lab.cells()[3]["outputs"] == []
