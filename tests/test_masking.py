"""Agents, handles and inserted cells get the true text. The disk and the views get it masked."""

import json
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jupyter_acp
from jupyter_acp.catalog.environment import Secret
from jupyter_acp.host.journal.masking import MaskedStream, Masker, shown
from jupyter_acp.transcript.masks import LOST, MASK
from tests.support.mock import command_call, open_view, prompt_cell, script, select, view_call
from tests.support.waiting import until
from tests.test_faults import in_another_process

SECRET = "sk-very-secret-123"
ENV = {"MY_API_KEY": SECRET}


def masker(**secrets):
    mask = Masker(lambda: b"key")
    mask.add(Secret(*each) for each in secrets.items())
    return mask


def on_disk(tmp_path):
    return "".join(p.read_text() for p in (tmp_path / "jupyter/data").rglob("*") if p.is_file())


def drawn(session, turn):
    frames = [open_view(session, "v", turn)]
    while not frames[-1]["done"]:
        frames.append(view_call(session, "view.next", view="v"))
    return json.dumps([frames, turn._repr_mimebundle_()], ensure_ascii=False)


@pytest.mark.parametrize(
    ("name", "word"),
    [("ANTHROPIC_AUTH_TOKEN", "ollama"), ("DB_PASSWORD", "postgres"), ("PIN_TOKEN", "100000")],
)
def test_a_secret_that_is_an_ordinary_word_garbles_nothing(mock, project, tmp_path, name, word):
    (folder := project / f"{word}-bench").mkdir()
    mock.configure(session={"configOptions": [select("model", "model", "a", f"{word}/qwen")]})
    session = mock.start(env={name: word}, cwd=folder, model=f"{word}/qwen", system=f"Use {word}.")
    mock.play([["say", f'import {word}\n```json\n"{word}"\n```']], [["say", f"{name}={word}"]])
    turn = session.prompt("Go", returns=str)
    assert (turn.value, turn.text.split("\n")[0]) == (word, f"import {word}")
    assert MASK not in drawn(session, turn)
    assert mock.received("session/new")[0]["cwd"] == session.cwd == str(folder)
    assert mock.received("session/set_config_option")[0]["value"] == f"{word}/qwen"
    assert mock.prompts[0].startswith(f"Use {word}.")
    named = session.prompt("Print it")
    assert (named.text, named._repr_mimebundle_()["text/plain"]) == (
        f"{name}={word}",
        f"{name}={MASK}",
    )
    assert f"{name}={word}" not in on_disk(tmp_path)


@pytest.mark.parametrize(
    ("value", "masked"),
    [
        ("import postgres", False),
        ("the postgres-bench folder, /data/postgres/x and file:///data/postgres/x", False),
        ("https://postgres.example.org and https://example.org/postgresql", False),
        ("Set DB_PASSWORD first, and then start postgres", False),
        ("DB_PASSWORD=postgresql", False),
        ("https://example.org/postgres/postgres and http://postgres:5432", False),
        ("export DB_PASSWORD='postgres'", True),
        ('{"db_password": "postgres"}', True),
        ("DB_PASSWORD is set to `postgres`.", True),
        ('{"name": "DB_PASSWORD",\n "value": "postgres"}', True),
        ("mysql://me:postgres@db/x", True),
        ("me:postgres@proxy:8080", True),
        ("https://example.org/?a=1&key=postgres", True),
        ({"DB_PASSWORD": "postgres"}, True),
        ([{"name": "DB_PASSWORD", "value": "postgres"}], True),
        ({"user": "postgres"}, False),
    ],
)
def test_an_ordinary_word_is_masked_only_beside_its_name_or_in_a_url(value, masked):
    text = json.dumps(value, ensure_ascii=False)
    hidden = json.dumps(masker(DB_PASSWORD="postgres").hide(value), ensure_ascii=False)
    assert hidden == (text.replace("postgres", MASK) if masked else text)


