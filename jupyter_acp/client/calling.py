"""Any command by its name, for the front ends that only pass commands on: HTTP and the CLI."""

from typing import Any

import msgspec

from ..wire import commands
from ..wire.declaring import Declaration
from . import opening
from .frontend import Frontend
from .link import Link


def addressed(
    frontend: Frontend, declared: Declaration, fields: dict[str, Any]
) -> tuple[Link, dict[str, Any]]:
    """The host to send it to, and its fields with all that a handle would have filled in.

    `session` may be a name, or the start of an id.
    """
    link, fields = frontend.link, dict(fields)
    if issubclass(declared.kind, commands.OnSession):
        find = opening.attach if issubclass(declared.kind, commands.OnAgent) else opening.handle
        session = find(frontend, fields["session"])
        link, fields["session"] = session.link, session.id
    for name, make in (("origin", frontend.origin), ("place", frontend.place)):
        if name in declared.kind.__struct_fields__:
            fields[name] = msgspec.to_builtins(make())
    return link, fields
