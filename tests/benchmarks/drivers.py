"""How each client is set up and driven."""

import json
import shlex
from abc import ABC, abstractmethod
from typing import ClassVar

from playwright.async_api import Page

from tests.benchmarks.servers import Server, write
from tests.support.server import free_port


class Driver(ABC):
    """All that differs between clients. The harness bounds each call, and does all timing.

    The client must draw in the page's own document, not in a frame or a shadow root, and show
    a permission request's title in an element that also holds its buttons.
    """

    #: The distribution whose version is reported.
    distribution: ClassVar[str]
    #: CSS selector of the button that allows a pending permission request once.
    allow_button: ClassVar[str]

    @abstractmethod
    def configure(self, server: Server) -> None:
        """Before the server starts: point the client at `server.agent_command`."""

    @abstractmethod
    async def open(self, page: Page, server: Server) -> None:
        """Open an empty conversation, and return when a prompt can be submitted."""

    @abstractmethod
    async def submit(self, page: Page, prompt: str) -> None:
        """Send `prompt` as a user would. The last key or mouse press starts the clock."""

    async def allow(self, page: Page) -> None:
        """Allow the newest permission request."""
        await page.locator(self.allow_button).last.click()


class JupyterAI(Driver):
    """Jupyter AI 3's chat in the main area, with the agent as a local ACP persona."""

    distribution = "jupyter-ai"
    allow_button = ".jp-jupyter-ai-acp-client-permission-btn-allow-once"
    PERSONA = """\
from jupyter_ai_acp_client.base_acp_persona import BaseAcpPersona
from jupyter_ai_persona_manager import PersonaDefaults

class LoadPersona(BaseAcpPersona):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, executable={command!r}, **kwargs)

    @property
    def defaults(self):
        return PersonaDefaults(
            name="Load", description="Load", avatar_path={avatar!r}, system_prompt="unused"
        )
"""

    def configure(self, server: Server) -> None:
        personas = server.root / ".jupyter/personas"
        avatar = personas / "load.svg"
        write(avatar, '<svg xmlns="http://www.w3.org/2000/svg"/>')
        source = self.PERSONA.format(command=server.agent_command, avatar=str(avatar))
        write(personas / "load_persona.py", source)
        write(server.root / "bench.chat", "{}")
        persona_id = "jupyter-ai-personas::load_persona::LoadPersona"
        server.config["PersonaManager"] = {"default_persona_id": persona_id}
        server.config["MCPExtensionApp"] = {"mcp_port": free_port()}

    async def open(self, page: Page, server: Server) -> None:
        await page.goto(server.url("lab/tree/bench.chat"))
        await page.locator(".jp-jai-personaControls-persona-btn", has_text="Load").wait_for()

    async def submit(self, page: Page, prompt: str) -> None:
        box = page.locator(".jp-chat-input-textfield textarea").first
        await box.fill(prompt)
        await box.press("Enter")


class Notebook(Driver):
    """A client that is a cell magic, `%%acp`, in a new notebook."""

    @abstractmethod
    def first_cell(self, server: Server) -> str:
        """Code that makes the magic ready for prompts."""

    def configure(self, server: Server) -> None:
        source = f"{self.first_cell(server)}\nprint('SET' + 'UP')"
        cell = {"id": "first", "cell_type": "code", "metadata": {}, "source": source}
        notebook = {
            "nbformat": 4,
            "nbformat_minor": 5,
            "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
            "cells": [{**cell, "outputs": [], "execution_count": None}],
        }
        write(server.root / "bench.ipynb", json.dumps(notebook))

    async def open(self, page: Page, server: Server) -> None:
        await page.goto(server.url("lab/tree/bench.ipynb"))
        await page.get_by_text("| Idle").wait_for()
        await page.evaluate("benchProbe.settle()")
        await page.locator(".jp-Cell .cm-content").first.click()
        await page.keyboard.press("Shift+Enter")
        await page.get_by_text("SETUP").wait_for()

    async def submit(self, page: Page, prompt: str) -> None:
        await page.locator(".jp-Cell .cm-content").last.click()
        await page.keyboard.insert_text(f"%%acp\n{prompt}")
        await page.evaluate("benchProbe.settle()")
        await page.keyboard.press("Shift+Enter")


class JupyterACP(Notebook):
    """This project."""

    distribution = "jupyter-acp"
    allow_button = "button.jp-acp-allow_once"

    def first_cell(self, server: Server) -> str:
        return (
            f"%load_ext jupyter_acp\n%acp start --name load -- {shlex.join(server.agent_command)}"
        )


class BareCell(Notebook):
    """The floor for `echo`, its only scenario: a magic that answers by itself, with no agent."""

    distribution = "ipykernel"
    allow_button = "button"

    def first_cell(self, server: Server) -> str:
        reply = "lambda line, cell: display({'text/html': 'END-' + cell.split('=')[-1]}, raw=True)"
        return f"get_ipython().register_magic_function({reply}, 'cell', 'acp')"


DRIVERS: dict[str, type[Driver]] = {
    "jupyter-acp": JupyterACP,
    "jupyter-ai": JupyterAI,
    "bare-cell": BareCell,
}
