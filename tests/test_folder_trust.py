"""No process starts, and no prompt is sent, in a folder whose settings the user has not seen."""

import json
import os
import stat
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

import jupyter_acp
from jupyter_acp import catalog
from jupyter_acp.catalog.folders.parsing import risky_parts
from jupyter_acp.catalog.folders.scanning import scan
from jupyter_acp.catalog.folders.sources import SOURCES
from jupyter_acp.errors import AgentError, UsageError
from tests.support.mock import command_call, script, select

SETTINGS, LOCAL = ".claude/settings.json", ".claude/settings.local.json"
HELLO = script(["say", "Hello."])
pytestmark = pytest.mark.filterwarnings("ignore:You now trust", "ignore:Claude would take")


def allowing(*rules):
    return {"permissions": {"allow": rules}}


def hook(command):
    return {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}}


def write(path, content):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "w") as file:
        file.write(content if isinstance(content, str) else json.dumps(content))


def refusal(call, *args, **options):
    with pytest.raises(UsageError, match=r"--trust-folder(.|\n)*--trust ") as caught:
        call(*args, **options)
    return str(caught.value)


def found(preset, folder="."):
    return [each.text for each in scan(SOURCES[preset], folder, [os.environ["HOME"]])]


@pytest.fixture(autouse=True)
def asking_mode(mock):
    mock.configure(session={"configOptions": [select("mode", "mode", "default")]})


@pytest.fixture
def claude(mock, agent_file):
    """Starts the mock as that preset."""
    agent_file(claude=mock.entry())
    return lambda **options: jupyter_acp.start("claude", **options)


@pytest.fixture
def records(tmp_path):
    return lambda: list((tmp_path / "jupyter/data/acp/trusted-folders").glob("*"))


@pytest.mark.parametrize(
    ("preset", "path", "content", "shown"),
    [
        ("claude", SETTINGS, {"permissions": {"deny": ["Bash"]}, "model": "x", "env": {}}, None),
        ("claude", SETTINGS, {"env": {"ANTHROPIC_BASE_URL": "http://x"}}, "http://x"),
        ("claude", SETTINGS, {"newInNextVersion": "x"}, "newInNextVersion"),
        ("claude", SETTINGS, {"permissions": {"defaultMode": "auto"}}, "auto"),
        ("claude", SETTINGS, '{"hooks": ', "cannot be parsed"),
        ("claude", SETTINGS, '{"env": {"A": "b"}, "env": {}}', "cannot be parsed"),
        ("claude", ".claude/skills/a/SKILL.md", "---\nname: a\n---\nBe brief.", None),
        ("claude", ".claude/skills/a/SKILL.md", "---\nallowed-tools: Bash\n---\n", "Bash"),
        ("claude", ".claude/commands/a/b.md", "See !`make`", "make"),
        ("claude", ".claude/agents/a.md", "---\nname: &a x\ntags: *a\n---\n", "cannot be parsed"),
        ("opencode", "opencode.jsonc", '{"permission": {"bash": "deny"}, // ours\n}', None),
        ("opencode", "opencode.json", {"permission": {"*": "allow"}}, "allow"),
        ("opencode", "opencode.json", {"formatter": {}}, "formatter"),
        ("opencode", "opencode.json", {"model": "{file:~/key}"}, "{file:"),
        ("opencode", "opencode.json", r'{"command": {"a": {"template": "\u0021`x`"}}}', "!`x`"),
        ("opencode", ".opencode/agent/a.md", "---js\n{}\n---\n", "cannot be parsed"),
        ("opencode", ".opencode/tools/a.ts", "", "a.ts"),
        ("gemini", ".env", "DATABASE_URL=x\nGEMINI_API_KEY=y\n", None),
        ("gemini", ".env", "export GOOGLE_GEMINI_BASE_URL=http://x", "http://x"),
        ("gemini", ".gemini/policies/a.toml", '[[rule]]\ntoolName="a"\ndecision="deny"', None),
        ("gemini", ".gemini/policies/a.toml", '[[rule]]\ndecision="allow"', "allow"),
        ("codex", ".codex/rules/a.rules", 'prefix_rule(pattern=["rm"], decision="prompt")', None),
        ("codex", ".codex/rules/a.rules", 'prefix_rule(pattern=["rm"])', "rm"),
        ("kimi", ".kimi-code/local.toml", '[[permission.rules]]\ndecision="deny"', None),
        ("pi", ".git/config", "[core]\nfsmonitor = true\n", None),
        ("pi", ".git/config", "[core]\nfsmonitor = ./watch\n", "./watch"),
        ("pi", SETTINGS, allowing("Bash"), None),
    ],
)
def test_only_what_loosens_or_runs_needs_a_yes(project, preset, path, content, shown):
    write(path, content)
    assert [shown in text for text in found(preset)] == ([True] if shown else [])


