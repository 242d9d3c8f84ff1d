"""Talking to a Dask cluster. Tasks are tied to one worker each; Dask never moves or repeats a run."""

import asyncio
import logging
import pickle
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, wait
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from distributed import Client, KilledWorker

from mlrepromutate.engine.worker import WorkerLost
from mlrepromutate.execution.stopping import Stop
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.events import Event
from mlrepromutate.model.text import one_line
from mlrepromutate.model.version import VERSION

CONNECT_SECONDS = 10
POLL_SECONDS = 0.25


class WorkerUnfit(Exception):
    """The worker cannot do the work, for the reason given."""


class Cluster:
    def __init__(self, client: Any, address: str, stop: Stop) -> None:
        self.client, self.address, self._stop = client, address, stop
        self.run = f"mlrepromutate-{uuid.uuid4().hex}"
        self.workers: frozenset[str] = frozenset()
        self.ended = threading.Event()
        self._failure: str | None = None
        self.look_for_workers()

    @property
    def is_over(self) -> bool:
        return self.ended.is_set() or self._stop.signal_number is not None

    def keep_looking(self) -> None:
        """Until the end. Without the scheduler there are no workers, so nobody waits for one."""
        while not (self._failure or self.ended.wait(POLL_SECONDS)):
            self.look_for_workers()

    def look_for_workers(self) -> None:
        try:
            if self.client.status != "running":
                raise ConnectionError("the connection closed")
            self.workers = frozenset(self.client.nthreads())
        except (OSError, CancelledError, AttributeError) as error:
            self._failure = f"--scheduler: lost {self.address}: {one_line(str(error))}"
            self.workers = frozenset()

    def checked_workers(self) -> frozenset[str]:
        if self._failure:
            raise MLReproMutateError(self._failure)
        return self.workers

    def end_visits(self) -> None:
        """Waits for the workers to clean up. One that does not hear of this notices that the client left."""

        async def close(run: str) -> None:
            import sys

            if worker := sys.modules.get("mlrepromutate.engine.cluster.visit"):
                await worker.close(run)

        self.ended.set()
        with suppress(Exception):
            self.client.run(close, self.run, on_error="ignore", callback_timeout=CONNECT_SECONDS)


class Remote:
    """The visit to one worker."""

    def __init__(self, cluster: Cluster, address: str) -> None:
        self.cluster, self.address = cluster, address
        self.host = urlsplit(address).hostname or address
        self._key = f"{cluster.run}-{uuid.uuid4().hex}"
        self._opening: Any = None

    def call(self, method: str, *arguments: object) -> tuple[Any, list[Event]]:
        """Runs a method of visit.Visit there. The first must be "open"."""
        key = f"{self._key}-{uuid.uuid4().hex}" if self._opening else self._key
        try:
            task = self.cluster.client.submit(
                _portable_task(), self._key.encode(), pickle.dumps((method, arguments)),
                key=key, workers=[self.address], allow_other_workers=False,
            )  # fmt: skip
            self._opening = self._opening or task
            reply = self._awaited(task)
        except (KilledWorker, CancelledError) as error:
            raise WorkerLost from error
        if reply is None:
            raise WorkerLost
        if isinstance(reply, str):
            raise WorkerUnfit(reply)
        return pickle.loads(reply)  # type: ignore[no-any-return]

    def _awaited(self, task: Any) -> bytes | str | None:
        # Dask's own timeout would abort the transfer of a reply that takes longer than one poll.
        async def fetch() -> bytes | str | None:
            return await task  # type: ignore[no-any-return]

        reply = asyncio.run_coroutine_threadsafe(fetch(), self.cluster.client.loop.asyncio_loop)
        while self.address in self.cluster.workers and not self.cluster.is_over:
            if wait([reply], POLL_SECONDS).done:
                return reply.result()
        reply.cancel()
        return None

    def close(self) -> None:
        self._opening = None


def _portable_task() -> Callable[[bytes, bytes], bytes | str | None]:
    """A local function travels as code. So the scheduler needs no mlrepromutate, and a worker can say that
    it lacks it. A string is the reason for a failure.
    """
    wanted = VERSION

    def task(key: bytes, request: bytes) -> bytes | str | None:
        try:
            from mlrepromutate.model.version import VERSION as installed

            if installed != wanted:
                return f"it has mlrepromutate {installed}, not {wanted}"
            from mlrepromutate.engine.cluster.visit import answer

            return answer(key.decode(), request)
        except ImportError as error:
            return f"it needs mlrepromutate {wanted} installed ({error})"
        except Exception as error:
            return str(error) or repr(error)

    return task


@contextmanager
def connect(address: str, stop: Stop) -> Iterator[Cluster]:
    with ExitStack() as cleanup:
        # Dask logs a traceback for what we report in one line.
        for log in map(logging.getLogger, ("distributed", "distributed.client")):
            cleanup.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
        # In two steps, since a client that fails to start must be closed too, or it hangs the exit.
        client: Any = Client.__new__(Client)
        cleanup.callback(_close, client)
        try:
            client.__init__(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError, ImportError) as error:
            cause = one_line(str(error.__cause__ or error).rpartition(">: ")[2])
            raise MLReproMutateError(
                f"--scheduler: cannot reach a Dask scheduler at {address}: {cause}"
            ) from None
        yield Cluster(client, address, stop)


def _close(client: Any) -> None:
    with suppress(Exception):
        client.close(timeout=CONNECT_SECONDS)
