"""The main job, in JupyterLab and Notebook."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.mock import command_call, edit_call, prompt_cell, select
from tests.support.waiting import until


def test_the_demo_tour_shows_every_part_of_a_turn(lab):
    lab.page.set_viewport_size({"width": 1200, "height": 1250})
    lab.open("%load_ext jupyter_acp\n%acp start demo", "%%acp\nGive me the tour.")
    lab.run_all()
    expect(lab.output(0)).to_contain_text("outlives this kernel")
    lab.button("Allow").click()
    expect(lab.page.locator(".jp-acp-request del").first).to_be_visible()
    lab.review("request")
    lab.button("Allow").click()
    expect(lab.page.locator(".jp-acp-request")).to_contain_text("python demo_weather.py")
    lab.button("Allow").click()
    lab.finished(1)
    turn = lab.output(1)
    expect(lab.page.locator(".jp-acp-turn")).to_have_count(1)
    expect(turn).to_contain_text("mean: 13.0 °C")
    expect(turn.locator(".jp-acp-plan")).to_contain_text("4 of 4 done")
    expect(turn.locator("table")).to_contain_text("Docstring")
    expect(turn.locator(".jp-acp-math mjx-container")).to_be_visible()
    expect(turn.locator(".jp-acp-thought")).not_to_have_attribute("open", "")
    turn.locator("summary", has_text="python demo_weather.py").first.click()
    expect(turn.locator(".jp-acp-call pre.jp-acp-output")).to_have_text("mean: 13.0 °C")
    lab.review("tour")
    assert "len(values) - 1" not in (lab.folder / "demo_weather.py").read_text()


@pytest.mark.parametrize("front", ["lab", "notebook7"])
def test_buttons_work_while_cells_queue(request, front, kernel_name, mock):
    lab = request.getfixturevalue(front)
    version = "import ipykernel; print('major', ipykernel.version_info[0])"
    lab.start(
        mock,
        prompt_cell(["ask", command_call("make clean")]),
        version,
        "print('c')",
        kernel=kernel_name,
    )
    lab.run_all()
    expect(lab.page.locator(".jp-acp-request .jp-acp-code")).to_contain_text("make clean")
    assert lab.cells()[2]["outputs"] == []
    lab.page.locator("button.jp-acp-allow_once").dblclick()
    expect(lab.output(1)).to_contain_text("ANSWER=approved")
    expect(lab.output(1).locator(".jp-acp-answered")).to_contain_text("Yes")
    expect(lab.output(2)).to_contain_text("major 6" if kernel_name == "six" else "major 7")
    lab.finished(3)
    assert [cell["execution_count"] for cell in lab.cells()[:4]] == [2, 3, 4, 5]
    assert mock.outcomes == [{"outcome": "selected", "optionId": "approved"}]


def test_a_double_click_does_not_answer_the_next_request(lab, mock):
    hidden = {
        "toolCall": {"toolCallId": "x"},
        "options": [{"optionId": "ok", "name": "OK", "kind": "allow_once"}],
    }
    lab.start(mock, prompt_cell(*[["request", "session/request_permission", hidden]] * 2))
    lab.run(1)
    lab.button("OK").click()
    expect(lab.page.locator(".jp-acp-answered")).to_have_count(1)
    lab.button("OK").dispatch_event("click", {"detail": 2})
    lab.page.wait_for_timeout(300)
    assert len(mock.outcomes) == 1


def test_a_request_is_in_view_in_a_small_window_and_works_by_keyboard(lab, mock):
    lab.page.set_viewport_size({"width": 700, "height": 450})
    lines = "".join(f"line {n}\n" for n in range(200))
    mock.play([["say", "Some text.\n\n" * 30], ["ask", edit_call("/a.py", lines, lines.upper())]])
    lab.start(mock, "%%acp\nGo")
    lab.run(1)
    expect(lab.button("Yes")).to_be_in_viewport(ratio=1)
    expect(lab.page.locator(".jp-acp-request-head")).to_be_in_viewport()
    lab.picture("small-window")
    lab.page.locator(".jp-acp-subject").focus()
    while lab.page.evaluate("document.activeElement.textContent") != "No":
        lab.page.keyboard.press("Tab")
    lab.page.keyboard.press("Enter")
    expect(lab.output(1)).to_contain_text("ANSWER=abort")
    expect(lab.page.locator(".jp-acp-answered summary")).to_be_focused()
    lab.page.keyboard.press("Space")
    expect(lab.page.locator(".jp-acp-answered .jp-acp-diff")).to_be_visible()


def test_a_click_on_an_option_leaves_the_caret_where_it_was(lab, mock):
    lab.start(mock, prompt_cell(["ask", command_call("ls")]), "")
    lab.run(1)
    expect(lab.button("Yes")).to_be_visible()
    lab.cell(2).locator(".cm-content").click()
    lab.page.keyboard.type("total")
    lab.button("Yes").click()
    expect(lab.output(1)).to_contain_text("ANSWER=approved")
    lab.page.keyboard.type(" = 1")
    assert lab.sources()[2:] == ["total = 1"]


@pytest.mark.parametrize("how", ["interrupt", "stop"])
def test_stopping_cancels_the_turn_and_run_all(lab, mock, how):
    lab.start(
        mock, prompt_cell(["ask", command_call("rm -r data")]), "print('never')", "%acp ask again"
    )
    lab.run_all()
    expect(lab.button("Yes")).to_be_visible()
    lab.interrupt() if how == "interrupt" else lab.button("Stop").click()
    expect(lab.output(1)).to_contain_text("Stopped.")
    lab.finished(1)
    expect(lab.button("Yes")).to_have_count(0)
    expect(lab.output(1)).not_to_contain_text("Traceback")
    assert mock.outcomes == [{"outcome": "cancelled"}]
    assert len(mock.received("session/cancel")) == 1
    lab.run(3)
    expect(lab.output(3)).to_contain_text("again")
    assert lab.cells()[2]["outputs"] == []


def test_a_background_turn_stays_in_its_cell_and_others_queue(lab, mock):
    first = prompt_cell(
        ["say", "begun "], ["wait_for", "go"], ["say", "ended"], options="--background"
    )
    lab.start(mock, first, "%acp ask --background second", "print(1)")
    lab.run_all()
    expect(lab.output(3)).to_have_text("1")
    expect(lab.output(2)).to_contain_text("Queued")
    mock.release("go")
    assert lab.saved_text(1, "ended") == "begun ended"
    assert lab.saved_text(2, "second") == "second"
    expect(lab.output(3)).to_have_text("1")


def test_pickers_change_the_agents_settings(lab, mock):
    fast = {"id": "fast", "name": "Fast", "type": "boolean", "currentValue": False}
    options = [select("model", "model", "a/one", "a/two", "b/three"), fast]
    mock.configure(session={"configOptions": options})
    usage = {"used": 12000, "size": 200000, "cost": {"amount": 0.25, "currency": "USD"}}
    lab.start(mock, prompt_cell(["update", "usage_update", usage], ["say", "Hi"]))
    lab.run(1)
    expect(lab.page.locator(".jp-acp-meters")).to_have_text(
        re.compile(r"12k of 200k context\$0.25\d")
    )
    expect(lab.page.locator("optgroup[label=a] option")).to_have_count(2)
    lab.page.get_by_label("Model", exact=True).select_option("b/three")
    lab.page.get_by_label("Fast").check()
    lab.until(lambda: len(mock.received("session/set_config_option")) == 2)
    assert [each["value"] for each in mock.received("session/set_config_option")] == [
        "b/three",
        True,
    ]
    mock.configure(fail={"session/set_config_option": {"code": -32602, "message": "Not today"}})
    lab.page.get_by_label("Model", exact=True).select_option("a/two")
    expect(lab.page.locator(".jp-acp-failure", has_text="Not today")).to_be_visible()
    expect(lab.page.get_by_label("Model", exact=True)).to_have_value("b/three")


def test_a_form_is_checked_and_sent(lab, mock):
    fields = {
        "library": {"type": "string", "title": "Library", "enum": ["pandas", "polars"]},
        "rows": {"type": "integer", "title": "Rows", "maximum": 10, "default": 5},
        "plots": {"type": "array", "title": "Plots", "items": {"enum": ["line", "bar"]}},
        "sure": {"type": "boolean", "title": "Sure"},
    }
    schema = {"type": "object", "properties": fields, "required": ["library"]}
    form = {"mode": "form", "message": "How?", "requestedSchema": schema}
    url = {
        "mode": "url",
        "message": "Sign in",
        "url": "https://xn--e1a.invalid/a",
        "elicitationId": "1",
    }
    mock.play([["call", "elicitation/create", form], ["call", "elicitation/create", url]])
    lab.start(mock, "%%acp\nGo")
    lab.run(1)
    lab.button("Send").click()
    expect(lab.page.locator(".jp-acp-failure", has_text="Library is required")).to_be_visible()
    lab.page.get_by_label("polars").check()
    lab.page.get_by_label("bar", exact=True).check()
    lab.page.get_by_label("Rows", exact=True).fill("11")
    lab.button("Send").click()
    expect(lab.page.locator(".jp-acp-failure", has_text="less than or equal to 10")).to_be_visible()
    lab.review("form")
    lab.page.get_by_label("Rows", exact=True).fill("7")
    lab.page.get_by_label("Rows", exact=True).press("Enter")
    expect(lab.output(1)).to_contain_text(
        '{"library": "polars", "rows": 7, "plots": ["bar"], "sure": false}'
    )
    expect(lab.page.locator(".jp-acp-request")).to_contain_text("may imitate another")
    expect(lab.page.get_by_role("link", name="Open")).to_have_attribute("href", url["url"])
    lab.button("Decline").click()
    expect(lab.output(1)).to_contain_text('{"action": "decline"}')


def test_prices_stay_literal_and_code_is_copied_or_inserted(lab, mock):
    lab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    call = {"toolCallId": "1", "title": "echo $A $B", "status": "completed"}
    text = "# Heading\n\ncosts $5 or $10\n\n$x^2$\n\n```python\nx = 1\n```"
    mock.play([["update", "tool_call", call], ["say", text]])
    lab.start(mock, "%%acp\nGo", "'last'")
    lab.run(1)
    expect(lab.output(1).locator("mjx-container")).to_have_count(1)
    expect(lab.output(1)).to_contain_text("costs $5 or $10")
    expect(lab.output(1)).to_contain_text("echo $A $B")
    lab.finished(1)
    lab.command("toc:show-panel")
    expect(lab.page.locator(".jp-TableOfContents")).to_contain_text("No Headings")
    lab.button("Copy").click()
    assert lab.page.evaluate("navigator.clipboard.readText()") == "x = 1"
    lab.button("Insert as cell").click()
    assert lab.sources()[2:] == ["x = 1", "'last'"]


def test_code_is_shown_and_saved_masked_and_is_inserted_true(lab, mock):
    code = 'connect("sk-secret-123")'
    mock.play([["say", f"1. Run this:\n\n   ```python\n   {code}\n   ```"]])
    start = (
        f"jupyter_acp.start(command={mock.command}, name='a', env={{'MY_KEY': 'sk-' 'secret-123'}})"
    )
    lab.open(f"%load_ext jupyter_acp\nimport jupyter_acp\n{start}", "%%acp\nGo")
    lab.run_all()
    lab.finished(1)
    expect(lab.output(1)).to_contain_text('connect("••••••")')
    lab.button("Insert as cell").click()
    assert until(lambda: lab.sources()[2:]) == [code]


def test_long_output_comes_a_page_at_a_time_and_terminals_are_live(lab, mock):
    old = "".join(f"v{n} = {n}\n" for n in range(300))
    shell = r"printf '\033[31mred\033[0m\n'; while [ ! -e go ]; do sleep 0.1; done"
    edit = {"toolCallId": "1", **edit_call("/a.py", old, old.replace("=", "+="))}
    mock.play([["update", "tool_call", edit], ["terminal", {"command": shell}]])
    lab.start(mock, "%%acp\nGo")
    lab.run(1)
    expect(lab.page.locator(".jp-acp-tail .ansi-red-fg")).to_have_text("red")
    (lab.folder / "go").touch()
    expect(lab.output(1)).not_to_contain_text("v299 += 299")
    lab.page.get_by_text("Show 561 more lines").click()
    lab.page.get_by_text("Show 161 more lines").click()
    expect(lab.output(1)).to_contain_text("v299 += 299")


def test_a_slow_click_opens_a_call_whose_output_is_streaming(lab, mock):
    shell = "echo first; while :; do date +%N; sleep 0.01; done"
    mock.play([["terminal", {"command": shell}]])
    lab.start(mock, "%%acp\nGo")
    lab.run(1)
    expect(lab.page.locator(".jp-acp-tail")).to_contain_text(re.compile(r"(\d+\n){7}"))
    where = "document.querySelector('.jp-acp-call summary').getBoundingClientRect().toJSON()"
    box = lab.page.evaluate(where)
    lab.page.mouse.click(box["x"] + 30, box["y"] + 10, delay=150)
    expect(lab.page.locator(".jp-acp-call[open] .jp-acp-body")).to_contain_text("first")


def test_a_terminal_login_opens_a_jupyter_terminal(lab, mock):
    mock.offer(
        [
            {
                "id": "tty",
                "name": "Terminal",
                "type": "terminal",
                "args": ["--login"],
                "env": {"A": "1"},
            }
        ]
    )
    mock.configure(fail={"session/new": {"code": -32000, "message": "Authentication required"}})
    lab.open(f"%load_ext jupyter_acp\n%acp start {mock.line}", "%acp login", "%acp ask hello")
    lab.run(0)
    expect(lab.output(0)).to_contain_text("%acp login")
    lab.run(1)
    expect(lab.page.locator(".jp-Terminal")).to_be_visible()
    environment = lab.until(lambda: (f := mock.home / "logged-in").exists() and f.read_text())
    assert '"A": "1"' in environment
    assert "JUPYTER_ACP_HOST" not in environment
    lab.open_document("analysis.ipynb")
    lab.run(2)
    expect(lab.output(2)).to_contain_text("hello")
