"""Which call an agent means, where its model gives several calls the same id.

In each function `calls` are those that go by the id, the one last spoken of first, and `told` is a
call made of the new message alone. None stands for a call that is new.
"""

import os

from .entries import ToolCall
from .turn import TurnState
from .values import dig, mapping


def announced(turn: TurnState, calls: list[ToolCall], told: ToolCall) -> ToolCall | None:
    """Some agents announce a call again when they know more of it."""
    last = calls[0]
    if last.finished or differ(turn, last, told):
        return None
    if told.status and told.finished:
        return last
    if last.rejected:
        return None
    if last.hidden:  # It was asked about first.
        same = _likeness(turn, last, told) > 0
    elif last.raw_input:
        same = not told.title if not told.raw_input else _extends(told, last)
    else:
        same = last.kind == "other" or bool(told.raw_input) or _restates(told, last)
    return last if same else None


def updated(turn: TurnState, calls: list[ToolCall], told: ToolCall) -> ToolCall | None:
    """Some agents announce an id only once, so an update too can begin a call."""
    last, unfinished = calls[0], [call for call in calls if not call.finished]
    described = told.title or told.raw_input or told.kind != "other"
    if fitting := [call for call in unfinished if not differ(turn, call, told)]:
        # Output may follow a call's end, and the agent reports our tools' ends after we do.
        if last.finished and (not (told.status or described) or _echoes(turn, last, told)):
            return last
        if fitting[0] is last and told.raw_input and not last.raw_input:
            return last  # Even if an older call, which never ran, had the same arguments.
        return max(fitting, key=lambda call: _likeness(turn, call, told))
    if not last.finished and last.id not in turn.asked_about and not last.abandoned:
        return last  # Its arguments are still arriving.
    if differ(turn, last, told):
        return last if not last.finished and told.status and told.finished else None
    begins = told.status in ("pending", "in_progress") and described
    return None if begins and not _echoes(turn, last, told) else last


def asked(turn: TurnState, calls: list[ToolCall], told: ToolCall) -> ToolCall | None:
    """Rules decide on what a request takes over from its call, so in doubt it takes nothing."""
    fitting = [
        call
        for call in calls
        if (not call.finished or call.status == told.status)
        and not (call.rejected or differ(turn, call, told))
        and (call.id not in turn.asked_about or _asks_again(turn, call, told))
    ]
    if not fitting:
        return None
    rank = {c.id: (c.id not in turn.asked_about, _likeness(turn, c, told)) for c in fitting}
    best = [call for call in fitting if rank[call.id] == max(rank.values())]
    latest = best[0]
    alike = all(_content(call) == _content(latest) for call in best)
    return latest if alike else None


def differ(turn: TurnState, call: ToolCall, told: ToolCall) -> bool:
    """Whether they are of different kinds, or act on different things."""
    if "other" not in (call.kind, told.kind) and call.kind != told.kind:
        return True
    if _command(call) and _command(told):
        return _command(call) != _command(told)
    ours, theirs = _subjects(turn, call), _subjects(turn, told)
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def _content(call: ToolCall) -> tuple[object, ...]:
    return (call.raw_input,) if call.raw_input else (call.title, call.paths, call.diffs)


def _likeness(turn: TurnState, call: ToolCall, told: ToolCall) -> int:
    signs = (
        told.raw_input and told.raw_input == call.raw_input,
        told.diffs and told.diffs == call.diffs,
        _subjects(turn, call) & _subjects(turn, told),
        told.title and told.title == call.title,
    )
    return sum(map(bool, signs))


def _asks_again(turn: TurnState, call: ToolCall, told: ToolCall) -> bool:
    """One call may need two permissions: for a folder, say, and then for the edit."""
    if call.diffs and told.diffs and call.diffs != told.diffs:
        return False
    return not told.title or _likeness(turn, call, told) > 0


def _echoes(turn: TurnState, call: ToolCall, told: ToolCall) -> bool:
    return call.notebook_tool is not None and not differ(turn, call, told)


def _extends(told: ToolCall, call: ToolCall) -> bool:
    known, given = mapping(call.raw_input), mapping(told.raw_input)
    return known.items() <= given.items() if known else told.raw_input == call.raw_input


def _restates(told: ToolCall, call: ToolCall) -> bool:
    other_diffs = call.diffs and told.diffs and call.diffs != told.diffs
    return told.title in ("", call.title) and not other_diffs


def _command(call: ToolCall) -> str:
    """Only from the arguments. A title may be a mere "Terminal"."""
    return call.command if dig(call.raw_input, "command") or dig(call.raw_input, "cmd") else ""


def _subjects(turn: TurnState, call: ToolCall) -> set[str]:
    named = [] if call.kind == "execute" else call.paths  # A command's path is only its folder.
    paths = {os.path.normpath(os.path.join(turn.cwd, path)) for path in named}
    return {*paths, _command(call), call.jupyter_tool} - {""}
