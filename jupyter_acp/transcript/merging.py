"""Two sets of changes to one text, put together."""

from io import StringIO

from .diffs import Diff


def merge(base: str, ours: str, theirs: str) -> str | None:
    """`base` with the changes of both, or None if they touch the same lines in different ways."""
    edits = sorted({*_edits(base, ours), *_edits(base, theirs)})
    lines, parts, position, last = StringIO(base).readlines(), [], 0, None
    for start, stop, text in edits:
        # Of two insertions at one place, nobody can say which comes first.
        if start < position or (start, stop) == last:
            return None
        parts += [*lines[position:start], text]
        position, last = stop, (start, stop)
    kept = list(filter(None, [*parts, *lines[position:]]))
    return "".join(kept) if all(each.endswith("\n") for each in kept[:-1]) else None


def as_last_seen(base: str, now: str, window: range) -> str:
    """The text as it is known to one who knew `base`, and has since read those lines of `now`."""
    before, lines = StringIO(base).readlines(), StringIO(now).readlines()
    for old, new in reversed(Diff("", base, now).changes):
        # A deletion has no line of its own, and shows in those beside it.
        margin = 0 if new else 1
        if new.start - margin >= window.stop or new.stop + margin <= window.start:
            lines[new.start : new.stop] = before[old.start : old.stop]
    return "".join(lines)


def with_endings_of(model: str, text: str) -> str:
    """Editors and agents drop the line endings of Windows, which would change every line."""
    is_windows = 0 < model.count("\r\n") == model.count("\n")
    return text.replace("\n", "\r\n") if is_windows and "\r" not in text else text


def _edits(base: str, changed: str) -> list[tuple[int, int, str]]:
    lines = StringIO(changed).readlines()
    return [
        (old.start, old.stop, "".join(lines[new.start : new.stop]))
        for old, new in Diff("", base, changed).changes
    ]
