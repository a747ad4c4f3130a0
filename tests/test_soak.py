"""Many sessions, under random blows. `ACP_SOAK=1000x20` sets the turns and the sessions."""

import json
import os
import random
import shlex
import signal
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import websocket

from tests.support.mock import script
from tests.support.server import Server
from tests.support.waiting import alive, until

TURNS, SESSIONS = map(int, os.environ.get("ACP_SOAK", "80x4").split("x"))
BLOWS = {"none": 62, "drop": 15, "cancel": 10, "kill": 8, "restart": 5}
CHUNKS = 40
#: Each turn carries this, so that a host which kept finished turns would show it.
BULK_MB = 0.5
WHOLE = "".join(f"n{number} " for number in range(1, CHUNKS + 1))


class Worker:
    """One notebook's kernel, its session, and a viewer."""

    def __init__(self, server, mock, index):
        self.server, self.mock, self.name = server, mock, f"s{index}"
        self.random, self.texts = random.Random(index), []
        notebook = {"path": f"{self.name}.ipynb", "type": "notebook", "kernel": {"name": "python3"}}
        self.kernel = server.call("POST", "api/sessions", notebook).json()["kernel"]["id"]
        self.attach()
        self.id = next(s["id"] for s in server.acp("GET", "sessions") if s["name"] == self.name)

    def connect(self, path):
        url = f"ws{self.server.url[4:]}{path}?token={self.server.token}"
        return websocket.create_connection(url, timeout=120, http_no_proxy=["*"])

    def attach(self):
        self.channels = self.connect(f"api/kernels/{self.kernel}/channels")
        line = f"%acp start --name {self.name} -- {shlex.join(self.mock.command)}"
        assert self.reply(self.execute(f"%load_ext jupyter_acp\n{line}")) == "ok"

    def execute(self, code):
        header = {
            "msg_id": uuid.uuid4().hex,
            "msg_type": "execute_request",
            "session": self.name,
            "version": "5.3",
        }
        content = {"code": code, "silent": False, "allow_stdin": True, "stop_on_error": False}
        message = {"header": header, "parent_header": {}, "metadata": {}, "content": content}
        self.channels.send(json.dumps({**message, "channel": "shell"}))
        return header["msg_id"]

    def reply(self, sent):
        while True:
            message = json.loads(self.channels.recv())
            if (
                message["msg_type"] == "execute_reply"
                and message["parent_header"]["msg_id"] == sent
            ):
                return message["content"]["status"]

    def frames(self, turn):
        viewer = self.connect("api/acp/socket")
        method, params = (
            "view.open",
            {"target": {"session": self.id, "turn": turn, "form": "events"}},
        )
        try:
            while True:
                viewer.send(
                    json.dumps({"id": 1, "method": method, "params": {**params, "view": "v"}})
                )
                yield json.loads(viewer.recv())["result"]
                method, params = "view.next", {}
        finally:
            viewer.shutdown()

    def turn(self):
        number = len(self.texts) + 1
        (blow,) = self.random.choices(list(BLOWS), BLOWS.values())
        sent = self.execute(
            f"%%acp\n{script(['bulk', int(BULK_MB * 1e6)], ['count', CHUNKS, 0.01])}"
        )
        until(lambda: self.server.acp("GET", f"sessions/{self.id}")["turn_count"] == number, 120)
        frames, seen, frame = self.frames(number), "", {"done": False}
        while not seen and not frame["done"]:
            seen += text_of(frame := next(frames))
        self.strike(blow, number)
        if blow == "drop":
            frames.close()
            frames, seen, frame = self.frames(number), "", {"done": False}
        while not frame["done"]:
            seen += text_of(frame := next(frames))
        frames.close()
        if blow != "restart":
            assert self.reply(sent) == "ok" or blow in ("cancel", "kill")
        assert WHOLE.startswith(seen) if blow in ("cancel", "kill") else seen == WHOLE, (
            blow,
            frame,
        )
        self.texts.append(seen)
        return blow

    def strike(self, blow, number):
        if blow == "cancel":
            self.server.acp("POST", f"sessions/{self.id}/turns/{number}/cancel")
        elif blow == "kill":
            os.kill(self.server.acp("GET", f"sessions/{self.id}")["pid"], signal.SIGKILL)
            until(lambda: not self.server.acp("GET", f"sessions/{self.id}")["pid"])
        elif blow == "restart":
            self.channels.close()
            assert self.server.call("POST", f"api/kernels/{self.kernel}/restart").ok
            self.attach()


def text_of(frame):
    return "".join(event.get("text", "") for event in frame["events"])


def test_nothing_is_lost_doubled_or_left_behind(tmp_path, mock):
    memory, began = [], time.monotonic()
    # Or glibc keeps tens of MB of freed blocks, and a short run cannot tell them from a leak.
    server = Server(tmp_path, app="jupyter_server", env={"MALLOC_MMAP_THRESHOLD_": "65536"})
    with server, ThreadPoolExecutor(SESSIONS) as pool:
        workers = list(pool.map(lambda index: Worker(server, mock, index), range(SESSIONS)))
        blows = Counter()
        for _ in range(5):
            fifth = pool.map(
                lambda each: [each.turn() for _ in range(TURNS // SESSIONS // 5)], workers
            )
            blows.update(blow for each in fifth for blow in each)
            memory.append(round(server.process.memory_info().rss / 1e6))
        for worker in workers:
            numbers = range(1, len(worker.texts) + 1)
            logged = [server.acp("GET", f"sessions/{worker.id}/turns/{n}")["text"] for n in numbers]
            assert logged == worker.texts
    print(f"\n{dict(blows)}, server MB by fifth {memory}, {time.monotonic() - began:.0f} s")
    assert set(blows) == set(BLOWS)
    assert len(mock.prompts) == blows.total()
    assert memory[-1] - memory[0] < TURNS * BULK_MB / 4
    until(lambda: not any(alive(pid) for pid in {each["pid"] for each in mock.log}))
