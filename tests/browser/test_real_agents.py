"""Real agents against the scripted model, from real cells."""

import pytest
from playwright.sync_api import expect

from tests.browser.lab import Lab
from tests.real_agents.conftest import bench  # noqa: F401
from tests.support.server import Server


@pytest.fixture
def lab(new_page, tmp_path, bench):  # noqa: F811
    with Server(tmp_path / "server", env=bench.env) as server:
        yield Lab(new_page(), server)


@pytest.fixture
def agent(bench):  # noqa: F811
    return bench


@pytest.mark.parametrize("name", ["opencode"])
def test_the_main_job(lab, agent):
    file = lab.folder / "stats.py"
    file.write_text("def mean(values):\n    return sum(values) / (len(values) - 1)\n")
    edit = agent.tools.edit(str(file), "(len(values) - 1)", "len(values)")
    agent.model.play(
        [
            {"reasoning": "I should read the file first.", "tools": [agent.tools.read(str(file))]},
            {
                "text": "`mean` divides by $n - 1$, which is the divisor for a variance.",
                "tools": [edit],
            },
            {"text": "Fixed."},
            {"text": "It was the divisor."},
        ]
    )
    prompts = ["%%acp\nWhy is the mean in @stats.py too high?", "%acp ask What was wrong?"]
    lab.open("%load_ext jupyter_acp\n%acp start opencode", *prompts)
    lab.run(0)
    lab.run(1)
    expect(lab.page.locator(".jp-acp-request .jp-acp-added")).to_contain_text("len(values)")
    lab.review("opencode")
    lab.page.locator(".jp-acp-thought summary").click()
    expect(lab.output(1)).to_contain_text("I should read the file first.")
    assert "- 1" in file.read_text()
    lab.page.locator("button.jp-acp-allow_once").click()
    expect(lab.output(1)).to_contain_text("Fixed.")
    assert file.read_text() == "def mean(values):\n    return sum(values) / len(values)\n"
    lab.finished(1)
    (before,) = lab.sessions()
    lab.restart()
    lab.run(0)
    lab.run(2)
    expect(lab.output(0)).to_contain_text("the same process")
    expect(lab.output(2)).to_contain_text("It was the divisor.")
    assert [each["pid"] for each in lab.sessions()] == [before["pid"]]
    assert "too high" in agent.model.main_requests[-1].text


@pytest.mark.parametrize("name", ["opencode", "claude"])
def test_the_agent_inspects_plots_and_adds_a_cell(lab, agent):
    def step(tool, **arguments):
        return {"tools": [agent.tools.mcp("jupyter", tool, arguments)]}

    frame = "import pandas as pd\ndf = pd.DataFrame({'t': [8128, 496, 28]})"
    lab.open(
        f"%load_ext jupyter_acp\n%acp start {agent.name}",
        frame,
        "%%acp\nLook at df.",
        "%%acp\nRun it.",
    )
    agent.model.play(
        [
            step("list_variables"),
            step("run_python", code="print(df.t.sum())\ndf.plot(figsize=(4, 2));"),
            step("insert_cell", source="df.t.max() + 1"),
            {"text": "I added a cell."},
        ]
    )
    for index in range(3):
        lab.run(index)
    for code in ("df.t.sum()", "df.t.max()"):
        expect(lab.page.locator(".jp-acp-request")).to_contain_text(code)
        lab.page.locator("button.jp-acp-allow_once").click()
    lab.finished(2)
    expect(lab.output(2).locator("img.jp-acp-image")).to_be_visible()
    expect(lab.output(2).locator(".jp-acp-call")).to_have_count(3)
    lab.picture(f"live-data-{agent.name}")
    seen = agent.model.main_requests[-1].text
    for expected in ("df: pandas.DataFrame, shape (3, 1)", "8652", "iVBOR"):
        assert expected in seen
    agent.model.play([step("run_cell", cell_id=lab.cells()[3]["id"]), {"text": "Done."}])
    lab.run(4)
    lab.page.locator("button.jp-acp-allow_once").click()
    expect(lab.output(3)).to_contain_text("8129")
    lab.finished(4)
