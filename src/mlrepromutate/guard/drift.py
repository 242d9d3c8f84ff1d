"""From the results of several runs and machines to what a guard keeps, and how far each may move."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeGuard

from mlrepromutate.model.report import Value
from mlrepromutate.results.compare import GENEROSITY, ROUNDING, agreement_of, last_digit
from mlrepromutate.results.ranking import array_of, is_echo
from mlrepromutate.results.readings import Results, has_many_digits, is_hash, is_summary, series_of
from mlrepromutate.results.vocabulary import names_a_metric, names_a_rank_metric

# A small result is often a difference of 32-bit floats near 1, and so may drift as far as those do.
_ROUNDING_NEAR_ONE = 1e-6
# Rounding may swap two nearly equal scores on one processor and on no other, and a rank metric then jumps.
_A_FEW_SWAPS = 5e-5


class KeptResults(NamedTuple):
    kept: Results
    # For the kept results that need more than the usual tolerance.
    drift: dict[str, float]
    # Those that differ between runs, and those that no tolerance would carry to another machine.
    unstable: list[str]
    unportable: list[str]


def select_results(repeats: Sequence[Results], machines: Sequence[Results]) -> KeptResults:
    stable = agreement_of(repeats).expected.values
    others = [*repeats[1:], *machines]
    seen = {name: _largest_move(value, [run.get(name) for run in others]) for name, value in stable.items()}
    drift = _tolerances(stable, {name: move for name, move in seen.items() if move is not None})
    for name, value in stable.items() if machines else ():
        if isinstance(value, float) and has_many_digits(value) and names_a_rank_metric(series_of(name)):
            drift[name] = max(drift.get(name, 0), float(f"{_A_FEW_SWAPS * abs(value):.2g}"))
    has_drifted = any(seen.values())

    def is_portable(name: str, value: Value) -> bool:
        if seen[name] is None or (is_hash(value) and has_drifted):
            return False
        # A tolerance as large as the number itself catches nothing, unless both are tiny.
        return not (_is_number(value) and drift.get(name, 0) > max(abs(value), 1e-3))

    kept: Results = {name: value for name, value in stable.items() if is_portable(name, value)}
    return KeptResults(
        kept,
        {name: tolerance for name, tolerance in drift.items() if name in kept},
        [name for name in dict.fromkeys(name for run in repeats for name in run) if name not in stable],
        [name for name in stable if name not in kept],
    )


def could_catch_a_change(kept: Results, lost: Results) -> bool:
    """Not where the measurements are among the `lost`, and only constants and echoes of settings are kept."""
    if any(_is_metric(name, value) for name, value in lost.items()):
        return any(_is_metric(name, value) for name, value in kept.items())
    if any(isinstance(value, float) for value in lost.values()):
        return any(
            _is_metric(n, value) or (has_many_digits(value) and not is_echo(n)) for n, value in kept.items()
        )
    return bool(kept)


def _tolerances(values: Results, moves: dict[str, float]) -> dict[str, float]:
    families: dict[str, dict[str, float]] = defaultdict(dict)
    for name in moves:
        if _is_number(value := values[name]) and (moves[name] or not name.endswith(("[count]", "[shape]"))):
            families[array_of(name) or series_of(name)][name] = value
    tolerances: dict[str, float] = {}
    for family in families.values():
        if any(moves[name] for name in family):
            tolerances |= _along_a_series(family, moves)
    return tolerances


def _along_a_series(series: dict[str, float], moves: dict[str, float]) -> dict[str, float]:
    """Once a series has begun to move, each member may move as far as any up to the next one did."""
    names, tolerances = list(series), dict[str, float]()
    largest_of_all, largest_so_far = max(moves[name] for name in names), 0.0
    digit = min(map(last_digit, series.values()))
    for index, name in enumerate(names):
        following = moves[names[index + 1]] if index + 1 < len(names) else 0
        largest_so_far = max(largest_so_far, moves[name])
        if array_of(name) or is_summary(name):
            allowed = GENEROSITY * largest_of_all
        elif largest_so_far:
            allowed = GENEROSITY * max(largest_so_far, following if index else 0)
        else:
            # Elsewhere the drift may set in a little earlier, but not at the very start.
            allowed = following if index else 0
        if allowed:
            allowed = max(allowed, min(_ROUNDING_NEAR_ONE, abs(series[name]) / 100))
        # Drift that is too small to be printed can still tip the last digit.
        if isinstance(series[name], float):
            allowed = max(allowed, 1.5 * digit)
        if allowed and not ROUNDING.allows(series[name], series[name] + allowed):
            tolerances[name] = min(float(f"{allowed:.2g}"), 1e300)
    return tolerances


def _largest_move(value: Value, others: Sequence[Value]) -> float | None:
    """None where a run lacks the result, or has another text."""
    if all(other == value for other in others):
        return 0.0
    numbers = [other for other in others if _is_number(other)]
    return (
        max(abs(other - value) for other in numbers)
        if _is_number(value) and len(numbers) == len(others)
        else None
    )


def _is_metric(name: str, value: Value) -> bool:
    return names_a_metric(name) and not is_echo(name) and not is_hash(value)


def _is_number(value: Value) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)
