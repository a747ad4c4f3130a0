"""`--allow`, `--deny` and `--budget`."""

import pytest

import jupyter_acp
from jupyter_acp.host.requests.rules import parse_rules, rule_for
from jupyter_acp.transcript.fold import fold
from jupyter_acp.transcript.records import Update
from tests.support.mock import command_call, edit_call, script
from tests.support.waiting import until


def call_of(fields):
    update = {"sessionUpdate": "tool_call", "toolCallId": "1", **fields}
    return fold(1, [Update(update)]).tool_calls[0]


@pytest.mark.parametrize(
    ("rule", "command", "allows", "denies"),
    [
        ("execute:pytest *", "pytest", True, True),
        ("execute:pytest *", "pytest -q 'a b'", True, True),
        ("execute:pytest", "pytest -q", False, True),
        ("execute:git status", "git push", False, False),
        ("execute:pytest *", "pytest-evil", False, False),
        ("execute:pytest *", "pytest; rm -r .", False, True),
        ("execute:pytest *", "pytest && rm x", False, True),
        ("execute:pytest *", "pytest | sh", False, True),
        ("execute:pytest *", "pytest > setup.py", False, True),
        ("execute:pytest *", "pytest $(rm x)", False, True),
        ("execute:pytest *", "pytest `rm x`", False, True),
        ("execute:pytest *", "pytest\nrm x", False, True),
        ("execute:pytest *", "LD_PRELOAD=x pytest", False, True),
        ("execute:rm", "ls;/bin/rm x", False, True),
        ("execute:rm", "bash -c 'r\"m\" x'", False, True),
        ("execute:rm", "echo form", False, False),
        ("execute:git push", "git -C . push", False, True),
        ("execute:git push", "git -c a=b --no-pager push origin", False, True),
        ("execute:git push", "cd x && /usr/bin/git \\\n push", False, True),
        ("execute:git push", "git commit -m push", False, False),
        ("execute:git push", "git status; echo push", False, False),
        ("execute:git push --force", "git push origin main --force", False, True),
        ("execute:git push --force", "git push origin", False, False),
        ("execute:rm -rf", "rm x -f -r", False, True),
        ("execute:rm -rf", "rm -f x", False, False),
        ("read:secrets.txt", "cat ./secrets.txt | wc", False, True),
        ("read:my notes.txt", "head 'my notes.txt'", False, True),
        ("read:secrets.txt", "cat notes.txt", False, False),
        ("edit:data", "rm -r data", False, True),
        ("edit:data", "echo 1 >> data/a.csv", False, True),
        ("edit:data", "sed -i.bak s/a/b/ data/a.csv", False, True),
        ("edit:data", "cp a.csv data/", False, True),
        ("edit:data", "cp data/a.csv out.csv", False, False),
        ("edit:data", "wc -l data/a.csv > out.txt", False, False),
        ("edit:data/raw.csv", "rm -r data", False, True),
        ("execute", "a | b", True, True),
        ("edit", "ls", False, False),
    ],
)
def test_command_rules(rule, command, allows, denies):
    (parsed,), call = parse_rules([rule]), call_of(command_call(command))
    assert (parsed.allows(call, ["/p"]), parsed.denies(call, ["/p"])) == (allows, denies)
    assert parse_rules([rule_for(call, ["/p"])])[0].allows(call, ["/p"])


