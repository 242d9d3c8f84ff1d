"""Runs forked from an interpreter that has already imported the libraries (see probe/fork_server.py)."""

import os
import select
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from mlrepromutate.execution.gpus import has_started_gpu
from mlrepromutate.execution.platform import ProcessTree, mark_with_a_limit, new_marker
from mlrepromutate.execution.process import Finished, Supervision, supervise
from mlrepromutate.execution.stopping import Stop
from mlrepromutate.execution.watchdog import watched

_SERVE_VARIABLE = "MLREPROMUTATE_SERVE"


class CannotFork(Exception):
    """The message says why runs have to be cold."""


class WarmInterpreter:
    def __init__(
        self,
        arguments: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        timeout: float,
        stop: Stop,
    ) -> None:
        self._timeout, self._stop, self._marker = timeout, stop, new_marker()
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
        try:
            self._pid = self._wait_until_ready()
        except BaseException:
            self.close()
            raise

    def run(self, supervision: Supervision) -> Finished:
        return supervise(self._fork, self._marker, supervision, spare=self._pid)

    def close(self) -> None:
        ProcessTree(self._process.pid, self._marker).end()
        self._channel.close()
        with self._watch, self._process:
            pass

    def _wait_until_ready(self) -> int:
        """What the imports print is dropped; where that is a result, the control run shows it."""
        output, deadline = self._process.stdout, time.monotonic() + self._timeout
        assert output is not None
        watched = [self._channel.fileno(), output.fileno()]
        while watched[0] not in (ready := select.select(watched, [], [], 0.05)[0]):
            self._stop.check()
            if time.monotonic() > deadline or (ready and not os.read(output.fileno(), 1 << 16)):
                raise CannotFork("the interpreter did not get through its imports")
        answer = self._channel.recv(1 << 16).decode()
        if not answer.startswith("ready "):
            raise CannotFork(answer or "the interpreter ended during its imports")
        pid = int(answer.split()[1])
        if has_started_gpu(pid):
            raise CannotFork("a library starts the GPU when it is imported")
        return pid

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
