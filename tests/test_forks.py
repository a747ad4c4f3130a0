"""Processes that fork while a session is open, and handles in other processes."""

import json
import pickle

import pytest
import websocket

import jupyter_acp
from tests.support.mock import command_call, script
from tests.support.scripts import printed, running
from tests.support.server import Server
from tests.support.waiting import alive, until

POOL = """
import multiprocessing
def ask(text):
    return session.prompt(text).text
pool = multiprocessing.get_context("fork").Pool(2)
print(pool.map(ask, "abc"), session.prompt("d").text)
"""


@pytest.fixture(autouse=True)
def no_warning_of_threads(monkeypatch):
    monkeypatch.setenv("PYTHONWARNINGS", "ignore:This process:DeprecationWarning")


def test_a_script_with_a_pool_left_open_exits_and_its_workers_use_the_handle(mock):
    code = f"session = jupyter_acp.start(command={mock.command}){POOL}print(session.pid)"
    answers, pid = printed(code)
    assert (answers, alive(int(pid))) == ("['a', 'b', 'c'] d", False)


def test_a_child_that_exits_in_mid_turn_leaves_the_session_as_it_was(mock):
    code = f"""
with jupyter_acp.start(command={mock.command}) as session:
    turn = session.submit({script(["count", 200, 0.005])!r})
    for _ in range(5):
        if not os.fork():
            sys.exit()
        assert os.wait()[1] == 0
    print(turn.wait().text.split() == [f"n{{n}}" for n in range(1, 201)], flush=True)
    if not os.fork():
        sys.exit(print(jupyter_acp.sessions()[0].status))
    os.wait()
    print(session.prompt("after").text)
"""
    assert printed(code) == ["True", "elsewhere", "after"]
    first, second = jupyter_acp.attach(jupyter_acp.sessions(closed=True)[0].id).turns
    assert (len(first.text.split()), second.text) == (200, "after")


@pytest.mark.parametrize("fork", ["os.fork", "__import__('ctypes').PyDLL(None).fork"])
def test_a_child_of_a_killed_holder_keeps_no_agent_alive(mock, fork):
    code = f"""
session = jupyter_acp.start(command={mock.command})
print(json.dumps([session.id, session.pid, *json.loads(session.prompt('[["spawn"]]').text)]))
sys.stdout.flush()
if not {fork}():
    os.write(1, b"%d\\n" % os.getpid())
time.sleep(100)
"""
    with running(code) as holder:
        session_id, *family = json.loads(holder.stdout.readline())
        child, remote = int(holder.stdout.readline()), jupyter_acp.attach(session_id)
        holder.kill()
        until(lambda: not any(map(alive, family)))
        if fork == "os.fork":
            with pytest.raises(jupyter_acp.HostError, match="has stopped"):
                remote.prompt("Anyone?")
            assert jupyter_acp.attach(session_id).prompt("mine").text == "mine"
        assert alive(child)


def test_forks_at_any_moment_leave_both_sides_working(mock):
    code = f"""
import threading
def churn():
    while not done.is_set():
        with jupyter_acp.start(command={mock.command}) as other:
            other.prompt("```python\\nx = 1\\n```")._repr_mimebundle_()
session, done = jupyter_acp.start(command={mock.command}), threading.Event()
(thread := threading.Thread(target=churn)).start()
def work(text):
    assert session.prompt(text).text == text
    assert session.id in [each.id for each in jupyter_acp.sessions()]
for number in range(15):
    (child := multiprocessing.get_context("fork").Process(target=work, args=[str(number)])).start()
    child.join()
done.set()
thread.join()
print(len(session.turns))
"""
    assert printed(code) == ["15"]


def test_map_on_forked_workers_leaves_nothing_behind(mock, tmp_path):
    code = f"""
from concurrent.futures import ProcessPoolExecutor
session = jupyter_acp.start(command={mock.command}, name="mine")
with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
    print(jupyter_acp.map({mock.command}, list("abcd"), executor=pool).values)
print([each.name for each in jupyter_acp.sessions()], session.prompt("e").text)
"""
    assert printed(code) == ["['a', 'b', 'c', 'd']", "['mine'] e"]
    assert not list((tmp_path / "jupyter/runtime/acp").iterdir())


def test_handles_can_be_sent_to_a_fresh_process(mock, tmp_path):
    session = mock.start()
    mock.play([["say", "[1, 2]"]])
    typed = session.prompt("Two numbers.", returns=list[int])
    turn = session.submit(script(["ask", command_call("ls")]))
    data = pickle.dumps((session, typed, turn, until(lambda: session.pending)[0]))
    (address,) = (tmp_path / "jupyter/runtime/acp").iterdir()
    assert json.loads(address.read_text())["token"].encode() not in data
    code = f"""
session, typed, turn, request = __import__("pickle").loads({data!r})
request.respond("approved")
print(typed.value, turn.wait().text, session.status)
"""
    assert printed(code) == ["[1, 2] ANSWER=approved  idle"]


def test_a_kernels_workers_use_its_handle(either_kernel, mock):
    either_kernel.ok(f"import jupyter_acp\nsession = jupyter_acp.start(command={mock.command})")
    assert "['a', 'b', 'c'] d" in either_kernel.ok(POOL)
    asking = script(["ask", command_call("ls")])
    assert "nobody to ask" in either_kernel.run(f"pool.map(ask, [{asking!r}])").error
    tool = script(["tool", "list_variables", {}])
    assert "kernel is busy" in either_kernel.ok(f"print(pool.apply(ask, [{tool!r}]))")
    assert "pool" in either_kernel.ok(f"print(ask({tool!r}))")


def test_workers_of_a_servers_kernel_use_its_handle(tmp_path, mock):
    code = f"""import jupyter_acp
session = jupyter_acp.start(command={mock.command}, name="mine")
assert session.link.on_server{POOL}
def by_name(text):
    return jupyter_acp.attach("mine").prompt(text).text
with multiprocessing.get_context("fork").Pool(1) as other:
    print(other.apply(by_name, ["e"]), session.prompt("f").text)
"""
    with Server(tmp_path, app="jupyter_server") as server:
        kernel = server.call("POST", "api/kernels", {}).json()["id"]
        url = f"ws{server.url[4:]}api/kernels/{kernel}/channels?token={server.token}"
        socket, said = websocket.create_connection(url, 90, http_no_proxy=["*"]), ""
        header = {"msg_id": "1", "msg_type": "execute_request", "session": "s", "version": "5.3"}
        parts = {"header": header, "parent_header": {}, "metadata": {}, "channel": "shell"}
        socket.send(json.dumps({**parts, "content": {"code": code, "silent": False}}))
        while not said.endswith("e f\n"):
            message = json.loads(socket.recv())
            assert message["msg_type"] != "error", message["content"]
            said += message["content"]["text"] if message["content"].get("name") == "stdout" else ""
        socket.close()
    assert said == "['a', 'b', 'c'] d\ne f\n"
