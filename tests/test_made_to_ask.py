"""A preset gets no prompt until it is known to ask. The mock stands in for each."""

import json

import pytest

import jupyter_acp
from jupyter_acp.catalog import codex
from jupyter_acp.catalog.presets import PRESETS
from jupyter_acp.errors import UsageError
from tests.support.mock import select

BY_MODE = [id for id, spec in PRESETS.items() if spec.asking_modes and not spec.ask_addon]


@pytest.fixture
def start(mock, agent_file):
    def start(preset, modes, entry=(), **options):
        agent_file(**{preset: mock.entry(**dict(entry))})
        mock.configure(session={"configOptions": [select("mode", "mode", *modes)] if modes else []})
        return jupyter_acp.start(preset, **options)

    return start


def modes_set(mock):
    return [each["value"] for each in mock.received("session/set_config_option")]


@pytest.mark.parametrize("preset", BY_MODE)
def test_an_unknown_mode_is_left_in_every_process(mock, start, preset):
    asking = PRESETS[preset].asking_modes[0]
    session = start(preset, ["novel", asking])
    session.prompt("One.")
    session.stop()
    session.prompt("Two.")
    assert modes_set(mock) == [asking, asking]


@pytest.mark.parametrize(
    ("entry", "options"),
    [({}, {"mode": "novel"}), ({"mode": "novel"}, {}), ({"config": {"mode": "novel"}}, {})],
)
def test_a_mode_that_the_user_chose_stays(mock, start, entry, options):
    start("codex", ["other", "novel"], entry, **options).prompt("One.")
    assert modes_set(mock) == ["novel"]


@pytest.mark.parametrize(
    ("modes", "config", "cause"),
    [
        ([], {}, "offers no modes"),
        (["novel"], {}, "mode 'novel' to 'read-only'"),
        (
            ["novel", "read-only"],
            {"fail": {"session/set_config_option": {"code": -32603, "message": "Managed"}}},
            "mode 'novel' to 'read-only'.*Managed",
        ),
    ],
)
def test_a_start_that_cannot_be_made_to_ask_is_refused(mock, start, modes, config, cause):
    mock.configure(**config)
    with pytest.raises(UsageError, match=f"{cause}.*--trust"):
        start("codex", modes)
    assert start("codex", modes, trust=True).prompt("One.").text.endswith("One.")


def test_an_add_on_that_does_not_confirm_is_refused(mock, start):
    with pytest.raises(UsageError, match=r"did not load.*--trust"):
        start("opencode", [])
    assert start("opencode", [], trust=True).prompt("One.").text.endswith("One.")


def test_codex_keeps_the_users_inline_settings(tmp_path):
    stored = '[mcp_servers.own]\ncommand = "own"\ntools.drop.approval_mode = "approve"\n'
    (tmp_path / "config.toml").write_text(stored)
    inline = {"model": "m", "mcp_servers.own.enabled": False}
    env = {"CODEX_HOME": str(tmp_path), "CODEX_CONFIG": json.dumps(inline)}
    added = codex.asking_about_mcp(env, [{"name": "own", "command": "other"}])
    own = {
        "enabled": False,
        "default_tools_approval_mode": "prompt",
        "tools": {"drop": {"approval_mode": "prompt"}},
    }
    config = json.loads(added["CODEX_CONFIG"])
    assert (config["model"], config["mcp_servers"]) == ("m", {"own": own})
