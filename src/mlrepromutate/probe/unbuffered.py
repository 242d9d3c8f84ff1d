"""Makes a program write its log files line by line, so that they can be read while it runs."""

from __future__ import annotations

import builtins
import io
import os

from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LOGS = (".csv", ".tsv", ".jsonl", ".ndjson", ".log", ".txt", ".out")


def install(_context: Context, _settings: object) -> None:
    buffered_open = io.open

    class Open:
        """This is an object, since a function would become a method where a class keeps `open`."""

        __name__ = "open"

        def __call__(self, file: Any, mode: str = "r", buffering: int = -1, *rest: Any, **named: Any) -> Any:
            if buffering == -1 and mode[:1] in ("w", "a", "x") and isinstance(file, (str, os.PathLike)):
                if "b" in mode and "tfevents" in os.fsdecode(file):
                    buffering = 0
                elif "b" not in mode and os.fsdecode(file).endswith(_LOGS):
                    buffering = 1
            return buffered_open(file, mode, buffering, *rest, **named)

        def __reduce__(self) -> str:
            return "open"

    Open.__module__ = "io"
    vars(builtins)["open"] = vars(io)["open"] = Open()
