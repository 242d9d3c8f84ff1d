"""Runs forked from an interpreter that has already imported the libraries (see probe/fork_server.py)."""

import marshal
import os
import select
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from mlrepromutate.execution.gpus import has_started_gpu
from mlrepromutate.execution.platform import ProcessTree, mark_with_a_limit, new_marker
from mlrepromutate.execution.process import Finished, Supervision, supervise
from mlrepromutate.execution.stopping import Stop
from mlrepromutate.execution.watchdog import watched

_SERVE_VARIABLE = "MLREPROMUTATE_SERVE"
_SECONDS_TO_END = 0.3

# The name and the file of each module.
Modules = Sequence[tuple[str, str]]


class CannotFork(Exception):
    """The message says why runs have to be cold."""


class OtherSandbox(NamedTuple):
    """Tells forks to use other overlays than those in which their interpreter was started."""

    plan_file: str
    # Each first folder is mounted over the second, whose path the interpreter and its libraries remember.
    folders: tuple[tuple[str, str], ...]


class WarmInterpreter:
    """The command, paused before its main script. It imports libraries, and starts servers that have them."""

    def __init__(
        self, arguments: Sequence[str], folder: Path, environment: Mapping[str, str], stop: Stop
    ) -> None:
        self._stop, self._marker = stop, new_marker()
        self._watch = ExitStack()
        note_leader = self._watch.enter_context(watched(self._marker))
        self._channel, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs:
            self._process = subprocess.Popen(
                arguments,
                cwd=folder,
                env={
                    **environment,
                    self._marker: "1",
                    "PWD": str(folder),
                    _SERVE_VARIABLE: str(theirs.fileno()),
                },
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        mark_with_a_limit(self._process.pid, self._marker)
        note_leader(self._process.pid)

    def load(self, modules: Modules, timeout: float) -> None:
        """Raises CannotFork where a fork would then not be like a cold start."""
        if has_started_gpu(self._ask(("import", tuple(modules)), timeout)):
            raise CannotFork("a library starts the GPU when it is imported")

    def start_server(self, sandbox: OtherSandbox | None, timeout: float) -> "ForkServer":
        marker = new_marker()
        with ExitStack() as held:
            note_leader = held.enter_context(watched(marker))
            ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            held.enter_context(ours)
            with theirs:
                pid = self._ask(("serve", marker, sandbox and tuple(sandbox)), timeout, theirs.fileno())
            mark_with_a_limit(pid, marker)
            note_leader(pid)
            return ForkServer(pid, ours, marker, held.pop_all())

    def close(self) -> None:
        """Call it after the servers are closed. Unless it is busy, it then ends by itself."""
        self._channel.close()
        if self._process.stdout:
            # The pipe closes when the interpreter and its servers have all ended.
            select.select([self._process.stdout], [], [], _SECONDS_TO_END)
        ProcessTree(self._process.pid, self._marker).end()
        with self._watch, self._process:
            pass

    def _ask(self, request: tuple[Any, ...], timeout: float, *descriptors: int) -> int:
        """Gives the id of the process that is then ready."""
        # The list of torch's modules is longer than a message may be.
        with tempfile.TemporaryFile(buffering=0) as file:
            # Version 4 is read by every Python 3 that may be forked.
            marshal.dump(request, file, 4)
            file.seek(0)
            try:
                socket.send_fds(self._channel, [b"request"], [file.fileno(), *descriptors])
                answer = self._answer(timeout)
            except ConnectionError:
                answer = ""
        if not answer.startswith("ready "):
            raise CannotFork(answer or "the interpreter ended during its imports")
        return int(answer.split()[1])

    def _answer(self, timeout: float) -> str:
        """What the imports print is dropped; where that is a result, the control run shows it."""
        output, deadline = self._process.stdout, time.monotonic() + timeout
        assert output is not None
        watched = [self._channel.fileno(), output.fileno()]
        while watched[0] not in (ready := select.select(watched, [], [], 0.05)[0]):
            self._stop.check()
            if time.monotonic() > deadline or (ready and not os.read(output.fileno(), 1 << 16)):
                raise CannotFork("the interpreter did not get through its imports")
        return self._channel.recv(1 << 16).decode()


class ForkServer:
    """A copy of a warm interpreter that makes the runs of one worker, one after another."""

    def __init__(self, pid: int, channel: socket.socket, marker: str, held: ExitStack) -> None:
        self._pid, self._channel, self._marker, self._held = pid, channel, marker, held

    def run(self, supervision: Supervision) -> Finished:
        return supervise(self._fork, self._marker, supervision, spare=self._pid)

    def close(self) -> None:
        """The server ends when its channel is closed. Each run has been ended by `run`."""
        self._held.close()

    def _fork(self, stdout: int, stderr: int) -> "_Fork":
        try:
            socket.send_fds(self._channel, [b"run"], [stdout, stderr])
            return _Fork(int(self._channel.recv(32)), self._channel)
        except (OSError, ValueError):
            raise CannotFork("the warm interpreter has ended") from None


class _Fork:
    """The server is the parent, so it is the one that learns the exit status."""

    def __init__(self, pid: int, channel: socket.socket) -> None:
        self.pid, self._channel = pid, channel
        self._status: int | None = None

    def wait(self, timeout: float | None = None) -> int:
        if self._status is None:
            if not select.select([self._channel], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired("fork", timeout or 0)
            self._status = int(self._channel.recv(32) or -signal.SIGKILL)
        return self._status
