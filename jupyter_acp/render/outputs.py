"""The outputs of code, in a notebook's format: for the transcript, and for agents to read."""

from ..transcript.shapes import NotebookCell, Output
from ..transcript.values import Json, mapping
from .content.ansi import strip_ansi

_MAX_TEXT, _MAX_IMAGES = 30_000, 8
_IMAGES = ("image/png", "image/jpeg")


def bounded(text: str, limit: int = _MAX_TEXT) -> str:
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[-half:]}"


def output_text(output: Output) -> str:
    if output["output_type"] == "error":
        return strip_ansi(
            "\n".join(output["traceback"]) or f"{output['ename']}: {output['evalue']}"
        )
    text = output.get("text") or mapping(output.get("data")).get("text/plain", "")
    return strip_ansi("".join(text))


def for_transcript(outputs: list[Output]) -> list[Json]:
    """As the protocol's content blocks, within bounds."""
    blocks: list[Json] = []
    images = 0
    for output in outputs:
        data = mapping(output.get("data"))
        mime = next((each for each in _IMAGES if each in data), None)
        if mime and (images := images + 1) <= _MAX_IMAGES:
            blocks.append({"type": "image", "mimeType": mime, "data": data[mime].strip()})
        elif blocks and blocks[-1]["type"] == "text":
            blocks[-1]["text"].append(output_text(output))
        else:
            blocks.append({"type": "text", "text": [output_text(output)]})
    for block in blocks:
        if block["type"] == "text":
            lines = (each.removesuffix("\n") for each in block["text"])
            block["text"] = bounded("\n".join(lines))
    return blocks


def for_agent(blocks: list[Json]) -> list[Json]:
    """Gemini reads a text that is JSON as a structured result, and fails unless it is an object."""
    labelled = [{**b, "text": f"Output:\n{b['text']}"} if "text" in b else b for b in blocks]
    return labelled or [{"type": "text", "text": "It ran, with no output."}]


def cell_text(cell: NotebookCell, output_limit: int) -> str:
    count = cell.get("execution_count")
    head = f"--- {cell['cell_type']} cell, id {cell.get('id')}" + f", run as [{count}]" * bool(
        count
    )
    shown = "\n".join(map(output_text, cell.get("outputs", []))).strip()
    output = f"\n--- output\n{bounded(shown, output_limit)}" if shown else ""
    return f"{head}\n{''.join(cell['source'])}{output}"
