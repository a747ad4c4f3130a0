"""A scripted ACP agent, on the standard library alone. Its argument is a folder.

There it reads `config.json` before each request, and appends all that it receives to `log.jsonl`.
A prompt that is a JSON list is a script; otherwise it plays the next of `config["scripts"]`, or
echoes. Each step names a method of `Turn` and its arguments, as in `["say", "Hello"]`.
"""

import itertools
import json
import os
import queue
import subprocess
import sys
import threading
import time
import urllib.request
import uuid
from pathlib import Path

HOME = Path(sys.argv[1])
OPTIONS = [
    {"optionId": "approved", "name": "Yes", "kind": "allow_once"},
    {"optionId": "forever", "name": "Always", "kind": "allow_always"},
    {"optionId": "abort", "name": "No", "kind": "reject_once"},
]
lock, ids, waiting, turns, opened = threading.Lock(), itertools.count(1), {}, {}, {}
values = {}


class Failure(Exception):
    pass


def config():
    return json.loads((HOME / "config.json").read_text())


def write(data):
    with lock:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def send(**message):
    write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")


def notify(session, update):
    send(method="session/update", params={"sessionId": session, "update": update})


def chunk(text, kind="agent_message_chunk"):
    return {"sessionUpdate": kind, "content": {"type": "text", "text": text}}


def history(session):
    path = HOME / f"{session}.history"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def remember(session, text):
    with (HOME / f"{session}.history").open("a") as file:
        print(json.dumps(text), file=file)


class Turn:
    def __init__(self, session):
        self.session, self.cancelled = session, threading.Event()
        self.result = {"stopReason": "end_turn"}
        self.once_cancelled = {"stopReason": "cancelled"}

    def say(self, text):
        notify(self.session, chunk(text))

    def think(self, text):
        notify(self.session, chunk(text, "agent_thought_chunk"))

    def update(self, kind, fields, session=None):
        notify(session or self.session, {"sessionUpdate": kind, **fields})

    def count(self, last, pause):
        for number in range(1, last + 1):
            self.say(f"n{number} ")
            if self.cancelled.wait(pause):
                return

    def bulk(self, size):
        self.update("tool_call", {"toolCallId": "bulk", "title": "Read", "rawOutput": "x" * size})

    def drip(self, name, size):
        text = (HOME / name).read_text()
        for start in range(0, len(text), size):
            self.say(text[start : start + size])

    def request(self, method, params, withdraw_after=None):
        request_id = next(ids)
        reply = waiting[request_id] = queue.Queue()
        (HOME / f"{os.getpid()}-{request_id}.method").write_text(method)
        send(id=request_id, method=method, params={"sessionId": self.session, **params})
        if withdraw_after is not None:
            time.sleep(withdraw_after)
            send(method="$/cancel_request", params={"requestId": request_id})
        return reply.get()

    def call(self, method, params, withdraw_after=None):
        reply = self.request(method, params, withdraw_after)
        self.say(json.dumps(reply.get("result", reply.get("error"))) + "\n")

    def ask(self, call, options=OPTIONS):
        call = {"toolCallId": uuid.uuid4().hex, **call}
        self.update("tool_call", {"title": "A call", **call})
        reply = self.request("session/request_permission", {"toolCall": call, "options": options})
        outcome = reply["result"]["outcome"]
        self.say(f"ANSWER={outcome.get('optionId', outcome['outcome'])} ")

    def terminal(self, params, kill_after=None):
        made = self.request("terminal/create", params)["result"]
        call = {"toolCallId": made["terminalId"], "title": "Run it", "kind": "execute"}
        self.update("tool_call", {**call, "content": [{"type": "terminal", **made}]})
        if kill_after:
            time.sleep(kill_after)
            self.request("terminal/kill", made)
        self.request("terminal/wait_for_exit", made)
        self.call("terminal/output", made)
        self.request("terminal/release", made)
        self.update("tool_call_update", {"toolCallId": call["toolCallId"], "status": "completed"})

    def tool(self, name, arguments, timeout=None):
        """Call the client's MCP server. `$ID` stands for the last word of the last result."""
        server = next(s for s in opened[self.session]["mcpServers"] if s["name"] == "jupyter")
        headers = {each["name"]: each["value"] for each in server["headers"]}
        headers |= {"Content-Type": "application/json"}
        headers |= {"Accept": "application/json, text/event-stream"}

        def post(**message):
            body = json.dumps({"jsonrpc": "2.0", **message}).encode()
            request = urllib.request.Request(server["url"], body, headers)
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            limit = timeout if message["method"] == "tools/call" else None
            with opener.open(request, timeout=limit) as response:
                headers.setdefault("Mcp-Session-Id", response.headers["Mcp-Session-Id"])
                found = [json.loads(line[5:]) for line in response if line.startswith(b"data:")]
            return found[-1]["result"] if found else None

        hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
        hello["clientInfo"] = {"name": "mock", "version": "1"}
        greeting = post(id=1, method="initialize", params=hello)
        post(method="notifications/initialized")
        if name == "tools/list":
            names = [each["name"] for each in post(id=2, method=name)["tools"]]
            return self.say(f"TOOLS={','.join(names)} {greeting.get('instructions')}")
        arguments = json.loads(json.dumps(arguments).replace("$ID", values.get("last", "")))
        try:
            result = post(id=2, method="tools/call", params={"name": name, "arguments": arguments})
        except TimeoutError:
            return self.say("GAVE-UP ")
        text = "\n".join(each.get("text", "[image]") for each in result["content"])
        if name == "insert_cell":
            values["last"] = text.split()[-1]
        return self.say(f"{'ERROR' if result.get('isError') else 'RESULT'}={text}\n\n")

    def sleep(self, seconds):
        self.cancelled.wait(seconds)

    def deaf(self, seconds):
        for _ in range(int(seconds * 10)):
            self.say("still ")
            time.sleep(0.1)

    def wait_for(self, name):
        while not (HOME / name).exists() and not self.cancelled.wait(0.02):
            pass

    def later(self, seconds, text):
        threading.Timer(seconds, self.say, [text]).start()

    def raw(self, text):
        write(text.encode("latin-1"))

    def stderr(self, text, times=1):
        sys.stderr.write(text * times)
        sys.stderr.flush()

    def write_file(self, path, text):
        Path(opened[self.session]["cwd"], path).write_text(text)

    def recall(self):
        self.say(json.dumps(history(self.session)[:-1]))

    def report(self):
        self.say(json.dumps({"env": dict(os.environ), "cwd": os.getcwd(), "argv": sys.argv[2:]}))

    def spawn(self):
        sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
        children = [subprocess.Popen(sleeper, start_new_session=apart) for apart in (False, True)]
        self.say(json.dumps([child.pid for child in children]))

    def exit(self, code):
        os._exit(code)

    def end(self, result):
        self.result |= result

    def if_cancelled(self, result):
        self.once_cancelled = result

    def fail(self, error):
        raise Failure(error)


