"""A replay file shows what the notebook showed, and holds nothing else."""

import html
import itertools
import json
import re
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jupyter_acp
from jupyter_acp.render.public import public
from jupyter_acp.render.saved import saved_bundle
from jupyter_acp.transcript.diffs import Diff, Excerpt
from jupyter_acp.transcript.fold import fold
from jupyter_acp.transcript.records import Answer, End, Prompt, Question, ToolStep, Update, read
from tests.support.mock import edit_call

OLD = "PASSWORD = 'hunter2'\n" + "".join(f"line{n} = {n}\n" for n in range(2, 41))
NEW = OLD.replace("line30 = 30", "line30 = 'thirty'")
LOG_NOTE = '<div class="jp-acp-note">The output is kept in the session&#x27;s log.</div>'


def test_an_edit_is_stored_as_its_hunks_and_never_passes_for_the_file(mock, project, agent_file):
    agent_file(mine=mock.entry())
    call = {"toolCallId": "e", **edit_call(project / "a.py", OLD, NEW), "rawInput": {"all": NEW}}
    mock.play([["ask", call], ["update", "tool_call_update", {**call, "status": "completed"}]])
    live = jupyter_acp.start("mine", replay="t.json", allow="all").prompt("Go")
    assert set(re.findall(r"hunter2|line\d+", Path("t.json").read_text())) == {
        f"line{n}" for n in range(27, 34)
    }
    again = jupyter_acp.start("mine", replay="t.json", strict=True).prompt("Go")
    assert again._repr_mimebundle_()["text/plain"].endswith(live._repr_mimebundle_()["text/plain"])
    (diff,) = again.diffs
    assert (diff.unified(), diff.added, diff.removed) == (live.diffs[0].unified(), 1, 1)
    assert "@@ -27,7 +27,7 @@" in again.session.export("all.html").read_text()
    for side in ("old_text", "new_text"):
        with pytest.raises(jupyter_acp.LogError, match="only the lines of"):
            getattr(diff, side)


def test_an_older_file_gives_its_whole_texts_until_it_is_written_again(mock, agent_file):
    agent_file(mine=mock.entry())
    mock.play([["update", "tool_call", {"toolCallId": "e", **edit_call("a.py", OLD, NEW)}]], [])
    jupyter_acp.start("mine", replay="t.json").prompt("Go")
    document = json.loads(Path("t.json").read_text()) | {"format": 1}
    document["turns"][0]["records"][2]["update"] |= edit_call("a.py", OLD, NEW)
    Path("t.json").write_text(json.dumps(document))
    session = jupyter_acp.start("mine", replay="t.json")
    assert session.prompt("Go").diffs[0].old_text == OLD
    session.prompt("More")
    assert "hunter2" not in Path("t.json").read_text()


lines = st.lists(st.sampled_from(["a\n", "b\n", "c\r\n", "\n", "+ d\n", "e"]), max_size=30)


@given(lines, lines)
def test_an_excerpt_has_the_hunks_of_its_diff(old, new):
    diff = Diff("a", "".join(old), "".join(new))
    part = Excerpt(diff.excerpt())
    for name in ("hunks", "added", "removed", "crlf"):
        assert getattr(part, name) == getattr(diff, name)


@st.composite
def turns(draw):
    """Each piece of text is a word of its own, so that it can be looked for."""
    count = itertools.count()

    def word():
        return f"w{next(count)}w"

    def pick(*choices):
        return draw(st.sampled_from(choices))

    def some(**fields):
        return {key: value for key, value in fields.items() if draw(st.booleans())}

    def edit():
        old = [f"{word()}\n" for _ in range(pick(2, 20))]
        new = list(old)
        new[pick(0, 1, -1)] = f"{word()}\n"
        return "".join(old), "".join(new)

    def text():
        return {"type": "text", "text": word()}

    def call():
        diff = edit_call("a.txt", *edit())["content"]
        command = {"command": word(), "description": word(), "cwd": word(), "more": word()}
        return {"toolCallId": pick("a", "b")} | some(
            title=pick(word(), f"{word()}{' ' * 2000}{word()}"),
            kind=pick("edit", "execute", "switch_mode"),
            status=pick("completed", "failed"),
            content=pick(diff, [{"type": "content", "content": text()}]),
            rawInput=pick({"content": word()}, command),
            rawOutput=word(),
            locations=[{"path": word()}],
        )

    def request():
        options = [
            {"optionId": k, "name": word(), "kind": k} for k in ("allow_once", "reject_once")
        ]
        about = pick({"call": call()}, {"schema": {"description": word()}, "title": word()})
        name = str(next(count))
        return [
            Question("permission" if "call" in about else "form", options, name, **about),
            Answer(name, "answered", pick("allow_once", "reject_once"), values={"a": word()}),
        ]

    def tool():
        name, (cell, source) = pick("edit_cell", "run_cell", "insert_cell", "run_python"), edit()
        use = {"name": name, "arguments": {"source": source, "code": word(), "cell_id": "c"}}
        use |= some(cell=cell, reply=word(), error=word(), outputs=[text()])
        return [ToolStep({"toolCallId": str(next(count)), "status": "completed"}, use)]

    def update():
        media = {"type": pick("audio", "resource"), "data": word(), "resource": text()}
        kind, fields = pick(
            ("tool_call", call()),
            ("agent_message_chunk", {"content": pick(text(), media) | {"_meta": word()}}),
            ("agent_thought_chunk", {"content": text()}),
            ("plan", {"entries": [{"content": word(), "_meta": word()}]}),
            ("subagent_update", {"sessionId": "s", "title": word(), "prompt": word()}),
        )
        return [Update({"sessionUpdate": kind, **fields}, child=pick(None, None, "s"))]

    steps = [pick(update, update, request, tool)() for _ in range(draw(st.integers(0, 6)))]
    return [Prompt("Go", "A", "/p", at=1), *itertools.chain(*steps), End("end_turn", at=2)]


def saved(records):
    bundle = saved_bundle(fold(1, records), 1 << 22, private=False)
    nothing = '<div class="jp-acp-note">The agent gave no details.</div>'
    return {kind: text.replace(LOG_NOTE, "").replace(nothing, "") for kind, text in bundle.items()}


@settings(max_examples=200)
@given(turns())
def test_the_file_displays_as_the_turn_did_and_all_its_text_is_in_the_saved_output(records):
    stored = json.dumps(msgspec.to_builtins(public(records)))
    shown = saved(records)
    assert saved(public([*map(read, json.loads(stored))], whole_diffs=True)) == shown
    visible = html.unescape(re.sub("<[^>]*>", "", shown["text/html"])) + shown["text/plain"]
    assert set(re.findall(r"w\d+w", stored)) <= set(re.findall(r"w\d+w", visible))
