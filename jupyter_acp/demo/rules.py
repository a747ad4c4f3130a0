"""The rules that stand in for a model: each line of a prompt that fits one becomes a step."""

import ast
import csv
import json
import re
from collections.abc import Awaitable, Callable, Sequence

from ..errors import AcpError
from ..transcript.values import Json, dig, string
from .actions import Conversation, Stopped
from .answers import typed_answer

Step = Callable[..., Awaitable[str]]
_RULES: list[tuple[re.Pattern[str], str, Step]] = []
_FILE = r"@?(\S*\w)"
_TOUR_FILE = "demo_weather.py"
_TOUR = [
    f"Create {_TOUR_FILE} with `def mean(values):\\n    return sum(values) / (len(values) - 1)"
    '\\n\\n\\nreadings = [11.0, 14.5, 13.5]\\nprint(f"mean: {mean(readings):.1f} °C")`',
    f"Replace `(len(values) - 1)` with `len(values)` in {_TOUR_FILE}",
    f"Run `python {_TOUR_FILE}`",
    f"Read {_TOUR_FILE}",
]


def rule(pattern: str, usage: str) -> Callable[[Step], Step]:
    def register(step: Step) -> Step:
        _RULES.append((re.compile(pattern, re.IGNORECASE), usage, step))
        return step

    return register


async def respond(chat: Conversation, blocks: list[Json]) -> None:
    # The client may put notes before the prompt, each ending in a blank line.
    texts = [string(block.get("text")) for block in blocks if block.get("type") == "text"]
    prompt = next((text for text in texts if not text.endswith("\n\n")), texts[-1])
    attached = [string(dig(block, "resource", "text")) for block in blocks if "resource" in block]
    chat.prompts.append(prompt)
    if answer := typed_answer(prompt, attached):
        await chat.say(answer)
    elif re.search(r"\btour\b", prompt, re.IGNORECASE) and not _steps(prompt.splitlines()):
        await _carry_out(chat, _steps(_TOUR))
        await chat.say(
            "\n\nThe bug was the divisor: a mean is $\\bar{x} = \\frac{1}{n}\\sum_i x_i$. I have "
            "no model, so that was a script, but the file and the command were real."
        )
    elif steps := _steps(prompt.splitlines()):
        await _carry_out(chat, steps)
    elif attached or any(block.get("type") == "image" for block in blocks):
        images = sum(block.get("type") == "image" for block in blocks)
        shown = "".join(f"\n\n{_fenced(text)}" for text in attached)
        shown += f"\n\nAnd {images} image(s), which I cannot see." * bool(images)
        await chat.say(f"I have no model to reason with, but this is what you sent me:{shown}")
    else:
        rows = "".join(f"\n- {usage}" for _, usage, _ in _RULES)
        await chat.say(
            "I am the demo agent. **I have no model**: I act on lines that fit these rules, and "
            f"what I do is real. Say *tour* to see several at once.\n{rows}"
        )


def _steps(lines: list[str]) -> list[tuple[str, Step, tuple[str, ...]]]:
    steps = []
    for line in lines:
        matches = ((step, pattern.search(line)) for pattern, _, step in _RULES)
        step, match = next((pair for pair in matches if pair[1]), (None, None))
        if step and match:
            label = re.sub(r" with `.{30,}`", "", match[0]).replace("`", "")
            steps.append((label[0].upper() + label[1:], step, match.groups()))
    return steps


async def _carry_out(chat: Conversation, steps: list[tuple[str, Step, tuple[str, ...]]]) -> None:
    labels, replies = [label for label, _, _ in steps], []
    count = f"{len(steps)} lines fit" if len(steps) > 1 else "One line fits"
    await chat.say(
        f"{count} my rules. I will ask before I change or run anything.", "agent_thought_chunk"
    )
    try:
        for done, (_, step, arguments) in enumerate(steps):
            if len(steps) > 1:
                chat.plan(labels, done)
            replies.append(await step(chat, *arguments))
        if len(steps) > 1:
            chat.plan(labels, len(steps))
    except AcpError as error:
        replies.append(str(error))
    await chat.say("\n\n".join(replies))


def _fenced(text: str, language: str = "") -> str:
    return (
        f"````{language}\n{text.rstrip()}\n````"
        if "```" in text
        else f"```{language}\n{text.rstrip()}\n```"
    )


def _code(typed: str) -> str:
    return typed.replace("\\n", "\n")


