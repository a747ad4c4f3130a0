"""Text and files as attachments, and the `@` names in a prompt that call for them."""

import base64
import mimetypes
import re
from pathlib import Path
from urllib.parse import quote

from .errors import UsageError
from .render.outputs import bounded
from .transcript.shapes import Attachment

_MAX_FILE_TEXT, _MAX_MEDIA = 200_000, 5 << 20
_MEDIA = ("image/png", "image/jpeg", "image/gif", "image/webp", "audio/mpeg", "audio/x-wav")
_CODE = re.compile(
    r"^[ \t]*(`{3,}|~{3,})[^`\n]*\n.*?(?:^[ \t]*\1|\Z)|(?<!`)(`+)(?!`)(?:(?!\n\n).)+?(?<!`)\2(?!`)",
    re.DOTALL | re.MULTILINE,
)
_DECORATORS = re.compile(r"(?:^[ \t]*@[^\n]*\n)+(?=[ \t]*(?:async def|def|class) )", re.MULTILINE)
_MENTION = re.compile(r"""(?<![A-Za-z0-9_@/\\.+%-])@(?:"([^"\n]+)"|([\w~./\\][\w~./\\:+-]*))""")


def mentioned(text: str) -> list[str]:
    """Each name once, without its `@`. Those in code do not count."""
    if "@" not in text:
        return []
    matches = _MENTION.finditer(_DECORATORS.sub("", _CODE.sub(" ", text)))
    return list(dict.fromkeys(filter(None, (m[1] or m[2].rstrip(".:-+") for m in matches))))


def labelled(label: str) -> Attachment:
    """The start of an attachment whose content lies in no file."""
    return {"label": label, "uri": f"jupyter://context/{quote(label.removeprefix('@'))}"}


def of_text(label: str, text: str) -> Attachment:
    return {**labelled(label), "text": bounded(text)}


def of_file(label: str, path: Path) -> Attachment:
    """A folder, or a file that is large or not text, goes as a link for the agent to follow."""
    link = Attachment(label=label, uri=path.as_uri())
    mime = mimetypes.guess_type(path)[0] or "text/plain"
    try:
        size = path.stat().st_size
        if path.is_file() and mime in _MEDIA and size <= _MAX_MEDIA:
            return {**link, "mime": mime, "data": base64.b64encode(path.read_bytes()).decode()}
        if path.is_file() and size <= _MAX_FILE_TEXT:
            return {**link, "mime": mime, "text": path.read_text("utf-8-sig")}
    except UnicodeDecodeError:
        return link
    except OSError as error:
        raise UsageError(f"{path} cannot be attached: {error.strerror}.") from error
    return link
