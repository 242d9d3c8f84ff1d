"""Makes the run of each scenario, and hides whether a local worker, a fork or a cluster made it."""

import os
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace

from mlrepromutate.engine.job import Job
from mlrepromutate.engine.machines import with_threads
from mlrepromutate.engine.pools import Pool, local_pool
from mlrepromutate.engine.progress import Progress
from mlrepromutate.engine.scenario import Run, Scenario
from mlrepromutate.engine.worker import Worker, WorkerLost
from mlrepromutate.execution.forks import CannotFork, Modules
from mlrepromutate.execution.gpus import has_gpu
from mlrepromutate.execution.model_calls import Calls, total_of
from mlrepromutate.execution.resolving.resolution import Resolution
from mlrepromutate.model.candidates import Edit
from mlrepromutate.model.errors import MLReproMutateError, OutOfTime
from mlrepromutate.model.events import Notice
from mlrepromutate.model.report import Execution

LOSSES_ALLOWED = 3
_MOST_WORKERS = 1000
_POLL_SECONDS = 0.25
_CHEAP_COPY_SECONDS = 1.0

# Idle threads of OpenMP and OpenBLAS spin by default, which slows the runs beside them many times over.
# OpenBLAS now spins for 2**16 cycles. Neither variable changes what is computed.
_WAITING_QUIETLY = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_THREAD_TIMEOUT": "16"}

# This is called as each run ends, with the index of its scenario.
OnRun = Callable[[int, Run], None]


@contextmanager
def open_runner(
    job: Job, targets: Collection[str], admission: Scenario | None, progress: Progress
) -> Iterator["Runner"]:
    """`targets` are the files that scenarios may edit. A cluster's worker must first pass `admission`."""
    opened: AbstractContextManager[Pool]
    if job.options.scheduler:
        from mlrepromutate.engine.cluster import cluster_pool

        opened = cluster_pool(job, targets, admission)
    else:
        opened = local_pool(job, targets, _MOST_WORKERS)
    with opened as pool:
        runner = Runner(job, pool, progress)
        try:
            yield runner
        finally:
            if (calls := total_of(runner.calls)).count:
                job.emit(Notice(f"Made {calls}."))


@dataclass
class _Task:
    index: int
    worker: Worker
    was_alone: bool = True


