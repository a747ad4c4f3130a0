"""An edit of the agent file changes the fields that the user changed, and no other byte."""

import json
from dataclasses import replace

import json5
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jupyter_acp import catalog
from jupyter_acp.catalog import json_text
from jupyter_acp.catalog.form import AgentForm, applied, form_of
from jupyter_acp.client.frontend import Frontend
from jupyter_acp.errors import NotFoundError, UsageError
from jupyter_acp.wire import commands

BLOCK = """\
// Café
"agent_servers": {
\t"reviewer": {
\t\t"type": "custom", // Zed's
\t\tcommand: 'node',
\t\t"args": ["-e", "a\\nb", "", " x ", /* why */ "\\"q\\""],
\t\t"env": {"PEM": "1\\n2 ", "B": "b"},
\t\t"default_model": "small",
\t\t"favorite_models": ["big"] // last
\t},
\t"claude-acp": {"type": "registry", "default_mode": "plan"}
}"""
SAVED_AS = {
    "pasted": BLOCK,
    "braces": f"{{\n{BLOCK}\n}}\n",
    "windows": "\ufeff" + f"{{\n{BLOCK}\n}}".replace("\n", "\r\n"),
    "pasted on windows": "\ufeff" + f"{BLOCK}\n\n".replace("\n", "\r\n"),
}
BLANK = form_of({})


class File:
    def __init__(self, text):
        self.path, self.text = catalog.agent_file_path(), text
        self.path.write_bytes(text.encode())

    def expect(self, old="", new=""):
        """The file differs from how it last was by this replacement alone."""
        if "\r" in self.text:
            old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
        assert old in self.text
        self.text = self.text.replace(old, new, 1)
        assert self.path.read_bytes().decode() == self.text

    def by_hand(self, old, new):
        self.__init__(self.text.replace(old, new, 1))


@pytest.fixture(params=SAVED_AS)
def file(project, request):
    return File(SAVED_AS[request.param])


def call(command):
    return Frontend().link.call(command)


def edit(agent, shown=None, **typed):
    shown = shown or call(commands.GetAgentForm(agent))
    call(commands.EditAgent(agent, shown, replace(shown, **typed)))


def test_disable_and_enable(file):
    file.by_hand("command:", '"deny": ["execute"], command:')
    call(commands.EnableAgent("reviewer", False))
    file.expect('["big"] // last\n', '["big"], // last\n\t\t"enabled": false\n')
    call(commands.EnableAgent("reviewer", True))
    file.expect("false", "true")
    call(commands.EnableAgent("claude", False))
    file.expect('"plan"', '"plan", "enabled": false')


def test_an_edit_changes_its_fields_alone(file):
    shown = call(commands.GetAgentForm("reviewer"))
    assert shown == AgentForm("node", '-e\n"a\\nb"\n""\n" x "\n"\\"q\\""', "PEM\nB", "small")
    edit("reviewer")
    edit("pi")
    file.expect()
    edit("reviewer", model="big")
    file.expect('"small"', '"big"')
    edit("reviewer", args=shown.args.replace("-e", "-p\n\n  --new "))
    file.expect('"-e"', '"-p", "--new"')
    edit("reviewer", env='PEM\nC = " a=b\\n"')
    file.expect('"B": "b"', '"C": " a=b\\n"')
    edit("reviewer", model="")
    file.expect('\t\t"default_model": "big",\n', "")


def test_what_changes_by_hand_under_an_open_form_stays(file):
    shown = call(commands.GetAgentForm("reviewer"))
    file.by_hand('"B": "b"', '"HAND": "h"')
    file.by_hand("'node'", "'bun', deny: ['all']")
    edit("reviewer", shown, model="big")
    file.expect('"small"', '"big"')
    edit("reviewer", shown, env="PEM=new\nB")
    file.expect('"1\\n2 "', '"new"')
    with pytest.raises(UsageError, match='"command" has changed in the file'):
        edit("reviewer", shown, command="deno")
    file.expect()


