"""Widgets, and front ends without our extension."""

import pytest
from playwright.sync_api import expect

from tests.browser.lab import Lab
from tests.support.mock import command_call, edit_call, prompt_cell, select
from tests.support.server import Server

APP = """\
import ipywidgets, jupyter_acp
from jupyter_acp import widgets
session, numbers = jupyter_acp.attach("mock"), [1, 2]
chat, label, picker = session.widget(), ipywidgets.Label(), widgets.SessionList()
chat.observe(lambda _: setattr(label, "value", f"{chat.status}: {chat.reply}"), ["status", "reply"])
ipywidgets.VBox([chat, label])"""
PARTS = """\
turn = session.submit("From Python")
ipywidgets.VBox([widgets.Controls(session), widgets.Pending(session), widgets.TurnView(turn), picker])"""


@pytest.mark.parametrize("front", ["lab", "notebook7"])
def test_the_conversation_and_its_parts(request, front, mock):
    lab = request.getfixturevalue(front)
    mock.configure(session={"configOptions": [select("model", "model", "a", "b")]})
    commands = ["update", "available_commands_update", {"availableCommands": [{"name": "review"}]}]
    asks = ["ask", edit_call("/a.py")]
    mock.play([commands, ["say", "**Hello** "], asks], [["sleep", 60]], [asks])
    lab.start(mock, APP, PARTS, "print(picker.value == session.id)")
    lab.run(1)
    chat, box = lab.output(1), lab.page.get_by_label("Prompt", exact=True)
    box.press_sequentially("Sum @num")
    expect(lab.page.get_by_role("option", name="@numbers")).to_be_visible()
    box.press("Tab")
    box.press("Enter")
    expect(chat.locator(".jp-acp-chip")).to_have_text("@numbers")
    expect(chat.locator(".widget-label")).to_contain_text("waiting")
    box.press_sequentially("/")
    expect(lab.page.get_by_role("option", name="/review")).to_be_visible()
    if front == "lab":
        lab.review("conversation")
    lab.picture(f"conversation-{front}")
    lab.button("Yes").click()
    expect(chat.locator(".widget-label")).to_have_text("idle: **Hello** ANSWER=approved")
    chat.get_by_label("Model", exact=True).select_option("b")
    box.fill("Wait")
    lab.button("Send").click()
    lab.until(lambda: len(mock.prompts) == 2)
    lab.button("Stop").last.click()
    expect(chat).to_contain_text("Stopped.")
    lab.run(2)
    parts = lab.output(2).locator(".jp-acp-widget")
    expect(parts.nth(0).get_by_label("Model", exact=True)).to_have_value("b")
    parts.nth(3).get_by_role("button", name="Select").click()
    if front == "lab":
        lab.review("parts")
    parts.nth(1).get_by_role("button", name="No").click()
    expect(parts.nth(2)).to_contain_text("ANSWER=abort")
    expect(parts.nth(1)).to_have_text("")
    lab.run(3)
    expect(lab.output(3)).to_have_text("True")


@pytest.fixture(scope="module")
def plain_server(tmp_path_factory):
    config = {"ServerApp": {"jpserver_extensions": {"jupyter_acp": False}}}
    server = Server(tmp_path_factory.mktemp("plain"), config=config)
    server.disable("jupyter-acp")
    with server:
        yield server


def test_without_our_extensions_a_cell_streams_through_the_widget(
    new_page, plain_server, kernel_name, mock
):
    lab = Lab(new_page(), plain_server)
    asks = prompt_cell(["count", 2000, 0], *[["ask", command_call("ls")]] * 2, ["sleep", 60])
    lab.start(
        mock,
        asks,
        "print('queued')",
        prompt_cell(["ask", command_call("ls")]),
        "print('after')",
        kernel=kernel_name,
    )
    expect(lab.output(0)).to_contain_text("will not outlive the kernel")
    lab.run_all()
    expect(lab.output(1).locator(".jp-acp-widget")).to_contain_text("n2000")
    lab.button("Yes").click()
    expect(lab.output(1)).to_contain_text("ANSWER=approved")
    lab.button("No").click()
    expect(lab.output(1)).to_contain_text("ANSWER=abort")
    lab.picture("fallback")
    lab.button("Stop").click()
    lab.finished(1)
    assert lab.cells()[2]["outputs"] == []
    lab.run(3)
    lab.run(4)
    lab.button("Yes").click()
    expect(lab.output(4)).to_have_text("after")
    (final,) = lab.save().cells[3].outputs
    assert set(final.data) == {"text/plain", "text/html"}
    assert [each["optionId"] for each in mock.outcomes] == ["approved", "abort", "approved"]


def test_one_setting_overrides_the_choice(lab, mock):
    lab.start(mock, "%config AcpDisplay.mode = 'text'", prompt_cell(["ask", command_call("ls")]))
    lab.run_all()
    lab.page.locator(".jp-Stdin-input").fill("3")
    lab.page.keyboard.press("Enter")
    expect(lab.output(2)).to_contain_text("ANSWER=abort")