class Runner:
    def __init__(self, job: Job, pool: Pool, progress: Progress) -> None:
        self.job, self.pool, self._progress = job, pool, progress
        self._most_per_host = _MOST_WORKERS
        # The number of threads of a run that takes shortcuts. With None, it has as many as a plain run.
        self.thread_share: int | None = None
        # Whether files outside any sandbox were last written under an edit.
        self.has_left_mutant_outputs = False
        self.has_run_edits = False
        self.calls: list[Calls] = []
        self._has_several_workers = len(pool.workers()) > 1
        # Runs would crowd a GPU, so they go one at a time until one has passed without it.
        self._spares_gpu = has_gpu() and job.options.jobs is None and not job.options.scheduler
        self._may_use_gpu = self._spares_gpu

    @property
    def size(self) -> int:
        """How many runs are made at a time."""
        hosts = Counter(worker.host for worker in self.pool.workers())
        return sum(min(count, self._most_per_host) for count in hosts.values())

    @property
    def has_costly_copies(self) -> bool:
        """Whether a copy is so slow that further workers are used only once they are known to save time."""
        return self.pool.seconds_per_copy > _CHEAP_COPY_SECONDS and self.job.options.jobs is None

    def limit_to_what_pays(self, seconds_of_runs: float) -> None:
        if self.has_costly_copies:
            size = int(seconds_of_runs / (2 * self.pool.seconds_per_copy))
            self.limit(size, "another copy of the project would take longer than it saves")

    def run(self, scenario: Scenario) -> Run:
        """Runs the scenario without shortcuts, while no other run is active."""
        return self.run_all([scenario])[0]

    def run_all(
        self,
        scenarios: Sequence[Scenario],
        on_run: OnRun | None = None,
        *,
        alone: bool = False,
        takes_shortcuts: bool = False,
    ) -> list[Run]:
        """Runs them side by side, or if `alone`, one at a time on each machine."""
        if takes_shortcuts:
            scenarios = [self._with_shortcuts(scenario) for scenario in scenarios]
        else:
            is_crowded = len(scenarios) > 1 and self.size > 1 and not alone
            variables = _WAITING_QUIETLY if is_crowded else {}
            scenarios = [replace(_with_defaults(one, variables), may_fork=False) for one in scenarios]
        had_thread_share = takes_shortcuts and self.thread_share is not None
        self._progress.expect_at_least(len(scenarios))
        waiting, runs, losses = deque(range(len(scenarios))), dict[int, Run](), Counter[int]()
        running: dict[Future[Run], _Task] = {}
        with self._threads() as threads:
            while waiting or running:
                self.job.stop.check()
                while waiting and (task := self._next_task(waiting[0], running.values(), alone)):
                    scenario = scenarios[waiting.popleft()]
                    self._progress.begin(scenario.label, _runs_in(scenario))
                    running[threads.submit(self._run_on, task.worker, scenario)] = task
                for done in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                    task = running.pop(done)
                    self._progress.end(_runs_in(scenarios[task.index]))
                    try:
                        runs[task.index] = replace(
                            done.result(), was_alone=task.was_alone, had_thread_share=had_thread_share
                        )
                    except WorkerLost:
                        losses[task.index] += 1
                        if losses[task.index] < LOSSES_ALLOWED:
                            waiting.append(task.index)
                            continue
                        reason = f"{LOSSES_ALLOWED} workers were lost while they ran this"
                        runs[task.index] = Run(Execution(return_code=None), obstacle=reason)
                    if on_run:
                        on_run(task.index, runs[task.index])
        return [runs[index] for index in range(len(scenarios))]

    def run_on_each_host(self, scenario: Scenario, *, takes_shortcuts: bool = False) -> list[Run]:
        hosts = {worker.host for worker in self.pool.workers()}
        return self.run_all([scenario] * len(hosts), alone=True, takes_shortcuts=takes_shortcuts)

    def resolve(self, manifest: str, edits: Sequence[Edit] = ()) -> Resolution:
        """The packages that the file, with these edits, resolves to."""
        while True:
            with suppress(WorkerLost):
                return self.pool.workers()[0].resolve(manifest, edits)

    def start_forks(self, scenario: Scenario, modules: Modules, count: int) -> None:
        """Warms up to `count` workers, from which runs of the scenario are then forked. Raises CannotFork."""

        def warm_up(worker: Worker) -> str | None:
            try:
                worker.warm_up(self._with_shortcuts(scenario), modules)
            except (CannotFork, WorkerLost) as reason:
                return str(reason) or "a worker was lost"
            return None

        with self._threads() as threads:
            refusals = list(threads.map(warm_up, self.pool.workers()[: min(count, self.size)]))
        if refusal := next(filter(None, refusals), None):
            raise CannotFork(refusal)

    def preload_ahead(self, scenario: Scenario, thread_share: int | None) -> None:
        """Begins the work of `start_forks` while the plain runs are still under way. Raises CannotFork."""
        self.pool.preload_ahead(self._with_share(scenario, thread_share))

    def stop_forks(self) -> None:
        for worker in self.pool.workers():
            with suppress(WorkerLost):
                worker.cool_down()

    def limit(self, size: int, why: str) -> None:
        """Makes at most `size` runs at a time on each machine, and tells the user why."""
        before = self.size
        self._most_per_host = max(1, min(size, self._most_per_host))
        if self.size < before:
            self.job.emit(Notice(f"Running {'one' if size <= 1 else size} at a time: {why}."))

    def _next_task(self, index: int, running: Collection[_Task], alone: bool) -> _Task | None:
        most = 1 if alone or self._may_use_gpu else self._most_per_host
        for worker in self.pool.workers():
            beside = [task for task in running if task.worker.host == worker.host]
            if len(beside) < most and all(task.worker is not worker for task in beside):
                for task in beside:
                    task.was_alone = False
                return _Task(index, worker, was_alone=not beside)
        return None

    def _run_on(self, worker: Worker, scenario: Scenario) -> Run:
        run = worker.run(scenario)
        self.calls.append(run.calls)
        if run.calls.were_capped:
            raise MLReproMutateError(
                "stopped, since the next run would make more calls than --max-calls "
                f"{self.job.options.max_calls}"
            )
        if run.gpu and self._spares_gpu:
            self.limit(1, "the command uses the GPU; --jobs N runs more, if its memory allows")
        elif run.passed:
            self._may_use_gpu = False
        is_mutant = bool(scenario.edits) or scenario.spoils_results
        self.has_run_edits |= is_mutant
        is_in_place = self.job.options.execution_mode == "in-place"
        if is_mutant and (run.trace.outside_writes or (is_in_place and run.written)):
            self.has_left_mutant_outputs = True
        elif not is_mutant and run.passed and not run.was_cut_short:
            self.has_left_mutant_outputs = False
        return run

    def _with_shortcuts(self, scenario: Scenario) -> Scenario:
        return self._with_share(scenario, self.thread_share)

    def _with_share(self, scenario: Scenario, thread_share: int | None) -> Scenario:
        if thread_share:
            return _with_defaults(scenario, with_threads(thread_share))
        return _with_defaults(scenario, _WAITING_QUIETLY) if self._has_several_workers else scenario

    @contextmanager
    def _threads(self) -> Iterator[ThreadPoolExecutor]:
        with ThreadPoolExecutor(_MOST_WORKERS) as threads:
            try:
                yield threads
            except OutOfTime:
                raise
            except BaseException:
                # Without a stop, the error would have to wait for the other workers' runs to end.
                self.job.stop.request()
                raise


def _with_defaults(scenario: Scenario, variables: dict[str, str]) -> Scenario:
    """Sets those of the variables that neither the user nor the scenario has set."""
    already_set = os.environ.keys() | dict(scenario.variables).keys()
    return scenario.with_variables({name: variables[name] for name in variables.keys() - already_set})


def _runs_in(scenario: Scenario) -> int:
    return 2 if scenario.is_repeated else 1
