"""The tools as agents are told of them."""

from ...transcript.values import Json

SERVER_NAME = "jupyter"
CELL_TOOLS = ("insert_cell", "edit_cell", "run_cell")


def _tool(
    description: str, required: list[str], *, read_only: bool = False, **fields: Json
) -> Json:
    schema = {"type": "object", "properties": fields, "required": required}
    return {
        "description": description,
        "inputSchema": schema,
        "annotations": {"readOnlyHint": read_only},
    }


def _text(description: str, *choices: str) -> Json:
    return {
        "type": "string",
        "description": description,
        **({"enum": [*choices]} if choices else {}),
    }


_CELL_ID = _text("The cell's id, from read_notebook or insert_cell.")

TOOLS = {
    "list_variables": _tool(
        "List the variables in the user's live Jupyter kernel: names, types and shapes.",
        [],
        read_only=True,
    ),
    "run_python": _tool(
        "Run Python in the user's live Jupyter kernel, with their variables. Returns what it "
        "prints, its last expression, errors and plots. Top-level await and magics work. Changes "
        "to variables last, so copy data before altering it.",
        ["code"],
        code=_text("The code to run."),
    ),
    "read_notebook": _tool(
        "Read the user's notebook: each cell's id, source and outputs.", [], read_only=True
    ),
    "insert_cell": _tool(
        "Add a cell to the user's notebook, without running it. Returns its id. Cells go below "
        "the user's prompt, in the order in which you add them.",
        ["source"],
        source=_text("The cell's text."),
        cell_type=_text("code by default.", "code", "markdown"),
        after=_text("The id of a cell to put it under instead."),
    ),
    "edit_cell": _tool(
        "Replace a cell's source. Use this, and never a file edit, on the open notebook.",
        ["cell_id", "source"],
        cell_id=_CELL_ID,
        source=_text("The cell's whole new text."),
    ),
    "run_cell": _tool(
        "Run a code cell in the live kernel. Its outputs appear in the notebook and are returned.",
        ["cell_id"],
        cell_id=_CELL_ID,
    ),
    "acp_runner": _tool(
        "Hand work to another coding agent. `list` names the runners. `start` begins a "
        "conversation with one, and `message` goes on with it; both return its reply, or the "
        "status `running` or `waiting`, after which you call `status` to wait some more. Its "
        "permission requests go to the user: `respond` can only reject one. `close` ends it.",
        ["action"],
        action=_text("What to do.", "list", "start", "message", "status", "respond", "close"),
        runner=_text("For start: a runner's name. Otherwise: the id that start returned."),
        message=_text("For start and message: the prompt. The runner sees nothing else."),
        cwd=_text("For start: a folder inside your own."),
        option_id=_text("For respond: the exact id of one of the request's options."),
    ),
}


def instructions(offered: list[str]) -> str:
    parts = []
    if "run_python" in offered:
        parts.append(
            "The user works in a Jupyter notebook whose kernel holds live data that may exist in "
            "no file. Inspect it with list_variables and run_python, not with a new Python process."
        )
        if absent := [name for name in ("read_notebook", *CELL_TOOLS) if name not in offered]:
            parts.append(f"This front end lacks {', '.join(absent)}. Put new cells in your reply.")
    return " ".join(parts)
