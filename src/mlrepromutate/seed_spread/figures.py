"""From the results of runs to figures: a spread for each number, and the curves."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from msgspec import structs

from mlrepromutate.engine.scenario import Run
from mlrepromutate.model.report import Value
from mlrepromutate.model.spread import CurveSpread, ResultSpread
from mlrepromutate.results.headline import final_names
from mlrepromutate.results.ranking import array_of
from mlrepromutate.results.readings import is_on_a_curve, series_of
from mlrepromutate.seed_spread.estimates import spread_of

# A value that is not finite is NaN here.
Numbers = dict[str, float]

# Larger numbers cannot be squared.
_LARGEST = 1e150
# A name that is printed up to this often, with no epoch or step, may well stand for models, folds or seeds.
_MOST_ROWS = 12


def end_of(curve: str) -> str:
    return f"{curve} [last]"


def named_as_own(run: Run, own: Run, own_seeds: Mapping[str, str]) -> Run:
    """A seed may stand in a name, as in "seed_42.json: f1". There it becomes the own run's seed again."""
    known = {*own.results.values, *map(series_of, own.results.values)}

    def with_own_seeds(text: str) -> str:
        return re.sub(r"\d+", lambda number: own_seeds.get(number[0], number[0]), text)

    def renamed(name: str) -> str:
        series = series_of(name)
        if name in known:
            return name
        if series not in known and with_own_seeds(series) in known:
            return with_own_seeds(series) + name.removeprefix(series)
        return name if is_on_a_curve(name) else with_own_seeds(name)

    results = structs.replace(
        run.results,
        values={renamed(name): value for name, value in run.results.values.items()},
        curves={renamed(name): curve for name, curve in run.results.curves.items()},
    )
    return replace(run, results=results)


def numbers_of(run: Run) -> Numbers:
    """Its numbers by name. The value at which each curve ended also has a name without the epoch."""
    numbers = {name: _number(value) for name, value in run.results.values.items() if _is_number(value)}
    last_members = {series_of(name): name for name in numbers}
    for name in final_names(numbers):
        if is_on_a_curve(name) and not array_of(name):
            # Without epochs, the end is what came last, as in a series that was condensed.
            series = series_of(name)
            is_counted = name.startswith(f"{series} [")
            numbers[end_of(series)] = numbers[name if is_counted else last_members[series]]
    for label in run.results.curves:
        numbers |= _part_ends(run, label)
    return numbers


def _part_ends(run: Run, label: str) -> Numbers:
    curve = run.results.curves.get(label)
    return {f"{label} [{part}, last]": _number(value) for part, value in curve.part_ends} if curve else {}


def value_in(numbers: Numbers, name: str) -> float:
    """NaN where the run has no finite number of that name."""
    if name not in numbers and name == end_of(series_of(name)):
        # A curve with a single entry has only its plain name.
        name = series_of(name)
    return numbers.get(name, math.nan)


def spreads(
    own: Numbers, others: Mapping[int, Numbers], asked: Collection[str], *, with_arrays: bool
) -> dict[str, ResultSpread]:
    """Of each number that is finite in the own run and in two others. `others` are by seed.

    The cells of saved arrays count only where they are asked for, or nothing else varies.
    """

    def varies(name: str) -> bool:
        return any(value_in(numbers, name) != own[name] for numbers in others.values())

    wanted = [name for name in own if with_arrays or name in asked or not array_of(name)] or list(own)
    if not any(map(varies, wanted)):
        wanted += filter(varies, own)
    found = {}
    for name in wanted:
        by_seed = {seed: value_in(numbers, name) for seed, numbers in others.items()}
        values = [value for value in by_seed.values() if not math.isnan(value)]
        if len(values) >= 2 and not math.isnan(own[name]):
            missing = [seed for seed, value in by_seed.items() if math.isnan(value)]
            found[name] = spread_of(name, own[name], values, missing)
    return found


def curves(own: Run, others: Collection[Run], names: Collection[str]) -> list[CurveSpread]:
    """Those whose end is among `names`."""
    found = []
    for label in dict.fromkeys(series_of(name) for name in names if name == end_of(series_of(name))):
        if _may_be_rows(label, [own, *others]):
            continue
        drawn = [run.results.curves.get(label) for run in (own, *others)]
        axis = next((curve.axis for curve in drawn if curve), "")
        baseline, *runs = [curve.points if curve else () for curve in drawn]
        parts = [name for name in _part_ends(own, label) if name in names]
        has_same_parts = all(list(_part_ends(run, label)) == parts for run in others)
        found.append(
            CurveSpread(
                name=label,
                axis=axis,
                end=end_of(label),
                baseline=baseline,
                runs=tuple(runs),
                part_ends=tuple(parts) if has_same_parts else (),
            )
        )
    return found


def _may_be_rows(label: str, runs: Collection[Run]) -> bool:
    """Whether each run gives it the same few times, and with no epoch or step."""
    counts = set()
    for run in runs:
        positions = [name.removeprefix(label) for name in run.results.values if series_of(name) == label]
        if any(re.search(r"[A-Za-z]", position) for position in positions):
            return False
        counts.add(len(positions))
    return len(counts) == 1 and counts.pop() <= _MOST_ROWS


def _is_number(value: Value) -> bool:
    return type(value) in (int, float) or value in ("nan", "inf", "-inf")


def _number(value: Value) -> float:
    return float(value) if isinstance(value, int | float) and abs(value) < _LARGEST else math.nan
