"""Commands that the agent has us run."""

import asyncio
import codecs
import os
import shlex
import shutil
import signal
import sys
import uuid
from functools import partial

from ...loop import spawn
from ...render.canvas import clipped
from ...rpc import INVALID_PARAMS, NOT_FOUND, RpcError
from ...transcript.entries import ToolCall
from ...transcript.masks import MASK
from ...transcript.records import Remark, TerminalOutput
from ...transcript.values import Json, mappings, number, string, strings
from ...wire.buttons import SHOWN_SESSION, action
from ...wire.commands import StopJob
from .background import Background
from .launcher import Launcher
from .serving import MASK_ADVICE, Serving

_MAX_KEPT = 16 << 20


class Terminal:
    def __init__(self, params: Json, launcher: Launcher, serving: Serving) -> None:
        self.id, launch = f"term-{uuid.uuid4().hex[:12]}", launcher.launch
        self._serving, self._turn, self._line = serving, serving.turn_number, _line(params)
        self._released = False
        limit = number(params.get("outputByteLimit"))
        self._limit = _MAX_KEPT if limit is None else min(max(0, int(limit)), _MAX_KEPT)
        self._kept, self._truncated = bytearray(), False
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._status: Json | None = None
        named = {string(v.get("name")): string(v.get("value")) for v in mappings(params.get("env"))}
        env, cwd = {**launch.env, **named}, string(params.get("cwd")) or launch.cwd
        try:
            self._process = launcher.command(
                _argv(params, env, cwd), cwd, env, lambda data: partial(self._take, data)
            )
        except (OSError, ValueError) as error:
            raise RpcError(INVALID_PARAMS, f"The command could not start: {error}") from error
        self._process.exited.add_done_callback(lambda exited: self._exited(exited.result()))

    def output(self) -> Json:
        # The cut may have fallen inside a character.
        text = self._kept.decode(errors="ignore")
        status = {"exitStatus": self._status} if self._status else {}
        return {"output": text, "truncated": self._truncated, **status}

    async def wait(self) -> Json:
        await asyncio.wait([self._process.exited])
        return _exit_status(self._process.exited.result())

    async def kill(self) -> Json:
        await asyncio.shield(spawn(self._process.stop()))
        return {}

    async def release(self, background: Background) -> Json:
        """A command that is still running is killed. What a finished one has left goes on."""
        job = await background.adopt(self._process, self._line) if self._status else None
        if job is None:
            return await self.kill()
        self._released = True
        text = f"Process {job.pid} goes on in the background, until the session closes."
        stop = action("Stop it", StopJob(SHOWN_SESSION, job.pid))
        self._serving.record(self._turn, Remark(text, detail=self._line, action=stop))
        return {}

    def _take(self, data: bytes) -> None:
        if self._released:  # It is still read, or the job would block on a full pipe.
            return
        text = self._decoder.decode(data, final=not data)
        self._kept += text.encode()
        if len(self._kept) > self._limit:
            self._truncated = True
            del self._kept[: len(self._kept) - self._limit]
        self._serving.record(self._turn, TerminalOutput(self.id, text, None))

    def _exited(self, code: int) -> None:
        self._status = _exit_status(code)
        self._serving.record(self._turn, TerminalOutput(self.id, "", self._status))


class Terminals:
    def __init__(self, launcher: Launcher, serving: Serving, background: Background) -> None:
        self._launcher, self._serving, self._background = launcher, serving, background
        self._all: dict[str, Terminal] = {}

    def create(self, params: Json) -> Json:
        line = _line(params)
        given = {"command": line, "cwd": string(params.get("cwd"))}
        call = ToolCall(kind="execute", title=f"Running {line}", raw_input=given)
        self._serving.admit(params, call)
        if MASK in line:
            refusal = f"{clipped(line)} was not run: it has a mask where a secret was."
            self._serving.refuse(refusal, MASK_ADVICE)
        terminal = Terminal(params, self._launcher, self._serving)
        self._all[terminal.id] = terminal
        return {"terminalId": terminal.id}

    def get(self, params: Json) -> Terminal:
        terminal = self._all.get(string(params.get("terminalId")))
        if terminal is None:
            raise RpcError(NOT_FOUND, "No such terminal.")
        return terminal

    def release(self, params: Json) -> asyncio.Task[Json]:
        return spawn(self._all.pop(self.get(params).id).release(self._background))

    def release_all(self) -> list[asyncio.Task[Json]]:
        return [self.release({"terminalId": each}) for each in list(self._all)]


def _line(params: Json) -> str:
    command, args = string(params.get("command")), strings(params.get("args"))
    return shlex.join([command, *args]) if args else command


def _argv(params: Json, env: dict[str, str], cwd: str) -> list[str]:
    command, args = string(params.get("command")), strings(params.get("args"))
    if args or shutil.which(command, path=env.get("PATH")) or os.path.isfile(f"{cwd}/{command}"):
        return [command, *args]
    # With no arguments and no such program, the command can only be a whole shell line.
    if sys.platform == "win32":
        return [env.get("COMSPEC", "cmd.exe"), "/c", command]
    return [shutil.which("bash", path=env.get("PATH")) or "/bin/sh", "-c", command]


def _exit_status(code: int) -> Json:
    if code >= 0:
        return {"exitCode": code, "signal": None}
    return {"exitCode": None, "signal": next((s.name for s in signal.Signals if s == -code), "")}
