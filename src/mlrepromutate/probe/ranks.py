"""Keeps the output of a distributed program's ranks apart, so that it comes in the same order in each run.

The first rank writes as usual. What the others write is passed on, rank by rank, when their launcher ends.
"""

from __future__ import annotations

import atexit
import os
import sys

from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_SECONDS_TO_END = 10


def install(context: Context, _settings: None) -> None:
    context.after_import("subprocess", _keep_ranks_apart)


def _keep_ranks_apart(subprocess: Any) -> None:
    start = subprocess.Popen.__init__
    # Each rank's process, the file that it writes to, and the descriptor for which that stands.
    kept: list[tuple[Any, Any, int]] = []

    def start_rank(process: Any, /, *arguments: Any, **named: Any) -> None:
        rank = (named.get("env") or {}).get("LOCAL_RANK", "0")
        files = {}
        if rank not in ("0", os.environ.get("LOCAL_RANK")) and len(arguments) <= 1:
            import tempfile

            for stream, descriptor in (("stdout", 1), ("stderr", 2)):
                if named.get(stream) is None:
                    files[descriptor] = named[stream] = tempfile.TemporaryFile()  # noqa: SIM115 (kept open)
        start(process, *arguments, **named)
        kept.extend((process, file, descriptor) for descriptor, file in files.items())

    def pass_output_on() -> None:
        for process, file, descriptor in kept:
            try:  # noqa: SIM105 (contextlib may not be loaded)
                process.wait(_MOST_SECONDS_TO_END)
            except subprocess.TimeoutExpired:
                pass
            sys.stdout.flush()
            file.seek(0)
            with open(descriptor, "wb", closefd=False) as stream:
                stream.writelines(file)

    start_rank.__wrapped__ = start  # type: ignore[attr-defined]
    subprocess.Popen.__init__ = start_rank
    atexit.register(pass_output_on)
