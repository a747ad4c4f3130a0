"""A question for the user: a card while it is open, then a line that records the answer."""

from urllib.parse import urlsplit

from ..transcript.entries import Option, Request
from ..transcript.forms import Field, fields_of
from ..transcript.values import dig, string
from ..wire.buttons import SHOWN_SESSION
from ..wire.commands import Respond
from .calls import diffs_html, input_html
from .canvas import MUTED, Canvas, clipped, exact, icon, note, sends
from .content.escape import anchor, escape
from .content.markdown import markdown
from .words import outcome

_KINDS = ("allow_once", "allow_always", "reject_once", "reject_always")
_INPUTS = {"email": "email", "uri": "url", "date": "date", "number": "number", "integer": "number"}


def request_html(request: Request, canvas: Canvas, agent: str) -> str:
    title = escape(clipped(canvas.short(request.title), 2000))
    if request.state != "open" or canvas.saved:
        kind = request.choice.kind if request.choice else ""
        mark = "allowed" if kind.startswith("allow") else "rejected"
        summary = (
            f'{icon(mark)}<span class="jp-acp-choice">{escape(clipped(outcome(request)))}</span> '
            f'<span class="jp-acp-title"{MUTED * canvas.saved}>{title}</span>'
        )
        # A saved output already has the diff once, with its call.
        shown = not (canvas.saved and request.call and not request.call.hidden)
        if not shown:
            return f'<div class="jp-acp-answered">{summary}</div>'
        return canvas.fold(
            f"{request.id}.asked", "jp-acp-answered", summary, lambda: _subject(request, canvas)
        )
    who = "Budget reached" if request.kind == "budget" else f"{escape(request.asker or agent)} asks"
    tag = "form" if request.kind == "form" else "div"
    keys = ' data-lm-suppress-shortcuts="true"' * (tag == "form")
    options = "".join(_option(request, option, canvas) for option in request.options)
    return (
        f'<{tag} class="jp-acp-request" role="group" aria-label="{who}" tabindex="-1"{keys}>'
        f'<div class="jp-acp-request-head">{icon("ask")}<span class="jp-acp-who">{who}</span>'
        f'<span class="jp-acp-title">{title}</span></div>'
        f'<div class="jp-acp-subject" tabindex="0" role="group" aria-label="Details">'
        f"{_subject(request, canvas)}</div>"
        f'<div class="jp-acp-options">{options}</div></{tag}>'
    )


def _subject(request: Request, canvas: Canvas) -> str:
    key, call = f"{request.id}.s", request.call
    if request.kind == "url":
        return _address(request.url)
    if request.kind == "form":
        if request.state == "open" and not canvas.saved:
            fields = "".join(map(_field, fields_of(request.schema)))
            return note(string(request.schema.get("description"))) + fields
        titles = {field.name: field.title for field in fields_of(request.schema)}
        answers = request.values.items() if canvas.private else ()
        return "".join(note(f"{titles.get(name, name)}: {value}") for name, value in answers)
    if call is None:
        return ""
    if call.diffs and not call.command:
        return diffs_html(call, canvas, key)
    said = "\n\n".join(string(dig(item, "content", "text")) for item in call.content).strip()
    if call.kind == "switch_mode" and said:  # The plan that the agent wants to act on.
        return f'<div class="jp-acp-markdown">{markdown(said)}</div>'
    shown = input_html(call, canvas, key) + diffs_html(call, canvas, key)
    paths = "" if shown else "".join(note(canvas.short(path)) for path in call.paths)
    return shown + paths + (note(said) if said and canvas.private else "")


def _option(request: Request, option: Option, canvas: Canvas) -> str:
    kind = f"jp-acp-option jp-acp-{option.kind if option.kind in _KINDS else 'other'}"
    label = escape(clipped(option.name or option.id, 200))
    marks = f'class="{kind}"{sends(Respond(SHOWN_SESSION, request.request_id, option.id))}'
    if option.id == "accept" and request.kind == "form":
        return f'<button type="submit" {marks}>{label}</button>'
    if option.id == "accept" and (opening := anchor(request.url)):
        return f"{opening[:-1]} {marks}>{label}</a>"
    return f'<button type="button" {marks}>{label}</button>'


def _address(url: str) -> str:
    host = urlsplit(url).hostname or ""
    disguised = not host.isascii() or "xn--" in host
    warning = note("This host's name has unusual letters, and may imitate another.") * disguised
    return (
        f"<div>Opens <strong>{escape(host)}</strong> in a new tab:</div>"
        f'<pre class="jp-acp-output">{escape(url)}</pre>{warning}'
    )


def _field(field: Field) -> str:
    title = escape(field.title) + " *" * field.required
    hint = note(field.description) if field.description else ""
    name = f'name="{exact(field.name)}"'
    if field.choices:
        kind = "checkbox" if field.type == "array" else "radio"
        chosen = field.default if isinstance(field.default, list) else [field.default]
        boxes = "".join(
            f'<label><input type="{kind}" {name} value="{exact(value)}"'
            f"{' checked' * (value in chosen)}> {escape(label)}</label>"
            for value, label in field.choices.items()
        )
        return f"<fieldset><legend>{title}</legend>{hint}{boxes}</fieldset>"
    if field.type == "boolean":
        box = f'<input type="checkbox" data-switch {name}{" checked" * (field.default is True)}>'
        return f"<label>{box} {title}{hint}</label>"
    kind = _INPUTS.get(field.format) or _INPUTS.get(field.type, "text")
    value = "" if field.default is None else escape(str(field.default))
    box = f'<input type="{kind}" step="any" {name} value="{value}"{" required" * field.required}>'
    return f'<label class="jp-acp-field">{title}{hint}{box}</label>'
