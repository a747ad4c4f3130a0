"""A turn as streamed text, with numbered questions."""

import sys
from typing import TextIO

from ..errors import UsageError
from ..render.content.ansi import strip_ansi
from ..render.text import clean, painted_diffs, subject_text
from ..transcript.forms import Field, fields_of
from .reading import TurnReader
from .request import Request
from .watching import Watcher


class TerminalWatcher(Watcher):
    def __init__(
        self, *, show: bool, attended: bool, stream: TextIO | None = None, colour: bool = False
    ) -> None:
        self.form, self.attended = "text" if show else "quiet", attended
        self.shows_notices = show
        self._stream = stream or sys.stdout
        self._colour = colour or self._stream.isatty()

    def show(self, text: str) -> None:
        if text:
            self._stream.write(text if self._colour else strip_ansi(text))
            self._stream.flush()

    def ask(self, turn: TurnReader, request: Request) -> None:
        lines = [f"{turn.agent} asks: {request.title}", request.url]
        if request.tool_call:
            lines.append(subject_text(request.tool_call, turn.card.cwd))
        self.show("\n" + painted_diffs(clean("\n".join(filter(None, lines)))) + "\n")
        while any(each.id == request.id for each in turn.questions()):
            try:
                self._answer(request)
            except UsageError as error:
                self.show(f"{clean(str(error))}\n")
            except EOFError:
                turn.leave_unattended()

    def _answer(self, request: Request) -> None:
        (option,) = self._choose({o.id: o.name for o in request.options}, several=False) or [""]
        if not option:
            raise UsageError("Type the number of an option.")
        filled = request.kind == "form" and option == "accept"
        answers = {f.name: self._field(f) for f in fields_of(request.schema)} if filled else {}
        request.respond(option, {name: value for name, value in answers.items() if value})

    def _field(self, field: Field) -> str | list[str]:
        self.show(clean(f"{field.title}{' (required)' * field.required} {field.description}\n"))
        if not field.choices:
            return self._read("> ")
        chosen = self._choose(field.choices, several=field.type == "array")
        return chosen if field.type == "array" else "".join(chosen)

    def _choose(self, labels: dict[str, str], *, several: bool) -> list[str]:
        numbered = {str(number): key for number, key in enumerate(labels, 1)}
        for number, key in numbered.items():
            self.show(f"  {number}. {clean(' '.join(labels[key].split()))}\n")
        typed = self._read(f"Choose 1-{len(labels)}: ").replace(",", " ").split()
        if not set(typed) <= set(numbered) or (len(typed) > 1 and not several):
            raise UsageError(f"Type a number from 1 to {len(labels)}.")
        return [numbered[number] for number in typed]

    def _read(self, prompt: str) -> str:
        if self._stream is sys.stdout:
            return input(prompt)
        self.show(prompt)
        return input()
