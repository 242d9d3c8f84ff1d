"""The workers of this machine, and how many of them there is room for."""

import shutil
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

from mlrepromutate.engine.hook import copy_probe_to
from mlrepromutate.engine.job import Job
from mlrepromutate.engine.scenario import Scenario
from mlrepromutate.engine.worker import LocalWorker, Worker
from mlrepromutate.execution.platform import usable_cores
from mlrepromutate.model.events import Notice
from mlrepromutate.model.text import some_of
from mlrepromutate.results.compare import Expectation
from mlrepromutate.workspace.opening import WorkspaceRequest, open_workspaces

# Each worker may cost a warm interpreter and a copy of the project. More workers rarely pay off.
_MOST_DEFAULT_JOBS = 16


# Copying takes about this long on a usual disk.
_SECONDS_PER_FILE, _SECONDS_PER_BYTE = 5e-5, 1e-9


class Pool(Protocol):
    # About how long a further worker takes to copy the project.
    seconds_per_copy: float

    def workers(self) -> Sequence[Worker]:
        """Returns at least one worker, always in the same order."""

    def require(self, results: Expectation) -> None:
        """From here on, only workers on which the plain scenario has these results are used."""

    def preload_ahead(self, scenario: Scenario) -> None:
        """Imports for forks of the scenario what the plain runs have imported so far. Raises CannotFork."""


class LocalPool:
    def __init__(
        self, workers: Sequence[LocalWorker], seconds_per_copy: float, shared: LocalWorker | None
    ) -> None:
        self._workers, self.seconds_per_copy, self._shared = workers, seconds_per_copy, shared

    def workers(self) -> Sequence[LocalWorker]:
        return self._workers

    def require(self, results: Expectation) -> None:
        """Does nothing, since all local workers are on the machine that made the plain runs."""

    def preload_ahead(self, scenario: Scenario) -> None:
        # The first worker makes the plain run that lists its libraries.
        if self._shared and (modules := self._workers[0].listed_libraries()):
            self._shared.preloader.load(scenario, modules)


@contextmanager
def local_pool(job: Job, targets: Collection[str], most: int) -> Iterator[LocalPool]:
    request = WorkspaceRequest(job.root, job.options, targets, job.stop.check, job.warn)
    with open_workspaces(request) as workspaces, ExitStack() as cleanup:
        if workspaces.why_no_overlays:
            job.emit(Notice(f"Overlays are not used: {workspaces.why_no_overlays}.", "detail"))
        sizes = workspaces.copied_sizes()
        count = _how_many_workers(job, most, workspaces.home, sum(sizes))
        copy_probe_to(workspaces.home)
        shared = None
        # Only under overlays do all workers see the project at the same path.
        if count > 1 and not workspaces.why_no_overlays:
            shared = LocalWorker(job, workspaces, "warm", targets)
            cleanup.callback(shared.close)
        workers = [LocalWorker(job, workspaces, str(number), targets, shared) for number in range(count)]
        for worker in workers:
            cleanup.callback(worker.close)
        cleanup.callback(_cool_down, workers)
        cleanup.callback(_warn_of_mutant_outputs, job, workers[0])
        yield LocalPool(workers, len(sizes) * _SECONDS_PER_FILE + sum(sizes) * _SECONDS_PER_BYTE, shared)


def _how_many_workers(job: Job, most: int, home: Path, copied_bytes: int) -> int:
    options = job.options
    if options.plain or options.execution_mode == "in-place":
        return 1
    wanted = min(options.jobs or min(usable_cores(), _MOST_DEFAULT_JOBS), most)
    count = max(1, min(wanted, int(shutil.disk_usage(home).free * 0.8 / max(1, copied_bytes))))
    if count < wanted:
        job.emit(Notice(f"Running {count} at a time: the temporary folder has room for no more copies."))
    return count


def _cool_down(workers: Sequence[LocalWorker]) -> None:
    """A large interpreter takes a while to end, so all are ended at once."""
    with ThreadPoolExecutor(len(workers)) as threads:
        list(threads.map(LocalWorker.cool_down, workers))


def _warn_of_mutant_outputs(job: Job, worker: LocalWorker) -> None:
    if left := sorted(path for path in worker.mutant_outputs if (job.root / path).exists()):
        job.warn(
            f"A mutant was the last to write {some_of(left, 5)}. "
            "Run the command again, or remove them, before you use these files."
        )
