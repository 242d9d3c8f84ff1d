"""Tells listeners how far a session has come, although not all of its runs are known at the start."""

import time

from mlrepromutate.model.events import Listener, Progressed


class Progress:
    def __init__(self, emit: Listener) -> None:
        self._emit, self._began = emit, time.monotonic()
        self.begun = self._ended = self._expected = 0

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
        self._emit(Progressed(label, self.begun - runs, self._expected, seconds_left))

    def end(self, runs: int) -> None:
        self._ended += runs
