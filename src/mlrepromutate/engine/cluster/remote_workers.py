"""Finds the workers of a cluster, gives each the project, and admits those on which the command holds."""

import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mlrepromutate.engine.cluster.connection import POLL_SECONDS, Cluster, Remote, WorkerUnfit, connect
from mlrepromutate.engine.cluster.packing import identity, pack
from mlrepromutate.engine.job import Job
from mlrepromutate.engine.scenario import Run, Scenario
from mlrepromutate.engine.worker import WorkerLost
from mlrepromutate.execution.forks import Modules
from mlrepromutate.execution.resolving.resolution import Resolution
from mlrepromutate.model.candidates import Edit
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.events import Notice
from mlrepromutate.results.compare import Expectation
from mlrepromutate.workspace.scratch import sandbox_home

WAIT_FOR_WORKERS_SECONDS = 60
# Dask warns of tasks above 10 MB.
CHUNK_BYTES = 8_000_000
_MOST_WORKERS = 1000


@contextmanager
def connected_pool(job: Job, targets: Collection[str], admission: Scenario | None) -> Iterator["ClusterPool"]:
    with (
        connect(job.options.scheduler or "", job.stop) as cluster,
        sandbox_home() as scratch,
        ThreadPoolExecutor(_MOST_WORKERS) as threads,
    ):
        try:
            threads.submit(cluster.keep_looking)
            yield ClusterPool(job, cluster, sorted(targets), admission, scratch / "project.tar", threads)
        finally:
            cluster.end_visits()


class RemoteWorker:
    def __init__(self, job: Job, remote: Remote) -> None:
        self._job, self._remote = job, remote
        self.address, self.host = remote.address, remote.host
        self.admission: Run | None = None
        # Why it gets no more work.
        self.problem: str | None = None

    def run(self, scenario: Scenario) -> Run:
        run: Run = self.call("run", scenario)
        return run

    def resolve(self, manifest: str, edits: Sequence[Edit]) -> Resolution:
        resolution: Resolution = self.call("resolve", manifest, edits)
        return resolution

    def warm_up(self, scenario: Scenario, modules: Modules) -> None:
        self.call("warm_up", scenario, modules)

    def cool_down(self) -> None:
        self.call("cool_down")

    def call(self, method: str, *arguments: object) -> Any:
        try:
            value, events = self._remote.call(method, *arguments)
        except WorkerLost:
            self._job.stop.check()
            self.dismiss("was lost", "was lost; others take over its work.")
            raise
        except WorkerUnfit as reason:
            self.dismiss(str(reason), f"is not used: {reason}")
            raise WorkerLost from None
        for event in events:
            self._job.emit(event)
        if isinstance(value, Exception):
            raise value
        return value

    def dismiss(self, problem: str, told: str) -> None:
        if self.problem is None and not self._remote.cluster.ended.is_set():
            self._job.warn(f"The worker {self.address} {told}")
        self.problem = problem
        self._remote.close()


class ClusterPool:
    # Its workers all get their copies at the start.
    seconds_per_copy = 0.0

    def __init__(
        self,
        job: Job,
        cluster: Cluster,
        targets: list[str],
        admission: Scenario | None,
        archive: Path,
        threads: ThreadPoolExecutor,
    ) -> None:
        self._job, self._cluster, self._targets = job, cluster, targets
        self._admission, self._archive, self._threads = admission, archive, threads
        self._known: dict[str, tuple[RemoteWorker, Future[None]]] = {}
        self._packing, self._host_locks = threading.Lock(), defaultdict[str, threading.Lock](threading.Lock)
        self._required: Expectation | None = None

    def require(self, results: Expectation) -> None:
        if self._required is None:
            self._required = results

    def preload_ahead(self, scenario: Scenario) -> None:
        """Does nothing, since a cluster's workers are busy with the plain runs, or not there yet."""

    def workers(self) -> Sequence[RemoteWorker]:
        """Waits where there is none. Before the baseline, it also waits for those that are on their way."""
        waiting_since = time.monotonic()
        while True:
            self._job.stop.check()
            pending = self._look_for_new_workers()
            if (usable := self._usable()) and not (pending and self._required is None):
                return usable
            if pending:
                wait(pending, POLL_SECONDS)
                waiting_since = time.monotonic()
            else:
                self._wait_for_a_worker(time.monotonic() - waiting_since)

    def _look_for_new_workers(self) -> list[Future[None]]:
        """Gives the admissions that are under way."""
        for address in self._cluster.checked_workers() - self._known.keys():
            worker = RemoteWorker(self._job, Remote(self._cluster, address))
            self._known[address] = worker, self._threads.submit(self._admit, worker)
        return [admitting for _, admitting in self._known.values() if not admitting.done()]

    def _usable(self) -> list[RemoteWorker]:
        ready = []
        for worker, admitting in self._known.values():
            if admitting.done() and worker.problem is None and worker.address in self._cluster.workers:
                admitting.result()
                ready.append(worker)
        fit = [worker for worker in ready if not self._why_unfit(worker)]
        if not fit and self._required is None:
            return ready  # The baseline will fail there, and show why.
        for worker in ready:
            if problem := self._why_unfit(worker):
                worker.dismiss(problem, f"is not used: {problem}")
        return fit

    def _why_unfit(self, worker: RemoteWorker) -> str | None:
        if worker.admission is None:
            return None
        if not worker.admission.passed:
            return f"its baseline does not hold: the command {worker.admission.how_it_failed()}"
        if self._required and (changes := self._required.changes(worker.admission.results.values)):
            return f"its baseline has another {changes[0].name} than the first worker's"
        return None

    def _wait_for_a_worker(self, waited: float) -> None:
        present = [worker for worker, _ in self._known.values() if worker.address in self._cluster.workers]
        if unfit := [worker for worker in present if worker.problem not in (None, "was lost")]:
            raise MLReproMutateError(
                f"--scheduler: no worker can do the work. {unfit[0].address}: {unfit[0].problem}"
            )
        if waited > WAIT_FOR_WORKERS_SECONDS:
            raise MLReproMutateError(
                f"--scheduler: no workers at {self._cluster.address} for {WAIT_FOR_WORKERS_SECONDS} s"
            )
        self._job.emit(Notice(f"Waiting up to {WAIT_FOR_WORKERS_SECONDS} s for a worker."))
        time.sleep(POLL_SECONDS)

    def _admit(self, worker: RemoteWorker) -> None:
        try:
            self._send_project(worker)
            if self._admission:
                worker.admission = worker.run(self._admission)
            if self._admission and worker.admission and not worker.admission.passed:
                # Workers on one machine may have been in each other's way.
                with self._host_locks[worker.host]:
                    worker.admission = worker.run(self._admission)
        except WorkerLost:
            pass

    def _send_project(self, worker: RemoteWorker) -> None:
        job = self._job
        worker.call("open", str(job.root), job.options, self._targets)
        # Used where it stands, the project keeps its environment, its neighbours and its editable install.
        if (ours := identity(job.root, self._targets)) and ours == worker.call("identify"):
            return
        with self._packing:
            if not self._archive.exists():
                pack(job, self._archive.with_suffix(".part"))
                self._archive.with_suffix(".part").rename(self._archive)
        with self._archive.open("rb") as archive:
            while chunk := archive.read(CHUNK_BYTES):
                worker.call("receive", chunk)
        worker.call("unpack")
        job.emit(Notice(f"Sent the project to {worker.address}.", "detail"))
