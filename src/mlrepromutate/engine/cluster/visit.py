"""What runs on a Dask worker: one visit for each session, which keeps the project and a local worker."""

import asyncio
import pickle
import threading
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from distributed import Status, get_worker
from msgspec import structs

from mlrepromutate.engine.cluster.packing import identity, unpack
from mlrepromutate.engine.job import Job
from mlrepromutate.engine.pools import local_pool
from mlrepromutate.engine.worker import LocalWorker
from mlrepromutate.execution.forks import CannotFork
from mlrepromutate.execution.resolving.resolution import Unresolvable, UnsupportedManifest
from mlrepromutate.execution.stopping import Stop
from mlrepromutate.model.errors import Interrupted
from mlrepromutate.model.events import Event
from mlrepromutate.model.options import Options
from mlrepromutate.workspace.editing import CannotEdit
from mlrepromutate.workspace.scratch import sandbox_home

# These are answers, and are raised again by whoever asked.
_PASSED_ON = (CannotEdit, CannotFork, Unresolvable, UnsupportedManifest)
_ALIVE = (Status.running, Status.paused, Status.closing_gracefully)
_visits: dict[str, "Visit"] = {}


class Visit:
    """It lasts while the client holds the task that opened it, so a dead client leaves nothing behind."""

    def __init__(self, key: str, root: str, options: Options, targets: list[str]) -> None:
        self.key, self.worker = key, get_worker()
        self.root, self.targets = Path(root), targets
        self.options = structs.replace(options, jobs=1, scheduler=None, json_out=None)
        self.stop, self.busy, self.ending = Stop(), threading.Lock(), threading.Event()
        self.events: list[Event] = []
        self.files = ExitStack()
        self.archive = self.files.enter_context(sandbox_home()) / "project.tar"
        self.watcher = threading.Thread(target=self._clean_up_at_the_end, name="mlrepromutate visit")

    @property
    def is_open(self) -> bool:
        return (
            self.worker.status in _ALIVE and self.key in self.worker.state.tasks and not self.ending.is_set()
        )

    def _clean_up_at_the_end(self) -> None:
        while self.is_open and threading.main_thread().is_alive():
            self.ending.wait(0.2)
        self.stop.request()
        with self.busy, self.files:
            _visits.pop(self.key, None)

    def identify(self) -> object:
        return identity(self.root, self.targets)

    def receive(self, chunk: bytes) -> None:
        with self.archive.open("ab") as archive:
            archive.write(chunk)

    def unpack(self) -> None:
        self.root = self.archive.parent / "received" / self.root.name
        unpack(self.archive, self.root)

    @cached_property
    def local_worker(self) -> LocalWorker:
        job = Job(self.root, self.options, self.stop, self.events.append)
        return self.files.enter_context(local_pool(job, self.targets, 1)).workers()[0]


def answer(key: str, request: bytes) -> bytes | None:
    """Calls a method of the visit or its worker. Gives its value and events, or None if the visit ended."""
    method, arguments = pickle.loads(request)
    if method == "open":
        _visits[key] = Visit(key, *arguments)
        _visits[key].watcher.start()
        return pickle.dumps((None, []))
    if (visit := _visits.get(key)) is None:
        return None
    with visit.busy:
        visit.events.clear()
        try:
            visit.stop.check()
            value: Any = getattr(visit if hasattr(Visit, method) else visit.local_worker, method)(*arguments)
        except _PASSED_ON as error:
            value = error
        except Interrupted:
            return None
        # Whatever is ending this worker may have ended the command too, and that is no kill.
        return pickle.dumps((value, visit.events)) if visit.is_open else None


async def close(run: str) -> None:
    for key, visit in list(_visits.items()):
        if key.startswith(run):
            visit.ending.set()
            await asyncio.to_thread(visit.watcher.join)
