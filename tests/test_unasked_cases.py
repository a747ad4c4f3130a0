"""The guards on everyday work: what they must catch, and what they must leave alone."""

import pytest

import jupyter_acp
from jupyter_acp.catalog.environment import secrets
from jupyter_acp.catalog.folders.scanning import scan
from jupyter_acp.catalog.folders.sources import SOURCES
from jupyter_acp.host.journal.withholding import withhold
from jupyter_acp.host.requests.rules import parse_rules
from jupyter_acp.transcript.masks import MASK
from tests.support.mock import command_call, script
from tests.test_rules import call_of


@pytest.fixture
def denies(project):
    for name in ("data/raw.csv", "my data/raw.csv", "build/a.o", "secrets.txt"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).touch()
    return lambda rule, call: parse_rules([rule])[0].denies(call_of(call), [str(project)])


@pytest.mark.parametrize(
    ("rule", "command", "denied"),
    [
        ("execute:git push", 'git -C "my repo" push', True),
        ("execute:git push", 'git -c user.name="A B" push', True),
        ("execute:git push", "git -C $(pwd) push", True),
        ("execute:git push", "git -C ${REPO} push", True),
        ("execute:git push", 'git commit -m "push it"', False),
        ("execute:git push --force", "git push -f", True),
        ("execute:pip install", "pip3 install x", True),
        ("execute:python", "/usr/bin/python3.12 a.py", True),
        ("execute:rm -rf", "rm -Rf x", True),
        ("execute:rm -rf", "rm --recursive --force x", True),
        ("edit:data/raw.csv", "cd data && rm raw.csv", True),
        ("edit:my data/raw.csv", "cd 'my data' && rm raw.csv", True),
        ("edit:data/raw.csv", "rm data/*.csv", True),
        ("edit:data/raw.csv", "rm data/*.tmp", False),
        ("edit:data/raw.csv", "rm $PWD/data/raw.csv", True),
        ("edit:*.csv", "rm -r data", True),
        ("edit:*.csv", "rm -r build", False),
        ("edit:*.csv", "mv a.py data 2>&1", False),
        ("edit:data", "rm -rf *", True),
        ("edit:data", "cd build && rm -rf *", False),
        ("edit:data", "cp a.csv data/ 2>/dev/null", True),
        ("edit:data", "cp data/raw.csv out.csv 2>&1", False),
        ("edit:data", "curl -o data/raw.csv x", True),
        ("edit:data", "gzip data/raw.csv", True),
        ("edit:data", "gzip -dc data/raw.csv.gz", False),
        ("edit:data", "sed --in-place s/a/b/ data/raw.csv", True),
        ("edit:data", "pip install data", False),
        ("edit:data\\", "rm -r data", True),
        ("read:secrets.txt", "cat *.txt", True),
        ("read:secrets.txt", "sqlite3 a.db 'SELECT * FROM t'", False),
        ("read:secrets.txt", "git show HEAD:secrets.txt", True),
        ("read:~/.aws", "cat ${HOME}/.aws/credentials", True),
        ("read:data/raw.csv", "python -c \"pd.read_csv('data/raw.csv', nrows=5)\"", True),
    ],
)
def test_deny_rules_know_everyday_spellings(denies, rule, command, denied):
    assert denies(rule, command_call(command)) == denied


@pytest.mark.parametrize("key", ["cwd", "workdir"])
def test_a_commands_files_lie_in_the_folder_that_it_runs_in(denies, key):
    call = {"kind": "execute", "rawInput": {"command": "rm raw.csv", key: "data"}}
    assert (denies("edit:data", call), denies("edit:build", call)) == (True, False)


@pytest.mark.parametrize(
    "text",
    [
        "host=db user=me password={} dbname=x",
        "postgresql://me:{}@db/x",
        "for url: https://example.org/v1?api_key={}&page=2",
        "AccountName=a;AccountKey={};EndpointSuffix=b",
    ],
)
def test_a_connections_password_is_masked(text):
    password = "2024#Pw" if "@" in text else "Hunter2xyz"
    assert withhold(text.format(password), []) == text.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "y = x[...,0]@w",
        "url = 'postgresql://'+user+':'+pw+'@'+host",
        "['https://example.com','x:y','bob@example.com']",
        "connect(host=host, user=user, password=password)",
    ],
)
def test_ordinary_output_and_code_are_not_masked(text):
    assert withhold(text, []) == text


def test_a_columns_name_is_no_secret_and_a_connection_strings_password_is():
    variables = {
        "KEY_COLUMN": "patient_id",
        "PARTITION_KEY": "customer_id",
        "TOKEN_TYPE": "Bearer",
        "COSMOS_PRIMARY_KEY": "Zm9vYmFy12==",
        "ODBC": "Server=a;Uid=me;Pwd=Hunter2xyz;",
        "JDBC": "jdbc:postgresql://me:pw12345x@db/x",
    }
    found = {each.value for each in secrets(variables.items())}
    assert found == {"Zm9vYmFy12==", "Hunter2xyz", "pw12345x"}


@pytest.mark.parametrize(
    ("preset", "name", "matter", "needs_yes"),
    [
        ("gemini", ".env/pyvenv.cfg", "", False),
        ("claude", ".claude/commands/a.md", "argument-hint: [issue] [priority]", False),
        ("claude", ".claude/agents/a.md", "description: Use it. Example: user: hi", False),
        ("opencode", ".claude/skills/a/SKILL.md", "description: Use for: plots", False),
        ("claude", ".claude/commands/a.md", "description: a: b\nallowed-tools: Bash", True),
        ("claude", ".claude/commands/a.md", "description: a: b\n hooks: {}", True),
    ],
)
def test_an_ordinary_project_needs_no_yes(project, preset, name, matter, needs_yes):
    (project / name).parent.mkdir(parents=True)
    (project / name).write_text(f"---\n{matter}\n---\nText\n")
    assert any(scan(SOURCES[preset], str(project), [])) == needs_yes


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_deny_rule_holds_for_a_delegate_that_works_in_a_subfolder(mock, project, agent_file):
    (project / "data").mkdir()
    (project / "data/raw.csv").touch()
    agent_file(mine=mock.entry())
    served = ["call", "terminal/create", {"command": "rm raw.csv"}]
    message = script(["ask", command_call("rm raw.csv")], served)
    errand = {"action": "start", "runner": "mine", "cwd": "data", "message": message}
    session = jupyter_acp.start("mine", delegates="mine", allow="execute", deny="edit:data/raw.csv")
    turn = session.prompt(script(["tool", "acp_runner", errand]))
    assert [each["optionId"] for each in mock.outcomes] == ["abort"]
    assert "refused by the rule --deny edit:data/raw.csv" in turn.text
