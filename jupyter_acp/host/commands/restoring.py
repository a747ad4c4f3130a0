"""Commands by which a reloaded page gets back the prompt cells and turns that were never saved."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator

from ...errors import AcpError
from ...transcript.turn import TurnState
from ...wire import commands
from ...wire.results import Marker, UnsavedRun
from ..caller import HANDLERS, Caller
from ..host import Host
from ..journal.journal import Journal
from ..pages import Outline


@HANDLERS.add
def report_outline(caller: Caller, command: commands.ReportOutline) -> None:
    host = caller.host
    if host.jupyter:
        path = host.jupyter.absolute(command.path)
        elsewhere = any(page.channel is not caller.channel for page in host.pages.showing(path))
        if not (command.closed and elsewhere):
            _outline(host, path).take(command.cells, command.shown, command.removed)


@HANDLERS.add
def list_unsaved(caller: Caller, command: commands.ListUnsaved) -> list[UnsavedRun]:
    host = caller.host
    if not host.jupyter:
        return []
    path = host.jupyter.absolute(command.path)
    outline = _outline(host, path)
    by_cell: defaultdict[str, list[_Sent]] = defaultdict(list)
    for session_id in outline.sessions:
        with contextlib.suppress(AcpError):  # It has been deleted.
            if (session := host.find(session_id)).state.owner == path:
                for sent in _latest(session.journal, outline, command.saved_at):
                    by_cell[sent.turn.cell.get("id", "")].append(sent)
    # A kernel that has attached to the session sends from the cells of another notebook.
    runs = (_last_run(outline, id_, by_cell[id_]) for id_ in by_cell if id_ in outline.previous)
    return sorted((run for run in runs if run.unsaved), key=lambda run: len(run.above))


class _Sent:
    """A turn that a cell sent, and whether it came after the notebook was saved."""

    def __init__(self, session: str, turn: TurnState, outline: Outline, saved_at: float) -> None:
        self.session, self.turn, self.key = session, turn, f"{session}/{turn.number}"
        # A replayed turn bears the times of its recording.
        self.at = outline.shown_at.get(self.key, 0) if turn.replayed else turn.queued_at
        # Only while pages report is it known whether a turn was removed before it ended.
        reported = turn.queued_at > outline.since and not turn.replayed
        self.is_new = turn.ended_at is None or (turn.ended_at if reported else self.at) > saved_at


def _outline(host: Host, path: str) -> Outline:
    outline = host.pages.outlines[path]
    outline.sessions.update(id_ for id_, each in host.held.items() if each.state.owner == path)
    return outline


def _latest(journal: Journal, outline: Outline, saved_at: float) -> Iterator[_Sent]:
    """Newest first. Old turns are read from the log, so it stops as early as it can."""
    runs, oldest_unfinished = set(), min(journal.unfinished, default=journal.state.turn_count)
    for number in (n for n in reversed(journal.index) if journal.index[n].key):
        sent = _Sent(journal.state.id, journal.turn(number), outline, saved_at)
        yield sent
        run = sent.turn.cell.get("run")
        if sent.is_new:
            runs.add(run)
        elif run not in runs and number <= oldest_unfinished:
            return


def _last_run(outline: Outline, cell_id: str, sent: list[_Sent]) -> UnsavedRun:
    sent = sorted(sent, key=lambda each: (each.at, each.turn.number))
    cell = sent[-1].turn.cell
    run = [each for each in sent if each.turn.cell.get("run") == cell.get("run")]
    return UnsavedRun(
        id=cell_id,
        source=cell.get("source", ""),
        client=cell.get("client", ""),
        above=outline.above(cell_id),
        turns=[each.key for each in run],
        unsaved=[
            Marker(each.session, each.turn.number, version=None, prompt=False, reused=False)
            for each in run
            if each.is_new and each.key not in outline.removed
        ],
    )
