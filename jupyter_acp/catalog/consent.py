"""The user's yes to what a folder would loosen or run: asking for it, and remembering it."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from jupyter_core.paths import jupyter_data_dir

from jupyter_acp.catalog.folders.scanning import Finding, digest_of, scan
from jupyter_acp.catalog.folders.sources import SOURCES
from jupyter_acp.catalog.launch import Launch
from jupyter_acp.errors import UsageError
from jupyter_acp.storage import replace_file

_LONGEST_LINE = 400
_MOST_LINES = 20
#: The message is saved with the notebook, and settings often hold keys.
_SECRET = re.compile(
    r"""((?:key|token|secret|password|authorization)["']?[:=, ]+["']?(?:bearer |basic )?)"""
    r"\w[\w.+/=~-]{5,}|(://[^\s/:@]*:)[\w.%+~!-]+(?=@)",
    re.IGNORECASE,
)


def unagreed(launch: Launch) -> list[Finding]:
    """What the agent would now take from its folders without the user's yes."""
    if not launch.must_ask or launch.spec.id not in SOURCES:
        return []
    return [
        finding
        for finding in dict.fromkeys(_findings(launch))
        if finding not in launch.agreed and not os.path.exists(_record(finding))
    ]


def require_agreed(*launches: Launch) -> None:
    refusals = [
        f"{launch.spec.name} would take these from the folder {_harmless(launch.cwd)}. They can "
        f"switch asking off or run code, and you have not agreed to them as they now are:\n"
        f"{describe(findings)}\n"
        for launch in launches
        if (findings := unagreed(launch))
    ]
    if refusals:
        raise UsageError(
            f"{''.join(refusals)}If you trust them, start that agent in that folder once with "
            "--trust-folder (trust_folder=True in Python). Your yes is remembered for exactly "
            "this content, and the agent still asks about all else. Or use --trust to run it as "
            "it is shipped."
        )


def remember(findings: Iterable[Finding]) -> None:
    """One file for each, so that two hosts need no lock."""
    for finding in findings:
        replace_file(_record(finding), os.fsencode(finding.path) + b"\n", secret=True)


def describe(findings: Iterable[Finding]) -> str:
    by_file: dict[str, list[str]] = {}
    for finding in findings:
        by_file.setdefault(finding.path, []).append(finding.text)
    lines = []
    for path, texts in by_file.items():
        lines += [f"  {_harmless(path)}", *(f"    {_line(text)}" for text in texts[:_MOST_LINES])]
        if more := texts[_MOST_LINES:]:
            lines.append(f"    and {len(more)} more: read the file")
    return "\n".join(lines)


def _findings(launch: Launch) -> Iterable[Finding]:
    spec = launch.spec
    if spec.remote:
        text = "is on another machine, where its settings cannot be checked"
        yield Finding(launch.cwd, text, digest_of(spec.command, spec.args, launch.cwd))
        return
    homes = [launch.env[name] for name in ("HOME", "USERPROFILE") if launch.env.get(name)]
    for folder in (".", *spec.extra_folders):
        path = os.path.join(launch.cwd, os.path.expanduser(folder))
        yield from scan(SOURCES[spec.id], path, homes or [os.path.expanduser("~")])


def _record(finding: Finding) -> Path:
    return Path(jupyter_data_dir(), "acp", "trusted-folders", finding.digest)


def _line(text: str) -> str:
    start = _harmless(_SECRET.sub(r"\1\2…", text[:_LONGEST_LINE]))
    more = len(text) - _LONGEST_LINE
    return f"{start}… and {more} more characters: read the file" if more > 0 else start


def _harmless(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
