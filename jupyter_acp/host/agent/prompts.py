"""A prompt's attachments, in the richest form that the agent accepts."""

from ...transcript.session import SessionState
from ...transcript.shapes import Attachment
from ...transcript.spec import Quirks
from ...transcript.values import Json, text_block


def attachment_blocks(
    attachments: list[Attachment], state: SessionState, quirks: Quirks
) -> tuple[list[Json], list[str]]:
    """The content blocks, and the labels of the attachments that could not go."""
    blocks: list[Json] = []
    unsent: list[str] = []
    has_image = any("data" in each for each in attachments)
    text_only = quirks.images_need_plain_text and has_image
    for each in attachments:
        label, uri, mime = each["label"], each["uri"], each.get("mime", "text/plain")
        if "data" in each:
            kind = mime.partition("/")[0]
            if kind in ("image", "audio") and state.offers("promptCapabilities", kind):
                blocks.append({"type": kind, "mimeType": mime, "data": each["data"]})
            else:
                unsent.append(label)
        elif "text" not in each:
            link = {"type": "resource_link", "uri": uri, "name": label}
            if state.agent.remote and uri.startswith("file:"):
                unsent.append(label)
            else:
                blocks.append(text_block(f"\n{label} is at {uri}") if text_only else link)
        elif state.offers("promptCapabilities", "embeddedContext") and not text_only:
            resource = {"uri": uri, "mimeType": mime, "text": each["text"]}
            blocks.append({"type": "resource", "resource": resource})
        else:
            blocks.append(text_block(f"\n<context name={label!r}>\n{each['text']}\n</context>"))
    return blocks, unsent
