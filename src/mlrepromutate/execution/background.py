"""Does a piece of this tool's own work on another core. A thread could not: Python runs one at a time."""

import os
import pickle
import select
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, NoReturn, TypeVar

from mlrepromutate.execution.platform import CAN_FORK_SAFELY, usable_cores
from mlrepromutate.execution.stopping import Stop

_POLL_SECONDS = 0.05

Outcome = TypeVar("Outcome")


@contextmanager
def in_background(work: Callable[[], Outcome]) -> Iterator[Callable[[Stop], Outcome]]:
    """Begins the work in a fork, and gives a function that waits for its outcome. Call that once.

    The work must have no effect but its outcome. Where no fork is safe, it is done at once. Where it fails in
    the fork, the waiting function does it again, and so raises its error.
    """
    if not CAN_FORK_SAFELY or threading.active_count() > 1 or usable_cores() < 2:
        done = work()
        yield lambda _stop: done
        return
    reading, writing = os.pipe()
    with open(reading, "rb") as source:
        with open(writing, "wb") as sink:
            pid = os.fork()
            if pid == 0:
                source.close()
                _work_and_exit(work, sink)

        def wait(stop: Stop) -> Outcome:
            while not select.select([source], [], [], _POLL_SECONDS)[0]:
                stop.check_signal()
            stop.check_signal()
            try:
                outcome: Outcome = pickle.load(source)
            except (EOFError, pickle.UnpicklingError):
                return work()
            return outcome

        try:
            yield wait
        finally:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _work_and_exit(work: Callable[[], object], sink: BinaryIO) -> NoReturn:
    try:
        sink.write(pickle.dumps(work()))
        sink.flush()
    finally:
        # The exit handlers and the unwritten output are the parent's.
        os._exit(0)
