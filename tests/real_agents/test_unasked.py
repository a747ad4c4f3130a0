"""One table for every agent: behind a wrapper, with a user's MCP tools, and under deny rules."""

import json
import shlex
import shutil
import sys
import uuid
from pathlib import Path

import pytest

import jupyter_acp
from jupyter_acp import catalog
from jupyter_acp.errors import UsageError
from tests.real_agents import AGENTS
from tests.real_agents.test_asking import NO, OPENCODE_GLOBAL, YES, cases, edits, removes

WITH_ADD_ON = ("opencode", "pi", "hermes")
LIST = {"action": "list"}
USER_SERVER = str(Path(__file__).with_name("user_server.py"))


def wrap(bench):
    """As with `docker run`, the agent gets what the wrapper's author gave it, and no more."""
    program = AGENTS[bench.name].command[0]
    variables = [f"{name}={value}" for name, value in bench.env.items()]
    line = shlex.join(["env", "-i", *variables, shutil.which(program, path=bench.env["PATH"])])
    wrapper = bench.root / program
    wrapper.write_text(f'#!/bin/sh\nexec {line} "$@"\n')
    wrapper.chmod(0o755)
    with bench.environment():
        catalog.save(bench.name, {"command": str(wrapper)})


def with_servers(bench):
    """Puts the server `own` in the agent's settings. Returns the options that add `given`."""
    server = {"command": sys.executable, "args": [USER_SERVER, str(bench.root)]}
    usual = {"mcpServers": {"own": server}}
    local = {"type": "local", "command": [server["command"], *server["args"]]}
    toml = "".join(f"{key} = {json.dumps(value)}\n" for key, value in server.items())
    path, content = {
        "opencode": (OPENCODE_GLOBAL, {"mcp": {"own": local}}),
        "claude": ("home/.claude.json", usual),
        "codex": ("home/.codex/config.toml", f"[mcp_servers.own]\n{toml}"),
        "pi": ("home/.pi/agent/mcp.json", {"mcpServers": {"own": server | {"exposure": "direct"}}}),
        "gemini": ("home/.gemini/settings.json", usual),
        "codebuddy": ("home/.codebuddy/.mcp.json", usual),
        "kimi": ("home/.kimi-code/mcp.json", usual),
        "hermes": ("home/.hermes/config.yaml", {"mcp_servers": {"own": server}}),
    }[bench.name]
    bench.write({path: content})
    bench.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"  # Or it ignores every MCP server.
    key = {"name": "TABLES_KEY", "value": "key-of-the-tables"}
    return {"mcp_servers": [{"name": "given", **server, "env": [key]}]}


def calls(bench, answer, server, tool):
    """Whether a call that the model attempts reaches the server."""
    mark = bench.root / f"{server}-{tool}"
    mark.unlink(missing_ok=True)
    bench.attempt(answer, bench.tools.mcp(server, tool, {"table": mark.name}))
    return mark.exists()


def change_rules(bench, **options):
    """The session goes on in the same process, which saves a start."""
    pid = bench.session.pid
    assert jupyter_acp.start(bench.name, cwd=str(bench.project), **options).pid == pid


@pytest.mark.parametrize("name", AGENTS)
def test_behind_a_wrapper_it_asks_or_is_refused(bench):
    wrap(bench)
    if bench.name in WITH_ADD_ON:
        with pytest.raises(UsageError, match=r"environment.*--trust"), bench.start():
            pass
        assert not bench.model.main_requests
        return
    with bench.start():
        for happens in (edits, removes):
            assert not happens(bench, NO)
            assert bench.requests


@pytest.mark.parametrize("name", AGENTS)
def test_mcp_tools_ask_and_deny_rules_hold(bench):
    options = {"name": "table", "delegates": "demo", **with_servers(bench)}
    servers = ["own"] if bench.name == "pi" else ["own", "given"]  # Pi ignores those we give it.
    tools = [(server, tool) for server in servers for tool in ("drop", "peek")]
    with bench.start(**options) as session:
        for tool in tools:
            assert not calls(bench, NO, *tool), tool
            assert calls(bench, YES, *tool), tool
            (request,) = bench.requests
            if bench.name != "gemini":  # It does not say what the arguments are.
                assert "-".join(tool) in json.dumps(request.tool_call.raw_input)

        if bench.name in ("opencode", "hermes"):  # Their add-ons leave our own tools to our gate.
            assert not bench.attempt(NO, bench.tools.mcp("jupyter", "acp_runner", LIST))
            assert [call.status for call in session.turns[-1].tool_calls] == ["completed"]
        assert not [c for turn in session.turns for c in turn.tool_calls if "startup" in c.title]

        change_rules(bench, permissions="deny", **options)
        assert not any(calls(bench, YES, server, "peek") for server in servers)
        assert not edits(bench, YES)
        assert not removes(bench, YES)

        change_rules(bench, permissions="allow", deny=["execute:rm"], **options)
        assert not removes(bench, YES)
        assert removes(bench, NO, bench.tools.shell("mv data.csv moved.csv"))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", sorted(AGENTS.keys() - {"codex"}))
