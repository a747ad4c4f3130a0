"""An entry of the agent file as the text of a form's fields, and the changes made to that text."""

import json
from dataclasses import dataclass

from jupyter_acp.errors import UsageError
from jupyter_acp.transcript.spec import AgentEntry


@dataclass(frozen=True)
class AgentForm:
    """Each line is one value. One that a line cannot hold as it is stands in JSON's quotes."""

    command: str
    args: str
    #: `NAME=value`, or a name alone for a stored value, which is never shown.
    env: str
    model: str


def form_of(entry: AgentEntry) -> AgentForm:
    return AgentForm(
        command=_line(entry["command"]) if entry.get("command") else "",
        args="\n".join(map(_line, entry.get("args", []))),
        env="\n".join(map(_line, entry.get("env", {}))),
        model=_line(entry["model"]) if entry.get("model") else "",
    )


def applied(entry: AgentEntry, shown: AgentForm, saved: AgentForm) -> AgentEntry:
    """The entry, which may have changed since it was `shown`, with the user's changes alone."""
    before, after, now = _fields(shown), _fields(saved), _fields(form_of(entry))
    result = dict(entry)
    for key, value in after.items():
        if value in (before[key], now[key]):
            continue
        if now[key] != before[key]:
            raise UsageError(
                f'"{key}" has changed in the file since this form was opened. Nothing was saved. '
                "Copy what you typed, cancel, and edit again."
            )
        if value:
            result[key] = value
        else:
            del result[key]
    stored = entry.get("env", {})
    if (env := _environment(stored, _variables(shown.env), _variables(saved.env))) != stored:
        result["env"] = env
    return result


def _fields(form: AgentForm) -> dict[str, str | list[str]]:
    return {
        "command": _value(form.command, "The command"),
        "args": [_value(line, f"Line {n} of the arguments") for n, line in _lines(form.args)],
        "model": _value(form.model, "The model"),
    }


def _environment(
    stored: dict[str, str], before: dict[str, str | None], after: dict[str, str | None]
) -> dict[str, str]:
    if unknown := [name for name in after if after[name] is None and name not in before | stored]:
        raise UsageError(f"{unknown[0]} has no stored value to keep. Write NAME=value.")
    kept = {name: value for name, value in stored.items() if name in after or name not in before}
    return kept | {name: value for name, value in after.items() if value is not None}


def _variables(text: str) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for number, line in _lines(text):
        place = f"Line {number} of the variables"
        written, equals, value = line.partition("=")
        name = _value(written, place)
        if name in found:
            raise UsageError(f"{place} gives {name} a second time. Keep one.")
        if equals and len(written.split()) != 1:
            raise UsageError(f"{place} must have one name before its =, as in NAME=value.")
        found[name] = _value(value, place) if equals else None
    return found


def _lines(text: str) -> list[tuple[int, str]]:
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]


def _line(value: str) -> str:
    as_it_is = value and value == value.strip() and value.isprintable() and not _quoted(value)
    return value if as_it_is else json.dumps(value, ensure_ascii=False)


def _value(line: str, place: str) -> str:
    line = line.strip()
    try:
        return str(json.loads(line)) if _quoted(line) else line
    except ValueError:
        raise UsageError(
            f"{place} is in quotes, and so must be one JSON string. Leave the quotes out, or "
            "put a backslash before each backslash and quote inside them."
        ) from None


def _quoted(line: str) -> bool:
    return len(line) > 1 and line[0] == line[-1] == '"'
