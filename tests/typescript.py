"""Writes `labextension/src/wire.ts` from Python's declarations: `python -m tests.typescript`."""

import json
from pathlib import Path

from msgspec import inspect

from jupyter_acp._version import WIRE_VERSION
from jupyter_acp.transcript.masks import MASK
from jupyter_acp.wire import calls, commands, results  # noqa: F401
from jupyter_acp.wire.declaring import DECLARED

TARGET = Path(__file__).parents[1] / "labextension/src/wire.ts"
#: Types that the page uses apart from any command.
ALSO = [results.Marker, results.AgentCard]
PLAIN = {
    inspect.StrType: "string",
    inspect.IntType: "number",
    inspect.FloatType: "number",
    inspect.BoolType: "boolean",
    inspect.NoneType: "null",
    inspect.AnyType: "unknown",
    inspect.CustomType: "unknown",
}


class Writer:
    def __init__(self):
        self.named = {}

    def type(self, info, *, sent):
        """In what is `sent`, a field that has a default may be left out."""
        match info:
            case inspect.Metadata():
                return self.type(info.type, sent=sent)
            case inspect.UnionType():
                return " | ".join(dict.fromkeys(self.type(t, sent=sent) for t in info.types))
            case inspect.LiteralType():
                return " | ".join(f"'{value}'" for value in info.values)
            case inspect.ListType():
                return f"Array<{self.type(info.item_type, sent=sent)}>"
            case inspect.TupleType():
                return f"[{', '.join(self.type(t, sent=sent) for t in info.item_types)}]"
            case inspect.DictType():
                return f"Record<string, {self.type(info.value_type, sent=sent)}>"
            case inspect.StructType() | inspect.DataclassType() | inspect.TypedDictType():
                name = info.cls.__name__
                if name not in self.named:
                    partial = sent or isinstance(info, inspect.TypedDictType)
                    self.named[name] = self.fields(info.fields, partial=partial, sent=sent)
                return name
        return PLAIN[type(info)]

    def fields(self, fields, *, partial, sent):
        return [
            f"{quoted(f.encode_name)}{'?' * (partial and not f.required)}: "
            f"{self.type(f.type, sent=sent)}"
            for f in fields
        ]


def quoted(name):
    return name if name.isidentifier() else f"'{name}'"


def source():
    """Only the commands that the page's code names are written."""
    code = "".join(p.read_text() for p in TARGET.parent.rglob("*.ts") if p != TARGET)
    writer, rows = Writer(), []
    for name, declared in sorted(DECLARED.items()):
        if f"'{name}'" in code:
            fields = inspect.type_info(declared.kind).fields
            ours = [f for f in fields if not getattr(f.type, "extra", None)]
            params = "; ".join(writer.fields(ours, partial=True, sent=True))
            params = f"{{ {params} }}" if params else "Record<string, never>"
            result = writer.type(inspect.type_info(declared.result), sent=False)
            result = "void" if result == "null" else result
            rows.append(f"  '{name}': {{\n    params: {params};\n    result: {result};\n  }};\n")
    for kind in ALSO:
        writer.type(inspect.type_info(kind), sent=False)
    types = (
        f"\nexport type {name} = {{\n" + "".join(f"  {field};\n" for field in fields) + "};\n"
        for name, fields in sorted(writer.named.items())
    )
    return (
        "// Generated from jupyter_acp/wire by `python -m tests.typescript`. Do not edit.\n\n"
        f"export const WIRE_VERSION = {WIRE_VERSION};\n"
        f"export const MASK = {json.dumps(MASK, ensure_ascii=False)};\n\n"
        f"export interface Commands {{\n{''.join(rows)}}}\n{''.join(types)}"
    )


if __name__ == "__main__":
    TARGET.write_text(source())
