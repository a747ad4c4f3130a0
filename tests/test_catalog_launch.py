"""What an agent is started with: its program, folder, environment and way of asking."""

import json
import os
import sys
from dataclasses import asdict

import pytest

from jupyter_acp import catalog
from jupyter_acp.errors import AgentError, ConfigError, UsageError

PYTHON = "/kernel/bin/python"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(tmp_path / "config"))
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def install(tmp_path):
    def install(name, folder=tmp_path / "bin", text="#!/bin/sh\n"):
        folder.mkdir(exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
        return str(folder / name)

    return install


@pytest.fixture
def prepare(tmp_path):
    def prepare(agent, environ=(), cwd=None, **options):
        spec = catalog.find(agent) if isinstance(agent, str) else catalog.command_spec(agent)
        environ = {"PATH": str(tmp_path / "bin"), **dict(environ)}
        return catalog.prepare(spec, environ=environ, cwd=cwd, python=PYTHON, **options)

    return prepare


def test_an_agent_gets_the_basics_its_own_variables_and_those_named(install, prepare, tmp_path):
    install("claude-agent-acp")
    catalog.save("claude", {"forward_env": ["LAB_*"], "env": {"A": "file", "B": "file"}})
    kept = {"HOME": "/h", "https_proxy": "http://p", "ANTHROPIC_API_KEY": "k", "LAB_ID": "7"}
    others = {"OPENAI_API_KEY": "k", "AWS_SECRET_ACCESS_KEY": "k", "SSH_AUTH_SOCK": "/s"}
    env = prepare("claude", kept | others, env={"B": "call"}).env
    assert env == {**kept, "A": "file", "B": "call", "PATH": f"/kernel/bin:{tmp_path}/bin"}


def test_jupyters_tokens_are_never_forwarded(prepare):
    catalog.save("mine", {"command": "python", "forward_env": ["*"]})
    names = ["JUPYTER_TOKEN", "JUPYTERHUB_API_TOKEN", "JPY_API_TOKEN", "JUPYTER_ACP_HOST"]
    tokens = dict.fromkeys(names, "x")
    assert set(prepare("mine", tokens | {"OTHER": "1"}, env=tokens).env) == {"PATH", "OTHER"}


def test_secrets_are_found_by_name_and_in_urls(prepare):
    env = {
        "LAB_API_KEY": "key-value",
        "DB_PASSWORD": "password-value",
        "HTTPS_PROXY": "http://me:pass%40word@proxy:8080",
        "SHORT_TOKEN": "1",
        "MAX_OUTPUT_TOKENS": "1000000",
        "TOKEN_FILE": "/run/token",
        "KEYBOARD": "dvorak-uk",
    }
    secrets = prepare(["python"], env=env).secrets
    assert sorted(secrets) == [
        ("DB_PASSWORD", "password-value"),
        ("HTTPS_PROXY", "pass%40word"),
        ("HTTPS_PROXY", "pass@word"),
        ("LAB_API_KEY", "key-value"),
    ]


def test_the_logged_spec_holds_no_values(install, prepare):
    program = install("db-mcp")
    servers = {
        "db": {"command": "db-mcp", "env": {"DB_TOKEN": "hidden-1"}},
        "web": {
            "url": "http://me:hidden-2@localhost/mcp?api_key=hidden-3",
            "headers": {"Authorization": "Bearer hidden-4"},
        },
    }
    catalog.save("demo", {"env": {"MY_KEY": "hidden-5"}, "mcp_servers": servers})
    launch = prepare("demo")
    assert "hidden" not in json.dumps(asdict(launch.spec)) + repr(launch)
    assert {f"hidden-{n}" for n in range(1, 6)} <= {each.value for each in launch.secrets}
    assert launch.mcp_servers[0]["command"] == program
    assert launch.mcp_servers[0]["env"] == [{"name": "DB_TOKEN", "value": "hidden-1"}]


def test_a_missing_mcp_server_is_named(prepare):
    catalog.save("demo", {"mcp_servers": {"db": {"command": "db-mcp"}}})
    with pytest.raises(ConfigError, match=r"demo\.mcp_servers\.db: the command db-mcp"):
        prepare("demo")


def test_a_program_in_the_project_runs_only_when_named_by_path(install, prepare, project):
    program = install("gemini", project)
    environ = {"PATH": os.pathsep.join(["", ".", "../project"])}
    assert catalog.locate(catalog.find("gemini"), environ) is None
    with pytest.raises(AgentError, match="not found on PATH"):
        prepare("gemini", environ)
    launch = prepare(["./gemini"], environ)
    assert (launch.argv, launch.env["PATH"]) == ([program], "/kernel/bin")


def test_a_fallback_is_used_only_when_the_command_is_missing(install, prepare):
    fallback = install("agent")
    assert prepare("cursor", trust=True).argv == [fallback, "acp"]
    command = install("cursor-agent")
    assert prepare("cursor", trust=True).argv == [command, "acp"]


def test_a_missing_agent_says_how_to_get_it(install, prepare):
    with pytest.raises(AgentError, match=r"npm install -g @google/gemini-cli$"):
        prepare("gemini")
    npx = install("npx")
    with pytest.raises(AgentError, match="npx -y @google/gemini-cli --acp") as error:
        prepare("gemini")
    catalog.agent_file_path().parent.mkdir(exist_ok=True)
    catalog.agent_file_path().write_text(str(error.value).rpartition("agent file: ")[2])
    assert prepare("gemini").argv == [npx, "-y", "@google/gemini-cli", "--acp"]


def test_python_is_the_kernels(install, prepare):
    install("python")
    assert prepare("demo").argv == [PYTHON, "-P", "-m", "jupyter_acp.demo"]


def test_the_folder_is_made_absolute_and_must_exist(prepare, project):
    (project / "sub").mkdir()
    assert prepare("demo", cwd="sub").cwd == str(project / "sub")
    with pytest.raises(UsageError, match="gone does not exist"):
        prepare("demo", cwd="gone")


def test_an_agent_behind_ssh_is_remote(install, prepare, project):
    install("ssh")
    command = ["ssh", "-T", "box", "opencode", "acp"]
    launch = prepare(command, {"SSH_AUTH_SOCK": "/s"}, cwd="/far/away")
    assert launch.spec.remote
    assert (launch.cwd, launch.process_cwd) == ("/far/away", str(project))
    assert launch.env["SSH_AUTH_SOCK"] == "/s"
    with pytest.raises(UsageError, match="--cwd"):
        prepare(command)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("/usr/bin/python3.12 -u tools/reviewer.py -v", "reviewer"),
        ("python -m lab.helper", "helper"),
        ("npx -y @scope/some-acp@1.2.0", "some-acp"),
        ("opencode acp", "opencode"),
        ("python -c pass", "python"),
    ],
)
def test_a_command_is_named_after_its_program_or_script(command, name):
    assert catalog.command_spec(command.split()).name == name