def test_every_result_is_true_and_every_view_is_masked(mock, tmp_path, project):
    session = mock.start(env=ENV, system=f"Use {SECRET}.", permissions=lambda _: "approved")
    pieces = [["say", f'"{SECRET[:6]}'], ["sleep", 0.1], ["say", f'{SECRET[6:]}"']]
    shell = {"command": "printf sk-very; sleep 0.1; echo -secret-123"}
    mock.play([["terminal", shell], ["ask", command_call(f"curl {SECRET}")], *pieces])
    turn = session.submit(f"Try {SECRET}", context={"note": SECRET})
    streamed = "".join(event.text for event in turn)
    assert turn.text.endswith(f'"{SECRET}"')
    assert streamed.endswith(f'"{SECRET}"')
    assert [turn.tool_calls[0].output, turn.tool_calls[1].command] == [
        f"{SECRET}\n",
        f"curl {SECRET}",
    ]
    assert json.dumps(mock.received("session/prompt")).count(SECRET) == 2  # Not the context.
    exports = [session.export(f"all.{kind}").read_text() for kind in ("md", "html", "json")]
    reads = [session.call(name) for name in ("session.get", "session.log")]
    reads.append(session.call("turn.get", turn=1))
    for seen in (drawn(session, turn), on_disk(tmp_path), json.dumps(reads), *exports):
        assert SECRET[2:] not in seen


@pytest.mark.parametrize("between", ["a call's update", "a plan's update", "other fields"])
def test_a_secret_is_masked_whatever_comes_between_its_pieces(mock, between):
    call, plan = ["update", "tool_call", {"toolCallId": "1"}], ["update", "plan", {"entries": []}]
    rest = {"content": {"type": "text", "text": SECRET[7:]}, "_meta": {"n": 2}, "messageId": "m"}
    middle = {"a call's update": [call], "a plan's update": [plan], "other fields": []}[between]
    mock.play([call, plan, ["say", SECRET[:7]], *middle, ["update", "agent_message_chunk", rest]])
    turn = mock.start(env=ENV).prompt("Go")
    assert (turn.text, turn.masked().text) == (SECRET, f"sk{MASK}")


def test_errors_and_status_are_masked_in_a_notebook(kernel, mock, agent_file):
    agent_file(mine=mock.entry(env=ENV))
    kernel.ok(f"%acp start mine --allow 'execute:echo {SECRET}'", attended=False)
    denied = kernel.run(prompt_cell(["ask", command_call(f"curl {SECRET}")]), attended=False)
    mock.play([["say", SECRET]])
    misfit = kernel.run("%%acp --returns int\nCount", attended=False)
    assert "PermissionNeededError" in denied.error
    assert "ReturnValueError" in misfit.error
    seen = [denied.error, denied.text, misfit.error, misfit.text, kernel.ok("%acp status")]
    assert all(MASK in each and SECRET[2:] not in each for each in seen)


def test_rules_and_functions_decide_on_the_true_text(mock):
    session = mock.start(env=ENV, allow=f"execute:curl {SECRET}", deny="execute:rm")
    assert (
        session.prompt(script(["ask", command_call(f"curl {SECRET}")])).text == "ANSWER=approved "
    )
    session.submit(script(["ask", command_call(f"wget {SECRET}")]))
    assert until(lambda: session.pending)[0].tool_call.command == f"wget {SECRET}"


def test_a_turn_that_has_left_memory_and_a_fork_keep_their_true_text(mock, limits, tmp_path):
    limits(late_update_wait=0)
    mock.offer(sessionCapabilities={"fork": {}})
    session = mock.start(env=ENV)
    texts = [f"•{SECRET} and a true {MASK}", *"abcdef"]
    for text in texts:
        session.prompt(text)
    for each in (session, session.fork("branch")):
        assert [turn.text for turn in each.turns] == texts
    assert SECRET[2:] not in on_disk(tmp_path)


