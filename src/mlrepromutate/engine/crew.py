"""The workers of one run, and how many of them may work side by side."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from mlrepromutate.engine.job import Job
from mlrepromutate.engine.worker import Worker
from mlrepromutate.execution.platform import usable_cores
from mlrepromutate.model.events import Notice

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)  # fmt: skip
# Each worker costs a copy of the project, which more of them rarely pay back.
_MOST_DEFAULT_JOBS = 16

Returned = TypeVar("Returned")


class Crew:
    def __init__(self, job: Job, home: Path) -> None:
        self._job, self.home, options = job, home, job.options
        size = min(options.jobs or min(usable_cores(), _MOST_DEFAULT_JOBS), max(2, len(job.mutants)))
        if options.plain or options.execution_mode == "in-place":
            size = 1
        self.everyone = [Worker(job, home, index) for index in range(size)]
        self.workers = list(self.everyone)
        if size > 1 and not any(name in os.environ for name in _THREAD_VARIABLES):
            threads = dict.fromkeys(_THREAD_VARIABLES, str(max(1, usable_cores() // size)))
            for worker in self.workers:
                worker.environment = os.environ | threads

    @property
    def first(self) -> Worker:
        return self.workers[0]

    def shrink(self, size: int, why: str) -> None:
        """Math-thread settings stay, so that mutants still run like their baseline."""
        size = max(1, size)
        if size < len(self.workers):
            self._job.emit(Notice(f"Running {'one' if size == 1 else size} at a time: {why}."))
        for worker in self.workers[size:]:
            worker.cool_down()
        del self.workers[size:]

    def cool_down(self) -> None:
        for worker in self.everyone:
            worker.cool_down()

    @contextmanager
    def threads(self) -> Iterator[ThreadPoolExecutor]:
        with ThreadPoolExecutor(len(self.workers)) as pool:
            try:
                yield pool
            except BaseException:
                # Or the error would wait for the other workers' runs to end.
                self._job.stop.request()
                raise

    def side_by_side(self, work: Callable[[Worker], Returned], count: int) -> list[Returned]:
        with self.threads() as pool:
            return list(pool.map(work, self.workers[:count]))