@pytest.mark.parametrize("command", [[], "python agent.py"])
def test_a_command_is_a_list(command):
    with pytest.raises(UsageError, match="list of words"):
        catalog.command_spec(command)


def test_a_named_command_runs_as_it_is_even_with_a_presets_name(install, prepare):
    install("opencode")
    assert set(prepare(["opencode", "acp"]).env) == {"PATH"}


def test_trust_switches_no_mode(install, prepare):
    install("codex-acp")
    assert prepare("codex").must_ask
    assert not prepare("codex", trust=True).must_ask


def test_a_preset_that_cannot_be_made_to_ask_needs_trust(install, prepare):
    program = install("goose")
    with pytest.raises(UsageError, match="--trust"):
        prepare("goose")
    catalog.save("goose", {"trusted": True})
    assert prepare("goose").argv == [program, "acp"]


def test_trust_is_needed_where_an_add_on_would_not_load(install, prepare):
    for name in ("opencode", "hermes", "ssh"):
        install(name)
    catalog.save("pi", {"command": "ssh", "args": ["box", "pi-acp"], "cwd": "/far"})
    with pytest.raises(UsageError, match=r"pure mode.*--trust"):
        prepare("opencode", {"OPENCODE_PURE": "1"})
    with pytest.raises(UsageError, match=r"its own Python environment.*--trust"):
        prepare("hermes")
    with pytest.raises(UsageError, match=r"only on this machine.*--trust"):
        prepare("pi")


def test_hermes_runs_under_its_own_interpreter(install, prepare):
    script = install("hermes", text=f"#!{sys.executable}\n")
    argv = prepare("hermes").argv
    assert (argv[0], argv[-2:]) == (sys.executable, [script, "acp"])


def test_opencode_keeps_the_users_inline_settings(install, prepare):
    install("opencode")
    environ = {
        "OPENCODE_CONFIG_CONTENT": '{"model": "m", "plugin": ["theirs"],}',
        "OPENCODE_PERMISSION": '{"bash": "deny"}',
    }
    env = prepare("opencode", environ).env
    config = json.loads(env["OPENCODE_CONFIG_CONTENT"])
    assert (config["model"], config["plugin"][0], len(config["plugin"])) == ("m", "theirs", 2)
    assert json.loads(env["OPENCODE_PERMISSION"])["bash"] == "deny"


def test_pi_needs_both_of_its_programs(install, prepare):
    install("pi-acp")
    with pytest.raises(AgentError, match="the command pi was not found"):
        prepare("pi")
