"""Ends the processes of all runs when the tool dies without a chance to do so, as under SIGKILL.

The tool tells a small process of its own about each run, through a pipe. The kernel closes that pipe when the
tool ends, however it ends. This file is also that process's script.
"""

import atexit
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Lock

_telling = Lock()
# By the id of the tool's process, since a fork of it needs a watchdog of its own.
_watchdogs: dict[int, subprocess.Popen[bytes]] = {}


@contextmanager
def watched(marker: str) -> Iterator[Callable[[int], None]]:
    """Watches the processes that have this variable. Gives a function that adds their session's leader."""
    _tell(f"{marker} 0")
    try:
        yield lambda pid: _tell(f"{marker} {pid}")
    finally:
        _tell(f"{marker} ended")


def _tell(line: str) -> None:
    with _telling:
        if os.getpid() not in _watchdogs:
            _watchdogs[os.getpid()] = _start()
            atexit.register(_dismiss, _watchdogs[os.getpid()])
        pipe = _watchdogs[os.getpid()].stdin
        assert pipe is not None
        with suppress(OSError):
            pipe.write(f"{line}\n".encode())


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-I", "-S", __file__, *map(os.path.abspath, sys.path)],
        cwd=os.path.abspath(os.sep),
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _dismiss(watchdog: subprocess.Popen[bytes]) -> None:
    # It goes on for as long as a fork of the tool has the pipe open.
    with suppress(subprocess.TimeoutExpired):
        watchdog.communicate(timeout=1)


def _wait_then_end_the_runs() -> None:
    leaders = {}
    for line in sys.stdin:
        marker, pid = line.split()
        leaders[marker] = pid
        if pid == "ended":
            del leaders[marker]
    if leaders:
        # Only now are the tool's own modules needed. It may be installed by a finder, which -S keeps out.
        sys.path[:] = [os.path.abspath(f"{__file__}/../../.."), *sys.argv[1:]]
        from mlrepromutate.execution.platform import ProcessTree

        for marker, pid in leaders.items():
            ProcessTree(int(pid) or None, marker).end()


if __name__ == "__main__":
    _wait_then_end_the_runs()
