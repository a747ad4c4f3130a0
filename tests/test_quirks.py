"""An agent's quirks apply to that agent alone."""

import pytest

import jupyter_acp
from tests.support.mock import OPTIONS, script
from tests.support.waiting import until


@pytest.fixture(params=["its preset", "its own name", "another agent"])
def start_as(request, mock, agent_file):
    """Starts the mock, and says whether it then has that preset's quirks."""

    def start(preset):
        spec = jupyter_acp.catalog.find(preset)
        if request.param == "its preset":
            agent_file(**{preset: mock.entry(trusted=True)})
            return jupyter_acp.start(preset), True
        if request.param == "its own name":
            info = {"name": spec.reports_as, "version": "1"}
            mock.configure(hello={**mock.config["hello"], "agentInfo": info})
        return mock.start(), request.param != "another agent"

    return start


@pytest.mark.parametrize("chunks", [["v1\n", "Yes. v1\n"], ["v1\nYes. ", "v1\n"]])
def test_pis_late_banner_is_not_in_the_reply(mock, start_as, chunks):
    mock.configure(session={"_meta": {"piAcp": {"startupInfo": "v1\n"}}})
    session, quirky = start_as("pi")
    text = session.prompt(script(*(["say", each] for each in chunks))).text
    assert text == ("Yes. v1\n" if quirky else "v1\nYes. v1\n")


def test_claudes_old_plan_is_not_shown_again(start_as):
    session, quirky = start_as("claude")
    plan = script(["update", "plan", {"entries": [{"content": "Look", "status": "pending"}]}])
    assert [len(session.prompt(plan).plan) for _ in "12"] == [1, 0 if quirky else 1]


def test_gemini_gets_text_beside_an_image(mock, project, start_as):
    (project / "a.png").write_bytes(b"\x89PNG")
    session, quirky = start_as("gemini")
    session.prompt("See", context=["text", project / "a.png"])
    kinds = [block["type"] for block in mock.received("session/prompt")[0]["prompt"][1:]]
    assert kinds == ["text" if quirky else "resource", "image"]


def test_kimis_arguments_are_read_from_its_text(start_as):
    session, quirky = start_as("kimi")
    content = [{"type": "content", "content": {"type": "text", "text": '{"command": "ls"}'}}]
    session.submit(
        script(
            ["update", "tool_call", {"toolCallId": "1", "title": "Shell", "content": content}],
            [
                "call",
                "session/request_permission",
                {"toolCall": {"toolCallId": "1"}, "options": OPTIONS},
            ],
        )
    )
    assert until(lambda: session.pending)[0].tool_call.command == ("ls" if quirky else "")


def test_kimi_is_stopped_before_a_fork(mock, start_as):
    mock.offer(sessionCapabilities={"fork": {}})
    session, quirky = start_as("kimi")
    session.prompt("one")
    session.fork("branch")
    assert session.status == ("stopped" if quirky else "idle")
