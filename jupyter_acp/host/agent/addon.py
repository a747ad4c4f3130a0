"""What one process is told so that it asks, and the proof that its add-on has loaded."""

import contextlib
import copy
import json
import tempfile
import uuid
from fnmatch import fnmatchcase
from pathlib import Path

from ...catalog import Launch, codex, reading
from ...catalog.asking import needs_trust
from ...storage import replace_file
from ...transcript.entries import ToolCall
from ...transcript.values import Json
from ..requests.rules import READING_KINDS


class Addon:
    """The add-on makes a file once it is in force. Not every agent passes on what it prints."""

    def __init__(self, launch: Launch, unreadable: list[str]) -> None:
        self.launch, self._spec = launch, launch.spec
        self._barrier = reading.barrier(launch, unreadable)
        self._policy = _temporary(".toml")
        self._awaited = launch.must_ask and launch.spec.ask_addon is not None
        spec = launch.spec
        self._defines_servers = (
            launch.must_ask and spec.quirks.believes_read_only_hints and not spec.remote
        )
        self._asks_to_read = self._awaited and bool(unreadable)
        self._receipt: Path | None = None
        #: Globs of the files that the agent would ask about without us. The receipt lists them.
        self._asked_anyway: list[str] = []

    @property
    def meta(self) -> Json:
        """For the `_meta` of each conversation."""
        meta = copy.deepcopy(self._spec.quirks.asking_meta) if self.launch.must_ask else {}
        if self._barrier.settings:
            meta["claudeCode"]["options"]["settings"] |= self._barrier.settings
        return meta

    def arguments(self) -> list[str]:
        if not self._barrier.policy:
            return self._barrier.arguments
        replace_file(self._policy, self._barrier.policy.encode(), secret=True)
        return [*self._barrier.arguments, str(self._policy)]

    def variables(self) -> dict[str, str]:
        launch = self.launch
        if self._defines_servers:
            return codex.asking_about_mcp(launch.env, launch.mcp_servers)
        if not self._awaited:
            return {}
        self._receipt = _temporary()
        return {
            "JUPYTER_ACP_RECEIPT": str(self._receipt),
            "JUPYTER_ACP_SERVERS": json.dumps([each["name"] for each in launch.mcp_servers]),
            "JUPYTER_ACP_READS": "1" * self._asks_to_read,
        }

    def caused(self, update: Json) -> bool:
        """Whether the update is only a side effect of those variables, and not for the user."""
        launch = self.launch
        return self._defines_servers and codex.is_false_alarm(
            update, launch.env, launch.mcp_servers
        )

    def asks_for_the_rules(self, call: ToolCall) -> bool:
        """Whether it is a read that is asked about only so that a deny rule can stop it."""
        if not self._asks_to_read or call.kind not in READING_KINDS:
            return False
        paths = call.paths or ["."] * (call.kind == "search")
        wary = (fnmatchcase(path, f"*{glob}") for path in paths for glob in self._asked_anyway)
        return bool(paths) and not any(wary)

    def require_loaded(self) -> None:
        """Call this whenever a conversation has opened, before any prompt."""
        if not self._awaited:
            return
        if not (self._receipt and self._receipt.exists()):
            raise needs_trust(
                self._spec,
                "the add-on that makes it ask did not load. That happens when its command "
                f"({self._spec.command}) is a wrapper or a container that does not pass on the "
                "environment, or hides this machine's files",
            )
        self._asked_anyway = self._receipt.read_text("utf-8").splitlines()
        self._awaited = self._spec.quirks.process_per_conversation
        self.clear()

    def clear(self) -> None:
        for path in filter(None, [self._receipt, self._policy]):
            with contextlib.suppress(OSError):
                path.unlink()


def _temporary(suffix: str = "") -> Path:
    return Path(tempfile.gettempdir(), f"jupyter-acp-{uuid.uuid4().hex}{suffix}")
