"""A whole session as a document."""

import json
from collections.abc import Iterable, Iterator
from importlib.resources import files

import msgspec

from ..transcript.snapshot import snapshot
from ..transcript.turn import TurnState
from ..wire.results import Card
from .canvas import Canvas
from .content.escape import escape
from .saved import saved_html
from .text import clean, turn_text


def export(kind: str, session: Card, turns: Iterable[TurnState]) -> Iterator[str]:
    title = session.title or session.name
    if kind == "json":
        document = {"session": session, "turns": [snapshot(turn) for turn in turns]}
        yield json.dumps(msgspec.to_builtins(document), ensure_ascii=False)
    elif kind == "markdown":
        yield f"# {clean(title)}\n"
        for turn in turns:
            yield f"\n## Turn {turn.number}\n\n{turn_text(turn, private=True, prompt=True)}\n"
    else:
        sheets = sorted(files(__package__).joinpath("style").iterdir(), key=str)
        style = "".join(sheet.read_text("utf-8") for sheet in sheets)
        yield (
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>'
            f'<style>{style}</style><body style="max-width:60em;margin:2em auto">'
        )
        for turn in turns:
            canvas = Canvas(turn.cwd, saved=True, room=1 << 60)
            yield saved_html(turn, canvas, prompt=True, reused=False)
