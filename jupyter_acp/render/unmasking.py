"""From a block of code as a page shows it, back to its true text."""

from collections.abc import Iterable, Iterator

from ..transcript.entries import Message, Request, ToolCall
from ..transcript.turn import TurnState
from .content.blocks import Block, normalize, parse
from .content.escape import plain
from .content.markdown import CODE


def true_code(on_page: str, shown: TurnState, true: TurnState) -> set[str]:
    """Every text that the page would show in that way. The two turns are twins."""
    found: set[str] = set()
    for key, entry in shown.entries.items():
        masked, unmasked = _code_in(entry), _code_in(true.entries.get(key))
        if len(masked) == len(unmasked):
            pairs = zip(masked, unmasked, strict=True)
            found |= {code for seen, code in pairs if plain(seen) == on_page}
    return found


def _code_in(entry: object) -> list[str]:
    entry = entry.call if isinstance(entry, Request) else entry
    texts = [entry.code] if isinstance(entry, ToolCall) else []
    if isinstance(entry, Message):
        texts = list(_fenced(parse(normalize(entry.text), {}).children))
    return [text.replace("\r\n", "\n").removesuffix("\n") for text in texts]


def _fenced(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        yield from [block.text] if block.kind in CODE else _fenced(block.children)
