"""Reads a command line well enough for rules: strictly to allow it, and loosely to deny it."""

import os
import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import pairwise

#: Anything with which a shell would run, redirect or expand to more than the words show.
_COMPOUND = re.compile(r"[;&|<>`$(){}\n\r]")
_SEPARATOR = re.compile(r"[;&|`(){}\n\r]")
_WORD = re.compile(r">+|[^\s<>$]+")
_QUOTED = re.compile(r"""(?=(["'])(.{1,300}?)\1)""")
#: What is one word to a shell, though it has spaces or brackets in it.
_GROUP = re.compile(r""""[^"]*"|'[^']*'|`[^`]*`|\$\([^()]*\)|\$\{[^{}]*\}|\\ """)
_KNOWN_FOLDER = re.compile(r"\$\{?(HOME|PWD)\b\}?|\$\(pwd\)")
#: As in `2>&1` and `2>/dev/null`. The number is no argument.
_DESCRIPTOR = re.compile(r"(?<!\S)\d?>&[\d-]|(?<!\S)\d(?=>)")
_SYNONYMS = {"--recursive": "-r", "--force": "-f", "--in-place": "-i"}
_SHORT_FLAGS = re.compile(r"-[A-Za-z]+")
_REMOVING = ("rm", "rmdir", "unlink", "shred", "mv", "trash", "gzip", "bzip2", "xz")
_CHANGING = (*_REMOVING, "tee", "truncate", "touch", "chmod", "chown", "dd", "patch")
#: These change the last file that they name, and those of the next line do so under `-i`.
_COPYING = ("cp", "mv", "ln", "rsync")
_EDITING_IN_PLACE = ("sed", "perl")
#: With one of these a compressor leaves its input.
_KEEPING = ("-c", "-k", "-l", "-t", "--stdout", "--keep")
#: Only for these is a wildcard taken to read files. Elsewhere it may be a product, or SQL.
_SHOWING = {"cat", "head", "tail", "less", "more", "zcat", "strings", "base64", "cp", "scp"}
_OUTPUT_FLAGS = ("-o", "-O", "--output")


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
        for words in [*_parts(command), *_parts(_GROUP.sub(_as_one_word, command))]
        for start, word in enumerate(words)
        if any(fnmatchcase(name, program) for name in _names(word))
    )


def folders_entered(command: str) -> Iterator[str]:
    """Where each `cd` in the line leads."""
    for words in _parts(_GROUP.sub(_as_one_word, _with_folders(command))):
        for before, word in pairwise(words):
            if before in ("cd", "pushd"):
                yield word.replace("\0", " ")


def files_named(command: str) -> Iterator[tuple[str, str, bool]]:
    """Each word that may be a file, what is done to it ("read", "edit" or "delete"), and whether
    a wildcard in it stands for files."""
    command = _DESCRIPTOR.sub("", _with_folders(command))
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
        if programs & {"gzip", "bzip2", "xz"} and any(_has_flag(f, words) for f in _KEEPING):
            kind = "read"
        end = next((i for i, word in enumerate(words) if word.startswith(">")), len(words))
        copies = programs & set(_COPYING) or words[:1] == ["install"]
        spaced = [text for first, text in quoted if first in words]
        for index, (before, word) in enumerate(zip(["", *words], words, strict=False)):
            written = before.startswith(">") or bool(copies and index == end - 1)
            written |= bool(programs & {"curl", "wget", "sort"}) and before in _OUTPUT_FLAGS
            # Also as in `HEAD:a.csv` and `read_csv('a.csv', sep=';')`.
            name = word.rpartition("=")[2]
            for each in {name, name.rpartition(":")[2], name.partition(",")[0]}:
                yield each, "edit" if written else kind, kind != "read" or bool(programs & _SHOWING)
        yield from ((text, kind, False) for text in spaced)


def _with_folders(command: str) -> str:
    return _KNOWN_FOLDER.sub(lambda found: "~" if found[1] == "HOME" else ".", command)


def _as_one_word(group: re.Match[str]) -> str:
    return re.sub(r"[^\w./~* -]", "", group[0]).replace(" ", "\0") or "\0"


def _names(program: str) -> set[str]:
    """`pip3` is `pip`, and `/usr/bin/python3.12` is `python3` and `python`."""
    name = os.path.basename(program)
    return {program, name, re.sub(r"\.\d+$", "", name), re.sub(r"\d+\.\d+$|(?<=\D)[23]$", "", name)}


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
    flag = _SYNONYMS.get(flag, flag)
    words = [_SYNONYMS.get(word.partition("=")[0], word) for word in words]
    letters = "".join(found[0] for word in words if (found := _SHORT_FLAGS.match(word)))
    return bool(_SHORT_FLAGS.fullmatch(flag)) and set(flag.replace("R", "r")) <= set(
        letters.replace("R", "r")
    )
