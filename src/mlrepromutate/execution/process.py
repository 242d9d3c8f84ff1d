"""Runs one process to its end, its time limit or a stop, and leaves nothing of it running."""

import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from mlrepromutate.execution.gpus import gpu_name
from mlrepromutate.execution.output import START_BYTES, Capture
from mlrepromutate.execution.platform import ProcessTree, mark_with_a_limit, new_marker
from mlrepromutate.execution.stopping import Stop
from mlrepromutate.execution.watchdog import watched
from mlrepromutate.model.report import Execution
from mlrepromutate.sources.secrets import NO_SECRETS, Secrets

_OBSERVE_EVERY_SECONDS = 0.5
_DRAIN_SECONDS = 0.3


class Child(Protocol):
    """The part of Popen that is needed here."""

    pid: int

    def wait(self, timeout: float | None = None) -> int: ...


class Supervision(NamedTuple):
    """How a process is watched."""

    timeout: float
    stop: Stop
    # The files that get its output.
    stdout: Path | None = None
    stderr: Path | None = None
    # What to hide in its output, besides what looks like a secret.
    secrets: Secrets = NO_SECRETS
    # How much of the start of each stream its file gets, before it skips to the end.
    start_bytes: int = START_BYTES
    # Asked often while it runs; once that is true, the process is ended, and has no exit status.
    has_shown_enough: Callable[[], bool] = lambda: False


class Finished(NamedTuple):
    execution: Execution
    peak_memory: int
    # The name of the GPU, if it started one.
    gpu: str | None


def run_process(
    arguments: Sequence[str], folder: Path, environment: Mapping[str, str], supervision: Supervision
) -> Finished:
    """Raises Interrupted after a stop, and OSError where the program cannot be started."""
    marker = new_marker()

    def start(stdout: int, stderr: int) -> Child:
        child = subprocess.Popen(
            arguments,
            cwd=folder,
            env={**environment, marker: "1", "PWD": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        mark_with_a_limit(child.pid, marker)
        note_leader(child.pid)
        return child

    with watched(marker) as note_leader:
        return supervise(start, marker, supervision)


def supervise(
    start: Callable[[int, int], Child], marker: str, supervision: Supervision, spare: int | None = None
) -> Finished:
    supervision.stop.check()
    stdout = Capture(supervision.stdout, supervision.secrets, supervision.start_bytes)
    stderr = Capture(supervision.stderr, supervision.secrets, supervision.start_bytes)
    began = time.monotonic()
    try:
        child = start(stdout.write_end, stderr.write_end)
    finally:
        stdout.close_write_end()
        stderr.close_write_end()
    tree = ProcessTree(child.pid, marker, spare)
    try:
        return_code = _wait(child, tree, began + supervision.timeout, supervision)
        duration = time.monotonic() - began
        if return_code is not None:
            # A `tee` may still be writing; a helper that never closes the pipe is not waited for.
            stdout.wait_for_end(_DRAIN_SECONDS)
    finally:
        tree.end()
        child.wait()
        stdout.wait_for_end(1)
        stderr.wait_for_end(1)
        printed, printed_to_stderr = stdout.finish(), stderr.finish()
    execution = Execution(
        return_code=return_code,
        duration_seconds=round(duration, 3),
        timed_out=return_code is None and duration >= supervision.timeout,
        stdout=printed,
        stderr=printed_to_stderr,
    )
    return Finished(execution, tree.peak_memory, gpu_name() if tree.used_gpu else None)


def _wait(child: Child, tree: ProcessTree, deadline: float, supervision: Supervision) -> int | None:
    next_look = time.monotonic() + 0.1
    while (now := time.monotonic()) < deadline:
        supervision.stop.check()
        if now >= next_look:
            tree.observe()
            next_look = now + _OBSERVE_EVERY_SECONDS
        try:
            return child.wait(0.03)
        except subprocess.TimeoutExpired:
            if supervision.has_shown_enough():
                break
    return None
