"""What an agent sees of the caller's environment, and which of it is secret."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from jupyter_core.paths import jupyter_runtime_dir

from jupyter_acp.catalog.programs import path_folders, program_name
from jupyter_acp.transcript.spec import AgentSpec

_BASICS = [
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "TMPDIR", "TEMP", "TMP"),
    *("LANG", "LANGUAGE", "LC_*", "XDG_*", "DO_NOT_TRACK"),
    # A login opens a browser, and keeps its result in the desktop's keyring.
    *("DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "DBUS_SESSION_BUS_ADDRESS"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NODE_USE_ENV_PROXY"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA"),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
    # Some interpreters do not start without their libraries' folder.
    "LD_LIBRARY_PATH",
    # Windows
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "OS", "PSMODULEPATH"),
    *("USERPROFILE", "USERNAME", "USERDOMAIN", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA"),
    *("PROGRAMDATA", "PROGRAMFILES*", "PROGRAMW6432", "PROCESSOR_*", "NUMBER_OF_PROCESSORS"),
]
#: With one of these an agent could run code, or answer its own requests, through Jupyter.
_NEVER = re.compile(r"JUPYTER_ACP_HOST$|(JUPYTER|JPY).*(TOKEN|SECRET|PASSWORD|CRYPT_KEY)", re.I)
_SECRET_NAME = re.compile(
    r"(KEY|API_?KEYS|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|AUTH|AUTHORIZATION|COOKIE"
    r"|[_-](PAT|PASS|PWD))([_-]|$)",
    re.I,
)
#: ``TOKEN_FILE`` says where a secret is. Masking it would only garble paths.
_LOCATION_NAME = re.compile(r"[_-](FILE|PATH|DIR|SOCK|URL)$", re.I)
#: ``KEY_COLUMN`` and ``SORT_KEY`` name a thing in the data, which the agent has to see.
_NAMING = re.compile(
    r"[_-](NAME|TYPE|COLUMNS?|COL|FIELD)$|(^|_)(PARTITION|SORT|PRIMARY|FOREIGN|JOIN)_KEY$", re.I
)
_PLAIN_NAME = re.compile(r"[A-Za-z][a-z]*([_/.-][a-z]+)*")
_FIELD_PASSWORD = re.compile(r"(?i)[; ](?:password|pwd|AccountKey|SharedAccessKey)=([^;\s]+)")
_URL_PASSWORD = re.compile(r"^(?:[\w+.:-]+://)?[^\s/:@]*:([^\s/]+)@")
#: Masking a shorter value would hit ordinary words and numbers.
_SHORTEST_SECRET = 6


class Secret(NamedTuple):
    name: str
    value: str


def build(
    spec: AgentSpec, environ: Mapping[str, str], given: Mapping[str, str], python: str
) -> dict[str, str]:
    """The agent's whole environment. ``given`` holds the values that the user spelled out."""
    patterns = [*_BASICS, *spec.forward_env]
    if program_name(spec.command) == "ssh":
        patterns.append("SSH_AUTH_SOCK")
    # Windows ignores the case of names, and proxy variables come in both cases.
    env = {
        name: value
        for name, value in environ.items()
        if any(fnmatchcase(name.upper(), pattern.upper()) for pattern in patterns)
    }
    env |= {name.upper() if os.name == "nt" else name: value for name, value in given.items()}
    env["PATH"] = os.pathsep.join(dict.fromkeys([os.path.dirname(python), *path_folders(env)]))
    return {name: value for name, value in env.items() if not _NEVER.match(name)}


def secrets(variables: Iterable[tuple[str, str]]) -> set[Secret]:
    """The values to mask, each with the name of the variable that holds it."""
    found: set[Secret] = set()
    for name, value in variables:
        values = _FIELD_PASSWORD.findall(value)
        names_a_thing = _NAMING.search(name) and _PLAIN_NAME.fullmatch(value)
        if _SECRET_NAME.search(name) and not (names_a_thing or _is_location(name, value)):
            values += [value, re.sub(r"(?i)^(bearer|basic|token) +", "", value).strip()]
        if url := _URL_PASSWORD.match(value):
            values += [url[1], unquote(url[1])]
        found |= {Secret(name, each) for each in values if len(each) >= _SHORTEST_SECRET}
    return found


def own_secrets() -> set[Secret]:
    """Those in this process's environment now, whether or not any agent is given them."""
    return secrets(os.environ.copy().items())


def server_tokens() -> set[Secret]:
    """Those of the user's running Jupyter servers, which are seldom in any variable."""
    import psutil

    found: set[Secret] = set()
    for path in Path(jupyter_runtime_dir()).glob("jpserver-*.json"):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            if psutil.pid_exists(int(path.stem.removeprefix("jpserver-"))):
                found |= secrets([("token", json.loads(path.read_bytes())["token"])])
    return found


def _is_location(name: str, value: str) -> bool:
    return bool(_LOCATION_NAME.search(name)) or (os.path.isabs(value) and os.path.exists(value))
