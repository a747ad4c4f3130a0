"""The browser pages that have our extension, and the documents that each has open."""

import asyncio
import os
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from ..errors import AcpError
from ..wire.calls import OnDocument, ReloadDocument, UnsavedText
from ..wire.channel import Channel

R = TypeVar("R")
_ANSWER_SECONDS = 15


@dataclass
class Page:
    channel: Channel
    #: The ids that its kernel connections put on their messages.
    clients: list[str]
    #: By real path, the page's own name for each open document.
    documents: dict[str, str]


@dataclass
class Outline:
    """What pages have said of a notebook, saved or not. A turn is named as "ID/NUMBER"."""

    #: When a page first had the notebook open.
    since: float = field(default_factory=time.time)
    #: The ids of the sessions that it has had, of which some may since have been closed.
    sessions: set[str] = field(default_factory=set)
    #: For each cell, the one that was last seen right above it.
    previous: dict[str, str | None] = field(default_factory=dict)
    #: When each turn was first shown.
    shown_at: dict[str, float] = field(default_factory=dict)
    removed: set[str] = field(default_factory=set)

    def take(self, cells: list[str], shown: list[str], removed: list[str]) -> None:
        cells = list(dict.fromkeys(cells))  # A repeated id would lead `above` in a circle.
        self.previous.update(zip(cells, [None, *cells], strict=False))
        self.shown_at = dict.fromkeys(shown, time.time()) | self.shown_at
        self.removed = self.removed.union(removed).difference(shown)

    def above(self, cell: str) -> list[str]:
        """Nearest first."""
        found = [cell]
        while (previous := self.previous[found[-1]]) is not None:
            found.append(previous)
        return found[1:]


class Pages:
    def __init__(self) -> None:
        self._pages: dict[Channel, Page] = {}
        #: Kept after a page has gone, because the cells that it queued still run.
        self.clients: set[str] = set()
        #: By notebook. They outlive their pages too, so that the next can put back what was lost.
        self.outlines: defaultdict[str, Outline] = defaultdict(Outline)

    def announce(self, page: Page) -> None:
        self._pages[page.channel] = page
        self.clients.update(page.clients)

    def forget(self, channel: Channel) -> None:
        self._pages.pop(channel, None)

    def showing(self, path: str) -> list[Page]:
        return [page for page in self._pages.values() if os.path.realpath(path) in page.documents]

    async def ask(self, call: OnDocument[R], client: str | None) -> R:
        """Ask the page that ran the prompt, or else the latest one that has the document."""
        pages = sorted(self.showing(call.path), key=lambda page: client in page.clients)
        if not pages:
            raise AcpError("The notebook is not open in JupyterLab just now.")
        return await self._ask(pages[-1], call)

    async def unsaved_text(self, path: str) -> str | None:
        """The document's text, if some page has changed it since it was saved."""
        for page in self.showing(path):
            if (text := await self._ask(page, UnsavedText(path))) is not None:
                return text
        return None

    def reload(self, path: str) -> None:
        """Have each page take what the file now holds, as an edit to its open document."""
        for page in self.showing(path):
            page.channel.notify(ReloadDocument(page.documents[os.path.realpath(path)]))

    @staticmethod
    async def _ask(page: Page, call: OnDocument[R]) -> R:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                name = page.documents[os.path.realpath(call.path)]
                return await page.channel.request(replace(call, path=name))
        except TimeoutError:
            raise AcpError("The browser tab that has this document does not answer.") from None
