"""Holds the sources of variation at fixed values, or varies some. The keys are those of probe/holding.py."""

import time
from dataclasses import replace
from typing import Any

from mlrepromutate.engine import machines
from mlrepromutate.engine.scenario import Part, Scenario
from mlrepromutate.engine.tracing import GLOBAL_GENERATORS, Place, WorkerKind
from mlrepromutate.execution.trace import Record, Trace
from mlrepromutate.model.diagnosis import Source
from mlrepromutate.probe.libraries import table

# Names one source. First comes its kind, and for most kinds then the file and the line of its use.
# A key that is cut short after the kind, or after the line, stands for all keys that begin so.
Key = tuple[Any, ...]

SOURCE_OF: dict[str, Source] = {
    **dict.fromkeys(GLOBAL_GENERATORS, "entropy"),
    # A generator that a line of the project makes without a seed.
    "generator": "entropy",
    # One that a library makes by itself. The key has the library's name, and no line.
    "library": "entropy",
    # A set that the project iterates over. The key also has the span of the expression.
    "set": "hash-order",
    # The rows that a library returns from a hash table.
    "rows": "hash-order",
    # Python's hash seed, for all that the two kinds above do not cover.
    "hash": "hash-order",
    # A call that hands out results as they finish, and a pool, thread or process.
    "gathering": "completion-order",
    "parallel": "completion-order",
    "listing": "listing-order",
    "clock": "clock",
    "threads": "threads",
    "processor": "processor",
    "locale": "locale",
}
# These are varied by the environment in which a process starts. No run logs them, and no fork can vary them.
OUTER_KEYS: tuple[Key, ...] = (("hash",), ("threads",), ("processor",), ("locale",))


def place_of(key: Key) -> Place | None:
    return (key[1], key[2]) if len(key) >= 3 else None


def _held_time() -> int:
    """Returns the latest 10:15 UTC, an hour at which the varied time zone has the user's date.

    The hour is fixed so that no cause depends on when the tool is run.
    """
    now = int(time.time())
    return now - (now - 10 * 3600 - 15 * 60) % (24 * 3600)


class Holding(Part, frozen=True, kw_only=True):
    """With its defaults, every source is held."""

    module = "holding"

    # The sources that are varied; under `all_but`, those that are not.
    keys: frozenset[Key] = frozenset()
    all_but: bool = False
    # This number, from 1, chooses which of their other values the varied sources get.
    variant: int = 1
    # Chooses the values at which sources are held. UUIDs are held only under 0, since a command may
    # fail if they name the same folder in each run.
    held_value: int = 0
    # What the held clock shows at the start.
    now: int = _held_time()
    # Above 0, held pools, threads and processes run one task at a time. A thread waits this many seconds
    # for the one before it.
    patience: float = 0
    libraries: tuple[str, ...] = tuple(
        name for name, entry in table().items() if entry.generators or entry.hold_sources
    )

    def varies(self, kind: str) -> bool:
        is_listed = (kind,) in self.keys
        return not is_listed if self.all_but else is_listed


class UsedSource(Record, frozen=True, tag="source"):
    key: Key


class SourceUse(Record, frozen=True, tag="use"):
    """How a line used a source. Of each line, the first two uses in each process are logged."""

    key: Key
    # The project's lines, from that one outwards.
    stack: tuple[Place, ...]
    worker: WorkerKind
    process: int
    # The library that the line called, if any.
    library: str
    # A function of that library that takes a seed and got none, and its keyword for the seed.
    function: str
    seed_keyword: str


class ListedFolder(Record, frozen=True, tag="listed"):
    """The path is empty for the project's own folder, and for any outside it."""

    path: str


def with_holding(scenario: Scenario, holding: Holding, seen: Trace | None = None) -> Scenario:
    """`seen` is the trace of an earlier run, which says how another processor can be imitated."""
    variant = holding.variant
    scenario = replace(scenario.with_parts(holding), label="held")
    if holding.keys or holding.all_but:
        scenario = replace(scenario, label="varied")
    if hash_seed := 10 * holding.held_value + (variant if holding.varies("hash") else 0):
        scenario = replace(scenario, hash_seed=machines.other_hash_seed(hash_seed))
    if holding.varies("locale"):
        scenario = scenario.with_variables(machines.with_other_locale())
    # Two variants cover all imitated machines, so later variants skip these slow runs.
    threads = processor = None
    if holding.varies("threads") and variant <= 2:
        threads = machines.other_thread_count() + 2 * (variant - 1)
    if holding.varies("processor") and variant <= len(machines.older_processors()):
        processor = machines.older_processors()[-variant]
    return machines.as_other_machine(scenario, seen or Trace(), threads, processor)
