"""The user's modules that the kernel has imported, and reloading those that an agent edited."""

import importlib
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType

from IPython.core.interactiveshell import InteractiveShell


def stamps(folder: str) -> dict[str, tuple[int, int]]:
    """The time and size of each imported module's file, for the modules in `folder`."""
    found, inside = {}, folder + os.sep
    for name, module in list(sys.modules.items()):
        if not issubclass(type(module), ModuleType):
            continue
        # Not getattr, which would make a lazy module load.
        file = object.__getattribute__(module, "__dict__").get("__file__")
        mine = isinstance(file, str) and file.startswith(inside) and file.endswith(".py")
        if file and mine and "site-packages" not in file and os.path.exists(file):
            status = os.stat(file)
            found[name] = (status.st_mtime_ns, status.st_size)
    return found


def changed(folder: str, before: dict[str, tuple[int, int]]) -> list[str]:
    return [name for name, stamp in stamps(folder).items() if before.get(name, stamp) != stamp]


def reload(shell: InteractiveShell, names: list[str]) -> None:
    """Also points names made by `from module import name` at the new definitions."""
    homes = [shell.user_ns, *(vars(sys.modules[name]) for name in stamps(os.getcwd()))]
    for name in names:
        module = sys.modules[name]
        old = {
            id(v): (key, v)
            for key, v in vars(module).items()
            if getattr(v, "__module__", None) == name
        }
        # Bytecode is checked by the second, so it would hide a quick edit of the same length.
        Path(importlib.util.cache_from_source(str(module.__file__))).unlink(missing_ok=True)
        importlib.reload(module)
        for home in homes:
            for key, value in list(home.items()):
                if id(value) in old and callable(value) and hasattr(module, old[id(value)][0]):
                    home[key] = getattr(module, old[id(value)][0])
