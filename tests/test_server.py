"""The HTTP API, and who may use it."""

import json
import re
from urllib.parse import quote

import json5
import pytest
import requests
import websocket
from jupyter_server.auth import passwd
from openapi_spec_validator import validate

from jupyter_acp.server.routing import ROUTES
from tests.support.mock import command_call, script, select
from tests.support.server import Server
from tests.support.waiting import alive, until

AUTHORIZER = """
from pathlib import Path
from jupyter_server.auth import Authorizer

class ByFile(Authorizer):
    async def is_authorized(self, handler, user, action, resource):
        return resource != "acp" or Path(__file__).with_name(action).exists()
"""


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path, app="jupyter_server") as running:
        yield running


def test_every_route_and_the_socket_are_guarded(tmp_path):
    (tmp_path / "by_file.py").write_text(AUTHORIZER)
    config = {
        "ServerApp": {"base_url": "/user/a/", "authorizer_class": "by_file.ByFile"},
        "IdentityProvider": {"token": ""},
        "PasswordIdentityProvider": {"hashed_password": passwd("open sesame")},
    }
    with Server(
        tmp_path, app="jupyter_server", config=config, env={"PYTHONPATH": str(tmp_path)}
    ) as server:
        stranger, user = requests.Session(), requests.Session()
        stranger.trust_env = user.trust_env = False
        for each in (stranger, user):
            each.get(f"{server.url}login")
        user.post(f"{server.url}login", {"password": "open sesame", "_xsrf": user.cookies["_xsrf"]})

        def status(web, method, path, origin=None, xsrf=True):
            url = f"{server.url}api/acp/{re.sub('{.*?}', 'x', path)}"
            if path != "socket":
                headers = {"X-XSRFToken": web.cookies["_xsrf"] if xsrf else None, "Origin": origin}
                return web.request(method, url, headers=headers, allow_redirects=False).status_code
            cookie = "; ".join(f"{name}={value}" for name, value in web.cookies.items())
            try:
                websocket.create_connection(
                    f"ws{url[4:]}", cookie=cookie, origin=origin, http_no_proxy=["*"]
                ).close()
            except websocket.WebSocketBadStatusException as refusal:
                return refusal.status_code
            return 101

        table = [(each.method, each.path, each.action) for each in ROUTES] + [
            ("GET", "socket", "execute"),
            ("GET", "openapi.json", "read"),
        ]
        for method, path, action in table:
            assert action == "execute" or method == "GET"
            for right in ("read", "write", "execute"):
                (tmp_path / right).touch()
            allowed = status(user, method, path)
            assert allowed in (101, 200, 400, 404), (method, path)
            assert status(stranger, method, path) == 403, (method, path)
            # Jupyter answers a foreign origin with 404, as if there were no such route.
            assert status(user, method, path, origin="http://elsewhere.invalid") in (403, 404)
            if method != "GET":
                assert status(user, method, path, xsrf=False) == 403, (method, path)
            (tmp_path / action).unlink()
            assert status(user, method, path) == 403, (method, path)


