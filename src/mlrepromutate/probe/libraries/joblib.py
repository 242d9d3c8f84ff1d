from __future__ import annotations

from typing import Any

from ._library import Library, Remedy
from ._patching import wrap


def _hold_sources(_holder: Any, joblib: Any) -> None:
    from ..held_parallel import Task, gathered, new_batch, source_at_the_caller

    def run(original: Any, parallel: Any, iterable: Any) -> Any:
        key = source_at_the_caller("parallel") if parallel.n_jobs not in (None, 1) else None
        if key is None:
            return original(parallel, iterable)
        batch = new_batch()
        # Each call is a task of its own, since joblib sizes its batches by the clock.
        tasks = (
            (Task(function, key, batch, number), arguments, named)
            for number, (function, arguments, named) in enumerate(iterable)
        )
        if getattr(parallel, "return_as", None) != "generator_unordered":
            return original(parallel, tasks)
        parallel.return_ordered = True
        return gathered(original(parallel, tasks), source_at_the_caller("gathering", "joblib") or key)

    wrap(joblib.Parallel, "__call__", run)


LIBRARY = Library(
    "joblib",
    hold_sources=_hold_sources,
    remedies=(
        Remedy(
            "order",
            'joblib hands out these results as they finish. Pass `return_as="generator"` to keep the order.',
            calls=("Parallel",),
            keyword="return_as",
            value='"generator"',
        ),
    ),
)
