"""Which paths a rule's pattern covers: narrowly to allow, and widely to deny."""

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from itertools import islice
from pathlib import Path

from jupyter_core.paths import jupyter_config_dir, jupyter_data_dir, jupyter_runtime_dir
from pathspec import GitIgnoreSpec

from ...catalog import folder_settings_patterns

#: What grants rights, or is run later without anyone asking, in gitignore's terms.
_GUARDED = (
    *(".git", ".hg", ".githooks", ".husky", ".pre-commit-config.yaml", ".gitconfig"),
    *(".github", ".gitlab-ci.yml", ".circleci", ".devcontainer", ".vscode", ".idea", ".zed"),
    *(".envrc", ".bash*", ".zsh*", ".zprofile", ".zlogin", ".profile", ".Rprofile", ".condarc"),
    *(".npmrc", ".ssh", ".aws", ".config", ".local", "LaunchAgents"),
    *(".jupyter", ".ipython", "jupyter_*config.*", "ipython_*config.*", "acp_agents.json"),
    *("site-packages", "sitecustomize.py", "usercustomize.py", "**/bin/activate*", ".venv"),
    ".claude.json",
    *(each.rstrip("/") for each in folder_settings_patterns()),
)
#: How many files behind one wildcard, or in one folder, are looked at. Data can be endless.
_MOST_FILES = 1000


class Folders:
    """A session's folders. Relative paths start at the first."""

    def __init__(self, folders: list[str]) -> None:
        self._cwd, self._written = folders[0], [Path(each) for each in folders]
        self._real = [each.resolve() for each in self._written]

    def holds(self, path: str) -> bool:
        return any(map(self._spellings(path)[-1].is_relative_to, self._real))

    def is_guarded(self, path: str) -> bool:
        ours = (jupyter_config_dir(), jupyter_data_dir(), jupyter_runtime_dir())
        real = self._spellings(path)[-1]
        return any(real.is_relative_to(Path(each).resolve()) for each in ours) or any(
            map(_matcher(*_GUARDED).match_file, self._relative(path))
        )

    def matches(self, pattern: str, path: str) -> bool:
        """The glob's fixed start is resolved like the path, so `..` and links mislead nobody."""
        base, rest = self._split(pattern)
        target = self._spellings(path)[-1]
        return target.is_relative_to(base) and _glob(
            rest or ("**",), target.relative_to(base).parts
        )

    def may_match(self, pattern: str, path: str, *, with_contents: bool) -> bool:
        """As git would ignore it, under any spelling. A folder may count `with_contents`."""
        if with_contents and self._split(pattern)[0].is_relative_to(self._spellings(path)[-1]):
            return True
        ignoring = _matcher(re.sub(r"^[!#]", r"\\\g<0>", pattern.removeprefix("./").rstrip("/\\")))
        if self.matches(pattern, path) or any(map(ignoring.match_file, self._relative(path))):
            return True
        top = self._spellings(path)[-1]
        walk = os.walk(top) if with_contents else ()
        below = (os.path.join(at, name) for at, folders, files in walk for name in folders + files)
        return any(
            self.may_match(pattern, each, with_contents=False)
            for each in islice(below, _MOST_FILES)
        )

    def expand(self, word: str, places: list[str]) -> Iterator[str]:
        """The files that a wildcard stands for, in any of those folders."""
        for place in dict.fromkeys(places):
            if re.search(r"[*?[]", word) and "\0" not in place + word:
                found = glob.iglob(word, root_dir=os.path.join(self._cwd, place))
                yield from (os.path.join(place, each) for each in islice(found, _MOST_FILES))

    def may_hold(self, pattern: str, path: str) -> bool:
        """Whether `path`, or any file that could lie below it, may match."""
        anywhere = "/" not in pattern.removeprefix("./").rstrip("/")
        real, base = self._spellings(path)[-1], self._split(pattern)[0]
        inside = real.is_dir() and (anywhere or real.is_relative_to(base))
        return inside or self.may_match(pattern, path, with_contents=True)

    def _split(self, pattern: str) -> tuple[Path, tuple[str, ...]]:
        parts = Path(os.path.expanduser(pattern)).parts
        fixed = next((i for i, part in enumerate(parts) if re.search(r"[*?[]", part)), len(parts))
        return Path(self._cwd, *parts[:fixed]).resolve(), parts[fixed:]

    def _spellings(self, path: str) -> tuple[Path, Path]:
        """As it is written, and with links resolved."""
        full = os.path.join(self._cwd, os.path.expanduser(path.replace("\0", "")))
        return Path(os.path.normpath(full)), Path(os.path.realpath(full))

    def _relative(self, path: str) -> Iterator[str]:
        """From each folder that holds it or, outside them all, from the root. Case is dropped."""
        for full, folders in zip(self._spellings(path), (self._written, self._real), strict=True):
            holders = [each for each in folders if full.is_relative_to(each)] or [Path(full.anchor)]
            yield from (full.relative_to(each).as_posix().lower() for each in holders)


@cache
def _matcher(*patterns: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(each.lower() for each in patterns)


def _glob(pattern: tuple[str, ...], parts: tuple[str, ...]) -> bool:
    if not pattern:
        return not parts
    if pattern[0] == "**":
        return any(_glob(pattern[1:], parts[skip:]) for skip in range(len(parts) + 1))
    return bool(parts) and fnmatchcase(parts[0], pattern[0]) and _glob(pattern[1:], parts[1:])
