"""Turns SIGINT, SIGTERM and SIGHUP into a flag, so that work stops only where it can clean up."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from mlrepromutate.model.errors import Interrupted, OutOfTime

ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Stop:
    """Shared by all threads of one piece of work."""

    def __init__(self) -> None:
        self.signal_number: int | None = None
        # On the clock of `time.monotonic`.
        self.deadline = float("inf")

    def request(self, signal_number: int = signal.SIGINT) -> None:
        self.signal_number = self.signal_number or signal_number

    def check(self) -> None:
        self.check_signal()
        if time.monotonic() > self.deadline:
            raise OutOfTime

    def check_signal(self) -> None:
        if self.signal_number is not None:
            raise Interrupted(self.signal_number)


@contextmanager
def stop_on_signals() -> Iterator[Stop]:
    stop = Stop()
    in_main_thread = threading.current_thread() is threading.main_thread()
    # Under nohup, SIGHUP stays ignored.
    numbers = [n for n in ENDING_SIGNALS if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    previous = {
        n: signal.signal(n, lambda number, _: stop.request(number)) for n in numbers if in_main_thread
    }
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if stop.signal_number is not None:
        raise Interrupted(stop.signal_number)
