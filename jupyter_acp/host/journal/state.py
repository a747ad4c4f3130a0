"""A session's state in its three forms: true, shown and stored."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, get_type_hints

import msgspec

from ...errors import LogError
from ...transcript.session import SessionState, no_options
from .masking import Masker, shown

#: Fields by name, as plain JSON.
Patch = dict[str, Any]
_TYPES = get_type_hints(SessionState)
#: The first is the log's name, and the second is counted in it.
_NOT_LOGGED = ("id", "turn_count")
#: A session is found by these before any secret is known, so they are stored as they are.
_IDENTITY = ("name", "owner", "run", "cwd", "agent_session", "kernel", "env_names")


class StateKeeper:
    def __init__(self, session_id: str, mask: Masker, write: Callable[[Patch], None]) -> None:
        self.true, self.shown = SessionState(session_id), SessionState(session_id)
        self._mask, self._write = mask, write
        self._saved = {k: v for k, v in vars(self.true).items() if k not in _NOT_LOGGED}
        #: The stored form of each field that has a mask in it.
        self._sealed: Patch = {}
        self._tentative = False

    def load(self, stored: Patch) -> None:
        """`stored` is all of a log's patches, merged."""
        stored = {name: value for name, value in stored.items() if name in self._saved}
        true = self._mask.restore(stored)
        self._saved |= _typed(true)
        vars(self.true).update(self._saved)
        vars(self.shown).update(_typed(shown(stored)))
        self._sealed = {name: value for name, value in stored.items() if value != true[name]}

    def restore(self) -> None:
        """Put secrets that have become known back into the true state."""
        for name, value in _typed(self._mask.restore(self._sealed)).items():
            if getattr(self.true, name) is self._saved[name]:
                setattr(self.true, name, value)
            self._saved[name] = value

    def save(self) -> None:
        now = vars(self.true)
        changed = {
            k: now[k] for k, old in self._saved.items() if now[k] is not old and now[k] != old
        }
        if self._tentative or not changed:
            return
        plain = msgspec.to_builtins(changed)
        stored = {k: v if k in _IDENTITY else self._mask.seal(v) for k, v in plain.items()}
        sealed = {name: value for name, value in stored.items() if value != plain[name]}
        self._saved |= changed
        self._sealed = {k: v for k, v in self._sealed.items() if k not in changed} | sealed
        vars(self.shown).update(changed | _typed(shown(sealed)))
        self._write(stored)

    @contextlib.contextmanager
    def tentatively(self) -> Iterator[None]:
        self._tentative = True
        try:
            yield
        except BaseException:
            vars(self.true).update(self._saved)
            raise
        finally:
            self._tentative = False
        self.save()


def _typed(fields: Patch) -> Patch:
    try:
        if "options" in fields:  # A delegate's log may lack some.
            fields = {**fields, "options": no_options() | fields["options"]}
        return {name: msgspec.convert(value, _TYPES[name]) for name, value in fields.items()}
    except (msgspec.ValidationError, TypeError) as error:
        raise LogError(f"A session's log is damaged ({error}). Delete the session.") from None
