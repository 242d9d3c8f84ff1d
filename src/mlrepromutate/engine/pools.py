"""The workers of this machine, and how many of them there is room for."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

from mlrepromutate.engine.job import Job
from mlrepromutate.engine.worker import LocalWorker, Worker
from mlrepromutate.execution.platform import usable_cores
from mlrepromutate.model.events import Notice
from mlrepromutate.model.text import some_of
from mlrepromutate.results.compare import Expectation
from mlrepromutate.workspace.in_place import Checkout
from mlrepromutate.workspace.sandbox import Sandbox
from mlrepromutate.workspace.scratch import sandbox_home
from mlrepromutate.workspace.stamps import Stamps, take_stamps

# Each worker costs a copy of the project, which more of them rarely pay back.
_MOST_DEFAULT_JOBS = 16


# What a copy takes on a usual disk.
_SECONDS_PER_FILE, _SECONDS_PER_BYTE = 5e-5, 1e-9


class Pool(Protocol):
    # About how long a further worker takes to copy the project.
    seconds_per_copy: float

    def workers(self) -> Sequence[Worker]:
        """At least one, in a lasting order."""

    def require(self, results: Expectation) -> None:
        """From here on, only workers on which the plain scenario has these results are used."""


class LocalPool:
    def __init__(self, workers: Sequence[LocalWorker], seconds_per_copy: float) -> None:
        self._workers, self.seconds_per_copy = workers, seconds_per_copy

    def workers(self) -> Sequence[LocalWorker]:
        return self._workers

    def require(self, results: Expectation) -> None:
        """They are all one machine."""


@contextmanager
def local_pool(job: Job, targets: Collection[str], most: int) -> Iterator[LocalPool]:
    with sandbox_home() as home, ExitStack() as cleanup:
        if job.options.execution_mode == "in-place":
            workers = [LocalWorker(job, Checkout(job.root, targets, job.warn), home, "0", targets)]
            cleanup.callback(_warn_of_mutant_outputs, job, workers[0])
            seconds = 0.0
        else:
            at_start = take_stamps(job.root)
            sizes = _copied_sizes(job, at_start)
            workers = _sandbox_workers(job, targets, most, home, at_start, sum(sizes))
            seconds = len(sizes) * _SECONDS_PER_FILE + sum(sizes) * _SECONDS_PER_BYTE
        for worker in workers:
            cleanup.callback(worker.close)
        yield LocalPool(workers, seconds)


def _sandbox_workers(
    job: Job, targets: Collection[str], most: int, home: Path, at_start: Stamps, copied_bytes: int
) -> list[LocalWorker]:
    options = job.options
    wanted = 1 if options.plain else min(options.jobs or min(usable_cores(), _MOST_DEFAULT_JOBS), most)
    size = max(1, min(wanted, int(shutil.disk_usage(home).free * 0.8 / max(1, copied_bytes))))
    if size < wanted:
        job.emit(Notice(f"Running {size} at a time: the temporary folder has room for no more copies."))
    workers = []
    for name in map(str, range(size)):
        sandbox = Sandbox(
            job.root, home / name, options.exclude, options.link, targets, job.stop.check, at_start
        )
        workers.append(LocalWorker(job, sandbox, home, name, targets))
    return workers


def _copied_sizes(job: Job, stamps: Stamps) -> list[int]:
    not_copied = tuple(f"{path}/" for path in (*job.options.exclude, *job.options.link))
    return [stamp.size for path, stamp in stamps.items() if not f"{path}/".startswith(not_copied)]


def _warn_of_mutant_outputs(job: Job, worker: LocalWorker) -> None:
    if left := sorted(path for path in worker.mutant_outputs if (job.root / path).exists()):
        job.warn(
            f"A mutant was the last to write {some_of(left, 5)}. "
            "Run the command again, or remove them, before you use these files."
        )
