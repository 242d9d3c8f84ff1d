"""Notes the vectors that statements read and write. Once one proves to be labels, it logs their history.

Vectors are told apart by their values, so a column, its array and its tensor are the same vector.
"""

from __future__ import annotations

from contextlib import suppress
from itertools import count
from typing import Any, Iterable, List, Optional, Tuple

from ..places import Places
from . import vectors
from .groups import RowGroups
from .kinship import Held, Vector, parents_among
from .rewriting import HookedStatement, variables

_EXECUTIONS_SEEN = 3
# The samples of vectors that are no labels are kept up to this many values in all.
_MOST_VALUES = 10_000_000


class WatchedStep:
    """One execution of a statement."""

    def __init__(self, site: HookedStatement, began: int) -> None:
        self.site, self.began, self.ended = site, began, 0
        self.reads: list[Held] = []
        self.writes: list[Held] = []
        self.written_lengths: tuple[int, ...] = ()


# The step that made a vector, and its parents, each with whether the vector was computed from it.
Descent = Tuple[Optional[WatchedStep], List[Tuple[Vector, bool]]]


class VectorLineage:
    def __init__(self, project: Places, label: str | None, group_columns: Iterable[str]) -> None:
        self._project, self._label = project, label
        self.groups = [RowGroups(name) for name in group_columns]
        self.tick = count(1).__next__
        self._vectors: dict[int, Vector] = {}
        self._descents: dict[int, Descent] = {}
        self._values_kept = 0
        self._labels: set[int] = set()
        self._words: set[Any] = {label}
        self._steps: list[WatchedStep] = []
        self._under_way: dict[HookedStatement, WatchedStep] = {}
        self._executions: dict[HookedStatement, int] = {}

    def before(self, site: HookedStatement, frame: Any) -> None:
        self._under_way.pop(site, None)
        step, values = WatchedStep(site, self.tick()), variables(frame, site.reads)
        step.reads = self._held_in(values, site, self._steps_around(frame))
        self._under_way[site] = step
        self._steps.append(step)
        self._note(step, step.reads)
        for groups in self.groups:
            groups.read(values)

    def after(self, site: HookedStatement, frame: Any, returned: Any) -> bool:
        """Says whether the statement has been seen often enough."""
        self._executions[site] = self._executions.get(site, 0) + 1
        step, around = self._under_way.get(site), self._steps_around(frame)
        if step is not None:
            del self._under_way[site]
            written = variables(frame, site.writes)
            results = returned if type(returned) is tuple else (returned,)
            written.update({f"<returned {index}>": value for index, value in enumerate(results)})
            before = {(held.holder_id, held.column, held.vector) for held in step.reads}
            now = self._held_in({**variables(frame, site.reads), **written}, site, around)
            step.writes = [held for held in now if (held.holder_id, held.column, held.vector) not in before]
            step.written_lengths = tuple({vectors.length_of(value) for value in written.values()})
            step.ended = self.tick()
            self._note(step, step.writes)
            for groups in self.groups:
                groups.write(written)
        return self._executions[site] >= _EXECUTIONS_SEEN

    def vector_of(self, value: Any, frame: Any) -> Vector | None:
        """For a value that the statement in this frame hands to a call."""
        vector = self._vector(value, None, self._steps_around(frame))
        return None if vector is None or vector.is_constant else vector

    def age_of(self, vector: Vector) -> int:
        """When it, or the oldest vector from which it was picked, came to be."""
        picked_from = [parent for parent, is_computed in self._parents(vector)[1] if not is_computed]
        return min([vector.made_at, *map(self.age_of, picked_from)])

    def mark_as_labels(self, vector: Vector) -> None:
        if vector.digest not in self._labels:
            known = set(self._labels)
            self._mark(vector)
            new = self._labels - known
            for step in self._steps:
                if any(held.vector.digest in new for held in (*step.reads, *step.writes)):
                    self._log(step)

    def _mark(self, vector: Vector) -> None:
        self._labels.add(vector.digest)
        maker, parents = self._parents(vector)
        links = tuple((parent.digest, is_computed) for parent, is_computed in parents)
        inputs = vector.inputs[0][1] if vector.inputs else []
        has_inputs = any(held.remoteness < 2 and not held.vector.is_constant for held in inputs)
        made_in = maker.began if maker else 0
        self._project.context.log("labels", vector.digest, vector.length, links, made_in, has_inputs)
        for parent, _ in parents:
            if parent.digest not in self._labels:
                self._mark(parent)

    def _parents(self, vector: Vector) -> Descent:
        if vector.digest not in self._descents:
            self._descents[vector.digest] = self._find_parents(vector)
        return self._descents[vector.digest]

    def _find_parents(self, vector: Vector) -> Descent:
        for step, inputs in vector.inputs:
            # One class's labels count if they were picked from all labels, and not if they were written out.
            older = [held for held in inputs if held.vector.made_at < vector.made_at]
            sources = [one for one in older if not one.vector.is_constant or self._parents(one.vector)[1]]
            parents = parents_among(vector, sources)
            if parents:
                return step, parents
        return None, []

    def _note(self, step: WatchedStep, found: list[Held]) -> None:
        for held in found if self._label else ():
            if self._label in (held.name, *(key for _, key in held.path[-1:])) and (
                held.column is None or str(held.column) == self._label
            ):
                self._project.context.log("named_labels", held.vector.digest)
                self.mark_as_labels(held.vector)
            elif any(parent.digest in self._labels for parent, _ in self._parents(held.vector)[1]):
                self.mark_as_labels(held.vector)
        if any(held.vector.digest in self._labels for held in (*step.reads, *step.writes)):
            self._log(step)

    def _log(self, step: WatchedStep) -> None:
        reads, writes = (
            tuple(
                (held.name, held.path, held.vector.digest, held.remoteness)
                for held in found
                if held.vector.digest in self._labels
            )
            for found in (step.reads, step.writes)
        )
        site = step.site
        self._project.context.log(
            "label_step",
            site.spot,
            site.last_line,
            step.began,
            step.ended,
            reads,
            writes,
            step.written_lengths,
        )

    def _steps_around(self, frame: Any) -> list[WatchedStep]:
        """The statements that are under way, from the innermost outwards."""
        return [
            step
            for name, line in self._project.places(frame)
            for site, step in reversed(list(self._under_way.items()))
            if site.spot[0] == name and site.spot[1] <= line <= site.last_line
        ]

    def _held_in(
        self, values: dict[str, Any], site: HookedStatement, around: list[WatchedStep]
    ) -> list[Held]:
        words = {*site.words, *(value for value in values.values() if type(value) is str)}
        self._words |= words
        found = []
        for name, value in values.items():
            with suppress(Exception):
                for path, content, holder in vectors.vectors_in(value, self._words):
                    key = None if content is holder else path[-1][1]
                    vector = self._vector(content, key, around)
                    remoteness = 0 if key is None else 1 if key in words and vectors.is_table(holder) else 2
                    if vector is not None:
                        found.append(Held(name, path, vector, id(holder), remoteness))
        return found

    def _vector(self, value: Any, column: Any, around: list[WatchedStep]) -> Vector | None:
        sample = vectors.sample_of(value)
        if sample is None:
            return None
        digest = vectors.digest_of(sample, vectors.length_of(value))
        if digest not in self._vectors:
            if column is not None and self._values_kept > _MOST_VALUES:
                return None
            self._values_kept += len(sample)
            vector = self._vectors[digest] = Vector(digest, sample, self.tick())
            name = getattr(value, "name", None) if vectors.library_of(value) == "pandas" else None
            vector.column = name if column is None and type(name) is str else column
            vector.inputs = [(step, step.reads) for step in around]
        return self._vectors[digest]