def test_every_documented_operation_works_as_documented(server, mock):
    document = server.acp("GET", "openapi.json")
    validate(document)
    called = {("GET", "openapi.json")}

    def call(method, template, body=None, query=None, **parts):
        response = server.call(method, f"api/acp/{template.format(**parts)}", body, **(query or {}))
        operation = document["paths"][f"/api/acp/{template}"][method.lower()]
        assert str(response.status_code) in operation["responses"], response.text
        assert ("requestBody" in operation) == (body is not None)
        assert {each["name"] for each in operation["parameters"]} >= {*parts, *(query or {})}
        called.add((method, template))
        return response.json() if response.content else None

    offered = {name: {} for name in ("list", "fork", "delete")}
    mock.offer([{"id": "key", "name": "Key"}], sessionCapabilities=offered, auth={"logout": {}})
    mock.configure(session={"configOptions": [select("model", "model", "small", "big")]})
    call("PUT", "agents", {"mine": mock.entry(), "codex": {"enabled": False}})
    assert call("PUT", "agents/{id}", mock.entry(name="Mine"), id="mine")["name"] == "Mine"
    assert call("GET", "agents/{id}", id="codex")["enabled"] is False
    call("DELETE", "agents/{id}", id="codex")
    assert all(each["enabled"] for each in call("GET", "agents"))
    assert call("POST", "agents/{id}/test", id="mine")["version"] == "mock 7"
    id = call("POST", "sessions", {"agent": "mine"})["id"]
    assert [each["id"] for each in call("GET", "sessions")] == [id]
    text = script(["ask", command_call("ls")], ["sleep", 60])
    turn = call("POST", "sessions/{id}/turns", {"text": text}, id=id)
    (request,) = until(lambda: call("GET", "sessions/{id}", id=id)["pending"])
    call(
        "POST",
        "sessions/{id}/requests/{request}",
        {"option": "abort"},
        id=id,
        request=request["request_id"],
    )
    while not turn["text"]:
        turn = call(
            "GET", "sessions/{id}/turns/{number}", None, {"after": turn["version"]}, id=id, number=1
        )
    assert turn["text"] == "ANSWER=abort "
    call("POST", "sessions/{id}/turns/{number}/cancel", id=id, number=1)
    result = call("POST", "sessions/{id}/turns/{number}/result", id=id, number=1)
    assert result["turn"]["stop_reason"] == "cancelled"

    def on(method, tail, body=None, query=None, **parts):
        return call(method, f"sessions/{{id}}/{tail}", body, query, id=id, **parts)

    on("POST", "attach", {"env": {}})
    on("POST", "settings", {"name": "model", "value": "big"})
    on("POST", "title", {"title": "Tidy"})
    state = on("POST", "state", {})
    assert (state["title"], state["settings"][0]["value"]) == ("Tidy", "big")
    assert on("POST", "forks", {"name": "branch"})["turn_count"] == 1
    assert on("GET", "export", None, {"kind": "markdown"}).startswith("# Tidy")
    assert on("POST", "log")["protocol"]
    assert [on("POST", "pending"), on("GET", "grants"), on("DELETE", "grants")] == [[]] * 3
    assert len(on("POST", "stored", {})) == 2
    on("DELETE", "stored/{agent_session}", agent_session="old")
    assert mock.received("session/delete") == [{"sessionId": "old"}]
    login = on("POST", "login", {})["turn"]
    assert on("POST", "turns/{number}/result", number=login)["turn"]["stop_reason"] == "end_turn"
    job = on("POST", "turns", {"text": script(["terminal", {"command": "sleep 600 &"}])})["number"]
    on("POST", "turns/{number}/result", number=job)
    on("DELETE", "jobs/{pid}", pid=call("GET", "sessions/{id}", id=id)["jobs"][0]["pid"])
    on("POST", "logout")
    assert (on("POST", "cancel"), on("POST", "stop")) == (0, None)
    call("DELETE", "sessions/{id}", None, {"forget": "true"}, id=id)
    assert list(server.data.rglob(f"{id}*")) == []
    assert called == {
        (m.upper(), path[9:]) for path, item in document["paths"].items() for m in item
    }


def test_mistakes_get_a_status_and_a_message(server):
    for method, path, body, status, said in [
        ("POST", "sessions", {"agnet": "demo"}, 400, "agnet"),
        ("POST", "sessions", {"agent": "demo", "name": 1}, 400, "name must be a string"),
        ("POST", "sessions", {"agent": "demo", "allow": [1]}, 400, "allow[0] must be a string"),
        ("POST", "sessions", {"agent": "demo", "origin": {}}, 400, "no option 'origin'"),
        ("POST", "sessions", ["demo"], 400, "must be a mapping"),
        ("POST", "sessions/x/turns", {}, 400, "text is required"),
        ("GET", "sessions/x/turns/1?wait=9999", None, 400, "wait"),
        ("POST", "sessions", {"agent": "nobody"}, 404, "nobody"),
        ("POST", "sessions", {"command": ["no-such-program"]}, 502, "not found"),
        ("GET", "sessions/..%2F..%2Fx/turns/1", None, 404, ""),
        ("PUT", "agents", {"a": {"command": "x"}, "b": {"comand": "x"}}, 400, "comand"),
        ("GET", "agents/a", None, 404, "a"),
        ("DELETE", "agents", None, 405, "openapi.json"),
    ]:
        response = server.call(method, f"api/acp/{path}", body)
        assert (response.status_code, said in response.json()["message"]) == (status, True), (
            response.text
        )


def test_a_caller_with_no_kernel_gets_mentions_and_typed_retries(server, mock):
    (server.root / "notes.txt").write_text("three rows")
    mock.play([["say", "many"]], [["say", '["sk-secret-123"]']])
    start = {"command": mock.command, "name": "a", "env": {"MY_KEY": "sk-secret-123"}}
    server.acp("POST", "sessions", start)
    prompt = {"text": "Count @notes.txt, @none", "mentions": True, "returns": {"type": "array"}}
    first = server.acp("POST", "sessions/a/turns", prompt)
    assert (first["attachments"], len(first["notices"])) == (["@notes.txt"], 1)
    assert server.acp("POST", "sessions/a/turns/1/result")["retry"] == 2
    assert server.acp("POST", "sessions/a/turns/2/result")["answer"] == '["sk-secret-123"]'
    assert server.acp("GET", "sessions/a/turns/2")["text"] == '["••••••"]'
    server.stop()
    server.start()
    mock.play([["say", "NaN"]], [["say", "1"]])
    server.acp("POST", "sessions/a/attach", {"env": start["env"]})
    assert server.acp("POST", "sessions/a/turns/1/result")["retry"] == 2
    assert server.acp("POST", "sessions/a/turns/2/result")["answer"] == '["sk-secret-123"]'
    server.acp("POST", "sessions/a/turns", {"text": "Rate it", "returns": {"type": "number"}})
    assert server.acp("POST", "sessions/a/turns/3/result")["retry"] == 4
    refused = server.call("POST", "api/acp/sessions/a/turns", {"text": "a", "returns": {"type": 1}})
    assert (refused.status_code, "not a JSON Schema" in refused.text) == (400, True)


