"""An agent on another machine, through a real sshd on loopback."""

import json
import os
import shlex
import shutil
import socket
import subprocess

import pytest

import jupyter_acp
from tests.install import require
from tests.support.mock import script
from tests.support.server import free_port
from tests.support.waiting import alive, until


@pytest.fixture
def ssh(tmp_path):
    """The start of a command line that logs in to our own sshd, with keys made here."""
    sshd = shutil.which("sshd", path=f"/usr/sbin:{os.environ['PATH']}")
    require(sshd, "sshd", "apt-get install openssh-server")
    for key in ("host", "user"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True
        )
    port = free_port()
    settings = [
        f"ListenAddress=127.0.0.1:{port}",
        f"AuthorizedKeysFile={tmp_path}/user.pub",
        "StrictModes=no",
    ]
    settings += ["PidFile=none", "PasswordAuthentication=no", "UsePAM=yes"]
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    argv = [
        sshd,
        "-D",
        "-f",
        os.devnull,
        "-h",
        tmp_path / "host",
        *(f"-o{each}" for each in settings),
    ]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(argv) as daemon:
        try:
            until(listening)
            options = [
                f"UserKnownHostsFile={tmp_path}/known",
                "BatchMode=yes",
                "IdentitiesOnly=yes",
            ]
            yield [
                "-T",
                "-F",
                os.devnull,
                "-i",
                f"{tmp_path}/user",
                f"-p{port}",
                *(f"-o{o}" for o in options),
                "127.0.0.1",
            ]
        finally:
            daemon.terminate()


def test_a_remote_agent_gets_its_folder_and_nothing_local(ssh, mock, agent_file, project):
    agent_file(
        far={"command": "ssh", "args": [*ssh, shlex.join(mock.command)], "cwd": "/srv/only/there"}
    )
    (project / "a.txt").write_text("local")
    with jupyter_acp.start("far", delegates="demo") as session:
        assert "SSH_CONNECTION" in json.loads(session.prompt(script(["report"])).text)["env"]
        for method, params in (
            ("fs/read_text_file", {"path": str(project / "a.txt")}),
            ("terminal/create", {"command": "ls"}),
        ):
            assert (
                json.loads(session.prompt(script(["call", method, params])).text)["code"] == -32601
            )
    offered = mock.received("initialize")[0]["clientCapabilities"]
    assert (offered["terminal"], any(offered["fs"].values())) == (False, False)
    assert mock.received("session/new") == [{"cwd": "/srv/only/there", "mcpServers": []}]
    until(lambda: not alive(mock.log[0]["pid"]))