@pytest.mark.parametrize(
    ("rule", "kind", "path", "allows", "denies"),
    [
        ("edit:src/**", "edit", "src/a/b.py", True, True),
        ("edit:src", "edit", "src/a/b.py", True, True),
        ("edit:src/*.py", "edit", "src/a/b.py", False, False),
        ("edit:**/*.py", "edit", "b.py", True, True),
        ("edit:src/**", "edit", "src/../secret.py", False, False),
        ("edit:src/**", "edit", "src/link/x.py", False, True),
        ("edit:src/**", "edit", "src2/x.py", False, False),
        ("edit:**", "edit", "../x.py", False, True),
        # Deny rules are wide, and the same rules allow no more than they did.
        ("edit:*.csv", "edit", "data/raw.csv", False, True),
        ("edit:*.csv", "edit", "data/RAW.CSV", False, True),
        ("edit:data", "delete", "data/raw.csv", False, True),
        ("edit:data/", "move", "old/data/raw.csv", False, True),
        ("edit:data/raw.csv", "delete", "data", False, True),
        ("edit:data/raw.csv", "edit", "data/clean.csv", False, False),
        ("edit:data", "read", "data/raw.csv", False, False),
        ("read:.env", "search", "app/.env", False, True),
        ("read:#a", "read", "b/#a", False, True),
        # A broad rule stays in the session's folders, and off what grants rights or runs later.
        ("edit", "edit", "a/b.py", True, True),
        ("edit", "edit", "../extra/b.py", True, True),
        ("edit", "edit", "~/.bashrc", False, True),
        ("edit", "edit", "../x.py", False, True),
        ("edit", "edit", "out/x.py", False, True),
        ("read", "read", "~/.ssh/id_rsa", False, True),
        ("read", "read", ".git/config", True, True),
        ("edit", "edit", ".git/hooks/pre-commit", False, True),
        ("edit", "edit", "hooks/pre-commit", False, True),
        ("delete", "delete", ".claude/settings.json", False, True),
        ("edit:.", "edit", ".git/hooks/pre-commit", False, True),
        ("edit:.", "edit", ".gitignore", True, True),
        ("edit:**/*.json", "edit", "sub/.Claude/settings.local.json", False, True),
        ("edit:**", "edit", "opencode.jsonc", False, True),
        ("edit:~", "edit", "~/.bashrc", False, True),
        ("edit:~", "edit", "~/notes.txt", True, True),
        ("edit:~/.bashrc", "edit", "~/.bashrc", True, True),
        ("edit:.git/hooks/*", "edit", ".git/hooks/pre-commit", True, True),
        ("edit:**/.envrc", "edit", "a/.envrc", True, True),
        ("all", "edit", "~/.bashrc", True, True),
    ],
)
def test_path_rules(project, rule, kind, path, allows, denies):
    (project / "src").mkdir()
    for link, target in (("src/link", "."), ("out", ".."), ("hooks", ".git/hooks")):
        (project / link).symlink_to(project / target)
    folders = [str(project), str(project.with_name("extra"))]
    (parsed,), call = parse_rules([rule]), call_of({"kind": kind, "locations": [{"path": path}]})
    assert (parsed.allows(call, folders), parsed.denies(call, folders)) == (allows, denies)
    assert parse_rules([rule_for(call, folders)])[0].allows(call, folders)


def test_a_broad_rule_does_not_allow_an_edit_of_nobody_knows_what():
    assert not parse_rules(["edit"])[0].allows(call_of({"kind": "edit"}), ["/p"])


def test_a_call_on_several_files_is_allowed_by_all_and_denied_by_any():
    call = call_of({**edit_call("/p/src/a.py"), "locations": [{"path": "/p/.env"}]})
    (rule,) = parse_rules(["edit:src/**"])
    assert (rule.allows(call, ["/p"]), rule.denies(call, ["/p"])) == (False, True)


def test_deny_wins_rules_answer_once_and_the_output_says_which(mock, project, agent_file):
    agent_file(mine=mock.entry(deny=["edit:.env"]))
    session = jupyter_acp.start("mine", allow="all", deny="execute:rm")
    calls = (command_call("ls"), command_call("ls && rm x"), edit_call(project / ".env"))
    turn = session.prompt(script(*(["ask", call] for call in calls)))
    assert [each["optionId"] for each in mock.outcomes] == ["approved", "abort", "abort"]
    text = turn._repr_mimebundle_()["text/plain"]
    for said in ("Yes (rule --allow all)", "No (rule --deny execute:rm)", "--deny edit:.env"):
        assert said in text
    assert turn.diffs == []


def test_a_rule_never_picks_always(mock):
    always = [{"optionId": k, "name": k, "kind": k} for k in ("allow_always", "reject_always")]
    with pytest.raises(jupyter_acp.PermissionNeededError):
        mock.start(permissions="allow").prompt(script(["ask", command_call("ls"), always]))
    assert mock.outcomes == [{"outcome": "cancelled"}]


def costing(amount):
    return [
        "update",
        "usage_update",
        {"used": 1, "size": 9, "cost": {"amount": amount, "currency": "USD"}},
    ]


def test_a_budget_pauses_a_turn_to_ask(mock):
    session = mock.start(budget=1)
    mock.play([costing(1.5), ["sleep", 60]], [["say", "went on"], costing(1.8)])
    turn = session.submit("Go")
    (request,) = until(lambda: session.pending)
    assert request.title == "1.50 USD spent, and the budget is 1.00 USD."
    request.respond("continue")
    assert (turn.wait().text, turn.stop_reason) == ("went on", "end_turn")


def test_a_spent_budget_raises_when_unattended(mock):
    session = mock.start(budget="2k")
    session.prompt(script(["end", {"usage": {"totalTokens": 2500}}]))
    with pytest.raises(jupyter_acp.BudgetError, match="2,500 tokens spent"):
        session.prompt("More")
    assert len(mock.prompts) == 1


def test_a_budget_that_the_agent_cannot_meter_says_so(mock):
    with pytest.warns(UserWarning, match="reported no cost"):
        mock.start(budget=1).prompt("Go")


def test_cost_adds_up_across_processes(mock):
    session = mock.start()
    session.prompt(script(costing(0.5)))
    session.stop()
    session.prompt(script(costing(0.25)))
    assert session.state.cost == 0.75
