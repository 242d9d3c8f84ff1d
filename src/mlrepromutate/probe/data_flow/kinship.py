"""Says from which of the vectors that a statement read it made a new one."""

from __future__ import annotations

from typing import Any, NamedTuple

from .vectors import VectorPath, numpy


class Vector:
    """One sequence of values, wherever it is held. `inputs` are what the statement that made it had read."""

    def __init__(self, digest: int, sample: Any, made_at: int) -> None:
        self.digest, self.sample, self.made_at = digest, sample, made_at
        self.length = digest >> 32
        self.column: Any = None
        self.is_constant = bool((sample == sample[0]).all())
        # By the statements that were under way, from the innermost outwards.
        self.inputs: list[tuple[Any, list[Held]]] = []


class Held(NamedTuple):
    """A vector, and where a statement found it."""

    name: str
    path: VectorPath
    vector: Vector
    holder_id: int
    # 0 for a vector of its own, 1 for a column that the statement names, and 2 for any other column.
    remoteness: int

    @property
    def column(self) -> Any:
        return self.path[-1][1] if self.path and self.path[-1][0] == "column" else None


def parents_among(child: Vector, inputs: list[Held]) -> list[tuple[Vector, bool]]:
    """Each with whether the child was computed from it, rather than picked from it or renamed."""
    if child.column is not None:
        namesakes = [held.vector for held in inputs if held.column == child.column]
        if type(child.column) is int:
            namesakes = [one for one in namesakes if _is_picked_from(child, one)]
        if namesakes:
            return [(one, False) for one in namesakes]
    aligned = [held for held in inputs if held.vector.length == child.length and not child.is_constant]
    for held in aligned:
        if _is_renamed(child.sample, held.vector.sample):
            return [(held.vector, False)]
    for remoteness in range(3):
        near = [held.vector for held in inputs if held.remoteness == remoteness]
        sources = list({one.digest: one for one in near if _is_picked_from(child, one)}.values())
        # Row numbers hold every class too, so the vector with the fewest other values is the source.
        fewest = min((_distinct(one.sample) for one in sources), default=0)
        sources = [one for one in sources if _distinct(one.sample) <= 1.2 * fewest]
        if sources and (remoteness < 2 or len(sources) == 1):
            return [(one, False) for one in sources]
    for held in aligned:
        if held.remoteness < 2 and _is_computed_from(child.sample, held.vector.sample):
            return [(held.vector, True)]
    return []


def _distinct(sample: Any) -> int:
    return len(numpy().unique(sample))


def _distinct_pairs(one: Any, other: Any) -> int:
    return len(set(zip(one.tolist(), other.tolist())))


def _has_classes(sample: Any) -> bool:
    return 3 * _distinct(sample) <= len(sample)


def _is_renamed(child: Any, parent: Any) -> bool:
    """As when the names of classes become numbers."""
    return _has_classes(child) and _distinct(child) == _distinct(parent) == _distinct_pairs(child, parent)


def _is_computed_from(child: Any, parent: Any) -> bool:
    """As by a threshold or a logarithm, by merging classes, or by hiding some labels behind -1."""
    if _has_classes(parent) and _distinct_pairs(child, parent) == _distinct(parent):
        return True
    if "U" in (child.dtype.kind, parent.dtype.kind):
        return False
    steps = numpy().diff(child[numpy().argsort(parent, kind="stable")].astype(float))
    return bool((steps >= 0).all() or (steps <= 0).all() or ((child == parent) | (child == -1)).all())


def _is_picked_from(child: Vector, parent: Vector) -> bool:
    """As by a split, a filter, a sort or resampling."""
    ours, theirs = child.sample, parent.sample
    if (ours.dtype.kind == "U") != (theirs.dtype.kind == "U"):
        return False
    if theirs.dtype.kind == "b" and ours.dtype.kind != "b":
        return False  # A mask picks the labels, and is not their source.
    is_whole = parent.length == len(theirs)
    if is_whole and child.length == parent.length:
        return bool((numpy().sort(ours) == numpy().sort(theirs)).all())
    if child.length == parent.length and _has_classes(ours):
        # Samples of the same labels in two orders have nearly the same shares of the classes.
        counts = [dict(zip(*numpy().unique(one, return_counts=True))) for one in (ours, theirs)]
        return all(
            abs(count - counts[1].get(kind, 0)) < 6 * count**0.5 + 10 for kind, count in counts[0].items()
        )
    shared = numpy().isin(ours, theirs).mean()
    if child.length > parent.length:
        return bool(numpy().isin(theirs, ours).mean() > 0.9 or (not is_whole and shared > 0))
    if _has_classes(ours) and not _has_classes(theirs):
        return False
    return bool(shared == 1 if is_whole else shared > min(0.9, 0.3 * len(theirs) / parent.length))
