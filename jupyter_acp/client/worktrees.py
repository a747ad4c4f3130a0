"""Copies of a git checkout as it stands, uncommitted work included."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..errors import UsageError

_IDENTITY = {
    f"GIT_{who}_{what}": "jupyter-acp"
    for who in ("AUTHOR", "COMMITTER")
    for what in ("NAME", "EMAIL")
}


def git(folder: Path, *args: str, stdin: bytes = b"", **env: str) -> bytes:
    """Hooks are off: nothing is run from a project's files unasked."""
    command = ["git", "-c", f"core.hooksPath={os.devnull}", "-C", str(folder), *args]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env={**os.environ, **env})
    except FileNotFoundError:
        raise UsageError("Comparing agents needs git, which is not on PATH.") from None
    if done.returncode:
        raise UsageError(f"git {args[0]} failed in {folder}: {os.fsdecode(done.stderr).strip()}")
    return done.stdout


def _line(folder: Path, *args: str, **env: str) -> str:
    return os.fsdecode(git(folder, *args, stdin=b"", **env)).removesuffix("\n")


def root_of(folder: Path) -> Path:
    try:
        return Path(_line(folder, "rev-parse", "--show-toplevel"))
    except UsageError as error:
        raise UsageError(
            f"{error}\nAgents are compared in a git repository: run `git init`."
        ) from None


def snapshot(root: Path) -> str:
    """A tree of all that git does not ignore. The user's index is left alone."""
    with tempfile.TemporaryDirectory() as scratch:
        index, theirs = (
            Path(scratch, "index"),
            root / _line(root, "rev-parse", "--git-path", "index"),
        )
        if theirs.exists():
            shutil.copy2(theirs, index)
        _line(root, "add", "--all", GIT_INDEX_FILE=str(index))
        return _line(root, "write-tree", GIT_INDEX_FILE=str(index))


@contextlib.contextmanager
def worktree(root: Path, tree: str) -> Iterator[Path]:
    head = _line(root, "rev-list", "--max-count=1", "--ignore-missing", "HEAD")
    parent = ["-p", head] if head else []
    commit = _line(
        root, "commit-tree", "--no-gpg-sign", *parent, "-m", "Uncommitted work", tree, **_IDENTITY
    )
    with tempfile.TemporaryDirectory(prefix="jupyter-acp-") as scratch:
        folder = Path(scratch, root.name).resolve()
        git(root, "worktree", "add", "--detach", str(folder), commit)
        try:
            yield folder
        finally:
            git(root, "worktree", "remove", "--force", "--force", str(folder))


def difference(root: Path, old: str, new: str, *form: str) -> bytes:
    return git(root, "diff-tree", "-r", "--no-renames", *form, old, new)


def changed_paths(root: Path, old: str, new: str) -> set[str]:
    return set(os.fsdecode(difference(root, old, new, "--name-only", "-z")).split("\0")) - {""}
