"""Runs an agent's code in the user's namespace, and leaves `In`, `Out`, `_` and the count alone."""

import ast
import asyncio
import builtins
import contextlib
import inspect
import io
import json
import linecache
import os
import sys
import tempfile
import traceback
import uuid
from collections.abc import Iterator
from typing import Any, cast
from unittest.mock import patch

from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display
from jupyter_client.jsonutil import json_default

from ..render.outputs import bounded
from ..transcript.shapes import Output
from . import exits, modules

#: An output that is still being written. A stream's text is then a `StringIO`.
_Draft = dict[str, Any]
_MAX_STREAM = 1 << 20
#: All that code is likely to raise, but for an interrupt.
_FAILURES = (Exception, SystemExit, GeneratorExit, BaseExceptionGroup, asyncio.CancelledError)


class _Stream(io.TextIOBase):
    encoding = "utf-8"

    def __init__(self, name: str, outputs: list[_Draft]) -> None:
        self._name, self._outputs = name, outputs

    def write(self, text: str) -> int:
        if not (self._outputs and self._outputs[-1].get("name") == self._name):
            self._outputs.append(
                {"output_type": "stream", "name": self._name, "text": io.StringIO()}
            )
        kept = self._outputs[-1]["text"]
        kept.write(text)
        if kept.tell() > 4 * _MAX_STREAM:
            self._outputs[-1]["text"] = io.StringIO()
            self._outputs[-1]["text"].write(bounded(kept.getvalue(), _MAX_STREAM))
        return len(text)


class _Publisher(DisplayPublisher):
    outputs: list[_Draft]

    def publish(self, data: Any, metadata: Any = None, *args: Any, **kwargs: Any) -> None:
        output = {"output_type": "display_data", "data": data, "metadata": metadata or {}}
        self.outputs.append(json.loads(json.dumps(output, default=json_default)))

    def clear_output(self, wait: bool = False) -> None:
        self.outputs.clear()


def evaluate(shell: InteractiveShell, code: str) -> list[Output]:
    """The outputs, in a notebook's format. Only an interrupt raises."""
    outputs: list[_Draft] = []
    with _captured(shell, outputs), exits.kept_alive(shell):
        try:
            _execute(shell, code)
        except _FAILURES as error:
            outputs.append(_error(error))
        if inline := sys.modules.get("matplotlib_inline.backend_inline"):
            inline.flush_figures()
    for output in outputs:
        if output["output_type"] == "stream":
            output["text"] = bounded(output["text"].getvalue(), _MAX_STREAM)
    return cast(list[Output], outputs)


def value_of(shell: InteractiveShell, expression: str) -> tuple[Any, str]:
    """An expression's value, or else its traceback."""
    try:
        with exits.kept_alive(shell):
            return eval(_compile(expression, "eval"), shell.user_global_ns, shell.user_ns), ""
    except _FAILURES as error:
        return None, "\n".join(_error(error)["traceback"])


def reload_modules(shell: InteractiveShell, names: list[str]) -> str:
    """What went wrong, if anything did."""
    try:
        with exits.kept_alive(shell):
            modules.reload(shell, names)
    except _FAILURES as error:
        return f"Reloading {', '.join(names)} raised {error!r}."
    return ""


def _execute(shell: InteractiveShell, code: str) -> None:
    source = shell.transform_cell(code)
    name = _remember(source)
    tree = ast.parse(source, name)
    last = tree.body[-1] if tree.body and not source.rstrip().endswith(";") else None
    if isinstance(last, ast.Expr):
        tree.body.pop()
    _run(shell, compile(tree, name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT))
    if isinstance(last, ast.Expr):
        expression = ast.Expression(last.value)
        value = _run(shell, compile(expression, name, "eval", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT))
        if value is not None:
            display(value)


def _compile(source: str, mode: str) -> Any:
    return compile(source, _remember(source), mode)


def _remember(source: str) -> str:
    """A file name under which tracebacks and `inspect` find the source."""
    name = f"<agent-{uuid.uuid4().hex[:6]}>"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    return name


def _run(shell: InteractiveShell, code: Any) -> Any:
    result = eval(code, shell.user_global_ns, shell.user_ns)
    if not code.co_flags & inspect.CO_COROUTINE:
        return result
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(result)
    import nest_asyncio2

    nest_asyncio2.apply(loop)  # The kernel's loop is blocked under us, and owns the user's objects.
    task = loop.create_task(result)
    try:
        return loop.run_until_complete(task)
    finally:
        task.cancel()


def _error(error: BaseException) -> _Draft:
    report = traceback.TracebackException.from_exception(error)
    ours = [frame.filename.startswith("<agent-") for frame in report.stack]
    del report.stack[: ours.index(True) if True in ours else len(ours)]
    report.stack[:] = [frame for frame in report.stack if frame.filename != exits.__file__]
    lines = "".join(report.format()).splitlines()
    return {
        "output_type": "error",
        "ename": type(error).__name__,
        "evalue": str(error),
        "traceback": lines,
    }


def _no_input(*args: object) -> str:
    raise EOFError("Code that an agent runs cannot ask for input.")


@contextlib.contextmanager
def _captured(shell: InteractiveShell, outputs: list[_Draft]) -> Iterator[None]:
    publisher = _Publisher()  # type: ignore[no-untyped-call]
    publisher.outputs = outputs
    stdout = _Stream("stdout", outputs)
    shown, shell.display_pub = shell.display_pub, publisher
    try:
        with (
            _descriptors_to(stdout),
            patch.multiple(sys, stdout=stdout, stderr=_Stream("stderr", outputs)),
            patch.object(builtins, "input", _no_input),
            shell.builtin_trap,
        ):
            yield
    finally:
        shell.display_pub = shown


@contextlib.contextmanager
def _descriptors_to(stream: _Stream) -> Iterator[None]:
    """Catches what subprocesses and C libraries print."""
    with tempfile.TemporaryFile() as file:
        saved = {number: os.dup(number) for number in (1, 2)}
        try:
            for number in saved:
                os.dup2(file.fileno(), number)
            yield
        finally:
            for number, original in saved.items():
                os.dup2(original, number)
                os.close(original)
        file.seek(0)
        if data := file.read(_MAX_STREAM):
            stream.write(data.decode(errors="replace"))
