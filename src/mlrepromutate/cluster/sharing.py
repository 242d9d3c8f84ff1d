"""What the threads that serve the workers share: the work, and the machines."""

import threading
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

Batch = tuple[str, ...]


class Backlog:
    """The batches that still lack a verdict, by the ids of their mutants."""

    def __init__(self) -> None:
        self.is_planned = False
        self._waiting: deque[Batch] = deque()
        self._unfinished: set[Batch] = set()
        self._losses: Counter[Batch] = Counter()
        self._changed = threading.Condition()

    @property
    def is_done(self) -> bool:
        return self.is_planned and not self._unfinished

    def fill(self, batches: Iterable[Batch]) -> None:
        with self._changed:
            self._waiting.extend(batches)
            self._unfinished.update(self._waiting)
            self.is_planned = True

    def take(self, seconds: float) -> Batch | None:
        with self._changed:
            return self._waiting.popleft() if self._changed.wait_for(lambda: self._waiting, seconds) else None

    def put_back(self, batch: Batch) -> None:
        with self._changed:
            self._waiting.append(batch)
            self._changed.notify()

    def count_loss(self, batch: Batch) -> int:
        """How many workers have now been lost while they ran this batch."""
        self._losses[batch] += 1
        return self._losses[batch]

    def finish(self, batch: Batch) -> None:
        self._unfinished.discard(batch)


@dataclass(eq=False)
class Turn:
    alone: bool
    was_crowded: bool = False


class Host:
    """A machine. Its workers compete for ports and memory, so only a run alone there proves a failure."""

    def __init__(self) -> None:
        self.one_at_a_time = False
        self._running: set[Turn] = set()
        self._door, self._changed = threading.Lock(), threading.Condition()

    @contextmanager
    def turn(self, *, alone: bool = False) -> Iterator[Turn]:
        turn = Turn(alone or self.one_at_a_time)
        # Whoever waits keeps the door shut, so that later turns cannot starve it.
        with self._door, self._changed:
            self._changed.wait_for(lambda: not any(turn.alone or other.alone for other in self._running))
            self._running.add(turn)
            for each in self._running:
                each.was_crowded |= len(self._running) > 1
        try:
            yield turn
        finally:
            with self._changed:
                self._running.remove(turn)
                self._changed.notify_all()
