"""The widgets themselves."""

import contextlib
import threading
import uuid
from typing import Any

import traitlets
from IPython.core.getipython import get_ipython

from .. import peeking
from ..client.link import default_link
from ..client.reading import TurnReader
from ..client.session import Session, Turn
from ..client.typing_aids import expand, prompt_words
from ..errors import AcpError, LogError
from ..wire import calls, commands
from ..wire.commands import Target
from ..wire.declaring import Command
from ..wire.results import Frame
from .relay import Relay

_SUGGESTIONS = 30


class TurnView(Relay):
    """One turn, live."""

    def __init__(self, turn: TurnReader, *, prompt: bool = False, **traits: Any) -> None:
        target = Target(session=turn.card.id, turn=turn.number, prompt=prompt, reused=turn.reused)
        super().__init__(turn.link, target, **traits)


class Controls(Relay):
    """A session's pickers, usage, status and Stop."""

    def __init__(self, session: Session, **traits: Any) -> None:
        super().__init__(session.link, Target(session=session.id), **traits)


class Pending(Relay):
    """A session's open requests, with their buttons and forms. Empty while there is none."""

    def __init__(self, session: Session, **traits: Any) -> None:
        super().__init__(session.link, Target(session=session.id, turns="requests"), **traits)


class SessionList(Relay):
    """The sessions on this machine. `value` is the id of the one last selected."""

    value = traitlets.Unicode(None, allow_none=True)

    def __init__(self, **traits: Any) -> None:
        link = default_link(peeking.kernel_id(getattr(get_ipython(), "kernel", None)))
        super().__init__(link, Target(), **traits)

    def on_call(self, call: Command[Any]) -> Any:
        if not isinstance(call, calls.Select):
            return super().on_call(call)
        self.value = call.session
        return None


class Conversation(Relay):
    """All of a session's turns, with a prompt box and its controls.

    Observers of `status` and `reply` are called on a background thread.
    """

    status = traitlets.Unicode(read_only=True, help="The session's status.")
    reply = traitlets.Unicode(read_only=True, help="The text of the last turn that ended.")

    def __init__(self, session: Session, **traits: Any) -> None:
        target = Target(session=session.id, turns="all")
        super().__init__(session.link, target, _composer=True, **traits)
        self.session = session
        self._views.add(view := uuid.uuid4().hex)
        self._take(session.link.call(commands.OpenView(view, Target(session=session.id))))
        threading.Thread(target=self._watch, args=[view], name="acp-widget", daemon=True).start()

    def on_call(self, call: Command[Any]) -> Any:
        session = self.session
        match call:
            case calls.Complete(word, first):
                return prompt_words(session.frontend, session, word, first=first)[:_SUGGESTIONS]
            case calls.SubmitText(text):
                found = expand(session.frontend, text, session.cwd)
                attached, hints = found.attachments, found.hints
                session.send(
                    commands.Submit(session.id, text=text, attachments=attached, hints=hints)
                )
                return None
        return super().on_call(call)

    def _watch(self, view: str) -> None:
        with contextlib.suppress(AcpError):
            while not (frame := self._link.call(commands.NextFrame(view))).closed:
                self._take(frame)

    def _take(self, frame: Frame) -> None:
        if frame.answered:
            with contextlib.suppress(LogError):  # Its true text is not known.
                self.set_trait("reply", Turn(self.session, frame.answered).text)
        self.set_trait("status", frame.status)
