"""Records that say what a turn's saved output shows, and no more. Replay files are made of these.

They are written anew from the folded turn, so nothing that was replaced or never drawn can stay.
"""

from collections.abc import Iterator

from ..transcript import records
from ..transcript.diffs import Diff
from ..transcript.entries import Entry, Media, Message, Plan, Request, Subagent, ToolCall
from ..transcript.fold import fold
from ..transcript.records import Answer, End, Prompt, Question, Record, Start, ToolStep, Update
from ..transcript.shapes import ToolUse
from ..transcript.turn import TurnState
from ..transcript.values import Json, dig, mapping, number, string, text_block
from .calls import COMMAND_KEYS
from .canvas import clipped, shorten

_CHUNKS = {role: kind for kind, role in reversed(records.ROLES.items())}
_MEDIA_FIELDS = {"image": ("data",), "resource_link": ("uri", "title", "name")}
_SHOWN_ARGUMENTS = {"run_python": ("code",), "insert_cell": ("source", "cell_type")}


def public(recorded: list[Record], *, whole_diffs: bool = False) -> list[Record]:
    """No notice is kept, since a file must not be able to add a button."""
    turn = fold(0, recorded)
    kept: list[Record] = [Prompt(turn.prompt, turn.agent, turn.cwd, at=round(turn.queued_at, 1))]
    if turn.started_at is not None:
        kept.append(Start(turn.settings, at=round(turn.started_at, 1)))
    kept += _Retelling(turn, whole_diffs).records()
    if usage := {k: v for k, v in turn.usage.items() if number(v) is not None or k == "currency"}:
        kept.append(records.Usage(usage))
    if turn.ended_at is not None:
        kept.append(End(str(turn.stop_reason), turn.settings, at=round(turn.ended_at, 1)))
    return kept


class _Retelling:
    def __init__(self, turn: TurnState, whole_diffs: bool) -> None:
        self._turn, self._whole_diffs = turn, whole_diffs
        self._names: dict[str, str] = {}
        self._taken: set[str] = set()
        #: By call, the last request that shows it, since the agent had not yet announced it.
        self._shown_by = {r.call.id: r for r in turn.of(Request) if r.call and r.call.hidden}

    def records(self) -> Iterator[Record]:
        for entry in self._turn.entries.values():
            for record in self._entry(entry):
                record.child = self._speaker(entry)
                yield record
        for agent in self._turn.of(Subagent):
            if isinstance(call := self._parent(agent), ToolCall):
                link = {"type": "session", "sessionId": self._name(agent)}
                update = {"toolCallId": self._name(call), "content": [link]}
                yield Update(
                    {"sessionUpdate": "tool_call_update", **update}, child=self._speaker(call)
                )

    def _entry(self, entry: Entry) -> Iterator[Record]:
        match entry:
            case Message():
                block = text_block(entry.text)
                yield _update(_CHUNKS[entry.role], messageId=self._name(entry), content=block)
            case Media():
                yield _update(_CHUNKS["agent"], content=_media(entry.block))
            case Plan():
                items = [dict(vars(item)) for item in entry.items]
                body = {"entries": items} if items else {"content": entry.markdown}
                yield _update("plan_update", plan={"planId": self._name(entry), **body})
            case Subagent():
                facts = {"title": entry.title, "description": entry.description}
                state = {"state": entry.state}
                yield _update("subagent_update", sessionId=self._name(entry), state=state, **facts)
            case ToolCall() if entry.id not in self._shown_by:
                yield from self._call(entry)
            case Request():
                yield from self._request(entry)

    def _request(self, request: Request) -> Iterator[Record]:
        call, choice = request.call, request.choice
        question = Question(request.kind, [], request.request_id, self._cut(request.title, 2000))
        if choice:
            question.options = [{"optionId": choice.id, "name": choice.name, "kind": choice.kind}]
        if call:
            question.call = self._asked(call) if call.hidden else {"toolCallId": self._name(call)}
            question.tool = _use(call) if call.hidden else None
        yield question
        chosen = choice.id if choice else None
        yield Answer(request.request_id, request.state, chosen, request.answered_by)
        if call and self._shown_by.get(call.id) is request:
            final = self._turn.entries[call.id]
            yield from self._call(final) if isinstance(final, ToolCall) else ()

    def _asked(self, call: ToolCall) -> Json:
        """A call that is shown under its request, which is titled apart."""
        fields = self._fields(call)
        del fields["status"]  # A call that had ended would not be announced again, but doubled.
        if call.title != call.command:
            fields.pop("title", None)
        said = "\n\n".join(string(dig(item, "content", "text")) for item in call.content).strip()
        if call.kind == "switch_mode" and said and not (call.diffs and not call.command):
            plan = {"type": "content", "content": text_block(said)}
            return {"toolCallId": fields["toolCallId"], "kind": call.kind, "content": [plan]}
        if not (call.diffs or call.command or call.code or call.raw_input):
            fields["locations"] = [{"path": path} for path in call.paths]
        return fields

    def _call(self, call: ToolCall) -> Iterator[Record]:
        if call.hidden:
            return
        fields = self._fields(call)
        if call.id in self._shown_by:
            fields.setdefault("rawInput", {})
        exits = [dig(each.exit, "exitCode") for each in call.terminals.values()]
        code = next((each for each in exits if isinstance(each, int) and each), None)
        terminal = self._name(call)
        if code:
            link = {"type": "terminal", "terminalId": terminal}
            fields["content"] = [*fields.get("content", []), link]
        use = _use(call)
        verb = "tool_call_update" if call.id in self._shown_by else "tool_call"
        yield ToolStep(fields, use) if use else _update(verb, **fields)
        if code:
            yield records.TerminalOutput(terminal, "", {"exitCode": code})

    def _fields(self, call: ToolCall) -> Json:
        fields: Json = {
            "toolCallId": self._name(call),
            "kind": call.known_kind,
            "status": call.status,
        }
        if call.title:
            whole = call.title == call.command
            fields["title"] = call.title if whole else self._cut(call.label, 300)
        if call.name:
            fields["name"] = call.name
        if (given := _input(call)) is not None:
            fields["rawInput"] = given
        if call.diffs:
            fields["content"] = [self._diff(diff) for diff in call.diffs]
        if isinstance(parent := self._parent(call), ToolCall):
            fields["_meta"] = {"claudeCode": {"parentToolUseId": self._name(parent)}}
        return fields

    def _diff(self, diff: Diff) -> Json:
        if diff.whole and (self._whole_diffs or diff.shows_every_line):
            return {
                "type": "diff",
                "path": diff.path,
                "oldText": diff.old_text,
                "newText": diff.new_text,
            }
        return {"type": "diff", **diff.excerpt()}

    def _cut(self, title: str, length: int) -> str:
        short = shorten(title, self._turn.cwd)
        return title if len(short) <= length else clipped(short, length)

    def _parent(self, entry: Entry) -> Entry | None:
        return self._turn.entries.get(entry.parent or "")

    def _speaker(self, entry: Entry) -> str | None:
        """The subagent that an entry lies under."""
        parent = self._parent(entry)
        while parent and not isinstance(parent, Subagent):
            parent = self._parent(parent)
        return self._name(parent) if parent else None

    def _name(self, entry: Entry) -> str:
        """A call keeps the agent's id for it, unless another has that too."""
        if entry.id not in self._names:
            name = entry.call_id if isinstance(entry, ToolCall) else ""
            while not name or name in self._taken:
                name += str(len(self._names))
            self._names[entry.id] = name
            self._taken.add(name)
        return self._names[entry.id]


