"""The secrets on the user's side, which may change at any time, and keeping them from an agent."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable
from typing import TypeVar, cast

from ...catalog.environment import Secret, own_secrets, server_tokens
from ...errors import AcpError
from ...transcript.shapes import Attachment
from ...wire.calls import ListSecrets
from ...wire.channel import Channel
from ..journal.journal import Journal
from ..journal.withholding import withhold

T = TypeVar("T")
#: A busy kernel answers at once, unless compiled code holds all of its threads up.
_KERNEL_SECONDS = 5


class UserSecrets:
    def __init__(self, journal: Journal, kernel: Callable[[], Channel | None]) -> None:
        self._journal, self._kernel = journal, kernel

    def learn(self, told: Iterable[tuple[str, str]]) -> None:
        """Those that a caller has `told` us of, and those that the host can see for itself."""
        self._journal.learn([*map(Secret._make, told), *own_secrets(), *server_tokens()])

    async def withhold(self, value: T) -> T:
        told: list[tuple[str, str]] = []
        if kernel := self._kernel():
            with contextlib.suppress(AcpError, TimeoutError):
                told = await asyncio.wait_for(kernel.request(ListSecrets()), _KERNEL_SECONDS)
        self.learn(told)
        return cast(T, await asyncio.to_thread(withhold, value, set(self._journal.mask.secrets)))

    async def withhold_attached(self, attachments: list[Attachment]) -> list[Attachment]:
        """A file goes as it is: the agent can read it anyway, and may have to write it back."""
        texts = {
            index: each["text"]
            for index, each in enumerate(attachments)
            if "text" in each and not each["uri"].startswith("file:")
        }
        masked = list(attachments)
        if texts:
            for index, text in zip(texts, await self.withhold([*texts.values()]), strict=True):
                masked[index] = {**attachments[index], "text": text}
        return masked
