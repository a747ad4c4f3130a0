"""The user's agent file: reading it, its mistakes, and saving to it."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from jupyter_acp import catalog
from jupyter_acp.errors import ConfigError, NotFoundError, UsageError

ZED = """\
"agent_servers": {
  // From the editor's settings
  "My Agent": {"type": "custom", "command": "mine", "args": ["--acp"], "env": {},},
  "claude-acp": {"type": "registry", "default_mode": "plan", "favorite_models": ["opus"]},
},"""


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(tmp_path))
    return tmp_path / "acp_agents.json"


@pytest.mark.parametrize("name", ["claude", "claude_code", "Claude Code"])
def test_an_alias_finds_its_preset(name):
    assert catalog.find(name).id == "claude"


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(NotFoundError, match="Did you mean opencode"):
        catalog.find("opencdoe")


def test_an_entry_changes_only_what_it_names_and_needs_no_restart(file):
    before = catalog.find("hermes")
    file.write_text('{"hermes": {"command": "/opt/hermes", "forward_env": ["MINE"]}}')
    after = catalog.find("hermes")
    assert (after.command, after.args, after.fallbacks) == ("/opt/hermes", ["acp"], [])
    assert after.forward_env == [*before.forward_env, "MINE"]
    assert after.preset
    assert not after.trusted


def test_a_disabled_preset_is_listed_but_not_found(file):
    file.write_text('{"codex": {"enabled": false}}')
    assert not catalog.load()["codex"].enabled
    with pytest.raises(UsageError, match="codex is disabled"):
        catalog.find("codex")


@pytest.mark.parametrize(
    "text", [ZED, f"{{{ZED}}}", f"\ufeff// Mine\r\n{{{ZED}}}", f"{ZED} // no newline"]
)
def test_a_pasted_zed_block(file, text):
    file.write_text(text, encoding="utf-8")
    mine = catalog.find("my-agent")
    assert (mine.command, mine.args, mine.trusted) == ("mine", ["--acp"], True)
    assert catalog.find("claude").mode == "plan"


@pytest.mark.parametrize("text", ["", " \n", "// nothing yet\n", "{}"])
def test_a_file_with_no_entries(file, text):
    file.write_text(text)
    assert catalog.user_entries() == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"pi": {\n"model": "a"\n"mode": "b"}}', "line 4"),
        ('"pi": {\n"model" "a"}', "line 2"),
        ('{"pi": {"efort": "a"}}', "pi.efort is not a known key. Did you mean effort?"),
        ('{"pi": {"enabled": "false"}}', "pi.enabled must be true or false"),
        ('{"pi": {"args": "--acp"}}', "pi.args must be a list"),
        ('{"pi": {"env": {"PORT": 80}}}', "pi.env.PORT must be a string"),
        ('{"pi": {"stdio_buffer_limit_bytes": true}}', "must be a whole number"),
        ('{"pi": {"tool_parse_mode": "all"}}', "one of call_title, call_detail, update_detail"),
        ('{"pi": {"deny": [], "deny": []}}', '"deny" is given twice'),
        ('{"claude": {}, "claude_code": {}}', "claude and claude_code name the same agent"),
        ('{"mine": {"args": []}}', 'mine needs a "command"'),
        ('{"mine": {"command": "C:\\tools\\b.exe"}}', "Write each backslash twice"),
        ('{"mine": {"command": "C:\\Users\\me\\a.exe"}}', "Write each backslash twice"),
        ('{"command": "mine"}', "command belongs inside an agent's entry"),
        ('{"pi": {"mcp_servers": {"db": {"args": []}}}}', 'pi.mcp_servers.db needs a "command"'),
        ('{"pi": {"mcp_servers": {"db": {"url": "db:80"}}}}', "must start with http"),
        ('{"pi": null}', "pi must be an object"),
        ("[]", "must be an object"),
    ],
)
def test_a_mistake_names_its_place(file, text, message):
    file.write_text(text)
    with pytest.raises(ConfigError, match=f"{re.escape(str(file))}: .*{re.escape(message)}"):
        catalog.load()


def test_another_encoding_is_named(file):
    file.write_text('{\n"pi": {"name": "Café"}}', encoding="cp1252")
    with pytest.raises(ConfigError, match="line 2 is not UTF-8"):
        catalog.load()


def test_mcp_servers_take_the_protocols_shape(file):
    servers = {
        "db": {"command": "db-mcp", "env": {"A": "1"}},
        "web": {"url": "http://localhost/mcp", "headers": {"B": "2"}},
    }
    wire = [
        {"name": "db", "command": "db-mcp", "args": [], "env": [{"name": "A", "value": "1"}]},
        {
            "name": "web",
            "type": "http",
            "url": "http://localhost/mcp",
            "headers": [{"name": "B", "value": "2"}],
        },
    ]
    for form in (servers, wire):
        file.write_text(json.dumps({"pi": {"mcp_servers": form}}))
        assert catalog.find("pi").mcp_servers == wire


def test_save_makes_a_private_json_file(file):
    catalog.save("mine", {"command": "mine"})
    catalog.save("pi", {"model": "m"})
    assert json.loads(file.read_text()) == {"mine": {"command": "mine"}, "pi": {"model": "m"}}
    assert file.stat().st_mode & 0o777 == 0o600


def test_save_and_remove_keep_every_comment(file):
    file.write_text(
        "// top\n{\n  pi: { // inside\n    model: 'a}, //b' },\n"
        '  "old": {"command": "x" /* going */} // last\n}\n'
    )
    catalog.save("new", {"command": "y"})
    catalog.save("pi", {"model": "c"})
    catalog.remove("old")
    assert catalog.user_entries() == {"pi": {"model": "c"}, "new": {"command": "y"}}
    for comment in ("// top", "// inside", "/* going */", "// last"):
        assert comment in file.read_text()


def test_save_and_remove_reach_into_a_pasted_block(file):
    file.write_text(ZED)
    catalog.save("claude", {"model": "opus"})
    catalog.remove("My Agent")
    assert catalog.user_entries() == {"claude": {"model": "opus"}}


@pytest.mark.parametrize(
    ("text", "entry"), [('{"pi": {}}', {"modle": "a"}), ('{"pi": {', {"model": "a"})]
)
def test_a_failed_save_changes_nothing(file, text, entry):
    file.write_text(text)
    with pytest.raises(ConfigError):
        catalog.save("pi", entry)
    assert file.read_text() == text


def test_saves_at_the_same_time_all_land():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: catalog.save(f"a{i}", {"command": "x"}), range(8)))
    assert len(catalog.user_entries()) == 8


def test_save_writes_through_a_link(file, tmp_path):
    target = tmp_path / "dotfiles.json"
    target.write_text("{}")
    file.symlink_to(target)
    catalog.save("pi", {"model": "m"})
    assert json.loads(target.read_text()) == {"pi": {"model": "m"}}


def test_remove_resets_a_preset_and_names_an_unknown_agent():
    catalog.save("pi", {"enabled": False})
    catalog.remove("pi")
    catalog.remove("pi")
    assert catalog.find("pi").enabled
    with pytest.raises(NotFoundError):
        catalog.remove("mine")


def test_the_examples_in_the_docs_load(file):
    page = (Path(__file__).parents[1] / "docs/agent-file.md").read_text(encoding="utf-8")
    examples = re.findall(r"```json5\n(.*?)```", page, re.DOTALL)
    assert examples
    for example in examples:
        file.write_text(example, encoding="utf-8")
        assert catalog.user_entries()
