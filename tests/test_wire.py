"""One declaration serves the host, the handles, HTTP, the command line and the page."""

import json
import re
from pathlib import Path

import pytest

import jupyter_acp
from jupyter_acp.host import commands as handlers  # noqa: F401
from jupyter_acp.host.caller import HANDLERS
from jupyter_acp.wire import commands
from jupyter_acp.wire.channel import Handlers
from jupyter_acp.wire.declaring import DECLARED
from tests import typescript
from tests.support.mock import script
from tests.test_cli import acp


def test_the_pages_types_are_those_of_python():
    assert typescript.TARGET.read_text() == typescript.source(), "python -m tests.typescript"


def test_every_command_has_its_handler():
    for_host = {
        name
        for name, each in DECLARED.items()
        if each.kind.__module__.startswith(commands.__name__)
    }
    assert set(HANDLERS.by_name) == for_host


def test_a_handler_must_return_what_its_command_declares():
    def stop(caller: object, command: commands.Stop) -> int: ...

    with pytest.raises(TypeError, match="stop must return"):
        Handlers().add(stop)


def test_only_the_agent_package_names_the_protocols_methods():
    host = Path(jupyter_acp.__file__).with_name("host")
    method = re.compile(r'"(session|fs|terminal|elicitation|auth)/\w+"|"(initialize|authenticate)"')
    naming = {path.parent.name for path in host.rglob("*.py") if method.search(path.read_text())}
    assert naming == {"agent"}


def test_the_host_checks_what_no_handle_has_checked(mock):
    session = mock.start()
    with pytest.raises(jupyter_acp.UsageError, match="title must be a string"):
        session.call("session.rename", title=3)
    with pytest.raises(jupyter_acp.UsageError, match=r"no option 'titel'. Did you mean: title"):
        session.call("session.rename", titel="a")


def test_a_shell_can_send_any_command(mock):
    session = mock.start(name="a")
    sent = acp(
        "call", "turn.submit", "session=a", 'context:=["more"]', f"text={script(['say', 'Hi'])}"
    )
    assert json.loads(sent.stdout)["attachments"] == ["item 1"]
    assert (
        json.loads(acp("call", "turn.settle", "session=a", "turn=1").stdout)["turn"]["text"] == "Hi"
    )
    assert acp("call", "session.stop", "session=a").stdout == "null\n"
    assert session.status == "stopped"
    wrong = acp("call", "turn.get", "session=a", "turn=first")
    assert (wrong.returncode, "turn must be a whole number" in wrong.stderr) == (2, True)
    assert "session.rename session title" in acp("call").stdout
