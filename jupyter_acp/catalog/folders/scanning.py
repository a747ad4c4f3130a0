"""Finds all that an agent would load from a folder and that needs a yes. It only reads."""

import hashlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from jupyter_acp.catalog.folders.parsing import Part, risky_parts
from jupyter_acp.catalog.folders.sources import Source
from jupyter_acp.catalog.programs import which

_MOST_FILES = 20_000
_MOST_BYTES = 1_000_000
_SCRIPT = re.compile(r"\.((ba|z)?sh|py|[cm]?[jt]s|rb|pl|php|lua|r|jl|ps1|bat|cmd)$", re.IGNORECASE)
_PATH_WORD = re.compile(r"[\w./@+-]+")
_QUOTED = re.compile(r"""(?<=["'])[\w./@+ -]+(?=\\?["'])""")


@dataclass(frozen=True)
class Finding:
    path: str
    text: str
    #: Of its place, its content, and the scripts that it names.
    digest: str
    #: Set for a rule that the agent may have written down for the user.
    saved_rule: str | None = None


def digest_of(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()


def scan(sources: list[Source], folder: str, homes: Collection[str]) -> Iterator[Finding]:
    """What lies directly in one of the ``homes`` is the user's own."""
    cwd = Path(os.path.realpath(folder))
    upward = [cwd, *cwd.parents]
    root = next((each for each in upward if os.path.lexists(each / ".git")), upward[-1])
    main = _main_checkout(root)
    own = {Path(os.path.realpath(home)) for home in homes}
    # In a worktree some agents read the main checkout's settings too.
    within = [*upward[: upward.index(root) + 1], main]
    for source in sources:
        bases = [*within, *(upward if source.above_repository else ())]
        bases += _subfolders_with(source, cwd) if source.in_subfolders else ()
        for base in dict.fromkeys(each for each in bases if each not in own):
            # A yes holds for the same content in every worktree of a repository.
            place = main / base.relative_to(root) if base.is_relative_to(root) else base
            yield from _findings(source, base, place, cwd)


def _subfolders_with(source: Source, cwd: Path) -> list[Path]:
    """Git knows what a clone has brought. Walking a folder of data could take minutes."""
    name, git = source.path.partition("/")[0], which("git", os.environ, sys.executable)
    if git is None:
        return []
    command = [git, "-c", "core.fsmonitor=", "-C", str(cwd), "ls-files", "-z"]
    listed = subprocess.run([*command, f"*/{name}", f"*/{name}/*"], capture_output=True).stdout
    paths = (Path(each) for each in os.fsdecode(listed).split("\0") if each)
    return [
        cwd / each.parent for path in paths for each in (path, *path.parents) if each.name == name
    ]


def _main_checkout(root: Path) -> Path:
    """Anyone can write a ``.git`` file, so the repository must name the worktree in return."""
    try:
        entry = root / _read(root / ".git").removeprefix("gitdir:").strip()
        named = entry / _read(entry / "gitdir").strip()
        repository = entry.resolve().parent.parent
        if named.resolve() == root / ".git" and repository.name == ".git":
            return repository.parent
    except (OSError, ValueError, RuntimeError):
        pass
    return root


def _findings(source: Source, base: Path, place: Path, cwd: Path) -> Iterator[Finding]:
    start, _, glob = source.path.partition("/**/")
    if not os.path.exists(top := base / start):
        return
    if not glob and top.is_dir():  # No agent reads it then. `.env` is often a virtual environment.
        return

    def finding(path: Path, part: Part, scripts: Iterable[Path] = ()) -> Finding:
        contents = sorted((os.path.relpath(each, base), _hash(each)) for each in scripts)
        digest = digest_of(place / path.relative_to(base), part.content, contents)
        return Finding(str(path), part.text, digest, part.rule if source.keeps_answers else None)

    files = _below(top, glob) if glob else [top]
    if files is None:
        yield finding(top, Part("has too many files to check", ""))
    elif source.form == "code" and files:
        names = ", ".join(os.path.relpath(each, top if glob else base) for each in files)
        yield finding(top, Part(f"loads {names}", ""), _with_named_scripts(files, base, cwd))
    else:
        for path in files:
            try:
                parts = risky_parts(source, _read(path))
            except (OSError, ValueError):
                parts = [Part("cannot be read, so it could hold anything", _hash(path))]
            for part in parts:
                # A rule that allows `python train.py` is meant to outlast changes to train.py.
                named = () if part.rule else _scripts_in(part.content, path, base, cwd)
                yield finding(path, part, _with_named_scripts(named, base, cwd))


def _below(top: Path, glob: str) -> list[Path] | None:
    """None if there are too many to look at. Links are followed, as agents follow them."""
    found, seen, count = [], {os.path.realpath(top)}, 0
    for folder, folders, names in os.walk(top, followlinks=True):
        if (count := count + len(folders) + len(names)) > _MOST_FILES:
            return None
        found += [Path(folder, name) for name in names if fnmatchcase(name.lower(), glob)]
        real = {os.path.realpath(os.path.join(folder, name)): name for name in sorted(folders)}
        folders[:] = [n for path, n in real.items() if path not in seen and n != "__pycache__"]
        seen.update(real)
    return sorted(found)


def _with_named_scripts(files: Iterable[Path], base: Path, cwd: Path) -> set[Path]:
    """The files, the project's scripts that they name, those that these name, and so on."""
    found, waiting = set(), list(files)
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            try:
                waiting += _scripts_in(_read(path), path, base, cwd)
            except (OSError, ValueError):
                continue
    return found


def _scripts_in(text: str, file: Path, base: Path, cwd: Path) -> Iterator[Path]:
    """Data files do not count, or a hook that keeps a log would need a yes after each run."""
    for word in {*_PATH_WORD.findall(text), *_QUOTED.findall(text)}:
        # What comes before the first slash may be a variable that stands for the project.
        for name in {word, word.partition("/")[2]} - {""}:
            for folder in {base, cwd, file.parent}:
                path = os.path.normpath(os.path.join(folder, name))
                if os.path.isfile(path) and Path(path).is_relative_to(base) and _is_script(path):
                    yield Path(path)


def _is_script(path: str) -> bool:
    # Some disks mark every file as executable, so that says nothing.
    try:
        with open(path, "rb") as file:
            return bool(_SCRIPT.search(path)) or file.read(4).startswith((b"#!", b"\x7fELF"))
    except OSError:
        return False


def _read(path: Path) -> str:
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:  # A pipe would block for ever.
        raise ValueError("not a small, regular file")
    return path.read_text("utf-8-sig", "surrogateescape")


def _hash(path: Path) -> str:
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""
