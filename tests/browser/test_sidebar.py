"""The sidebar, notifications, the Running panel and the palette."""

import json5
import pytest
from playwright.sync_api import expect

from tests.support.mock import command_call, prompt_cell
from tests.support.waiting import alive


def sidebar(lab):
    lab.page.evaluate("jupyterapp.shell.activateById('jp-acp-sidebar')")
    return lab.page.locator("#jp-acp-sidebar")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def test_the_list_of_sessions(lab, mock):
    cost = {"used": 1, "size": 9, "cost": {"amount": 0.25, "currency": "USD"}}
    mock.play([["update", "usage_update", cost], ["say", "Working on it."], ["sleep", 60]])
    lab.start(mock, "%%acp\nMy prompt")
    lab.run(1)
    card = sidebar(lab).locator(".jp-acp-card", has_text="analysis.ipynb")
    for expected in ("mock_agent", "Running", "$0.25"):
        expect(card).to_contain_text(expected)
    press(card, "Transcript")
    expect(lab.page.locator(".jp-acp-transcript")).to_contain_text("My promptWorking on it.")
    lab.review("sidebar")
    sidebar(lab)
    press(card, "Notebook")
    expect(lab.page.locator(".jp-Notebook")).to_be_visible()  # `cell` looks in the tab in front.
    expect(lab.cell(1)).to_be_visible()
    press(card, "Stop")
    expect(card).to_contain_text("Idle")
    lab.command("running:show-panel")
    row = lab.page.locator(".jp-RunningSessions-item", has_text="mock · ")
    row.hover()
    lab.picture("running")
    row.locator(".jp-RunningSessions-itemShutdown").click()
    lab.until(lambda: not alive(mock.log[0]["pid"]))
    sidebar(lab)
    press(card, "Close")
    expect(card).to_contain_text("Closed")
    lab.command("running:show-panel")
    sidebar(lab).get_by_text("Recently closed").click()
    expect(lab.page.locator(".jp-acp-closed")).to_contain_text("analysis.ipynb")
    lab.picture("closed")
    press(card, "Reopen")
    expect(card).to_contain_text("Stopped")
    mock.play([["recall"]])
    lab.run(1)
    lab.until(lambda: len(mock.prompts) == 2)
    expect(card).to_contain_text("Idle2 turns")


def places(within):
    """Where each button that would end something lies, by its row."""
    return within.evaluate("""area => Object.fromEntries(
        [...area.querySelectorAll('[data-row] button:last-child')].map(button => {
            const {x, y} = button.getBoundingClientRect();
            return [button.closest('li').dataset.row, [x, y]];
        }))""")


@pytest.mark.parametrize("front", ["sidebar", "widget"])
def test_no_button_moves_while_the_pointer_is_in_the_list(lab, mock, front):
    def start(name):
        return lab.server.acp("POST", "sessions", {"command": mock.command, "name": name})["id"]

    def row(id):
        return area.locator(f"[data-row='{id}']")

    def expect_unmoved():
        now = places(area)
        assert [now[id] for id in (old, busy, top)] == [before[id] for id in (old, busy, top)]

    mock.play(
        [
            ["wait_for", "go"],
            ["update", "session_info_update", {"title": "Long " * 20}],
            ["sleep", 60],
        ]
    )
    old, busy, top = map(start, ("old", "busy", "top"))
    lab.server.acp("POST", f"sessions/{busy}/turns", {"text": "Go"})
    lab.open("from jupyter_acp import widgets\nwidgets.SessionList()")
    if front == "widget":
        lab.run(0)
    area = sidebar(lab) if front == "sidebar" else lab.output(0)
    stop = row(busy).get_by_role("button", name="Stop")
    stop.hover()
    before, box = places(area), stop.bounding_box()
    mock.release("go")
    new = start("new")
    lab.server.acp("DELETE", f"sessions/{top}?forget=true")
    expect(row(busy)).to_contain_text("Long")
    expect(row(new)).to_contain_text("Idle")
    expect(row(top)).to_be_hidden()
    expect_unmoved()
    for _ in range(2):
        lab.page.mouse.click(box["x"] + 9, box["y"] + 9)
        expect(row(busy)).to_contain_text("Idle")
    expect_unmoved()
    x, y = before[busy]
    for _ in range(2):
        lab.page.mouse.click(x + 9, y + 9)
        expect(row(busy)).to_contain_text("Closed")
    lab.picture(f"held-{front}")
    press(row(busy), "Reopen")
    expect(row(busy)).to_contain_text("Stopped")
    expect_unmoved()
    lab.page.mouse.move(600, 5)
    expect(row(top)).to_have_count(0)
    assert list(places(area))[:3] == [new, busy, old]
    close = row(busy).get_by_role("button", name="Close")
    close.focus()
    expect(row(start("newer"))).to_contain_text("Idle")
    expect(close).to_be_focused()
    assert "closed" not in [lab.server.acp("GET", f"sessions/{id}")["status"] for id in (old, busy)]