def _update(kind_of_update: str, /, **fields: object) -> Update:
    return Update({"sessionUpdate": kind_of_update, **fields})


def _media(block: Json) -> Json:
    kind = string(block.get("type"))
    keys = ("type", "mimeType", *_MEDIA_FIELDS.get(kind, ()))
    kept = {key: block[key] for key in keys if string(block.get(key))}
    if kind in ("resource", "resource_link"):
        kept["uri"] = string(block.get("uri") or dig(block, "resource", "uri"))
    if "title" in kept:
        kept.pop("name", None)
    return kept


def _input(call: ToolCall) -> object:
    if call.notebook_tool or (call.diffs and not call.command):
        # Without this, Codex's call to an MCP tool would pass for a command.
        return {"server": True} if call.kind == "execute" and not call.notebook_tool else None
    if not (call.command and isinstance(call.raw_input, dict)):
        return call.raw_input
    kept = {key: value for key, value in call.raw_input.items() if key not in COMMAND_KEYS}
    folder = string(call.raw_input.get("cwd"))
    return {"command": call.command, **kept, **({"cwd": folder} if folder else {})}


def _use(call: ToolCall) -> ToolUse | None:
    """What an edit of a cell changed is in the call's diff."""
    if not (tool := call.notebook_tool):
        return None
    name, given = tool.get("name", ""), mapping(tool.get("arguments"))
    shown = {key: given[key] for key in _SHOWN_ARGUMENTS.get(name, ()) if key in given}
    use = ToolUse(name=name, arguments=shown)
    if name == "run_cell" and call.code:
        use["cell"] = call.code
    if "outputs" in tool:
        use["outputs"], use["raised"] = tool["outputs"], tool.get("raised", False)
    if "error" in tool and call.code and not call.rejected:
        use["error"] = tool["error"]
    return use
