"""The browser pages that have our extension, and the documents that each has open."""

import asyncio
import os
from dataclasses import dataclass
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


class Pages:
    def __init__(self) -> None:
        self._pages: dict[Channel, Page] = {}
        #: Kept after a page has gone, because the cells that it queued still run.
        self.clients: set[str] = set()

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
