"""Holds the sources of variation still, or varies some of them. The keys are those of probe/holding.py."""

import time
from dataclasses import replace
from typing import Any

from mlrepromutate.engine import machines
from mlrepromutate.engine.scenario import Part, Scenario
from mlrepromutate.execution.trace import Record, Trace
from mlrepromutate.model.diagnosis import Source

# A kind of source, and for some kinds the file and the line. A kind alone stands for all keys of that kind.
Key = tuple[Any, ...]

GLOBAL_GENERATORS = ("random", "numpy", "torch")
SOURCE_OF: dict[str, Source] = {
    **dict.fromkeys((*GLOBAL_GENERATORS, "generator", "library"), "entropy"),
    "set": "hash-order",
    "hash": "hash-order",
    "listing": "listing-order",
    "clock": "clock",
    "threads": "threads",
    "processor": "processor",
    "locale": "locale",
}
# These are varied from outside the process, so no run logs them.
OUTER_KEYS: tuple[Key, ...] = (("hash",), ("threads",), ("processor",), ("locale",))


def _held_time() -> int:
    """The last 10:15 UTC, when the other time zone has the user's date. No cause depends on the hour."""
    now = int(time.time())
    return now - (now - 10 * 3600 - 15 * 60) % (24 * 3600)


class Holding(Part, frozen=True, kw_only=True):
    """With its defaults, every source is held."""

    module = "holding"

    # The sources that are varied; under `all_but`, those that are not.
    keys: frozenset[Key] = frozenset()
    all_but: bool = False
    # From 1: which of their other values the varied sources get.
    variant: int = 1
    # Chooses the values at which sources are held. Only under 0 are UUIDs held too: a command may not
    # bear it that they name the same folder in each run.
    held_value: int = 0
    # What the held clock shows at the start.
    now: int = _held_time()

    def varies(self, kind: str) -> bool:
        is_listed = (kind,) in self.keys
        return not is_listed if self.all_but else is_listed


class UsedSource(Record, frozen=True, tag="source"):
    key: Key


class GeneratorMadeAgain(Record, frozen=True, tag="made_again"):
    key: Key


class ClockReading(Record, frozen=True, tag="clock"):
    file: str
    line: int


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
    # Two variants try every other machine, and the slow ones need not be waited for again.
    threads = processor = None
    if holding.varies("threads") and variant <= 2:
        threads = machines.other_thread_count() + 2 * (variant - 1)
    if holding.varies("processor") and variant <= len(machines.older_processors()):
        processor = machines.older_processors()[-variant]
    return machines.as_other_machine(scenario, seen or Trace(), threads, processor)
