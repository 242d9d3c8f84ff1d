"""Tells rows of features apart by a hash of eight bytes each."""

from __future__ import annotations

from typing import Any

from .vectors import as_array, length_of, library_of, numpy, take

_VALUES_AT_A_TIME = 1_000_000
_MOST_ROWS = 3_000_000
_ROWS_EXAMINED = 500


def hashes_of(rows: Any) -> Any:
    """None for a value that has no rows."""
    np, length = numpy(), length_of(rows)
    if not length:
        return None
    if type(rows).__module__.startswith("scipy.sparse"):
        weights = np.random.RandomState(0).uniform(1, 2, rows.shape[1])
        return (rows.tocsr().sorted_indices() @ weights).astype("float64").view("uint64")
    sliced = getattr(rows, "iloc", rows)
    step = max(1, _VALUES_AT_A_TIME // max(1, as_array(sliced[:1]).size))
    return np.concatenate([_hashes(sliced[start : start + step]) for start in range(0, length, step)])


def _hashes(rows: Any) -> Any:
    np = numpy()
    if type(rows) in (list, tuple) and isinstance(rows[0], (str, dict)):
        return np.array([hash(str(row)) for row in rows], "int64").view("uint64")
    array = as_array(rows).reshape(len(rows), -1)
    try:
        bits = (array.astype("float32") + 0).view("uint32").astype("uint64")
    except (TypeError, ValueError):
        return np.array([hash(str(row)) for row in array.tolist()], "int64").view("uint64")
    # Whole numbers as floats end in many zero bits, which a product alone would keep.
    bits = (bits + np.arange(bits.shape[1], dtype="uint64")) * np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(29)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> np.uint64(32)
    return (bits * (2 * np.arange(bits.shape[1], dtype="uint64") + np.uint64(1))).sum(1, dtype="uint64")


def found_in(ordered: Any, hashes: Any) -> tuple[Any, Any]:
    """For each hash, whether the sorted array has it, and where."""
    positions = numpy().searchsorted(ordered, hashes).clip(max=len(ordered) - 1)
    return ordered[positions] == hashes, positions


def repeated_share(hashes: Any) -> float:
    """The share of rows that equal another one. A new row from the same source is that likely to."""
    counts = numpy().unique(hashes, return_counts=True)[1]
    return float(counts[counts > 1].sum() / len(hashes))


class RowSet:
    def __init__(self) -> None:
        self._ordered = numpy().zeros(0, "uint64")
        self._added: list[Any] = []

    def add(self, hashes: Any) -> None:
        if len(self._ordered) < _MOST_ROWS:
            self._added.append(hashes)
        if len(self._added) > 2000:
            self._merge()

    def __len__(self) -> int:
        return len(self._merge())

    def has(self, hashes: Any) -> Any:
        return found_in(self._ordered, hashes)[0] if len(self) else numpy().zeros(len(hashes), bool)

    def _merge(self) -> Any:
        if self._added:
            self._ordered = numpy().unique(numpy().concatenate([self._ordered, *self._added]))
            self._added = []
        return self._ordered


def likeness_by_chance(rows: Any, trained: RowSet) -> tuple[float, bool]:
    """How often made-up rows are among the trained ones, and whether rows are as good as unique.

    The made-up rows take each column from another real row. Rows are as good as unique if they have a
    column of measurements, in which most values differ, and no made-up row was trained on.
    """
    np, length = numpy(), length_of(rows)
    if not library_of(rows):
        return 0.0, False
    some = take(rows, np.arange(0, length, 1 + length // _ROWS_EXAMINED))
    matrix = as_array(some).reshape(len(some), -1).copy()
    variety = max(len(set(map(str, column))) for column in matrix.T[:: 1 + matrix.shape[1] // 200])
    distinct = len(np.unique(hashes_of(matrix)))
    generator = np.random.RandomState(0)
    for column in matrix.T[:2000]:
        column[:] = column[generator.permutation(len(column))]
    chance = float(trained.has(hashes_of(matrix)).mean())
    return chance, chance < 0.02 and variety >= max(15, 0.4 * distinct)
