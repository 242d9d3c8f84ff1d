"""The one meaning of "moved": which results runs agree on, and which of those a later run changed."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Annotated

from msgspec import Meta, Struct, field

from mlrepromutate.model.report import Change, Value
from mlrepromutate.results.reader import ResultSet
from mlrepromutate.results.readings import Results, has_many_digits, is_hash, is_summary, series_of
from mlrepromutate.results.vocabulary import names_a_metric

# A few samples understate how far a result varies, so a tolerance is this many times the largest move seen.
GENEROSITY = 6
# Runs of one command that differ by less than this share differ as rounding does.
_MOST_ROUNDING = 1e-4


class Tolerance(Struct, frozen=True, forbid_unknown_fields=True):
    """The default lies above the rounding noise of float32, and below any digit that a paper reports."""

    relative: Annotated[float, Meta(ge=0, le=1e300)] = 1e-6
    # None by default, since it would hide every move of a small result, such as a p-value.
    absolute: Annotated[float, Meta(ge=0, le=1e300)] = 0.0

    def allows(self, before: Value, after: Value) -> bool:
        if isinstance(before, int | float) and isinstance(after, int | float):
            return math.isclose(before, after, rel_tol=self.relative, abs_tol=self.absolute)
        return before == after


ROUNDING = Tolerance()


class Expectation(Struct, frozen=True):
    """Results as they should be. Those without a tolerance of their own may differ by rounding."""

    values: Results = {}
    tolerances: dict[str, Tolerance] = {}
    # By series, how many members it has. A long series has its count among the values instead.
    lengths: dict[str, int] = {}

    def aligned(self, results: ResultSet, output: str = "") -> Results:
        """The results of a run, under the names that are expected. An old guard has other names.

        `output` is what the run printed, if it has ended.
        """
        return results.values

    def allows(self, name: str, value: Value) -> bool:
        return self.tolerances.get(name, ROUNDING).allows(self.values[name], value)

    def changes(self, now: Results) -> tuple[Change, ...]:
        """In the order in which the results came, and then those that did not."""
        names = [name for name in dict.fromkeys([*now, *self.values]) if name in self.values]
        moved = [name for name in names if not self.allows(name, now.get(name))]
        changes = [Change(name, self.values[name], now.get(name)) for name in moved]
        # A member that vanished says already that its series shrank.
        shrunk = {series_of(name) for name in moved if name not in now}
        for series, length in lengths_of(now).items() if self.lengths else ():
            if self.lengths.get(series, length) != length and series not in shrunk:
                changes.append(Change(f"{series} [count]", self.lengths[series], length))
        return tuple(changes)


class Agreement(Struct, frozen=True):
    """What several runs of one command say about its results."""

    expected: Expectation = field(default_factory=Expectation)
    # The results that differ between the runs.
    unstable: tuple[str, ...] = ()
    # Files beside them whose bytes differ. Such a file may hold a random model, or only a time or an address.
    unsteady_files: tuple[str, ...] = ()


def agreement_of(runs: Sequence[Results], *, are_whole: bool = True) -> Agreement:
    """A line that only some of the runs print is neither expected nor unstable, unless it has a metric.

    Runs that are not whole were ended early, so the lengths of their series mean nothing.
    """
    first, *others = runs
    differing = [name for name in first if not all(agree(first[name], run.get(name)) for run in others)]
    # If two values of a series differ, its short values are not expected either: they may agree by chance.
    differing_in_series = Counter(map(series_of, differing))
    values, tolerances = {}, {}
    for name in _without(first, differing):
        value = first[name]
        if differing_in_series[series_of(name)] < 2 or has_many_digits(value):
            values[name] = value
            if tolerance := _tolerance_for_rounding(value, [run[name] for run in others]):
                tolerances[name] = tolerance

    has_numbers = not all(map(is_hash, first.values()))
    files = [name for name in differing if has_numbers and is_hash(first[name])]
    unstable = [
        name
        for name in _without(differing, files)
        if all(name in run for run in others) or names_a_metric(name)
    ]
    lengths = steady_lengths(runs, values) if are_whole else {}
    return Agreement(Expectation(values, tolerances, lengths), tuple(unstable), tuple(files))


def lengths_of(results: Results) -> Counter[str]:
    return Counter(series_of(name) for name in results if not is_summary(name))


def steady_lengths(runs: Sequence[Results], names: Iterable[str]) -> dict[str, int]:
    """For the short series that these results belong to, the lengths on which all runs agree."""
    first, *others = map(lengths_of, runs)
    return {
        series: first[series]
        for series in dict.fromkeys(map(series_of, names))
        if f"{series} [count]" not in runs[0] and all(other[series] == first[series] for other in others)
    }


def agree(one: Value, other: Value) -> bool:
    """Whether two runs of the same command gave the same result, but for rounding."""
    if ROUNDING.allows(one, other):
        return True
    if not (isinstance(one, float) and isinstance(other, float)):
        return False
    digit = min(last_digit(one), last_digit(other))
    has_tipped_the_last_digit = abs(one - other) < 1.5 * digit <= 1e-3 * abs(one)
    return has_tipped_the_last_digit or abs(one - other) <= _MOST_ROUNDING * abs(one)


def _tolerance_for_rounding(value: Value, others: Sequence[Value]) -> Tolerance | None:
    """None where the usual tolerance covers what was seen."""
    if not isinstance(value, float) or all(ROUNDING.allows(value, other) for other in others):
        return None
    largest_move = max(abs(value - other) for other in others if isinstance(other, float))
    return Tolerance(absolute=min(GENEROSITY * largest_move, 1e300))


def _without(names: Iterable[str], unwanted: Iterable[str]) -> list[str]:
    left_out = set(unwanted)
    return [name for name in names if name not in left_out]


def last_digit(number: float) -> float:
    """The worth of the last digit with which the number is written."""
    return 10.0 ** int(Decimal(repr(number + 0)).as_tuple().exponent)