def prompt(params):
    session = params["sessionId"]
    turn = turns[session]
    texts = [block["text"] for block in params["prompt"] if "text" in block]
    remember(session, "".join(texts))
    script = next((json.loads(text) for text in texts if text.startswith("[[")), None)
    if script is None and (queued := config().get("scripts")):
        played = HOME / "played"
        with played.open("a") as file:
            file.write(".")
        script = queued[min(played.stat().st_size, len(queued)) - 1]
    for name, *arguments in script or [["say", "".join(texts)]]:
        if not turn.cancelled.is_set():
            getattr(turn, name)(*arguments)
    return turn.once_cancelled if turn.cancelled.is_set() else turn.result


def session_state():
    state = config().get("session", {})
    for option in state.get("configOptions", []):
        option["currentValue"] = values.get(option["id"], option["currentValue"])
    return state


def answer(method, params):
    settings = config()
    time.sleep(settings.get("delay", {}).get(method, 0))
    logged_in = (HOME / "logged-in").exists()
    if (error := settings.get("fail", {}).get(method)) and not logged_in:
        raise Failure(error)
    if settings.get("refuse_mcp") and params.get("mcpServers"):
        raise Failure({"code": -32602, "message": "No MCP servers here"})
    if method == "initialize":
        return {
            "protocolVersion": 1,
            "agentInfo": {"name": "mock", "version": "7"},
            **settings["hello"],
        }
    if method in ("session/new", "session/fork"):
        opened[session := uuid.uuid4().hex] = params
        for text in history(params.get("sessionId")):
            remember(session, text)
        notify(session, chunk("A banner. "))
        return {"sessionId": session, **session_state()}
    if method in ("session/load", "session/resume"):
        opened[params["sessionId"]] = params
        for text in history(params["sessionId"]) if method == "session/load" else ():
            notify(params["sessionId"], chunk(text, "user_message_chunk"))
            notify(params["sessionId"], chunk("An old reply."))
        return session_state()
    if method == "session/prompt":
        return prompt(params)
    if method == "session/set_config_option":
        values[params["configId"]] = params["value"]
        return session_state()
    if method == "session/list":
        known = sorted(path.stem for path in HOME.glob("*.history"))
        at = int(params.get("cursor", 0))
        more = {"nextCursor": str(at + 1)} if at + 1 < len(known) else {}
        return {
            "sessions": [{"sessionId": each, "cwd": "/"} for each in known[at : at + 1]],
            **more,
        }
    if method == "authenticate":
        (HOME / "logged-in").touch()
    return settings.get("results", {}).get(method, {})


def serve(message):
    try:
        send(id=message["id"], result=answer(message["method"], message["params"]))
    except Failure as failure:
        send(id=message["id"], error=failure.args[0])


def main():
    if "--login" in sys.argv:
        print("Logging in to the mock.", flush=True)
        (HOME / "logged-in").write_text(json.dumps(dict(os.environ)))
        sys.stdin.readline()
        return
    for name, *arguments in config().get("at_start", []):
        getattr(Turn(None), name)(*arguments)
    for line in sys.stdin.buffer:
        message = json.loads(line)
        with (HOME / "log.jsonl").open("a") as file:
            print(json.dumps({**message, "pid": os.getpid()}), file=file)
        if "method" not in message:
            waiting.pop(message["id"]).put(message)
        elif message["method"] == "session/cancel":
            turns[message["params"]["sessionId"]].cancelled.set()
        elif "id" in message:
            if message["method"] == "session/prompt":
                turns[message["params"]["sessionId"]] = Turn(message["params"]["sessionId"])
            threading.Thread(target=serve, args=[message], daemon=True).start()


main()
