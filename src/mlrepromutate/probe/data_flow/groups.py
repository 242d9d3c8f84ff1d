"""Knows the group, such as the patient, of each row, also once the group's column has been dropped."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from typing import Any

from . import vectors
from .rows import found_in, hashes_of

_MOST_MATRICES = 16
_UNKNOWN = 0


class RowGroups:
    """A new matrix gets the groups of its rows from a table or matrix that its statement read."""

    def __init__(self, name: str) -> None:
        self.name = name
        # Sorted hashes of rows, and a hash of the group of each.
        self._known: deque[tuple[Any, Any]] = deque(maxlen=_MOST_MATRICES)
        # The groups of the rows that were read last, with the index of their table if they have one.
        self._sources: list[tuple[Any, Any]] = []
        # The variable of that name, if there is one, while the rows are still in its order.
        self._variable: Any = None

    def read(self, values: dict[str, Any]) -> None:
        self._note_variable(values)
        self._sources = []
        for value in filter(_has_features, values.values()):
            with suppress(Exception):
                groups = self.of(value)
                if groups is not None:
                    self._sources.append((groups, value.index if _has_index(value) else None))

    def write(self, values: dict[str, Any]) -> None:
        self._note_variable(values)
        for value in filter(_has_features, values.values()):
            with suppress(Exception):
                self.of(value)

    def of(self, rows: Any) -> Any:
        """A hash of each row's group, or None where they are not known."""
        np, hashes = vectors.numpy(), hashes_of(rows)
        if vectors.is_table(rows) and self.name in rows.columns:
            return self._learn(hashes, _hashed(rows[self.name]))
        for ordered, groups in reversed(self._known):
            is_found, positions = found_in(ordered, hashes)
            if is_found.all():
                found = groups[positions]
                return found if np.mean(found == _UNKNOWN) < 0.05 else None
        for groups, index in self._sources:
            if index is not None and _has_index(rows) and index.is_unique and rows.index.isin(index).all():
                return self._learn(hashes, groups[index.get_indexer(rows.index)])
        aligned = [groups for groups, _ in self._sources if len(groups) == len(hashes)]
        if aligned and all((groups == aligned[0]).all() for groups in aligned):
            return self._learn(hashes, aligned[0])
        if not self._sources and self._variable is not None and len(self._variable) == len(hashes):
            return self._learn(hashes, self._variable)
        return None

    def _note_variable(self, values: dict[str, Any]) -> None:
        if vectors.length_of(values.get(self.name)):
            self._variable = _hashed(values[self.name])

    def _learn(self, hashes: Any, groups: Any) -> Any:
        order = hashes.argsort()
        ordered, theirs = hashes[order], groups[order]
        # Equal rows in different groups cannot be told apart later.
        clashes = ordered[1:][(ordered[1:] == ordered[:-1]) & (theirs[1:] != theirs[:-1])]
        theirs[vectors.numpy().isin(ordered, clashes)] = _UNKNOWN
        if not any(len(one) == len(ordered) and (one == ordered).all() for one, _ in self._known):
            self._known.append((ordered, theirs))
        return groups


def known(groups: Any) -> Any:
    return groups[groups != _UNKNOWN]


def _hashed(column: Any) -> Any:
    values = vectors.as_array(column).ravel().tolist()
    return vectors.numpy().array([hash(str(value)) | 1 for value in values], "int64").view("uint64")


def _has_features(value: Any) -> bool:
    return bool(vectors.length_of(value)) and len(getattr(value, "shape", ())) >= 2


def _has_index(value: Any) -> bool:
    return vectors.library_of(value) == "pandas"