@pytest.mark.parametrize("value", [SECRET, "sk-rotated-since-456"])
def test_after_a_restart_a_secret_is_restored_or_else_is_no_result(mock, value):
    code = f"""
session = jupyter_acp.start(command={mock.command}, name="a", env={ENV})
session.prompt("plain"), session.prompt("key: {SECRET}")
"""
    assert in_another_process(code).wait() == 0
    plain, keyed = jupyter_acp.attach("a", env={"MY_API_KEY": value}).turns
    assert (plain.text, keyed._repr_mimebundle_()["text/plain"]) == ("plain", f"key: {MASK}")
    if value == SECRET:
        assert keyed.text == f"key: {SECRET}"
    else:
        for result in (str, list, lambda turn: turn.session.call("turn.settle", turn=2)):
            with pytest.raises(jupyter_acp.LogError, match="stored masked"):
                result(keyed)
        session = jupyter_acp.attach("a", env=ENV)
        assert keyed.text == f"key: {SECRET}"
        assert json.loads(session.prompt(script(["report"])).text)["env"]["MY_API_KEY"] == SECRET


def test_a_system_prompt_with_a_secret_survives_a_restart(mock):
    mock.offer(sessionCapabilities={"systemPrompt": {}})
    code = f'jupyter_acp.start(command={mock.command}, name="a", env={ENV}, system="Use {SECRET}")'
    assert in_another_process(code).wait() == 0
    with pytest.raises(jupyter_acp.UsageError, match="stored masked"):
        jupyter_acp.attach("a", env={"MY_API_KEY": "sk-rotated-since-456"})
    jupyter_acp.attach("a", env=ENV).prompt("Go")
    assert mock.received("session/new")[1]["systemPrompt"]["content"][0]["text"] == f"Use {SECRET}"


def test_replay_files_and_checkpoints_hold_no_secret_and_give_no_mask(mock, agent_file):
    agent_file(mine=mock.entry(env=ENV))
    texts, answers = ["One", "Two", "Three"], ["plain", MASK, SECRET]
    mock.play(*([["say", f'"{each}"']] for each in [*answers, *answers, SECRET]))
    for sent in (6, 8):
        session = jupyter_acp.start("mine", replay="turns.json")
        replayed = [session.prompt(text, returns=str).value for text in texts]
        mapped = jupyter_acp.map("mine", texts, returns=str, checkpoint="done.jsonl", concurrency=1)
        assert replayed == mapped.values == answers
        assert len(mock.prompts) == sent
    stored = Path("turns.json").read_text() + Path("done.jsonl").read_text()
    assert SECRET not in stored + repr(mapped)


def test_a_log_that_lost_its_key_gives_no_wrong_text(mock, tmp_path):
    session = mock.start(env=ENV)
    session.prompt(SECRET)
    log = Path(session.call("session.log")["path"])
    shutil.copy(log, log.with_stem("1" * 32))
    with pytest.raises(jupyter_acp.LogError, match="stored masked"):
        _ = jupyter_acp.attach("1" * 32, env=ENV).turns[0].text


pieces = st.lists(
    st.sampled_from(["abc", "123", "a", "bc1", "23", " ", "•", MASK, "⟨⟩", "DB=", "post", "gres"])
)


@given(pieces)
def test_however_text_is_cut_it_is_masked_as_if_whole_and_can_be_restored(parts):
    mask, whole = masker(KEY="abc123", DB="postgres"), "".join(parts)
    stream = MaskedStream(mask)
    true, sealed = zip(*map(stream.feed, parts), stream.feed("", last=True), strict=True)
    assert "".join(true) == "".join(map(mask.restore, sealed)) == whole
    expected = "(ab?|po?)?•".join(map(re.escape, mask.hide(whole).split("•")))
    assert re.fullmatch(expected, "".join(map(shown, sealed)))
    assert "abc123" not in "".join(sealed)


@given(pieces)
def test_without_the_secret_a_sealed_text_is_true_or_says_that_it_is_not(parts):
    whole = "".join(parts)
    restored = masker().restore(masker(KEY="abc123").seal(whole))
    assert restored == whole.replace("abc123", LOST)
