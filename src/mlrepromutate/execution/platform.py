"""What differs between operating systems: shells, folders, cores, and finding and ending a process tree."""

import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

import psutil

from mlrepromutate.execution.gpus import has_started_gpu

if sys.platform == "linux":
    import fcntl
    import resource

CAN_FORK_SAFELY = sys.platform == "linux"
SCRIPTS_FOLDER = "Scripts" if sys.platform == "win32" else "bin"
_GRACE_SECONDS = 0.5


def shell_arguments(command: str) -> list[str]:
    shell = shutil.which("bash") or shutil.which("sh")
    if shell is None and sys.platform == "win32":
        return [os.environ.get("COMSPEC", "cmd.exe"), "/c", command]
    return [shell or "/bin/sh", "-c", command]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def widen_pipe(descriptor: int, size: int) -> None:
    """A writer of much output then waits less often. Linux allows each user only so many wide pipes."""
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, size)


def new_marker() -> str:
    """The name of an environment variable that marks the processes of one run."""
    return f"MLREPROMUTATE_RUN_{secrets.token_hex(7).upper()}"


def mark_with_a_limit(pid: int, marker: str) -> None:
    """A daemon may clear its variables, but keeps its limits. Linux has long ignored the one on locks."""
    if sys.platform == "linux":
        with suppress(OSError, ValueError):
            highest = resource.prlimit(pid, psutil.RLIMIT_LOCKS)[1]
            resource.prlimit(pid, psutil.RLIMIT_LOCKS, (_number_of(marker), highest))


def _number_of(marker: str) -> int:
    return int(marker.rpartition("_")[2], 16)


def _is_marked(pid: int, marker: str) -> bool:
    if sys.platform != "linux":
        return marker in psutil.Process(pid).environ()
    if resource.prlimit(pid, psutil.RLIMIT_LOCKS)[0] == _number_of(marker):
        return True
    # This is asked of every process after every run, and psutil would parse all the variables.
    with open(f"/proc/{pid}/environ", "rb", buffering=0) as variables:
        return f"\0{marker}=".encode() in b"\0" + variables.read()


class ProcessTree:
    """A session leader and all that it started.

    A process can leave its parent, its session or its marker, so all three are used to find it.
    """

    def __init__(self, pid: int | None, marker: str, spare: int | None = None) -> None:
        self.peak_memory = 0
        self.used_gpu = False
        self._pid, self._marker, self._spare = pid, marker, spare
        self._seen: set[psutil.Process] = set()
        with suppress(psutil.Error):
            if pid:
                self._seen.add(psutil.Process(pid))

    def observe(self) -> None:
        self._seen = set(filter(_is_alive, self._seen))
        memory, covered = 0, set[psutil.Process]()
        for process in sorted(self._seen, key=lambda known: known.pid != self._pid):
            with suppress(psutil.Error):
                if process not in covered:
                    covered.update([process, *process.children(recursive=True)])
        for process in covered:
            with suppress(psutil.Error):
                memory += process.memory_info().rss
        self._seen |= covered
        self.peak_memory = max(self.peak_memory, memory)
        self.used_gpu = self.used_gpu or any(has_started_gpu(process.pid) for process in covered)

    def end(self) -> None:
        """Asks once, then kills until nothing is left, since a dying process may still start another."""
        for attempt in range(10):
            self._seen.update(self._strays())
            self.observe()
            if not self._seen:
                return
            for process in self._seen:
                with suppress(psutil.Error):
                    if attempt == 0:
                        process.terminate()
                    else:
                        process.kill()
            _wait_until_gone(self._seen)

    def _strays(self) -> Iterator[psutil.Process]:
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                in_session = hasattr(os, "getsid") and pid and os.getsid(pid) == self._pid
                if pid != self._spare and (in_session or _is_marked(pid, self._marker)):
                    yield psutil.Process(pid)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _wait_until_gone(processes: set[psutil.Process]) -> None:
    # Not psutil.wait_procs, which would take the exit status from the process's own waiter.
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.01)
