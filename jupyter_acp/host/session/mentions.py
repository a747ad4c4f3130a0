"""What the `@` names in a prompt stand for. The kernel speaks for its variables; we do the rest."""

import asyncio
import builtins
import os
import re
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path

from ... import attachments
from ...render.outputs import cell_text
from ...transcript.shapes import Attachment, NotebookCell
from ...wire.results import Expanded

_CELL_OUTPUT = 20_000


async def expand(
    text: str,
    folders: list[str],
    known: Mapping[str, Attachment | None],
    cell_above: Callable[[], Awaitable[list[NotebookCell]]] | None = None,
) -> Expanded:
    found = Expanded([], [])
    for name in attachments.mentioned(text):
        label = f"@{name}"
        paths = (Path(folder, os.path.expanduser(name)) for folder in folders)
        if name in known:
            found.attachments += filter(None, [known[name]])
        elif name == "above" and cell_above and (cells := await cell_above()):
            # Without its count, it is the same attachment after a restart.
            source = cell_text({**cells[0], "execution_count": None}, _CELL_OUTPUT)
            found.attachments.append(attachments.of_text(label, source))
        elif path := next(filter(os.path.exists, paths), None):
            found.attachments.append(await asyncio.to_thread(attachments.of_file, label, path))
        # An npm scope, or a decorator such as @property, needs no remark.
        elif not (re.fullmatch(r"[a-z0-9-]+/[a-z0-9-]+", name) or hasattr(builtins, name)):
            found.hints.append(f"{label} matches no variable or file, so it was sent as typed.")
    return found
