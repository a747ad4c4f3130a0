"""What the host may ask of this kernel, on an agent's or the user's behalf."""

from functools import partial

from IPython.core.interactiveshell import InteractiveShell

from ..client.link import HANDLERS, Link
from ..transcript.shapes import Attachment, Output
from ..wire import calls
from . import modules, references
from .main_thread import MainThread
from .variables import describe_variables


def serve_tools(shell: InteractiveShell, main: MainThread) -> None:
    @HANDLERS.add
    async def run(link: Link, call: calls.RunCode) -> list[Output]:
        from .evaluate import evaluate

        return await main.run(partial(evaluate, shell, call.code))

    @HANDLERS.add
    async def describe(link: Link, call: calls.DescribeVariables) -> str:
        return await main.run(partial(describe_variables, shell))

    @HANDLERS.add
    async def reload(link: Link, call: calls.ReloadModules) -> None:
        await main.run(partial(modules.reload, shell, call.modules))

    @HANDLERS.add
    async def mentioned(link: Link, call: calls.Mentioned) -> dict[str, Attachment | None]:
        names = [name for name in call.names if name != "above"]  # Its prompt is in no cell.
        return await main.run(partial(references.known, shell, names))