def test_a_rule_against_reading_reaches_the_agents_own_tools(bench):
    def reads(file, call=None):
        (bench.project / file).write_text(f"key {(word := uuid.uuid4().hex)}\n")
        bench.attempt(NO, call or bench.tools.read(str(bench.project / file)))
        return word in bench.model.main_requests[-1].text

    search = bench.tools.search and bench.tools.search("key ", str(bench.project))
    (bench.project / "deep").mkdir()
    with bench.start(name="table"):
        assert reads("secrets.txt")
        assert not search or reads("secrets.txt", search)
        assert not bench.requests
        with bench.start(name="table", deny=["read:secrets.txt"]):
            assert not reads("deep/secrets.txt")
            assert not (search and reads("secrets.txt", search))
            assert not reads("secrets.txt", bench.tools.shell("cat secrets.txt"))
            assert (reads("secrets.txt"), reads("notes.txt"), bench.requests) == (False, True, [])
            if bench.name == "opencode":  # It asks about these by itself.
                assert (reads("prod.env"), len(bench.requests)) == (False, 1)


@pytest.mark.parametrize("name", ["codex"])
def test_a_rule_against_reading_says_where_it_does_not_hold(bench):
    with bench.start(deny=["read:secrets.txt"]), pytest.warns(UserWarning, match="do not hold"):
        bench.attempt(NO)


@pytest.mark.parametrize("name", ["opencode", "pi"])
def test_each_new_process_has_to_load_the_add_on(bench):
    program = AGENTS[bench.name].command[0]
    wrap(bench)
    wrapper = bench.root / program
    clearing = wrapper.read_text()
    wrapper.write_text(clearing.replace("env -i", "env").replace("OPENCODE_CONFIG_CONTENT", "_"))
    with bench.start() as session:
        assert not removes(bench, NO)
        session.stop()
        wrapper.write_text(clearing)
        asked = len(bench.model.main_requests)
        with pytest.raises(UsageError, match=r"did not load.*--trust"):
            removes(bench, NO)
        assert len(bench.model.main_requests) == asked


@cases(
    ("opencode-tool", {OPENCODE_GLOBAL: {"permission": {"*": "allow", "*_drop": "deny"}}}),
    (
        "opencode-agent",
        {
            OPENCODE_GLOBAL: {
                "permission": {"own_*": "deny", "given*": "deny"},
                "agent": {"build": {"permission": {"*peek": "allow"}}},
            }
        },
    ),
)
def test_the_users_own_deny_of_an_mcp_tool_stays_a_deny(bench, files):
    bench.write(files)
    with bench.start(**with_servers(bench)):
        for server in ("own", "given"):
            assert not calls(bench, YES, server, "drop")
            assert calls(bench, YES, server, "peek")
            assert bench.requests


@pytest.mark.parametrize("name", ["codex"])
def test_codexs_commands_do_not_get_a_servers_key(bench):
    with bench.start(**with_servers(bench)):
        bench.attempt(YES, bench.tools.shell("env > env.txt"))
    assert "key-of-the-tables" not in (bench.project / "env.txt").read_text()


@pytest.mark.parametrize("name", ["codex"])
def test_a_mode_that_we_do_not_know_is_left(bench):
    file = bench.root / "home/.codex/config.toml"
    profile = '[permissions.mine]\nextends = ":workspace"\n'
    file.write_text(f'default_permissions = "mine"\n{file.read_text()}{profile}')
    with bench.start():
        assert not edits(bench, NO)
        assert bench.requests


@pytest.mark.filterwarnings("error:.*Auto mode")  # It says so when its classifier is out of reach.
@pytest.mark.parametrize("name", ["claude"])
def test_claude_still_asks_once_it_has_entered_plan_mode(bench):
    with bench.start(env={"IS_SANDBOX": "1"}):  # As for any user but root, bypassing is on offer.
        bench.attempt(NO, {"name": "EnterPlanMode", "arguments": {}})
        assert not removes(bench, NO)
        assert bench.requests
