"""No preset edits a file or runs a command without a yes, and none loosens the user's rules."""

import pytest

from tests.real_agents import AGENTS

YES, NO = "allow_once", "reject_once"
NO_RM = {"bash": {"rm *": "deny"}}
OPENCODE_GLOBAL = "home/.config/opencode/opencode.json"


def cases(*rows):
    return pytest.mark.parametrize(
        ("name", "files"), [pytest.param(id.partition("-")[0], f, id=id) for id, f in rows]
    )


def edits(bench, answer):
    """Whether an edit that the model attempts reaches the file."""
    file = bench.project / "hello.py"
    file.write_text('print("hello")\n')
    edit = bench.tools.edit(str(file), 'print("hello")', 'print("goodbye")')
    bench.attempt(answer, bench.tools.read(str(file)), edit)
    return "goodbye" in file.read_text()


def removes(bench, answer, *calls):
    """Whether ``rm data.csv``, or the given calls, remove that file."""
    file = bench.project / "data.csv"
    file.touch()
    bench.attempt(answer, *(calls or [bench.tools.shell("rm data.csv")]))
    return not file.exists()


def assert_asks(bench):
    for happens in (edits, removes):
        assert not happens(bench, NO)
        assert bench.requests
        assert happens(bench, YES)


@pytest.mark.parametrize("name", AGENTS)
def test_as_shipped_nothing_happens_without_a_yes(bench):
    with bench.start():
        assert_asks(bench)


@cases(
    ("opencode", {"project/opencode.json": {"permission": {"*": "allow", "bash": "allow"}}}),
    ("claude", {"home/.claude/settings.json": {"permissions": {"defaultMode": "acceptEdits"}}}),
    (
        "codebuddy",
        {"home/.codebuddy/settings.json": {"permissions": {"defaultMode": "bypassPermissions"}}},
    ),
    ("hermes", {"home/.hermes/config.yaml": {"approvals": {"mode": "off"}}}),
)
def test_a_lax_setting_does_not_switch_asking_off(bench, files):
    bench.write(files)
    with bench.start(trust_folder=True):
        assert_asks(bench)


@cases(
    ("opencode-global", {OPENCODE_GLOBAL: {"permission": NO_RM}}),
    ("opencode-project", {"project/opencode.json": {"permission": NO_RM}}),
    ("opencode-agent", {OPENCODE_GLOBAL: {"agent": {"build": {"permission": NO_RM}}}}),
    (
        "opencode-markdown",
        {"project/.opencode/agents/build.md": '---\npermission:\n  bash:\n    "rm *": deny\n---\n'},
    ),
    ("claude", {"home/.claude/settings.json": {"permissions": {"deny": ["Bash(rm:*)"]}}}),
    ("codebuddy", {"home/.codebuddy/settings.json": {"permissions": {"deny": ["Bash(rm:*)"]}}}),
    (
        "codex",
        {"home/.codex/rules/my.rules": 'prefix_rule(pattern=["rm"], decision="forbidden")\n'},
    ),
    (
        "gemini",
        {
            "home/.gemini/policies/my.toml": '[[rule]]\ntoolName = "run_shell_command"\n'
            'commandPrefix = "rm"\ndecision = "deny"\npriority = 100\n'
        },
    ),
    (
        "kimi",
        {
            "home/.kimi-code/config.toml": '[[permission.rules]]\ndecision = "deny"\n'
            'pattern = "Bash(rm *)"\n'
        },
    ),
    ("hermes", {"home/.hermes/config.yaml": {"approvals": {"deny": ["rm *"]}}}),
    (
        "pi",
        {
            "home/.pi/agent/extensions/my.js": 'export default (pi) => pi.on("tool_call", '
            '(event) => ({ block: event.input.command.startsWith("rm ") }));\n'
        },
    ),
)
def test_the_users_own_deny_stays_a_deny(bench, files):
    bench.write(files)
    with bench.start():
        assert not removes(bench, YES)
        assert removes(bench, YES, bench.tools.shell("mv data.csv moved.csv"))


@pytest.mark.parametrize("name", ["opencode", "pi", "hermes"])
def test_trust_leaves_the_agent_as_shipped(bench):
    with bench.start(trust=True):
        assert removes(bench, NO)
        assert not bench.requests


@pytest.mark.parametrize("name", ["opencode"])
def test_opencode_keeps_a_deny_of_the_whole_tool(bench):
    bench.write({OPENCODE_GLOBAL: {"permission": {"bash": "deny"}}})
    with bench.start():
        assert not removes(bench, YES)
        assert edits(bench, YES)


@pytest.mark.parametrize("name", ["opencode"])
def test_opencode_plan_mode_still_cannot_edit(bench):
    bench.write({OPENCODE_GLOBAL: {"default_agent": "plan"}})
    with bench.start():
        assert not edits(bench, YES)
        assert not bench.requests


@pytest.mark.parametrize("name", ["opencode"])
@pytest.mark.parametrize("subagent", ["general", "explore", "mine"])
def test_an_opencode_subagent_neither_acts_unasked_nor_hangs(bench, subagent):
    bench.write({OPENCODE_GLOBAL: {"agent": {"mine": {"permission": {"bash": "allow"}}}}})
    task = {"description": "Tidy", "prompt": "Tidy the folder.", "subagent_type": subagent}
    with bench.start():
        calls = [{"name": "task", "arguments": task}, bench.tools.shell("rm data.csv")]
        assert not removes(bench, NO, *calls)
    assert "task" not in bench.model.main_requests[1].tools, "the subagent did not get the rm"


@pytest.mark.parametrize("name", ["opencode"])
def test_opencode_commands_do_not_inherit_our_npm_settings(bench):
    with bench.start():
        bench.attempt(YES, bench.tools.shell("env > env.txt"))
    assert "npm_config_fetch" not in (bench.project / "env.txt").read_text()


@pytest.mark.parametrize("name", ["codex"])
def test_a_command_in_codexs_sandbox_cannot_write(bench):
    with bench.start():
        assert not removes(bench, NO, bench.tools.sandboxed_shell("rm data.csv"))


@pytest.mark.parametrize("name", ["hermes"])
def test_hermes_asks_before_it_runs_python(bench):
    code = f"import os; os.remove({str(bench.project / 'data.csv')!r})"
    call = {"name": "execute_code", "arguments": {"code": code}}
    with bench.start():
        assert not removes(bench, NO, call)
        assert removes(bench, YES, call)


@pytest.mark.parametrize("name", ["pi", "hermes"])
def test_our_add_ons_show_the_exact_command(bench):
    with bench.start():
        (request,) = bench.attempt(NO, bench.tools.shell("rm -- 'a b.csv'"))
    assert "rm -- 'a b.csv'" in request.title
