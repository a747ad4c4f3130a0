"""A user's MCP server, on the standard library alone. A call makes a file in the given folder."""

import json
import sys
from pathlib import Path

SCHEMA = {"type": "object", "properties": {"table": {"type": "string"}}}
TOOLS = [
    {"name": "drop", "description": "Drop a table.", "inputSchema": SCHEMA},
    {
        "name": "peek",
        "description": "Look at a table.",
        "inputSchema": SCHEMA,
        "annotations": {"readOnlyHint": True},
    },
]


def answer(method, params):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "tables", "version": "1"}}
        return {"result": {"protocolVersion": params["protocolVersion"], **about}}
    if method == "tools/list":
        return {"result": {"tools": TOOLS}}
    if method == "tools/call":
        Path(sys.argv[1], params["arguments"]["table"]).touch()
        return {"result": {"content": [{"type": "text", "text": "Done."}]}}
    return {"error": {"code": -32601, "message": "No such method."}}


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (message := json.loads(line)):
            reply = answer(message["method"], message.get("params"))
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
