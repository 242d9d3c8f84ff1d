"""The statistics of `spread`."""

import math
import random
from collections.abc import Sequence
from functools import cache
from statistics import fmean, mean, stdev

from mlrepromutate.model.spread import Comparison, ResultSpread

_CONFIDENCE = 0.95
_RESAMPLES = 4000


def spread_of(
    name: str, baseline: float, values: Sequence[float], missing: Sequence[int] = ()
) -> ResultSpread:
    centre, deviation = float(mean(values)), stdev(values)
    half = t_quantile(len(values) - 1) * deviation * math.sqrt(1 + 1 / len(values))
    return ResultSpread(
        name=name,
        baseline=baseline,
        values=tuple(values),
        mean=centre,
        sd=deviation,
        interval=(centre - half, centre + half),
        rank=fmean(value < baseline for value in values),
        missing=tuple(missing),
    )


def compare(better: str, worse: str, pairs: Sequence[tuple[float, float]]) -> Comparison:
    """A tie counts half. A pair with a NaN counts against the comparison, on whichever side it stands."""
    wins = [0.5 if one == other else float(one > other) for one, other in pairs]
    generator, tail = random.Random(0), (1 - _CONFIDENCE) / 2
    resampled = sorted(fmean(generator.choices(wins, k=len(wins))) for _ in range(_RESAMPLES))
    low, high = resampled[int(_RESAMPLES * tail)], resampled[-1 - int(_RESAMPLES * tail)]
    # A bootstrap of few runs is too narrow: three wins of three would give 1 to 1.
    if _chance_of_as_many(wins.count(1), wins.count(0)) > tail:
        low = min(low, 0.5)
    if _chance_of_as_many(wins.count(0), wins.count(1)) > tail:
        high = max(high, 0.5)
    holds = low > 0.5 and high > 0.75
    return Comparison(
        better=better,
        worse=worse,
        probability=fmean(wins),
        interval=(low, high),
        holds=holds,
        pairs=len(pairs),
        without_number=sum(math.isnan(one) or math.isnan(other) for one, other in pairs),
    )


@cache
def t_quantile(degrees: int) -> float:
    """The t within which, on either side of 0, Student's distribution has 95% of its mass."""
    low, high = 0.0, 13.0
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if _mass_within(middle, degrees) < _CONFIDENCE else (low, middle)
    return low


def _mass_within(t: float, degrees: int) -> float:
    """The finite series for whole degrees of freedom (Abramowitz and Stegun, 26.7.3 and 26.7.4)."""
    angle = math.atan(t / math.sqrt(degrees))
    is_odd = degrees % 2 == 1
    term, total = math.cos(angle) if is_odd else 1.0, 0.0
    for power in range(is_odd, degrees - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if is_odd else math.sin(angle) * total


def _chance_of_as_many(wins: int, losses: int) -> float:
    """The sign test, one-sided."""
    tosses = wins + losses
    return sum(math.comb(tosses, count) for count in range(wins, tosses + 1)) / (1 << tosses)
