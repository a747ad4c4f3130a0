"""What the host may ask of this kernel, on an agent's or the user's behalf."""

from functools import partial
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from ..catalog import environment
from ..client.link import HANDLERS, Link
from ..errors import AcpError
from ..transcript.shapes import Attachment, Output
from ..wire import calls
from . import references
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
        from .evaluate import reload_modules

        if report := await main.run(partial(reload_modules, shell, call.modules)):
            raise AcpError(report)

    @HANDLERS.add
    def secrets(link: Link, call: calls.ListSecrets) -> list[tuple[str, str]]:
        kernel: Any = getattr(shell, "kernel", None)
        key = kernel.session.key.decode(errors="replace") if kernel else ""
        return [*environment.own_secrets(), *environment.secrets([("key", key)])]

    @HANDLERS.add
    async def mentioned(link: Link, call: calls.Mentioned) -> dict[str, Attachment | None]:
        names = [name for name in call.names if name != "above"]  # Its prompt is in no cell.
        return await main.run(partial(references.known, shell, names))
