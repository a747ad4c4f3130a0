"""The browser pages that have our extension, and the documents that each has open."""

import asyncio
import os
from dataclasses import dataclass
from typing import Any

from ..errors import AcpError
from ..rpc import Peer
from ..transcript.values import Json

_ANSWER_SECONDS = 15


@dataclass
class Page:
    peer: Peer
    #: The ids that its kernel connections put on their messages.
    clients: list[str]
    #: By real path, the page's own name for each open document.
    documents: dict[str, str]


class Pages:
    def __init__(self) -> None:
        self._pages: dict[Peer, Page] = {}
        #: Kept after a page has gone, because the cells that it queued still run.
        self.clients: set[str] = set()

    def announce(self, page: Page) -> None:
        self._pages[page.peer] = page
        self.clients.update(page.clients)

    def forget(self, peer: Peer) -> None:
        self._pages.pop(peer, None)

    def showing(self, path: str) -> list[Page]:
        return [page for page in self._pages.values() if os.path.realpath(path) in page.documents]

    async def ask(self, path: str, client: str | None, method: str, params: Json) -> Any:
        """Ask the page that ran the prompt, or else the latest one that has the document."""
        pages = sorted(self.showing(path), key=lambda page: client in page.clients)
        if not pages:
            raise AcpError("The notebook is not open in JupyterLab just now.")
        return await self._ask(pages[-1], path, method, params)

    async def unsaved_text(self, path: str) -> str | None:
        """The document's text, if some page has changed it since it was saved."""
        for page in self.showing(path):
            if (text := await self._ask(page, path, "document.unsaved", {})) is not None:
                return str(text)
        return None

    def reload(self, path: str) -> None:
        for page in self.showing(path):
            page.peer.notify("document.reload", {"path": page.documents[os.path.realpath(path)]})

    @staticmethod
    async def _ask(page: Page, path: str, method: str, params: Json) -> Any:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                name = page.documents[os.path.realpath(path)]
                return await page.peer.request(method, {**params, "path": name})
        except TimeoutError:
            raise AcpError("The browser tab that has this document does not answer.") from None
