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


def _edits(base: str, changed: str) -> list[tuple[int, int, str]]:
    lines = StringIO(changed).readlines()
    return [
        (old.start, old.stop, "".join(lines[new.start : new.stop]))
        for old, new in Diff("", base, changed).changes
    ]
