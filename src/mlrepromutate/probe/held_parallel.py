"""Holds and varies the order in which threads and processes finish.

There are two kinds of source. "gathering" is a call such as `as_completed`, whose results are handed out in
the order of their tasks, or in another. "parallel" is a pool, thread or process. Varied, its first tasks
start late, so that later ones overtake them. Held, its tasks run one at a time, but only if the settings ask
for that, since it is slow.
"""

from __future__ import annotations

import os
import sys
import threading
import time
import zlib
from itertools import islice
from typing import TYPE_CHECKING, Any, Iterable, Iterator

from .libraries._patching import change_arguments, wrap

if TYPE_CHECKING:
    from .holding import Holder

# By how many seconds the first tasks of a varied source are late, in the order of their numbers.
_DELAYS = [0.0, 0.04, 0.08, 0.12]
# Results are reordered in blocks, since there may be no end to them.
_BLOCK = 64
_POLL_SECONDS = 0.002
_KEY = "_mlrepromutate_key"

# A task is pickled for its worker, where it finds the holder of that process here.
_holder: Any = None


class Task:
    """Stands in for a function that is run in parallel. Its calls are numbered from `number` on."""

    def __init__(self, function: Any, key: tuple[Any, ...], batch: str, number: int) -> None:
        self.function, self.key, self.batch, self.number = function, key, batch, number
        self.submitter, self.submitting_thread = os.getpid(), threading.get_ident()

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        number, self.number = self.number, self.number + 1
        if _holder is None:
            return self.function(*arguments, **named)
        if number < len(_DELAYS) and _holder.variant(self.key):
            time.sleep(_holder.in_order(_DELAYS, self.key)[number])
        with _holder.lineage.inside_task(f"{self.batch}.{number}"):
            if os.getpid() != self.submitter:
                _holder.entropy.begin_task()
            elif threading.get_ident() == self.submitting_thread:
                # On one core, joblib starts no worker.
                with _holder.entropy.as_in_a_worker():
                    return self.function(*arguments, **named)
            return self.function(*arguments, **named)


class _TaskInTurn(Task):
    """The body of a thread or process, which waits until the one before it has ended."""

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        before, own = self._marker(self.number - 1), self._marker(self.number)
        # The one before may itself be waiting for this one.
        deadline = time.monotonic() + _holder.settings["patience"] * self.number
        while not os.path.exists(before) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        try:
            return super().__call__(*arguments, **named)
        finally:
            open(own, "w").close()

    def _marker(self, number: int) -> str:
        name = f"ended-{zlib.crc32(self.batch.encode()):x}-{self.submitter}-{number}"
        return os.path.join(os.environ.get("TMPDIR", _holder.context.folder), name)


def install(holder: Holder) -> None:
    global _holder
    _holder = holder
    after_import = holder.context.after_import
    after_import("threading", lambda module: wrap(module.Thread, "start", _start))
    after_import("multiprocessing.process", lambda module: wrap(module.BaseProcess, "start", _start))
    after_import("multiprocessing.pool", _hold_pools)
    after_import("concurrent.futures", lambda module: wrap(module, "as_completed", _as_completed))
    after_import("concurrent.futures.thread", lambda module: _hold_executors(module.ThreadPoolExecutor))
    after_import("concurrent.futures.process", lambda module: _hold_executors(module.ProcessPoolExecutor))


def source_at_the_caller(kind: str, library: str = "", *, is_direct: bool = False) -> tuple[Any, ...] | None:
    """The key for the project's line that led here. If `is_direct`, no library may lie in between."""
    frame = sys._getframe(1)
    place, libraries = next(_holder.places(frame), None), _holder.libraries_between(frame)
    if place is None or (is_direct and libraries) or _holder.is_importing_a_library(frame):
        return None
    key = kind, *place
    _holder.log_use(key, frame, libraries[-1].partition(".")[0] if libraries else library)
    _holder.variant(key)
    return key


def new_batch() -> str:
    """A name for tasks that are submitted together."""
    return f"{_holder.lineage.name}/tasks{_holder.lineage.count('batch')}"


