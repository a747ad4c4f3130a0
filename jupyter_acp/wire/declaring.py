"""How a command is declared. Its validation, its calls and its HTTP route all follow from that."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar, get_args

import msgspec
from msgspec import NODEFAULT

R = TypeVar("R")
K = TypeVar("K", bound="type[Command[Any]]")

#: Marks a field that only this package's own front ends fill in. HTTP neither shows nor takes it.
LOCAL = msgspec.Meta(extra={"local": True})


@dataclass(frozen=True)
class Declaration:
    name: str
    kind: "type[Command[Any]]"
    result: Any
    #: A method and a path, such as "POST sessions/{id}/stop". `{id}` is the command's first field.
    route: str
    status: int
    #: The field that the whole of the request's body fills, if it is not an object of fields.
    body: str

    def public(self, leave_out: Collection[str] = ()) -> type[msgspec.Struct]:
        """A struct of the fields that anyone may give."""
        fields = [
            (f.name, f.type, f.default if f.default_factory is NODEFAULT else f.default_factory())
            for f in msgspec.structs.fields(self.kind)
            if f.name not in leave_out and LOCAL not in get_args(f.type)
        ]
        name = f"{self.kind.__name__}Fields"
        return msgspec.defstruct(name, fields, kw_only=True, forbid_unknown_fields=True)


class Command(msgspec.Struct, Generic[R], forbid_unknown_fields=True):
    """Something to ask of another process, which answers with an `R`."""

    declared: ClassVar[Declaration]


DECLARED: dict[str, Declaration] = {}


def command(name: str, route: str = "", *, status: int = 0, body: str = "") -> Callable[[K], K]:
    def declare(kind: K) -> K:
        (result,) = get_args(vars(kind)["__orig_bases__"][0])
        usual = 204 if result is type(None) else 200
        kind.declared = DECLARED[name] = Declaration(
            name, kind, result, route, status or usual, body
        )
        return kind

    return declare
