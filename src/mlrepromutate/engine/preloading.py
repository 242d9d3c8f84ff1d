"""Keeps the warm interpreter from which runs are forked. Under overlays, all workers share one."""

import threading
from collections.abc import Callable

from mlrepromutate.engine.scenario import Scenario
from mlrepromutate.execution.forks import CannotFork, ForkServer, Modules, OtherSandbox, WarmInterpreter
from mlrepromutate.execution.trace import Record


class Preload(Record, frozen=True, tag="preload"):
    """A change in the list of the libraries that a process has imported, and the seconds of its imports."""

    began: float
    seconds: float
    added: Modules
    # The names of those that have turned out unfit for a warm interpreter.
    dropped: tuple[str, ...]


def libraries_in(records: list[Preload]) -> tuple[Modules, float]:
    """The modules that the earliest process imported, in order, and the seconds that this took."""
    first = min((record.began for record in records), default=0)
    files, seconds = dict[str, str](), 0.0
    for record in records:
        if record.began == first:
            for name in record.dropped:
                del files[name]
            files.update(record.added)
            seconds = record.seconds
    return tuple(files.items()), seconds


class Preloader:
    """Safe to use from the threads of several workers."""

    def __init__(self, start: Callable[[Scenario], WarmInterpreter]) -> None:
        self._start, self._lock = start, threading.RLock()
        self._interpreter: WarmInterpreter | None = None
        # What that interpreter was started for, what it has imported, and why it cannot be forked.
        self._scenario = Scenario(command="")
        self._loaded: set[tuple[str, str]] = set()
        self._refusal: str | None = None
        self._servers: set[ForkServer] = set()

    def load(self, scenario: Scenario, modules: Modules) -> WarmInterpreter:
        """Adds to what is imported already, if that is all wanted. Raises CannotFork."""
        with self._lock:
            is_suitable = starts_alike(self._scenario, scenario) and self._scenario.absent == scenario.absent
            if not (is_suitable and self._loaded.issubset(modules)):
                self.close()
            if self._refusal:
                raise CannotFork(self._refusal)
            missing = [module for module in modules if module not in self._loaded]
            self._loaded.update(missing)
            if self._interpreter is None:
                self._scenario, self._interpreter = scenario, self._start(scenario)
            elif not missing:
                return self._interpreter
            try:
                self._interpreter.load(missing, scenario.timeout)
            except CannotFork as reason:
                self._refusal = str(reason)
                raise
            return self._interpreter

    def start_server(self, scenario: Scenario, modules: Modules, sandbox: OtherSandbox | None) -> ForkServer:
        """Raises CannotFork."""
        with self._lock:
            server = self.load(scenario, modules).start_server(sandbox, scenario.timeout)
            self._servers.add(server)
            return server

    def release(self, server: ForkServer | None) -> None:
        """Ends the server, if there is one, and the interpreter if no other server is left."""
        with self._lock:
            if server:
                server.close()
                self._servers.discard(server)
            if not self._servers:
                self.close()

    def close(self) -> None:
        with self._lock:
            if self._interpreter:
                self._interpreter.close()
            self._interpreter, self._loaded, self._refusal = None, set(), None


def starts_alike(warm: Scenario, scenario: Scenario) -> bool:
    """A fork can add parts of the probe, but has the command and the variables of its interpreter."""
    fixed_at_start = ("command", "variables", "hash_seed", "environment")
    is_alike = all(getattr(warm, name) == getattr(scenario, name) for name in fixed_at_start)
    return is_alike and set(warm.parts) <= set(scenario.parts)
