"""Where a caller is. An agent starts as it would from there, whichever process is the host."""

import os
import sys
import tempfile

from msgspec import Struct

from ..catalog import agent_file_path
from ..errors import UsageError


class Place(Struct):
    """What sessions started from here belong to."""

    #: A notebook or, where none is known, a folder.
    owner: str
    #: Set for an unattended run, which takes up no session but its own.
    run: str | None = None


class Origin(Struct, kw_only=True):
    place: Place
    variables: dict[str, str]
    folder: str
    python: str
    prefix: str
    temporary_folder: str
    agent_file: str
    #: Names the process whose variables an agent may be offered.
    kernel: str | None = None
    #: Whether a page with our lab extension is running the cell.
    lab: bool = False

    def __repr__(self) -> str:
        return f"<Origin {self.folder}>"  # The variables hold secrets.


def this_process(
    place: Place, folder: str = "", kernel: str | None = None, lab: bool = False
) -> Origin:
    return Origin(
        place=place,
        variables=dict(os.environ),
        folder=folder or working_folder(),
        python=sys.executable,
        prefix=sys.prefix,
        temporary_folder=tempfile.gettempdir(),
        agent_file=str(agent_file_path()),
        kernel=kernel,
        lab=lab,
    )


def working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise UsageError("The working folder has been deleted. Change to another.") from None