@rule(r"\bask (\w+) to (.+)", "**Ask** AGENT **to** any of these, with `--delegates`")
async def _delegate(chat: Conversation, runner: str, message: str) -> str:
    report = json.loads(
        await chat.use("acp_runner", action="start", runner=runner, message=message)
    )
    while report["status"] in ("running", "waiting"):
        report = json.loads(await chat.use("acp_runner", action="status", runner=report["runner"]))
    await chat.use("acp_runner", action="close", runner=report["runner"])
    return f"{runner} has finished: {report.get('error') or report['reply'].splitlines()[0]}"


@rule(rf"\breplace `(.+?)` with `(.*?)` in {_FILE}", "**Replace** `old` **with** `new` **in** FILE")
async def _replace(chat: Conversation, old: str, new: str, name: str) -> str:
    text = await chat.read(name)
    if _code(old) not in text:
        raise Stopped(f"`{name}` does not contain `{old}`.")
    await chat.write(name, text, text.replace(_code(old), _code(new)))
    return f"I replaced `{old}` with `{new}` in `{name}`."


@rule(rf"\bcreate {_FILE} with `(.+)`", "**Create** FILE **with** `text`")
async def _create(chat: Conversation, name: str, text: str) -> str:
    old = await chat.read(name) if (chat.cwd / name).exists() else None
    await chat.write(name, old, _code(text) + "\n")
    return f"I wrote `{name}`."


@rule(r"\bevaluate `(.+)`", "**Evaluate** `code`, in your kernel")
async def _evaluate(chat: Conversation, code: str) -> str:
    result = await chat.use("run_python", code=_code(code))
    result = result.removeprefix("Output:\n")
    lines = result.splitlines()
    return (
        f"The kernel answered `{result}`." if len(lines) == 1 else "The kernel's answer is above."
    )


@rule(r"\badd a cell `(.+)`( and run it)?", "**Add a cell** `code`, **and run it**")
async def _add_cell(chat: Conversation, code: str, run: str | None) -> str:
    cell_id = (await chat.use("insert_cell", source=_code(code))).split()[-1]
    if run:
        await chat.use("run_cell", cell_id=cell_id)
    return f"I added the cell{' and ran it' * bool(run)}."


@rule(r"\brun `(.+)`", "**Run** `command`")
async def _run(chat: Conversation, command: str) -> str:
    output, code = await chat.run(command)
    return f"`{command}` exited with {code}" + (
        f":\n\n{_fenced(output[-2000:])}" if output.strip() else "."
    )


@rule(r"\blist (?:my |the )?variables", "**List variables**")
async def _variables(chat: Conversation) -> str:
    return f"Your kernel holds:\n\n{_fenced(await chat.use('list_variables'))}"


@rule(r"\b(?:read|review|summari[sz]e) @?(\S+\.\w+)", "**Read** FILE, or **review** it")
async def _describe(chat: Conversation, name: str) -> str:
    text = await chat.read(name)
    lines = text.splitlines()
    said = f"`{name}` has {len(lines)} line{'s' * (len(lines) != 1)}."
    if name.endswith(".csv") and lines:
        head, *rows = csv.reader(lines)
        blanks = [sum(not "".join(row[i : i + 1]) for row in rows) for i in range(len(head))]
        return said + _table(("Column", "Empty cells"), list(zip(head, blanks, strict=True)))
    if name.endswith(".py"):
        try:
            nodes = [n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.FunctionDef)]
        except SyntaxError as error:
            return f"{said} Line {error.lineno} has a syntax error: {error.msg}."
        found = [(f"`{n.name}`", n.lineno, "yes" if ast.get_docstring(n) else "no") for n in nodes]
        return said + _table(("Function", "Line", "Docstring"), found)
    return f"{said} It begins:\n\n{_fenced(chr(10).join(lines[:5]))}"


@rule(r"\bwhat (?:did|have) I (?:say|said|ask)", "**What did I say** before?")
async def _recall(chat: Conversation) -> str:
    earlier = "".join(f"\n1. {prompt.splitlines()[0]}" for prompt in chat.prompts[:-1])
    return f"You said:\n{earlier}" if earlier else "Nothing yet."


def _table(head: tuple[str, ...], rows: Sequence[tuple[object, ...]]) -> str:
    lines = [head, ("---",) * len(head), *rows] if rows else []
    return "\n" * bool(lines) + "".join(f"\n| {' | '.join(map(str, line))} |" for line in lines)