def gathered(results: Iterable[Any], key: tuple[Any, ...]) -> Iterator[Any]:
    """`results` come in the order of their tasks."""
    if not _holder.variant(key):
        yield from results
        return
    results = iter(results)
    while block := list(islice(results, _BLOCK)):
        yield from _holder.in_order(block, key)


def _is_one_at_a_time(key: tuple[Any, ...] | None) -> bool:
    return bool(key and _holder.settings["patience"] and not _holder.variant(key))


def _start(start: Any, worker: Any) -> None:
    key = source_at_the_caller("parallel", is_direct=True)
    if key and _is_one_at_a_time(key):
        worker.run = _TaskInTurn(worker.run, key, *_next_of("held workers"))
    elif key:
        worker.run = Task(worker.run, key, *_next_of("workers"))
    start(worker)


def _next_of(group: str) -> tuple[str, int]:
    return f"{_holder.lineage.name}/{group}", _holder.lineage.count(group)


def _hold_size(pool_class: Any, size_parameter: str) -> None:
    def note_source(arguments: dict[str, Any]) -> None:
        key = source_at_the_caller("parallel")
        setattr(arguments["self"], _KEY, key and (key, new_batch()))
        if _is_one_at_a_time(key):
            arguments[size_parameter] = 1

    change_arguments(pool_class, "__init__", note_source)


def _as_task(pool: Any, function: Any) -> Any:
    if not getattr(pool, _KEY, None):
        return function
    key, batch = getattr(pool, _KEY)
    return Task(function, key, batch, _holder.lineage.count(batch))


def _hold_executors(executor_class: Any) -> None:
    def submit(original: Any, executor: Any, /, *arguments: Any, **named: Any) -> Any:
        if not arguments:
            return original(executor, **named)
        future = original(executor, _as_task(executor, arguments[0]), *arguments[1:], **named)
        future._mlrepromutate_turn = _holder.lineage.count("future")
        return future

    _hold_size(executor_class, "max_workers")
    wrap(executor_class, "submit", submit)


def _as_completed(as_completed: Any, fs: Any, timeout: float | None = None) -> Any:
    key = source_at_the_caller("gathering")
    if key is None or timeout is not None:
        return as_completed(fs, timeout)
    in_turn = sorted(dict.fromkeys(fs), key=lambda future: getattr(future, "_mlrepromutate_turn", 0))
    return gathered((next(as_completed([future])) for future in in_turn), key)


def _hold_pools(module: Any) -> None:
    def apply_async(original: Any, pool: Any, /, func: Any, *arguments: Any, **named: Any) -> Any:
        return original(pool, _as_task(pool, func), *arguments, **named)

    def imap_unordered(original: Any, pool: Any, /, *arguments: Any, **named: Any) -> Any:
        key = source_at_the_caller("gathering")
        return gathered(pool.imap(*arguments, **named), key) if key else original(pool, *arguments, **named)

    def generate_tasks(original: Any, pool: Any, /, *arguments: Any) -> Any:
        if not getattr(pool, _KEY, None):
            return original(pool, *arguments)
        return numbered(original(pool, *arguments), getattr(pool, _KEY)[0], new_batch())

    def numbered(tasks: Iterable[Any], key: tuple[Any, ...], batch: str) -> Iterator[Any]:
        """Items are numbered, not chunks, since the size of a chunk depends on the count of cores."""
        number = 0
        for job, index, function, arguments, named in tasks:
            if function in (module.mapstar, module.starmapstar):
                [(inner, chunk)] = arguments
                yield job, index, function, ((Task(inner, key, batch, number), chunk),), named
                number += len(chunk)
            else:
                yield job, index, Task(function, key, batch, number), arguments, named
                number += 1

    _hold_size(module.Pool, "processes")
    wrap(module.Pool, "apply_async", apply_async)
    wrap(module.Pool, "imap_unordered", imap_unordered)
    wrap(module.Pool, "_guarded_task_generation", generate_tasks)
