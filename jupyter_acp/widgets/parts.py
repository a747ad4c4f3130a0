"""The widgets themselves."""

import contextlib
import threading
import uuid
from typing import Any

import traitlets
from IPython.core.getipython import get_ipython

from ..client.session import Session
from ..client.turn import Turn
from ..errors import AcpError
from ..kernel import references
from ..kernel.completion import prompt_words
from ..kernel.state import state_of
from ..transcript.values import Json
from .relay import Relay


class TurnView(Relay):
    """One turn, live."""

    def __init__(self, turn: Turn, *, prompt: bool = False, **traits: Any) -> None:
        target = {**turn.address, "prompt": prompt, "reused": turn.reused}
        super().__init__(turn.session.link, target, **traits)


class Controls(Relay):
    """A session's pickers, usage, status and Stop."""

    def __init__(self, session: Session, **traits: Any) -> None:
        super().__init__(session.link, {"session": session.id}, **traits)


class Pending(Relay):
    """A session's open requests, with their buttons and forms. Empty while there is none."""

    def __init__(self, session: Session, **traits: Any) -> None:
        super().__init__(session.link, {"session": session.id, "turns": "requests"}, **traits)


class SessionList(Relay):
    """The sessions on this machine. `value` is the id of the one last selected."""

    value = traitlets.Unicode(None, allow_none=True)

    def __init__(self, **traits: Any) -> None:
        super().__init__(state_of(get_ipython()).frontend.link, {}, **traits)

    def on_request(self, method: str, params: Json) -> None:
        self.value = params["session"]


class Conversation(Relay):
    """All of a session's turns, with a prompt box and its controls.

    Observers of `status` and `reply` are called on a background thread.
    """

    status = traitlets.Unicode(read_only=True, help="The session's status.")
    reply = traitlets.Unicode(read_only=True, help="The text of the last turn that ended.")

    def __init__(self, session: Session, **traits: Any) -> None:
        target = {"session": session.id, "turns": "all"}
        super().__init__(session.link, target, _composer=True, **traits)
        self.session = session
        self._views.add(view := uuid.uuid4().hex)
        self._take(session.call("view.open", view=view))
        threading.Thread(target=self._watch, args=[view], name="acp-widget", daemon=True).start()

    def on_request(self, method: str, params: Json) -> Any:
        state, session = state_of(get_ipython()), self.session
        if method == "widget.complete":
            return prompt_words(state, session, params["word"], first=params["first"])[:30]
        attachments, hints = references.expand(state, params["text"], session.cwd)
        session.submit_prepared(
            {"text": params["text"], "attachments": attachments, "hints": hints}
        )
        return None

    def _watch(self, view: str) -> None:
        with contextlib.suppress(AcpError):
            while not (frame := self._link.call("view.next", view=view)).get("closed"):
                self._take(frame)

    def _take(self, frame: Json) -> None:
        if frame["answered"]:
            self.set_trait("reply", Turn(self.session, frame["answered"]).text)
        self.set_trait("status", frame["status"])