def test_stored_values_are_never_sent_back(server, mock):
    servers = {"web": {"url": "http://127.0.0.1/?key=VALUE-3", "headers": {"X": "VALUE-2"}}}
    servers["db"] = {"command": mock.command[0], "env": [{"name": "P", "value": "VALUE-4"}]}
    entry = mock.entry(env={"COLOUR": "VALUE-1"}, mcp_servers=servers)
    shown = server.acp("PUT", "agents/mine", entry)
    server.acp("PUT", "agents/mine", {**shown["entry"], "name": "Renamed"})
    stored = json5.loads((server.config_dir / "acp_agents.json").read_text())
    assert stored["mine"] == {**entry, "name": "Renamed"}
    session = server.acp("POST", "sessions", {"agent": "mine", "env": {"MORE": "VALUE-5"}})
    seen = json.dumps([shown, session, server.acp("GET", "agents"), server.acp("GET", "sessions")])
    assert "VALUE-" not in seen + "".join(
        path.read_text() for path in server.data.rglob("acp/sessions/*")
    )


def test_an_id_may_hold_any_character_and_a_put_changes_only_what_differs(server):
    file = server.config_dir / "acp_agents.json"
    text = b'rev: {type: "custom", command: "a", /* mine */ default_model: "m"}\r\n'
    file.write_bytes(text)
    for id in ("rev#2", "rev/", "rev/test", "rev?a", "rev%2F", "rev é"):
        path = f"agents/{quote(id, safe='')}"
        assert server.acp("PUT", path, {"command": "b"})["id"] == id
        server.acp("DELETE", path)
        assert file.read_bytes() == text
    server.acp("PUT", "agents/rev", {**server.acp("GET", "agents/rev")["entry"], "model": "n"})
    assert file.read_bytes() == text.replace(b'"m"', b'"n"')


@pytest.mark.parametrize("ending", ["terminate", "shut down", "kill"])
def test_nothing_outlives_the_server_and_sessions_resume(server, mock, ending):
    id = server.acp("POST", "sessions", {"command": mock.command})["id"]
    server.acp("POST", f"sessions/{id}/turns", {"text": script(["spawn"], ["sleep", 60])})
    pids = json.loads(until(lambda: server.acp("GET", f"sessions/{id}/turns/1")["text"]))
    if ending == "shut down":
        server.call("POST", "api/shutdown")
        server.process.wait(30)
    server.stop(kill=ending == "kill")
    until(lambda: not any(map(alive, [*pids, mock.log[0]["pid"]])))
    server.start()
    assert [(each["status"], each["turn_count"]) for each in server.acp("GET", "sessions")] == [
        ("stopped", 1)
    ]
    server.acp("POST", f"sessions/{id}/turns", {"text": script(["recall"])})
    assert "spawn" in until(lambda: server.acp("GET", f"sessions/{id}/turns/2")["text"])
    assert "Traceback" not in server.log.read_text()


def test_two_servers_on_one_data_directory_never_share_a_session(server, mock, tmp_path):
    start = {"command": mock.command, "name": "a"}
    mine = server.acp("POST", "sessions", start)
    config = {"ServerApp": {"root_dir": str(server.root)}}
    with Server(
        tmp_path / "2", app="jupyter_server", env={"HOME": str(server.home)}, config=config
    ) as other:
        refused = other.call("POST", "api/acp/sessions", start)
        assert (refused.status_code, "in use by another process" in refused.text) == (409, True)
        assert other.acp("POST", "sessions", {**start, "new": True})["pid"] != mine["pid"]
    assert alive(mine["pid"])


def test_versions_that_do_not_fit_get_a_clear_message(server):
    url = f"ws{server.url[4:]}api/acp/socket?token={server.token}"
    socket = websocket.create_connection(url, http_no_proxy=["*"])
    socket.send(json.dumps({"id": 1, "method": "hello", "params": {"wire": 99, "version": "9.0"}}))
    assert re.search("9.0.*Install the same version", json.loads(socket.recv())["error"]["message"])
    socket.close()
