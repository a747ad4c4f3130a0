"""A real kernel under a bare `jupyter_client` front end."""

import contextlib
import os
import sys
from dataclasses import dataclass, field

from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

from jupyter_acp.render.content.ansi import strip_ansi


@dataclass
class Result:
    status: str = ""
    messages: list = field(default_factory=list)

    def of(self, *kinds):
        return [each["content"] for each in self.messages if each["msg_type"] in kinds]

    @property
    def error(self):
        return "\n".join(line for each in self.of("error") for line in each["traceback"])

    @property
    def text(self):
        shown = self.of("stream", "display_data", "update_display_data", "execute_result")
        return strip_ansi("".join(each.get("text") or each["data"]["text/plain"] for each in shown))


class Kernel:
    def __init__(self, **env):
        self.manager = KernelManager()
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        self.manager._kernel_spec = KernelSpec(argv=argv, language="python")
        self.manager.start_kernel(env={**os.environ, **env})
        self.client = self.manager.client()
        self.client.start_channels()
        self._ready()

    def send(self, code, *, cell=None, attended=True):
        content = {"code": code, "silent": False, "allow_stdin": attended, "stop_on_error": False}
        metadata = {"cellId": cell} if cell else {}
        message = self.client.session.msg("execute_request", content, metadata=metadata)
        self.client.shell_channel.send(message)
        return message["header"]["msg_id"]

    def finish(self, sent, typed=(), on_message=None):
        result, typed = Result(), list(typed)
        while True:
            if typed and self.client.stdin_channel.msg_ready():
                self.client.get_stdin_msg()
                self.client.input(typed.pop(0))
            if not self.client.iopub_channel.socket.poll(20):
                continue
            message = self.client.get_iopub_msg()
            if on_message:
                on_message(message)
            if message["parent_header"].get("msg_id") == sent:
                if message["content"].get("execution_state") == "idle":
                    break
                result.messages.append(message)
        result.status = self._reply(sent)["status"]
        return result

    def run(self, code, typed=(), **how):
        return self.finish(self.send(code, **how), typed)

    def ok(self, code, typed=(), **how):
        result = self.run(code, typed, **how)
        assert result.status == "ok", strip_ansi(result.error)
        return result.text

    def complete(self, code):
        reply = self._reply(self.client.complete(code))
        return [code[: reply["cursor_start"]] + match for match in reply["matches"]]

    def restart(self):
        self.manager.restart_kernel()
        self._ready()

    def close(self):
        self.client.stop_channels()
        with contextlib.suppress(RuntimeError):
            self.manager.shutdown_kernel()

    def _ready(self):
        self.client.wait_for_ready(60)
        self.ok("%load_ext jupyter_acp")

    def _reply(self, sent):
        while (reply := self.client.get_shell_msg(timeout=60))["parent_header"]["msg_id"] != sent:
            pass
        return reply["content"]