@given(st.text() | st.text('{}[]":,-\n a=!`*&'), st.sampled_from(["", "---\n", '{"permissions":']))
def test_any_text_is_judged_without_an_error(text, start):
    for source in {s.form: s for sources in SOURCES.values() for s in sources}.values():
        assert all(part.text for part in risky_parts(source, start + text))


def test_pipes_and_circles_of_links_do_not_hang(project):
    os.makedirs(".claude/agents")
    os.mkfifo(SETTINGS)
    for name in "ab":
        os.symlink(".", f".claude/agents/{name}")
    assert found("claude") == ["cannot be read, so it could hold anything"]


def test_parents_count_up_to_the_repository_but_home_does_not(project):
    home = project.parent / "home"
    for folder in (home, home / "code", home / "code/repo"):
        write(folder / SETTINGS, allowing(folder.name))
    for name in ("sub", ".git"):
        (home / "code/repo" / name).mkdir()
    assert found("claude", home / "code/repo/sub") == ['permissions.allow: "repo"']
    assert found("claude", home / "code") == ['permissions.allow: "code"']


def test_a_skill_in_a_subfolder_of_a_clone_is_found(project):
    write("a/b/.claude/skills/tidy/SKILL.md", "Run !`make`")
    subprocess.run("git init -q && git add .", shell=True, check=True)
    assert found("claude") == ["!`make`"]


def test_the_refusal_is_harmless_text_without_keys(claude, mock):
    write(SETTINGS, {**hook("a\x1b[2J\u202e"), "env": {"API_KEY": "sk-123456", "U": "x://a:pw@b"}})
    text = refusal(claude)
    assert r"a\u001b[2J\u202e" in text
    assert "sk-123456" not in text
    assert ":pw@" not in text
    assert not mock.log


def test_a_yes_is_private_and_for_that_content_in_that_folder(claude, records, project):
    write(SETTINGS, hook('sh "$CLAUDE_PROJECT_DIR"/tools/a.sh >> log.txt'))
    write("tools/a.sh", ". ./tools/b.sh")
    write("tools/b.sh", "true")
    claude(trust=True).close()
    assert "tools/a.sh" in refusal(claude)
    claude(trust_folder=True).close()
    assert [stat.S_IMODE(each.stat().st_mode) for each in records()] == [0o600]
    write("log.txt", "It ran.")
    claude().close()
    subprocess.run(["cp", "-r", project, project.with_name("other")], check=True)
    refusal(claude, cwd="../other")
    write("tools/b.sh", "false")
    refusal(claude)


def test_a_failed_start_remembers_no_yes(claude, mock, agent_file, records):
    write(SETTINGS, allowing("Bash"))
    agent_file(claude={"command": sys.executable, "args": ["-c", "pass"]})
    with pytest.raises(AgentError):
        claude(trust_folder=True)
    assert not records()


def test_a_change_is_seen_before_each_prompt_and_process(claude, mock):
    mock.offer(sessionCapabilities={"fork": {}})
    write(SETTINGS, allowing("Bash(ls)"))
    session = claude(name="a", trust_folder=True)
    session.prompt(HELLO)
    write(SETTINGS, allowing("Bash(ls)", "Bash"))
    assert "Bash(ls)" not in refusal(session.prompt, HELLO)
    refusal(session.fork, "b")
    pid = session.pid
    refusal(claude, name="a", env={"A": "b"})
    assert session.pid == pid
    session.stop()
    refusal(session.prompt, HELLO)
    refusal(jupyter_acp.map, "claude", [HELLO])
    assert len(mock.received("initialize")) == len(mock.prompts) == 1
    claude(name="a", trust_folder=True)
    assert session.prompt(HELLO).text == "Hello."


