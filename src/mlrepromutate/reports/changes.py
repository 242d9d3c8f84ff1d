"""A result that moved: by how much, in which order to show several, and in which words."""

import math
import re
from collections.abc import Sequence
from typing import TypeGuard

from mlrepromutate.model.report import Change, Value
from mlrepromutate.model.text import one_line
from mlrepromutate.results.ranking import array_of, is_echo
from mlrepromutate.results.readings import is_hash, series_of

_NOT_FINITE = ("nan", "inf", "-inf")


def move(change: Change) -> float | None:
    """How far a number moved, as a signed share of its baseline; None where that has no meaning."""
    if not (_is_number(change.baseline) and _is_number(change.mutant) and change.baseline):
        return None
    share = (change.mutant - change.baseline) / abs(change.baseline)
    return share if math.isfinite(share) else None


def _is_number(value: Value) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def move_text(change: Change) -> str:
    share = move(change)
    if share is None:
        return ""
    return f"{share:+.0%}" if 0.1 <= abs(share) < 1000 else f"{share * 100:+.2g}%"


def values(change: Change) -> tuple[str, str]:
    """Before and after, with as many digits as it takes to tell them apart."""
    for digits in range(6, 18):
        before, after = (f"{v:.{digits}g}" if isinstance(v, float) else str(v) for v in _pair(change))
        if before != after:
            break
    return one_line(before, 80), one_line(after, 80)


def _pair(change: Change) -> tuple[Value, Value]:
    before = "(absent)" if change.baseline is None else change.baseline
    return before, "(gone)" if change.mutant is None else change.mutant


def change_text(change: Change) -> str:
    before, after = values(change)
    moved = move_text(change)
    return f"{one_line(change.name, 100)}: {before} -> {after}" + (f" ({moved})" if moved else "")


def size(change: Change) -> tuple[bool, float]:
    """Sorts changes by the move that is printed. Echoes of settings, hashes and cells of arrays sort low."""
    is_reported = not (is_echo(change.name) or is_hash(change.baseline) or array_of(change.name))
    share = move(change)
    if share is not None:
        return is_reported, abs(share)
    has_vanished = change.mutant is None and series_of(change.name) == change.name
    has_left_zero = change.baseline == 0 and _is_number(change.mutant)
    return is_reported, math.inf if change.mutant in _NOT_FINITE or has_vanished or has_left_zero else 0.0


def rows(changes: Sequence[Change]) -> list[tuple[str, str, str, str]]:
    """Name, before, after and move."""
    return [(change.name, *values(change), move_text(change) or "changed") for change in changes]


def largest_first(changes: Sequence[Change]) -> list[Change]:
    return sorted(changes, key=size, reverse=True)


def by_name(changes: Sequence[Change]) -> list[Change]:
    """Epoch 9 comes before epoch 10."""
    return sorted(changes, key=lambda change: re.sub(r"\d+", lambda number: number[0].zfill(20), change.name))


def leading(changes: Sequence[Change]) -> list[Change]:
    """One change of each series, the largest first.

    Answers store the most telling change first, such as a final accuracy, and that comes second at worst.
    """
    first_of_series: dict[str, Change] = {}
    for change in changes:
        first_of_series.setdefault(array_of(change.name) or series_of(change.name), change)
    ordered = largest_first(list(first_of_series.values()))
    if ordered and ordered[0] is not changes[0]:
        ordered.remove(changes[0])
        ordered.insert(1, changes[0])
    return ordered
