"""A prompt and its attachments, in the richest form that the agent accepts."""

from ..transcript.session import SessionState
from ..transcript.turn import TurnState
from ..transcript.values import Json
from .conversation import text_block


def prompt_blocks(turn: TurnState, text: str, state: SessionState) -> tuple[list[Json], list[str]]:
    """The content blocks, and the labels of the attachments that could not go."""
    blocks, unsent = [text_block(text)], []
    images = [each for each in turn.attachments if "data" in each]
    # Gemini drops a prompt's images when it also holds a resource or a link.
    text_only = bool(images) and state.offers("promptCapabilities", "image")
    for each in turn.attachments:
        label, uri, mime = each["label"], each["uri"], each.get("mime", "text/plain")
        if "data" in each:
            kind = mime.partition("/")[0]
            if kind in ("image", "audio") and state.offers("promptCapabilities", kind):
                blocks.append({"type": kind, "mimeType": mime, "data": each["data"]})
            else:
                unsent.append(label)
        elif "text" not in each:
            link = {"type": "resource_link", "uri": uri, "name": label}
            if state.agent["remote"] and uri.startswith("file:"):
                unsent.append(label)
            else:
                blocks.append(text_block(f"\n{label} is at {uri}") if text_only else link)
        elif state.offers("promptCapabilities", "embeddedContext") and not text_only:
            resource = {"uri": uri, "mimeType": mime, "text": each["text"]}
            blocks.append({"type": "resource", "resource": resource})
        else:
            blocks.append(text_block(f"\n<context name={label!r}>\n{each['text']}\n</context>"))
    return blocks, unsent
