"""The one object that owns a running agent. It is given the journal, and never the session."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from ...catalog import Launch, quirks_of
from ...config import AcpConfig
from ...errors import AcpError, AuthRequiredError, LimitError
from ...loop import spawn
from ...rpc import METHOD_NOT_FOUND, RpcError
from ...transcript import settings
from ...transcript.records import Remark, Update, Usage
from ...transcript.shapes import Attachment, Silence
from ...transcript.spec import Quirks
from ...transcript.turn import TurnState
from ...transcript.values import Json, dig, mapping, number, string, text_block
from ..journal.journal import Journal
from ..pages import Pages
from ..requests.requests import Requests
from ..requests.rules import unreadable
from .account import Account
from .addon import Addon
from .asking import Asking
from .background import Background
from .connection import Connection
from .conversation import Conversation, initialize
from .edits import Edits
from .files import Files
from .intake import Intake
from .launcher import Launcher
from .process import Watchdog
from .prompts import attachment_blocks
from .serving import Serving
from .settings import Choices, Settings
from .terminals import Terminals
from .toolset import Toolset

_CLOSE_SECONDS = 2


@dataclass(frozen=True)
class Machine:
    """What all the agents of one host share."""

    config: AcpConfig
    watchdog: Watchdog
    pages: Pages


class Agent:
    """Lives as long as its process. Making one starts the process; `greet` comes next."""

    def __init__(
        self,
        launch: Launch,
        journal: Journal,
        requests: Requests,
        tools: Toolset,
        machine: Machine,
        background: Background,
    ) -> None:
        self.launch, self.name = launch, launch.spec.name
        self._journal, self._state, self._config = journal, journal.state, machine.config
        self._requests, self._tools = requests, tools
        #: Whether it has the session's conversation open.
        self.is_open = False
        #: Done once the process, and all that it started, has ended.
        self.gone: asyncio.Future[Any] | None = None
        self._answered_at = 0.0
        self._deadline: asyncio.TimerHandle | None = None
        self._addon = Addon(launch, unreadable(requests.deny_rules))
        launcher = Launcher(launch, self._addon, machine.watchdog)
        self._intake = Intake(journal)
        serving = Serving(journal, requests, self._intake)
        self._terminals = Terminals(launcher, serving, background)
        self._files = Files(serving, machine.pages, machine.config)
        self.edits = Edits(serving, self._files)
        self._methods = self._served()
        self._connection = Connection(
            launcher, self._config, journal.mask, self._serve, self._ended
        )
        self.pid, self.account = self._connection.pid, Account(self._connection, self._state)

    @property
    def alive(self) -> bool:
        return self._connection.alive

    @property
    def quirks(self) -> Quirks:
        return self._intake.quirks

    async def greet(self) -> None:
        try:
            await initialize(self._connection)
        except BaseException:
            self.stop(grace=0)
            raise
        with self._journal.editing() as state:
            state.hello = self._connection.hello
        reported = string(dig(state.hello, "agentInfo", "name"))
        self._intake.quirks = quirks_of(self.launch.spec, reported)

    async def open(self, required: Collection[str] = ()) -> None:
        """Go on with the session's conversation. `required` settings must be ones that it has."""
        with self._opening(required) as conversation:
            await conversation.go_on()

    async def begin_anew(self) -> None:
        with self._opening() as conversation:
            await conversation.begin()

    async def adopt(self, agent_session: str) -> list[Update]:
        with self._opening() as conversation:
            return await conversation.adopt(agent_session)

    async def fork(self, agent_session: str) -> None:
        with self._opening() as conversation:
            await conversation.fork(agent_session)

    async def set(self, wanted: Choices) -> None:
        """Apply all of these settings or none, and remember them for the next process."""
        await Settings(self._connection, self._journal).set(wanted)
        with self._journal.editing() as state:
            state.chosen = settings.remembered(state.settings, state.chosen, wanted)

    async def set_title(self, title: str) -> str:
        """Returns the title as the agent has kept it."""
        params = {"sessionId": self._state.agent_session, "title": title}
        return string(
            (await self._connection.call("session/set_title", params)).get("title"), title
        )

    async def log_in(self, turn: TurnState, method: str) -> None:
        self._intake.turn = turn  # The agent may ask the user to visit an address.
        await self.account.log_in(method)

    async def await_stragglers(self) -> None:
        """Chunks carry no turn id, so those of the last turn must arrive before the next begins."""
        left = self._answered_at + self._config.late_update_wait - time.monotonic()
        if self._intake.turn and left > 0:
            await asyncio.sleep(left)

    def content(
        self, texts: list[str], attachments: list[Attachment]
    ) -> tuple[list[Json], list[str]]:
        """A prompt in the form that this agent takes, and the labels of what could not go."""
        blocks, unsent = attachment_blocks(attachments, self._state, self.quirks)
        return [*map(text_block, texts), *blocks], unsent

    async def prompt(self, turn: TurnState, content: list[Json]) -> str:
        """Returns the stop reason."""
        journal, self._intake.turn = self._journal, turn
        watcher = spawn(self._watch_silence(turn))
        params = {"sessionId": self._state.agent_session, "prompt": content}
        try:
            response = await self._connection.call("session/prompt", params, None)
        except AuthRequiredError:  # A new process will see the new login.
            with journal.editing() as state:
                reasons = (each.stop_reason for each in journal.index.values())
                state.has_context = any(each not in (None, "error") for each in reasons)
            self.stop()
            raise
        finally:
            watcher.cancel()
            if self._deadline:
                self._deadline.cancel()
            self._answered_at = time.monotonic()
            journal.release_held_text(turn.number)
        reported = mapping(response.get("usage")).items()
        if tokens := {key: value for key, value in reported if number(value) is not None}:
            journal.record(turn.number, Usage(tokens))
            with journal.editing() as state:
                state.tokens += tokens.get("totalTokens", 0)
        return string(response.get("stopReason")) or "unknown"

    def cancel(self, turn: TurnState) -> None:
        """Have `prompt` return soon. An agent that does not obey is stopped."""
        self._connection.peer.notify("session/cancel", {"sessionId": self._state.agent_session})
        self._requests.close_all("cancelled", turn)

        def enforce() -> None:
            text = f"{self.name} ignored the cancel and was stopped. The next prompt restarts it."
            self._journal.record(turn.number, Remark(text, "warning"))
            self.stop(grace=0.2)

        if self._deadline:
            self._deadline.cancel()
        self._deadline = asyncio.get_running_loop().call_later(self._config.cancel_timeout, enforce)

    async def close(self) -> None:
        """Tell the agent that the conversation is over, if it wants to know."""
        if self.is_open and self._state.offers("sessionCapabilities", "close"):
            params = {"sessionId": self._state.agent_session}
            with contextlib.suppress(AcpError, TimeoutError):
                async with asyncio.timeout(_CLOSE_SECONDS):
                    await self._connection.call("session/close", params)

    def stop(self, reason: AcpError | None = None, grace: float = 0.5) -> None:
        """End the process. Whatever waits for it fails at once, with `reason`."""
        self._connection.stop(reason, grace)

    def diagnostics(self) -> tuple[str, list[tuple[str, str]]]:
        """Its stderr and the latest protocol lines, masked."""
        return self._connection.stderr_tail(200), self._connection.trace()

    @contextlib.contextmanager
    def _opening(self, required: Collection[str] = ()) -> Iterator[Conversation]:
        """An agent is never left half set up."""
        try:
            yield Conversation(
                self._addon, self._connection, self._intake, self._journal, self._tools, required
            )
            self._addon.require_loaded()
        except BaseException:
            self.stop()
            raise
        self.is_open = self.alive

    def _served(self) -> dict[str, Callable[[Json], object]]:
        """What the agent may send us, by method."""
        asking = Asking(self._addon, self._intake, self._requests, self._tools, self.edits)
        anywhere: dict[str, Callable[[Json], object]] = {
            "session/update": self._update,
            "session/request_permission": asking.permission,
            "elicitation/create": asking.elicit,
            "elicitation/complete": asking.complete,
        }
        if self.launch.spec.remote:
            return anywhere
        return {
            **anywhere,
            "fs/read_text_file": self._files.read,
            "fs/write_text_file": self._files.write,
            "terminal/create": self._terminals.create,
            "terminal/output": lambda params: self._terminals.get(params).output(),
            "terminal/wait_for_exit": lambda params: self._terminals.get(params).wait(),
            "terminal/kill": lambda params: self._terminals.get(params).kill(),
            "terminal/release": self._terminals.release,
        }

    def _update(self, params: Json) -> None:
        if not self._addon.caused(mapping(params.get("update"))):
            self._intake.update(params)

    def _serve(self, method: str, params: Json) -> object:
        if method not in self._methods:
            raise RpcError(METHOD_NOT_FOUND, f"Method not found: {method}")
        return self._methods[method](params)

    def _ended(self) -> None:
        self.is_open = False
        self._requests.close_all("expired")
        self._tools.revoke_token()
        self.gone = asyncio.gather(self._connection.stop(), *self._terminals.release_all())
        self.gone.add_done_callback(lambda _: self._addon.clear())
        self._journal.wake()

    async def _watch_silence(self, turn: TurnState) -> None:
        config, connection, shown = self._config, self._connection, self._journal.shown(turn.number)
        busy_at, version = time.monotonic(), turn.version
        while True:
            await asyncio.sleep(min(1.0, config.silence_notice / 2))
            if self._requests.open or self._tools.busy or turn.version != version:
                busy_at, version = time.monotonic(), turn.version
            quiet = time.monotonic() - max(busy_at, connection.heard_at)
            silence = None
            if quiet >= config.silence_notice:
                silence = Silence(seconds=int(quiet), stderr=connection.stderr_tail())
            if silence != shown.silence:
                shown.silence = silence
                self._journal.signal(turn.number).fire()
            if quiet >= config.silence_timeout:
                self.stop(
                    LimitError(
                        f"{self.name} was silent for {quiet:.0f} s and was stopped. If it needs "
                        f"longer, raise AcpConfig.silence_timeout.\n{connection.stderr_tail()}"
                    )
                )