def test_an_entry_that_is_saved_whole_changes_only_where_it_differs(file):
    cards = {each.id: each.entry for each in call(commands.ListAgents()) if each.entry}
    call(commands.SaveAgents(cards))
    file.expect()
    call(commands.SaveAgent("claude", {"mode": "default"}))
    file.expect('"plan"', '"default"')
    assert not call(commands.SaveAgent("claude-acp", {"enabled": False})).enabled
    file.expect('"default_mode": "default"', '"enabled": false')


def test_adding_and_removing_leave_the_file_as_it_was(file):
    for id in ("reviewer#2", "reviewer/", "reviewer?a", "50% done"):
        call(commands.AddAgent(id, replace(BLANK, command="x")))
        call(commands.EnableAgent(id, False))
        assert catalog.user_entries()[id] == {"command": "x", "enabled": False}
        call(commands.RemoveAgent(id))
        file.expect()


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (commands.AddAgent("Reviewer", replace(BLANK, command="x")), "names the agent reviewer"),
        (commands.AddAgent("claude_code", replace(BLANK, command="x")), "names the agent claude"),
        (commands.AddAgent("Codex", replace(BLANK, command="x")), "names the agent codex"),
        (commands.AddAgent("agent_servers", replace(BLANK, command="x")), "Zed's block"),
        (commands.AddAgent("", replace(BLANK, command="x")), "cannot be empty"),
        (commands.SaveAgent("Reviewer", {"command": "x"}), "say reviewer"),
        (commands.SaveAgent("claude_code", {}), "say claude-acp"),
        (commands.SaveAgents({"pi-acp": {"model": "a"}, "pi": {}}), "name the same agent"),
        (commands.EditAgent("pi", BLANK, replace(BLANK, args='a\n"C:\\x"')), "Line 2 of the arg"),
        (commands.EditAgent("pi", BLANK, replace(BLANK, env="A=1\nmore")), "no stored value"),
        (commands.EditAgent("pi", BLANK, replace(BLANK, env="A=1\nA=2")), "a second time"),
        (commands.EditAgent("pi", BLANK, replace(BLANK, env="export A=1")), "one name before"),
    ],
)
def test_a_refusal_changes_nothing(project, command, said):
    file = File(BLOCK)
    with pytest.raises(UsageError, match=said):
        call(command)
    file.expect()


def test_an_agent_that_was_deleted_by_hand_does_not_come_back(project):
    file = File("{}")
    with pytest.raises(NotFoundError):
        call(commands.EnableAgent("reviewer", False))
    file.expect()


@pytest.mark.parametrize(("mode", "with_a_value"), [(0o640, 0o640), (0o644, 0o600)])
def test_the_mode_stays_unless_anyone_could_read_a_new_value(project, mode, with_a_value):
    path = File(BLOCK).path
    path.chmod(mode)
    edit("reviewer", model="big")
    assert path.stat().st_mode & 0o777 == mode
    edit("reviewer", env="MY_KEY=secret")
    assert path.stat().st_mode & 0o777 == with_a_value


@given(st.lists(st.text() | st.text('"\\ \n\ra')))
def test_a_form_holds_any_arguments(args):
    assert applied({}, BLANK, form_of({"args": args})).get("args", []) == args


LEAVES = st.booleans() | st.integers(0, 1) | st.text('a/*,"}\n\u2028😀', max_size=3)
KEYS = st.sampled_from("abcd")
VALUES = st.recursive(
    LEAVES, lambda v: st.lists(v, max_size=4) | st.dictionaries(KEYS, v), max_leaves=6
)
OBJECTS = st.dictionaries(KEYS, VALUES)


@settings(max_examples=150)
@given(OBJECTS, OBJECTS, st.sampled_from([None, 2, "\t"]), st.randoms(use_true_random=False))
def test_any_change_reads_back_and_keeps_every_comment(old, new, indent, random):
    strict = json.dumps(old, indent=indent)
    assert json_text.rewritten(strict, old, old) == strict
    assert json.dumps(json.loads(json_text.rewritten(strict, old, new)), sort_keys=True) == (
        json.dumps(new, sort_keys=True)
    )
    gaps = ["", "", " ", "\r\n", "/* note, } */", " // note ]\r\n"]
    text = "".join(token[0] + random.choice(gaps) for token in json_text.tokens(strict))
    changed = json_text.rewritten(text, old, new)
    assert json5.loads(changed) == new
    assert changed.count("note") == text.count("note")
