"""Reads a command line well enough for rules: strictly to allow it, and loosely to deny it."""

import os
import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase

#: Anything with which a shell would run, redirect or expand to more than the words show.
_COMPOUND = re.compile(r"[;&|<>`$(){}\n\r]")
_SEPARATOR = re.compile(r"[;&|`(){}\n\r]")
_WORD = re.compile(r">+|[^\s<>$]+")
_QUOTED = re.compile(r"""(?=(["'])(.{1,300}?)\1)""")
_SHORT_FLAGS = re.compile(r"-[A-Za-z]+")
_REMOVING = ("rm", "rmdir", "unlink", "shred", "mv", "trash")
_CHANGING = (*_REMOVING, "tee", "truncate", "touch", "chmod", "chown", "dd", "patch")
#: These change the last file that they name, and those of the next line do so under `-i`.
_COPYING = ("cp", "mv", "ln", "rsync", "install")
_EDITING_IN_PLACE = ("sed", "perl")


def simple_words(command: str) -> list[str]:
    """Its words, or none unless it is one simple command."""
    try:
        return [] if _COMPOUND.search(command) else shlex.split(command)
    except ValueError:
        return []


def is_exactly(wanted: list[str], command: str) -> bool:
    """A last `*` stands for any further words, or none."""
    words = simple_words(command)
    while wanted and wanted[-1] == "*":
        wanted, words = wanted[:-1], words[: max(1, len(wanted) - 1)]
    if not wanted:
        return bool(words)
    return len(words) == len(wanted) and all(map(fnmatchcase, words, wanted))


def may_run(wanted: list[str], command: str) -> bool:
    """Whether any part of the line looks like that command, whatever options it adds or moves."""
    program, *rest = wanted
    return any(
        _has_arguments([each for each in rest if each != "*"], words[start + 1 :])
        for words in _parts(command)
        for start, word in enumerate(words)
        if fnmatchcase(word, program) or fnmatchcase(os.path.basename(word), program)
    )


def files_named(command: str) -> Iterator[tuple[str, str]]:
    """Each word that may be a file, with what is done to it: "read", "edit" or "delete"."""
    quoted = [(text.partition(" ")[0], text) for _, text in _QUOTED.findall(command) if " " in text]
    for words in _parts(command):
        programs = {os.path.basename(word) for word in words}
        kind = "read"
        if programs & set(_REMOVING) or "-delete" in words:
            kind = "delete"
        elif programs & set(_CHANGING) or (
            programs & set(_EDITING_IN_PLACE) and any(_has_flag("-i", [word]) for word in words)
        ):
            kind = "edit"
        spaced = [text for first, text in quoted if first in words]
        for before, word in zip(["", *words], words, strict=False):
            written = before.startswith(">") or (word is words[-1] and programs & set(_COPYING))
            yield word.rpartition("=")[2], "edit" if written else kind
        yield from ((text, kind) for text in spaced)


def _parts(command: str) -> list[list[str]]:
    """The words of each command in the line, and in any quoted line inside it."""
    bare = re.sub(r"""\\\n|['"\\]""", "", command)
    return [_WORD.findall(part) for part in _SEPARATOR.split(bare)]


def _has_arguments(wanted: list[str], words: list[str]) -> bool:
    """Flags may stand anywhere. The first other word may follow only flags and their values."""
    named = [each for each in wanted if not each.startswith("-")]
    if not all(_has_flag(each, words) for each in wanted if each.startswith("-")):
        return False
    for index, word in enumerate(words if named else ()):
        if fnmatchcase(word, named[0]):
            later = iter(words[index + 1 :])
            return all(any(fnmatchcase(w, each) for w in later) for each in named[1:])
        if not (word.startswith("-") or (index and words[index - 1].startswith("-"))):
            return False
    return not named


def _has_flag(flag: str, words: list[str]) -> bool:
    if any(fnmatchcase(word, flag) or word.startswith(f"{flag}=") for word in words):
        return True
    letters = "".join(found[0] for word in words if (found := _SHORT_FLAGS.match(word)))
    return bool(_SHORT_FLAGS.fullmatch(flag)) and set(flag) <= set(letters)
