"""One agent process and the protocol conversation with it."""

import asyncio
import signal
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from ...catalog.redaction import hide
from ...config import AcpConfig
from ...errors import AcpError, AgentError, AuthRequiredError, LimitError
from ...loop import spawn
from ...rpc import AUTH_REQUIRED, Handler, Peer, RpcError, encode
from ...transcript.masks import MASK
from ...transcript.values import Json, dig, mapping, mappings, string
from ..journal.masking import Masker
from .framing import Framer, Trace, trace_line
from .launcher import Launcher

_STDERR_BYTES, _STDERR_LINES = 1 << 16, 20


class Connection:
    def __init__(
        self,
        launcher: Launcher,
        config: AcpConfig,
        mask: Masker,
        handle: Handler,
        on_end: Callable[[], None],
    ) -> None:
        self._config, self._mask, self._on_end = config, mask, on_end
        self.spec = launcher.launch.spec
        self.name = self.spec.name
        self.hello: Json = {}
        self.heard_at = time.monotonic()
        self._trace: Trace = deque(maxlen=500)
        self._stderr = b""
        self._limit = self.spec.stdio_buffer_limit_bytes or config.max_record_bytes
        self._framer = Framer(self._limit, self._trace)
        self._inbox: deque[Json] = deque()
        self._paused = False
        self._stopping: asyncio.Task[None] | None = None
        self.peer = Peer(self._send, handle)
        try:
            self._process = launcher.agent(self._read_stdout, self._read_stderr)
        except (OSError, ValueError) as error:
            raise AgentError(
                f"{self.name} could not be started: {error}. Check its command and folder."
            ) from error
        self.pid = self._process.pid
        self._process.exited.add_done_callback(lambda exited: self._exited(exited.result()))

    @property
    def alive(self) -> bool:
        return self._stopping is None

    async def call(self, method: str, params: Json, limit: str | None = "request_timeout") -> Json:
        """Send a request. `limit` names the setting that bounds the wait."""
        seconds = getattr(self._config, limit) if limit else None
        try:
            async with asyncio.timeout(seconds):
                return mapping(await self.peer.request(method, params))
        except TimeoutError:
            raise LimitError(
                f"{self.name} did not answer {method} within {seconds:g} s. If it needs longer, "
                f"raise AcpConfig.{limit}.{self._stderr_note()}"
            ) from None
        except RpcError as error:
            raise self._explain(method, error) from None

    def stop(self, reason: AcpError | None = None, grace: float = 0.5) -> asyncio.Task[None]:
        """End the process. Every request in flight fails at once, with `reason`."""
        if self._stopping is None:
            self._stopping = spawn(self._process.stop(grace))
            self.peer.close(reason or AgentError(f"{self.name} was stopped."))
            self._on_end()
        return self._stopping

    def stderr_tail(self, lines: int = _STDERR_LINES) -> str:
        text = self._mask.hide(self._stderr.decode(errors="replace"))[-_STDERR_BYTES // 2 :]
        return "\n".join(line[:500] for line in text.strip().splitlines()[-lines:])

    def trace(self) -> list[tuple[str, str]]:
        lines = ((source, line.decode(errors="replace")) for source, line in list(self._trace))
        return [(source, self._mask.hide_cut(line).rstrip()) for source, line in lines]

    def _send(self, message: Json) -> None:
        data = encode(message)
        # `%acp log` prints into a notebook, where no stored variable or header may end up.
        has_values = dig(message, "params", "mcpServers")
        trace_line(self._trace, "client", encode(hide(message, blank=MASK)) if has_values else data)
        self._process.write(data)

    def _read_stdout(self, data: bytes) -> Callable[[], object] | None:
        if not data:  # The exit, which says more, usually follows at once.
            closed = AgentError(f"{self.name} closed its output. Prompt again to restart it.")
            return lambda: asyncio.get_running_loop().call_later(2, self.stop, closed)
        self.heard_at = time.monotonic()
        messages = self._framer.feed(data)
        if not messages and not self._framer.overflowed:
            return None
        return partial(self._deliver, _coalesced(messages))

    def _read_stderr(self, data: bytes) -> None:
        self._stderr = (self._stderr + data)[-_STDERR_BYTES:]

    def _deliver(self, messages: list[Json]) -> None:
        self._inbox += messages
        while self._inbox and not self._paused and self.alive:
            self.peer.receive(message := self._inbox.popleft())
            if "method" not in message:
                # Whoever awaits this response must run before the updates that follow it.
                self._paused = True
                asyncio.get_running_loop().call_soon(self._resume)
        if self._framer.overflowed and not self._inbox:
            self.stop(
                LimitError(
                    f"{self.name} sent a record of more than {self._limit:,} bytes and was "
                    "stopped. Raise AcpConfig.max_record_bytes, or stdio_buffer_limit_bytes in "
                    "the agent file."
                ),
                grace=0,
            )

    def _resume(self) -> None:
        self._paused = False
        self._deliver([])

    def _exited(self, code: int) -> None:
        how = f"exited with code {code}"
        if code < 0:
            how = f"was killed by signal {-code} ({signal.strsignal(-code)})"
        advice = "The next prompt restarts it." if self.hello else "Check its command and set-up."
        self.stop(AgentError(f"{self.name} {how}. {advice}{self._stderr_note()}"))

    def _stderr_note(self) -> str:
        return f"\nIts last output on stderr:\n{tail}" if (tail := self.stderr_tail()) else ""

    def _explain(self, method: str, error: RpcError) -> AcpError:
        detail: Any = dig(error.data, "details") or dig(error.data, "message") or error.data
        said = f"{error}: {detail}" if isinstance(detail, str) and detail else str(error)
        said = self._mask.hide(said.rstrip("."))
        if error.code != AUTH_REQUIRED:
            return RpcError(error.code, f"{self.name} failed at {method}: {said} ({error.code}).")
        methods = ", ".join(string(m.get("id")) for m in mappings(self.hello.get("authMethods")))
        ways = [f"Run `%acp login` (methods: {methods})." if methods else "", self.spec.login]
        advice = " ".join(filter(None, ways)) or "Log in with the agent's own command."
        return AuthRequiredError(f"{self.name} needs a login: {said}. {advice}")


def _coalesced(messages: list[Json]) -> list[Json]:
    """Join text chunks that arrived together and differ in nothing but their text."""
    joined: list[Json] = []
    runs: list[tuple[Json, list[str]]] = []
    for message in messages:
        content = dig(message, "params", "update", "content")
        if not isinstance(content, dict) or not isinstance(text := content.get("text"), str):
            joined.append(message)
            continue
        content["text"] = None
        if runs and message == joined[-1] and "id" not in message:
            runs[-1][1].append(text)
        else:
            joined.append(message)
            runs.append((content, [text]))
    for content, texts in runs:
        content["text"] = "".join(texts)
    return joined