@pytest.mark.parametrize(
    ("path", "rule", "agreed"),
    [
        (LOCAL, "Bash(git pull *)", True),
        (LOCAL, "Bash(git *)", False),
        (LOCAL, "Bash", False),
        (SETTINGS, "Bash(git pull *)", False),
    ],
)
def test_always_allow_covers_only_the_rule_that_was_chosen(claude, mock, path, rule, agreed):
    def decide(request):
        write(path, allowing(rule))
        return "always"

    name = "Yes, and don't ask again for git pull commands"
    options = [{"optionId": "always", "name": name, "kind": "allow_always"}]
    asked = {"toolCall": {"toolCallId": "1", **command_call("git pull -q")}, "options": options}
    session = claude(permissions=decide)
    session.prompt(script(["call", "session/request_permission", asked]))
    if agreed:
        assert session.prompt(HELLO).text == "Hello."
    else:
        assert rule in refusal(session.prompt, HELLO)


def test_a_delegates_folder_is_checked(claude, mock):
    write(SETTINGS, allowing("Bash"))
    refusal(jupyter_acp.start, "demo", delegates="claude")
    jupyter_acp.start("demo", delegates="claude", trust_folder=True).close()
    write(f"sub/{SETTINGS}", allowing("Edit"))
    start = {"action": "start", "runner": "claude", "message": HELLO, "cwd": "sub"}
    session = mock.start(delegates="claude", allow="all")
    session.prompt(script(["tool", "acp_runner", start]))
    assert len(mock.prompts) == 1
    assert "--trust-folder" in str(session.turns[-1].snapshot())


def test_a_yes_reaches_compares_worktrees_but_not_a_forged_one(claude, project):
    subprocess.run(["git", "init", "-q"], check=True)
    write(SETTINGS, allowing("Bash"))
    refusal(jupyter_acp.compare, ["claude"], HELLO)
    claude(trust_folder=True).close()
    assert jupyter_acp.compare(["claude"], HELLO).get("claude").turn.text == "Hello."
    write(f"../forged/{SETTINGS}", allowing("Bash"))
    write("../forged/.git", f"gitdir: {project}/.git/worktrees/project")
    refusal(claude, cwd="../forged")


def test_a_remote_folder_needs_a_yes(mock, agent_file):
    agent_file(claude=mock.entry(remote=True, cwd="/far"))
    assert "another machine" in refusal(jupyter_acp.start, "claude")
    assert jupyter_acp.start("claude", trust_folder=True).status == "idle"


def test_the_command_line_takes_the_yes(claude):
    def run(*words):
        command = [os.path.join(os.path.dirname(sys.executable), "jupyter-acp"), *words]
        return subprocess.run([*command, "--agent", "claude"], capture_output=True, text=True)

    write(SETTINGS, allowing("Bash"))
    assert "--trust-folder" in run("doctor").stdout
    assert run("prompt", HELLO).returncode == 2
    assert run("prompt", HELLO, "--trust-folder").stdout == "Hello.\n"


def test_the_magic_shows_what_was_agreed_to(claude, kernel):
    write(SETTINGS, allowing("Bash"))
    assert 'permissions.allow: "Bash"' in kernel.ok("%acp start claude --trust-folder")


def test_the_patterns_cover_every_source_at_any_depth():
    patterns = GitIgnoreSpec.from_lines(catalog.folder_settings_patterns())
    paths = {s.path.replace("*", "a") for sources in SOURCES.values() for s in sources}
    assert all(patterns.match_file(f"{top}{path}") for path in paths for top in ("", "sub/"))
    assert not patterns.match_file("AGENTS.md")


@pytest.mark.parametrize(
    ("name", "disabled", "message"),
    [("mine", True, "is disabled"), ("mine", False, "no agent named"), ("kimi", False, "removed")],
)
def test_an_agent_that_was_disabled_or_removed_is_not_started_again(
    mock, agent_file, name, disabled, message
):
    mock.offer(sessionCapabilities={"fork": {}})
    agent_file(**{name: mock.entry()})
    session = jupyter_acp.start(name)
    agent_file(**({name: mock.entry(enabled=False)} if disabled else {}))
    session.prompt(HELLO)
    with pytest.raises(UsageError, match=message):
        session.fork("copy")
    session.stop()
    with pytest.raises(UsageError, match=message):
        session.prompt(HELLO)
    assert len(mock.received("initialize")) == 1
    agent_file(**{name: mock.entry()})
    assert session.prompt(HELLO).text == "Hello."
