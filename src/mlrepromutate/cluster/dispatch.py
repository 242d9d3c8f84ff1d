"""Deals a job to the workers of a cluster, with one thread here for each worker there."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from mlrepromutate.cluster.connection import POLL_SECONDS, Cluster, Remote, WorkerLost, WorkerUnfit, connect
from mlrepromutate.cluster.packing import identity, pack
from mlrepromutate.cluster.sharing import Backlog, Batch, Host
from mlrepromutate.engine.job import Job
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.events import BaselineFinished, Judged, Notice, Planned
from mlrepromutate.model.report import Outcome, judged
from mlrepromutate.workspace.scratch import sandbox_home

WAIT_FOR_WORKERS_SECONDS = 60
LOSSES_ALLOWED = 3
MOST_WORKERS = 1000
# Dask warns of tasks above 10 MB.
CHUNK_BYTES = 8_000_000
_FAILURES = (Outcome.KILLED, Outcome.TIMEOUT, Outcome.ERROR)


def dispatch(job: Job) -> None:
    with (
        connect(job.options.scheduler or "") as cluster,
        sandbox_home() as scratch,
        ThreadPoolExecutor(MOST_WORKERS) as threads,
    ):
        try:
            _Dispatch(job, cluster, scratch / "project.tar").oversee(threads)
        finally:
            cluster.end_sessions()


class _Dispatch:
    def __init__(self, job: Job, cluster: Cluster, archive: Path) -> None:
        self.job, self.cluster, self.archive = job, cluster, archive
        self.backlog, self.hosts = Backlog(), dict[str, Host]()
        self.packing, self.planning = threading.Lock(), threading.Lock()
        self.unfit: dict[str, str] = {}
        self.failed_baseline: BaselineFinished | None = None
        self.has_baseline = False
        self.losses_in_a_row = 0
        self.notices: set[Notice] = set()

    def oversee(self, threads: ThreadPoolExecutor) -> None:
        serving: dict[str, Future[None]] = {}
        last_served, most_serving = time.monotonic(), 1
        while not self.backlog.is_done:
            self.job.stop.check()
            for address in [address for address, thread in serving.items() if thread.done()]:
                serving.pop(address).result()
            self.cluster.look_for_workers()
            for address in self.cluster.workers - serving.keys() - self.unfit.keys():
                serving[address] = threads.submit(self._serve, Remote(self.cluster, address))
            most_serving = max(most_serving, len(serving))
            if self.losses_in_a_row > LOSSES_ALLOWED * most_serving:
                raise MLReproMutateError("--scheduler: workers keep dying before a verdict; see their logs")
            if serving:
                last_served = time.monotonic()
            elif self.failed_baseline and not self.has_baseline:
                return self.job.emit(self.failed_baseline)
            elif not self.backlog.is_done:
                self._wait_for_a_worker(time.monotonic() - last_served)
            time.sleep(POLL_SECONDS)
        return None

    def _wait_for_a_worker(self, waited: float) -> None:
        if self.unfit and not self.losses_in_a_row:
            address, reason = next(iter(self.unfit.items()))
            raise MLReproMutateError(f"--scheduler: no worker can do the work. {address}: {reason}")
        if waited > WAIT_FOR_WORKERS_SECONDS:
            raise MLReproMutateError(
                f"--scheduler: no workers at {self.cluster.address} for {WAIT_FOR_WORKERS_SECONDS} s"
            )
        self._tell(Notice(f"Waiting up to {WAIT_FOR_WORKERS_SECONDS} s for a worker."))

    def _serve(self, remote: Remote) -> None:
        try:
            self._send_project(remote)
            self._plan_once(remote, self._pass_baseline(remote))
            while remote.address in self.cluster.workers and not self.cluster.ended.is_set():
                if batch := self.backlog.take(POLL_SECONDS):
                    self._work_on(remote, batch)
        except WorkerLost:
            self.losses_in_a_row += 1
            self._tell(Notice(f"The worker {remote.address} was lost; others take over its work.", "warning"))
        except WorkerUnfit as reason:
            self.unfit[remote.address] = str(reason)
            self._tell(Notice(f"The worker {remote.address} is not used: {reason}", "warning"))
        finally:
            remote.close()

    def _send_project(self, remote: Remote) -> None:
        self._call(remote, "open", str(self.job.root), self.job.options, self.job.mutants)
        # Used where it stands, the project keeps its environment, its neighbours and its editable install.
        targets = sorted({mutant.candidate.target for mutant in self.job.mutants})
        if (ours := identity(self.job.root, targets)) and ours == self._call(remote, "identify", targets):
            return
        with self.packing:
            if not self.archive.exists():
                pack(self.job, self.archive.with_suffix(".part"))
                self.archive.with_suffix(".part").rename(self.archive)
        with self.archive.open("rb") as archive:
            while chunk := archive.read(CHUNK_BYTES):
                self._call(remote, "receive", chunk)
        self._call(remote, "unpack")
        self._tell(Notice(f"Sent the project to {remote.address}.", "detail"))

    def _pass_baseline(self, remote: Remote) -> BaselineFinished:
        host = self.hosts.setdefault(remote.host, Host())
        with host.turn() as turn:
            baseline: BaselineFinished = self._call(remote, "establish_baseline")
        if baseline.failure is not None and turn.was_crowded:
            host.one_at_a_time = True
            with host.turn():
                baseline = self._call(remote, "establish_baseline")
        if baseline.failure is not None:
            self.failed_baseline = baseline
            raise WorkerUnfit(f"its baseline does not hold: {baseline.failure}")
        return baseline

    def _plan_once(self, remote: Remote, baseline: BaselineFinished) -> None:
        with self.planning:
            if not self.has_baseline:
                self.has_baseline = True
                self.job.emit(baseline)
            if not self.backlog.is_planned:
                batches, jobs = self._call(remote, "plan"), max(1, len(self.cluster.workers))
                seconds = baseline.execution.duration_seconds if baseline.execution else 0
                self.job.emit(Planned(len(batches), seconds * -(-len(batches) // jobs), jobs))
                self.backlog.fill(batches)

    def _work_on(self, remote: Remote, batch: Batch) -> None:
        try:
            self._finish(batch, self._judge(remote, batch))
        except (WorkerLost, WorkerUnfit):
            if self.cluster.ended.is_set() or self.backlog.count_loss(batch) < LOSSES_ALLOWED:
                self.backlog.put_back(batch)
            else:
                reason = f"{LOSSES_ALLOWED} workers were lost while they ran this mutant"
                lost = (mutant.candidate for mutant in self.job.mutants if mutant.candidate.id in batch)
                self._finish(batch, [Judged(judged(candidate, Outcome.ERROR, reason)) for candidate in lost])
            raise

    def _judge(self, remote: Remote, batch: Batch) -> list[Judged]:
        def verdicts(batches: list[Batch]) -> dict[str, Judged]:
            _, events = remote.call("judge", batches)
            for notice in (event for event in events if isinstance(event, Notice)):
                self._tell(notice)
            return {event.mutation.id: event for event in events if isinstance(event, Judged)}

        with self.hosts[remote.host].turn() as turn:
            found = verdicts([batch])
        doubtful: list[Batch] = [
            (name,) for name, event in found.items() if event.mutation.outcome in _FAILURES
        ]
        if doubtful and turn.was_crowded:
            with self.hosts[remote.host].turn(alone=True):
                found |= verdicts(doubtful)
        return list(found.values())

    def _finish(self, batch: Batch, verdicts: list[Judged]) -> None:
        for verdict in verdicts:
            self.job.emit(verdict)
        self.losses_in_a_row = 0
        self.backlog.finish(batch)

    def _call(self, remote: Remote, method: str, *arguments: object) -> Any:
        value, events = remote.call(method, *arguments)
        for event in events:
            if isinstance(event, Notice):
                self._tell(event)
            elif isinstance(event, Judged):
                self.job.emit(event)
        return value

    def _tell(self, notice: Notice) -> None:
        """Once, though every worker may find the same."""
        if notice not in self.notices and not self.cluster.ended.is_set():
            self.notices.add(notice)
            self.job.emit(notice)
