"""Reads the results of a run while it is under way, and says when it has shown enough."""

import time
from collections.abc import Callable

from mlrepromutate.engine.scenario import Ending
from mlrepromutate.results.compare import Expectation
from mlrepromutate.results.reader import ResultSet

_LEAST_PAUSE_SECONDS = 0.1
# The pause is this many times as long as a reading took, so that reading uses little of a core.
_PAUSE_PER_READING = 8


class EndingWatch:
    def __init__(self, ending: Ending, expected: Expectation | None, read: Callable[[], ResultSet]) -> None:
        self._ending, self._expected, self._read = ending, expected, read
        self._began = self._last_arrival = self._next_reading = time.monotonic()
        self._arrived, self._moved = 0, set[str]()
        self.has_stalled = False

    def has_shown_enough(self) -> bool:
        ending, now = self._ending, time.monotonic()
        if ending.after_seconds is not None and now - self._began >= ending.after_seconds:
            return True
        if now < self._next_reading or not (ending.awaited or ending.watched):
            return False
        results = self._read()
        values = self._expected.aligned(results) if self._expected else results.values
        self._next_reading = now + max(_LEAST_PAUSE_SECONDS, _PAUSE_PER_READING * (time.monotonic() - now))
        watched = [name for name in ending.watched if name in values]
        moved = {name for name in watched if self._expected and not self._expected.allows(name, values[name])}
        # An array that is half printed may read as something else, so a move has to be seen twice.
        has_moved, self._moved = bool(moved & self._moved), moved
        return has_moved or self._has_all_or_stalled(sum(name in values for name in ending.awaited), now)

    def _has_all_or_stalled(self, arrived: int, now: float) -> bool:
        if not self._ending.awaited:
            return False
        if arrived > self._arrived:
            self._arrived, self._last_arrival = arrived, now
        self.has_stalled = now - self._last_arrival > self._ending.stall_seconds
        return self.has_stalled or arrived == len(self._ending.awaited)