def test_a_request_out_of_sight_raises_a_notification_that_leads_to_it(lab, mock):
    (lab.folder / "other.txt").touch()
    lab.start(mock, *["\n" * 20] * 6, prompt_cell(["wait_for", "go"], ["ask", command_call("ls")]))
    lab.run(7)
    lab.until(lambda: mock.prompts)
    lab.select(0)
    lab.open_document("other.txt")
    mock.release("go")
    toast = lab.page.locator(".Toastify__toast", has_text="mock is waiting")
    expect(toast).to_be_visible()
    lab.picture("notification")
    press(toast, "Show")
    expect(lab.button("Yes")).to_be_in_viewport()
    expect(toast).to_have_count(0)


def test_agent_cards(lab, mock):
    lab.open("")
    panel, dialog = sidebar(lab), lab.page.get_by_role("dialog")

    def stored():
        return json5.loads((lab.server.config_dir / "acp_agents.json").read_text())

    codex = panel.locator(".jp-acp-card", has_text="codex-acp")
    expect(codex).to_contain_text("Not installed")
    press(codex, "Disable")
    expect(codex).to_contain_text("Disabled")
    press(codex, "Enable")
    expect(codex).to_contain_text("Not installed")
    press(codex, "Reset")
    press(dialog, "Reset")
    press(panel, "Add an agent")
    dialog.locator("[name=id]").fill("mine")
    press(dialog, "Save")
    expect(dialog.locator(".jp-acp-failure")).to_contain_text("command")
    dialog.locator("[name=command]").fill(mock.command[0])
    dialog.locator("[name=args]").fill("\n".join(mock.command[1:]))
    dialog.locator("[name=env]").fill("MY_KEY=a=secret")
    lab.review("agent-dialog")
    press(dialog, "Save")
    sidebar(lab)
    mine = panel.locator(".jp-acp-card", has_text="mine")
    press(mine, "Test")
    expect(mine).to_contain_text("It works: mock 7")
    press(mine, "Edit")
    expect(dialog.locator("[name=env]")).to_have_value("MY_KEY")
    dialog.locator("[name=model]").fill("big")
    press(dialog, "Save")
    lab.until(lambda: stored() == {"mine": mock.entry(env={"MY_KEY": "a=secret"}, model="big")})
    press(mine, "Remove")
    press(dialog, "Remove")
    expect(mine).to_be_hidden()
    assert stored() == {}


def test_cards_change_only_what_the_user_changed(lab):
    file = lab.server.config_dir / "acp_agents.json"
    text = """\
"rev": {"command": "a"}, // first
"rev#2": {"type": "custom", "command": "b", "args": ["x\\ny", ""], "default_model": "m"},
"""
    file.write_text(text)
    lab.open("")
    panel, dialog = sidebar(lab), lab.page.get_by_role("dialog")
    card = panel.locator(".jp-acp-card", has_text="rev#2")
    expect(card).to_be_visible()
    file.write_text(text := text.replace('"b"', '"b", "deny": ["all"]'))
    press(card, "Disable")
    expect(card).to_contain_text("Disabled")
    text = text.replace('"m"', '"m", "enabled": false')
    assert file.read_text() == text
    press(card, "Edit")
    dialog.locator("[name=model]").fill("n")
    file.write_text(text := text.replace('"all"', '"all", "edit"'))
    lab.picture("edit")
    press(dialog, "Save")
    lab.until(lambda: file.read_text() == text.replace('"m"', '"n"'))
    press(panel, "Add an agent")
    dialog.locator("[name=id]").fill("Rev")
    dialog.locator("[name=command]").fill("c")
    press(dialog, "Save")
    expect(dialog).to_contain_text("Rev already names the agent rev")
    press(dialog, "Cancel")
    press(card, "Remove")
    press(dialog, "Remove")
    expect(card).to_have_count(0)
    assert file.read_text() == '"rev": {"command": "a"}, // first\n'
    file.write_text('{"rev": {"command": "a",,}}')
    press(panel.locator("[data-row='agent rev']"), "Disable")
    expect(panel.get_by_text("line 1")).to_be_in_viewport()
    lab.picture("mistake")


def test_palette_commands(lab, mock):
    def palette(label):
        lab.command("apputils:activate-command-palette")
        lab.page.locator(".lm-CommandPalette-input").fill(label)
        lab.page.locator(".lm-CommandPalette-item", has_text=label).click()

    mock.play([*[["ask", command_call("ls")]] * 2, ["sleep", 60]])
    lab.start(mock)
    palette("New Prompt Cell")
    expect(lab.cell(1).locator(".cm-content")).to_be_focused()
    lab.page.keyboard.type("Go")
    lab.page.keyboard.press("Control+Enter")
    for label, answer in (("Allow", "approved"), ("Reject", "abort")):
        expect(lab.button("Yes")).to_be_visible()
        palette(f"{label} the Agent's Request")
        expect(lab.output(1)).to_contain_text(f"ANSWER={answer}")
    palette("Stop the Agent")
    expect(lab.output(1)).to_contain_text("Stopped.")
    assert mock.prompts == ["Go"]
