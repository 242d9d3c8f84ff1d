"""Gives each process and each task a name that is the same in every run.

Held sources take their values from that name. So two processes get different random numbers, as they do in a
plain run, and a task gets the same ones whichever worker takes it.
"""

from __future__ import annotations

import os
import re
import sys
import threading
import zlib
from contextlib import contextmanager
from typing import Any, Iterator

from .context import Context
from .libraries._patching import wrap

_PARENT_VARIABLE = "MLREPROMUTATE_STARTED_AS"
# Paths, ports and dates among a program's arguments differ from run to run.
_FLEETING_ARGUMENT = re.compile(r"[/\\]|\d{5}|\d:\d\d")


class Lineage:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._task = threading.local()
        self._counts: dict[Any, int] = {}
        # How many Python interpreters the run had started before this one.
        self.earlier_interpreters = 0
        self._process_name = self._claim_a_name()
        context.on_event("subprocess.Popen", lambda program, *_: self._name_a_child(os.fsdecode(program)))
        context.after_import("multiprocessing.process", self._name_spawned_processes)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._name_a_fork, after_in_child=self._enter_fork)

    @property
    def name(self) -> str:
        """The name of the task that this thread is running, or else that of the process."""
        return str(getattr(self._task, "name", self._process_name))

    def count(self, what: Any) -> int:
        """0 the first time that this process or task asks about `what`, then 1, and so on."""
        counts = getattr(self._task, "counts", self._counts)
        counts[what] = counts.get(what, -1) + 1
        return int(counts[what])

    @contextmanager
    def inside_task(self, name: str) -> Iterator[None]:
        outer = dict(vars(self._task))
        self._task.name, self._task.counts = name, {}
        try:
            yield
        finally:
            vars(self._task).clear()
            vars(self._task).update(outer)

    def _claim_a_name(self) -> str:
        """Interpreters that start alike, as in a shell's loop, are numbered by their turn in the log."""
        arguments = [word for word in sys.argv[1:] if not _FLEETING_ARGUMENT.search(word)]
        program = os.path.basename(sys.argv[0])
        started_as = os.environ.get(_PARENT_VARIABLE), os.environ.get("RANK"), program, arguments
        label = f"{zlib.crc32(ascii(started_as).encode()):x}"
        self._context.write("interpreter", label, os.getpid())
        own_line = ascii(("interpreter", label, os.getpid()))
        with open(self._context.settings["log"], errors="replace") as log:
            claims = [line.rstrip() for line in log if line.startswith("('interpreter'")]
        earlier = claims[: claims.index(own_line)] if own_line in claims else claims
        self.earlier_interpreters = len(earlier)
        turn = sum(f"'{label}'" in line for line in earlier)
        return f"{label}.{turn}"

    def _name_a_child(self, program: str) -> None:
        """A child inherits the variable, although `os.environ` does not show it."""
        program = os.path.basename(program)
        os.putenv(_PARENT_VARIABLE, f"{self.name}/{program}.{self.count(('child', program))}")

    def _name_spawned_processes(self, module: Any) -> None:
        def start(original: Any, process: Any) -> None:
            self._name_a_child("multiprocessing")
            original(process)

        wrap(module.BaseProcess, "start", start)

    def _name_a_fork(self) -> None:
        self._name_of_the_fork = f"{self.name}/{self.count('fork')}"

    def _enter_fork(self) -> None:
        self._process_name, self._counts = self._name_of_the_fork, {}
        vars(self._task).clear()
