"""Makes the program see a given number of cores, as it would on another machine."""

from __future__ import annotations

import os

from .context import Context


def install(_context: Context, settings: dict[str, int]) -> None:
    cores = settings["count"]
    os.cpu_count = lambda: cores
    if hasattr(os, "sched_getaffinity"):
        vars(os)["sched_getaffinity"] = lambda _pid: set(range(cores))
    if hasattr(os, "process_cpu_count"):
        vars(os)["process_cpu_count"] = os.cpu_count
