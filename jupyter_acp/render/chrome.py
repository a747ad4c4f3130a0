"""What surrounds a turn's entries: the prompt above them, the ending and the strip below."""

from datetime import datetime
from itertools import groupby

from ..transcript import settings
from ..transcript.endings import finished
from ..transcript.entries import Notice
from ..transcript.session import SessionState
from ..transcript.settings import Setting
from ..transcript.shapes import Attachment
from ..transcript.turn import TurnState
from ..wire import calls, commands
from ..wire.buttons import SHOWN_SESSION, action
from . import words
from .canvas import Canvas, clipped, exact, icon, note, sends
from .content.escape import escape, image
from .entries import notice_html

STOP_BUTTON = "jp-acp-button jp-acp-stop"
_PICKER_ORDER = ("model", "model_config", "thought_level", "speed", "mode")


def head_html(turn: TurnState, canvas: Canvas, *, prompt: bool, reused: bool) -> str:
    html = ""
    if prompt:
        html += (
            f'<div class="jp-acp-prompt" style="white-space:pre-wrap">{escape(turn.prompt)}</div>'
        )
    if reused or turn.replayed:
        actions = [action("Run again", calls.RunAgain(SHOWN_SESSION, turn.number))]
        if turn.done and turn.code_run:
            rerun = commands.RerunCode(SHOWN_SESSION, turn.number)
            actions.append(action("Run its code in this kernel", rerun))
        again = "".join(map(canvas.button, actions)) * reused
        html += (
            f'<div class="jp-acp-reused">{icon("history")}<span>{origin(turn)}</span>{again}</div>'
        )
    chips = [_chip(each, canvas, f"a{index}") for index, each in enumerate(turn.attachments)]
    return html + (f'<div class="jp-acp-chips">{"".join(chips)}</div>' if chips else "")


def origin(turn: TurnState) -> str:
    if turn.replayed:
        return "Replayed from a file. Nothing was sent."
    when = datetime.fromtimestamp(turn.queued_at).astimezone().strftime("%Y-%m-%d %H:%M %Z")
    gone = " The code that it ran has not run in this kernel." * bool(turn.code_run)
    return f"Sent {when}, and not sent again.{gone}"


def foot_html(turn: TurnState, canvas: Canvas) -> str:
    if turn.error:
        text, _, detail = turn.error["message"].partition("\n")
        return notice_html(Notice(id="foot", level="error", text=text, detail=detail), canvas)
    if turn.silence:
        text = f"{turn.agent} has been silent for {words.duration(turn.silence['seconds'])}."
        tail = turn.silence["stderr"]
        stderr = canvas.fold(
            "stderr", "jp-acp-more", "Its stderr", lambda: canvas.output("se", tail)
        )
        return notice_html(Notice(level="warning", text=text), canvas) + stderr * bool(tail)
    ending = words.ending(turn)
    if turn.stop_reason == "cancelled" or not ending:
        return note(ending) if ending else ""
    return notice_html(Notice(level="warning", text=ending), canvas)


def activity(turn: TurnState, waiting: bool, first_in_line: bool) -> str:
    if waiting:
        return "Waiting for you"
    if turn.done:
        return "Failed" if turn.error else "Done" if finished(turn) else "Stopped"
    if turn.cancel_requested:
        return "Stopping: the agent is still running"
    if turn.started_at is None:
        return "Starting" if first_in_line else "Queued"
    return "Working"


def activity_html(text: str) -> str:
    return f'<span class="jp-acp-is-{text.split()[0].rstrip(":").lower()}">{text}</span>'


def facts(turn: TurnState) -> list[str]:
    """The strip of a turn that is over."""
    return [turn.agent, *turn.settings.values(), *words.meters(turn.usage)]


def elapsed(turn: TurnState) -> list[str]:
    if turn.started_at is None or turn.ended_at is None:
        return []
    return [words.duration(turn.ended_at - turn.started_at)]


def spans(texts: list[str]) -> str:
    return "".join(f"<span>{escape(clipped(text, 80))}</span>" for text in texts)


def stop_button(turn: TurnState, canvas: Canvas) -> str:
    if turn.done:
        return ""
    if turn.cancel_requested:
        return canvas.button(action("End the agent", commands.Stop(SHOWN_SESSION)), STOP_BUTTON)
    return canvas.button(action("Stop", commands.Cancel(SHOWN_SESSION, turn.number)), STOP_BUTTON)


def pickers_html(state: SessionState) -> str:
    def rank(setting: Setting) -> int:
        return (*_PICKER_ORDER, setting["category"]).index(setting["category"])

    return "".join(_picker(each, state.agent.models) for each in sorted(state.settings, key=rank))


def _picker(setting: Setting, models: list[str]) -> str:
    name, marks = (
        escape(clipped(setting["name"], 60)),
        sends(commands.Set(SHOWN_SESSION, setting["id"], "")),  # The page fills in the value.
    )
    if setting["type"] == "boolean":
        checked = " checked" * (setting["value"] is True)
        return f'<label><input type="checkbox"{marks}{checked}> {name}</label>'
    choices = settings.allowed_choices(setting, models)
    if all(each["value"] != setting["value"] for each in choices):
        choices = [{"value": "", "name": settings.label(setting), "group": ""}, *choices]
    groups = []
    for group, members in groupby(choices, key=lambda each: str(each["group"])):
        options = "".join(
            f'<option value="{exact(each["value"])}"'
            f"{' selected' * (each['value'] == setting['value'])}>{escape(each['name'])}</option>"
            for each in members
        )
        groups.append(
            f'<optgroup label="{escape(group)}">{options}</optgroup>' if group else options
        )
    select = f'<select aria-label="{name}" title="{name}"{marks}>{"".join(groups)}</select>'
    # A model's or a mode's name speaks for itself, but "Default" or "Low" does not.
    return select if setting["category"] in ("model", "mode") else f"<label>{name} {select}</label>"


def _chip(attachment: Attachment, canvas: Canvas, key: str) -> str:
    label = escape(attachment["label"])
    if not canvas.private:
        return f'<code class="jp-acp-chip">{label}</code> '

    def body() -> str:
        if "data" in attachment:
            return image(attachment.get("mime", ""), attachment["data"], attachment["label"])
        return canvas.output(f"{key}.o", attachment.get("text", f"A link: {attachment['uri']}"))

    return canvas.fold(key, "jp-acp-chip", label, body)
