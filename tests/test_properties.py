"""Whatever an agent sends, every way of seeing it agrees, and nothing breaks."""

import itertools
import json
import warnings
from collections import deque
from pathlib import Path

import msgspec
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import jupyter_acp
from jupyter_acp.host.agent.framing import Framer
from jupyter_acp.host.journal.log import SessionLog
from jupyter_acp.render.canvas import Canvas
from jupyter_acp.render.live import TurnDrawer
from jupyter_acp.render.public import public
from jupyter_acp.render.saved import saved_bundle
from jupyter_acp.render.text import TerminalDrawer
from jupyter_acp.transcript.fold import apply, fold
from jupyter_acp.transcript.records import End, Prompt, Update, read
from jupyter_acp.transcript.session import SessionState
from jupyter_acp.transcript.snapshot import snapshot
from jupyter_acp.transcript.turn import TurnState
from tests.render.page import Element, dom

texts = st.lists(
    st.sampled_from(["a ", "\n", "\n\n", "```", "- ", "**", "<b>", "é", "| x ", "$"]), max_size=6
).map("".join)
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["text", "type", "command", "todos"]), inner, max_size=2)
    ),
    max_leaves=4,
)
ids = st.sampled_from("abc")


def shaped(required=None, **fields):
    return st.fixed_dictionaries(
        required or {}, optional={k: v | v | junk for k, v in fields.items()}
    )


def update(*kinds, **fields):
    return shaped({"sessionUpdate": st.sampled_from(kinds)}, **fields)


blocks = st.builds(dict, type=st.just("text"), text=texts) | shaped(
    type=st.sampled_from(["image", "resource", "resource_link"]), data=texts, uri=texts
)
contents = shaped(
    {"type": st.sampled_from(["content", "diff", "terminal", "session"])},
    content=blocks,
    path=ids,
    oldText=texts,
    newText=texts,
    terminalId=ids,
    sessionId=ids,
)
metas = shaped(
    terminal_output=shaped(terminal_id=ids, data=texts), claudeCode=shaped(parentToolUseId=ids)
)
statuses = st.sampled_from(["pending", "in_progress", "completed", "failed"])
chunks = st.builds(
    dict,
    sessionUpdate=st.sampled_from(["agent_message_chunk", "agent_thought_chunk"]),
    content=blocks,
)
updates = st.one_of(
    chunks,
    chunks,
    update(
        "agent_message_chunk",
        "user_message_chunk",
        "session_message",
        content=blocks,
        messageId=ids,
    ),
    update(
        "tool_call",
        "tool_call_update",
        toolCallId=ids,
        title=texts,
        kind=st.just("execute"),
        status=statuses,
        rawInput=junk,
        rawOutput=junk,
        content=st.lists(contents, max_size=2),
        locations=junk,
        _meta=metas,
    ),
    update(
        "plan",
        "plan_removed",
        "plan_update",
        entries=st.lists(shaped(content=texts, status=statuses), max_size=2),
        plan=junk,
    ),
    update(
        "notice",
        "compaction_update",
        "subagent_update",
        "novel",
        title=texts,
        sessionId=ids,
        state=junk,
        summary=junk,
    ),
)
PROMPT = Prompt("Go", "A", "/p", at=1)
END = End("end_turn", at=2)


def as_json(value):
    return json.loads(json.dumps(msgspec.to_builtins(value)))


class Page:
    """Applies ops as the TypeScript view does."""

    def __init__(self, turn):
        self.drawer = TurnDrawer(turn, SessionState("s"), Canvas(), prompt=False, reused=False)
        self.root = Element("", {})
        self._containers, self._tails = {"root": self.root}, {}

    def catch_up(self):
        while True:
            for _, name, final, tail in self.drawer.capture(
                waiting=False, first_in_line=True, live=False
            ).draw():
                container, kept, passing = self._containers[name], dom(final), dom(tail)
                del container.children[
                    len(container.children) - self._tails.get(id(container), (0,))[0] :
                ]
                container.children += [*kept.children, *passing.children]
                self._tails[id(container)] = (len(passing.children), container)
                for element in itertools.chain(kept.walk(), passing.walk()):
                    if "data-acp" in element.attributes:
                        self._containers[element.attributes["data-acp"]] = element
            if not self.drawer.behind:
                return self.root.shape()


@settings(max_examples=300)
@given(
    st.lists(st.tuples(updates, st.none() | ids, st.booleans()), max_size=14), st.integers(0, 14)
)
def test_a_page_that_followed_equals_one_that_came_late(steps, ends_at):
    records = [(Update(u, child=c), cut) for u, c, cut in steps]
    records.insert(ends_at, (END, True))
    turn = TurnState(1)
    apply(turn, PROMPT)
    live, terminal = Page(turn), TerminalDrawer(turn)
    for record, cut in records:
        apply(turn, record)
        if cut:
            live.catch_up(), terminal.draw()
    stored = [read(as_json(each)) for each in (PROMPT, *(record for record, _ in records))]
    assert live.catch_up() == Page(turn).catch_up() == Page(fold(1, stored)).catch_up()
    assert snapshot(fold(1, stored)) == snapshot(turn)
    dom(saved_bundle(turn, 1 << 20, private=True, prompt=True, reused=False)["text/html"])
    assert public(public(stored)) == public(stored)


def test_a_real_host_gives_one_transcript_live_on_reattaching_and_from_the_log(mock, limits):
    limits(late_update_wait=0)
    session = mock.start()
    path = Path(session.call("session.log")["path"])

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(st.lists(updates, max_size=8), st.data())
    def check(sent, data):
        address = {"sessionId": session.state.agent_session}
        notes = (
            {"method": "session/update", "params": {**address, "update": each}} for each in sent
        )
        wire = "".join(json.dumps(note) + "\n" for note in notes)
        cut = data.draw(st.integers(0, len(wire)))
        mock.play([["raw", wire[:cut]], ["sleep", 0.005], ["raw", wire[cut:]]])
        turn = session.submit("Go")
        streamed = "".join(event.text for event in turn if event.kind == "text")
        log = SessionLog(path.parent, session.id)
        records = [
            read(record)
            for _, line in log.scan()
            if (record := json.loads(line)).get("turn") == turn.number
        ]
        held = jupyter_acp.attach(session.id).call("turn.get", turn=turn.number)
        assert held == as_json(snapshot(fold(turn.number, records)))
        direct = fold(1, map(Update, sent))
        assert streamed == "".join(held["messages"]) == "".join(direct.messages("agent"))

    with warnings.catch_warnings(action="ignore"):
        check()


noise = st.binary(max_size=40) | st.sampled_from(
    [
        b"[" * 5000,
        b'{"method":' + b'{"a":' * 600 + b"1" + b"}" * 601,
        b'{"result":NaN}',
        b'{"error":"\\ud800"}',
        b'{"result":' + b"9" * 5000 + b"}",
    ]
)


@given(st.lists(noise, max_size=6), st.lists(st.integers(0, 6000), max_size=5))
def test_arbitrary_bytes_never_break_the_reader(lines, cuts):
    wanted = {"method": "m", "params": {"text": "é😀"}}
    data = b"\n".join([*lines, json.dumps(wanted, ensure_ascii=False).encode(), b""])
    framer, edges = Framer(1 << 20, deque()), [0, *sorted(cuts), len(data) + 6000]
    messages = [m for start, end in itertools.pairwise(edges) for m in framer.feed(data[start:end])]
    assert messages[-1] == wanted
    json.dumps(messages, ensure_ascii=False, allow_nan=False, indent=1).encode()
