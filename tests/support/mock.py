"""The tests' side of `mock_agent.py`."""

import json
import shlex
import sys
from pathlib import Path

import jupyter_acp
from tests.support import schema

LOAD_AGENT = [sys.executable, str(Path(__file__).parents[1] / "benchmarks/load_agent.py")]
CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True},
}


OPTIONS = [{"optionId": "approved", "name": "Yes", "kind": "allow_once"}]


def script(*steps):
    return json.dumps(steps)


def prompt_cell(*steps, options=""):
    return f"%%acp {options}\n{script(*steps)}"


def open_view(session, view, turn, form="html"):
    target = {"session": session.id, "turn": turn.number, "form": form}
    return view_call(session, "view.open", view=view, target=target)


def view_call(session, command, **fields):
    return session.link.call_named(command, fields)


def select(option_id, category, *values):
    options = [{"value": value, "name": value.upper()} for value in values]
    named = {"id": option_id, "name": option_id.title(), "category": category}
    return {**named, "type": "select", "currentValue": values[0], "options": options}


def command_call(command):
    return {"title": command, "kind": "execute", "rawInput": {"command": command}}


def edit_call(path, old="a = 1\n", new="a = 2\n"):
    diff = {"type": "diff", "path": str(path), "oldText": old, "newText": new}
    return {"title": f"Edit {Path(path).name}", "kind": "edit", "content": [diff]}


class Mock:
    def __init__(self, home):
        self.home, self.config = home, {}
        home.mkdir(parents=True)
        self.command = [sys.executable, str(Path(__file__).with_name("mock_agent.py")), str(home)]
        self.line = f"--name mock -- {shlex.join(self.command)}"
        self.offer()

    def configure(self, **config):
        self.config |= config
        (self.home / "config.new").write_text(json.dumps(self.config))
        (self.home / "config.new").replace(self.home / "config.json")

    def offer(self, methods=(), **capabilities):
        hello = {"agentCapabilities": CAPABILITIES | capabilities, "authMethods": list(methods)}
        self.configure(hello=hello)

    def play(self, *scripts):
        (self.home / "played").unlink(missing_ok=True)
        self.configure(scripts=scripts)

    def release(self, name):
        (self.home / name).touch()

    def start(self, **options):
        return jupyter_acp.start(command=self.command, **options)

    def entry(self, **more):
        return {"command": self.command[0], "args": self.command[1:], **more}

    @property
    def log(self):
        path = self.home / "log.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in lines]

    def received(self, method):
        return [each["params"] for each in self.log if each.get("method") == method]

    @property
    def prompts(self):
        blocks = (each["prompt"] for each in self.received("session/prompt"))
        return ["".join(block.get("text", "") for block in each) for each in blocks]

    @property
    def outcomes(self):
        results = (each.get("result") or {} for each in self.log)
        return [each["outcome"] for each in results if "outcome" in each]

    def check_schema(self):
        """Every message that the product sent must fit the protocol's schema."""
        for message in self.log:
            if "result" in message:
                method = (self.home / f"{message['pid']}-{message['id']}.method").read_text()
                schema.validate(method, "Response", message["result"])
            elif message.get("method") not in (None, "session/set_model"):  # It left the schema.
                kind = "Request" if "id" in message else "Notification"
                schema.validate(message["method"], kind, message["params"])
