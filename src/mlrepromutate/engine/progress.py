"""Tells listeners how far a session has come, although not all of its runs are known at the start."""

import threading
import time

from mlrepromutate.model.events import Listener, Progressed


class Progress:
    def __init__(self, emit: Listener) -> None:
        self._emit, self._began = emit, time.monotonic()
        self.begun = self._ended = self._expected = 0
        self._held: list[Progressed] | None = None
        self._telling = threading.Lock()

    def hold(self) -> None:
        """Tells nothing until `release`, since the runs that begin now may turn out needless."""
        self._held = []

    def release(self) -> None:
        with self._telling:
            for event in self._held or ():
                self._emit(event)
            self._held = None

    def expect(self, further_runs: int) -> None:
        self._expected = self.begun + further_runs

    def expect_at_least(self, further_runs: int) -> None:
        self._expected = max(self._expected, self.begun + further_runs)

    def begin(self, label: str, runs: int) -> None:
        self.expect_at_least(runs)
        seconds_left = None
        if self._ended:
            seconds_each = (time.monotonic() - self._began) / self._ended
            seconds_left = seconds_each * (self._expected - self._ended)
        self.begun += runs
        event = Progressed(label, self.begun - runs, self._expected, seconds_left)
        with self._telling:
            if self._held is None:
                self._emit(event)
            else:
                self._held.append(event)

    def end(self, runs: int) -> None:
        self._ended += runs
