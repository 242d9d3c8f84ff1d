"""Which mutants share a run."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from mlrepromutate.engine.reach import Reach
from mlrepromutate.model.candidates import Edit, Mutant

Batch = Sequence[Mutant]


def batches_of(mutants: Iterable[Mutant], reach: Mapping[str, Reach]) -> list[Batch]:
    """Idle ones are grouped, as far as their edits fit together. The rest run alone."""
    alone: list[Batch] = []
    groups: list[_Group] = []
    for mutant in mutants:
        if not reach.get(mutant.candidate.id, Reach()).is_idle:
            alone.append((mutant,))
        elif not any(group.take(mutant) for group in groups):
            groups.append(_Group())
            groups[-1].take(mutant)
    return [*alone, *(tuple(group.mutants) for group in groups)]


def runs_in(batch: Batch, runs_if_random: int) -> int:
    return runs_if_random if len(batch) == 1 and batch[0].is_random else 1


class _Group:
    def __init__(self) -> None:
        self.mutants: list[Mutant] = []
        self._edits: dict[str, list[Edit]] = defaultdict(list)

    def take(self, mutant: Mutant) -> bool:
        if any(map(self._collides, mutant.edits)):
            return False
        self.mutants.append(mutant)
        for edit in mutant.edits:
            insort(self._edits[edit.path], edit)
        return True

    def _collides(self, edit: Edit) -> bool:
        """Touching counts: an import that is added could land on a statement that is dropped."""
        edits = self._edits[edit.path]
        index = bisect_left(edits, edit)
        neighbours = edits[max(0, index - 1) : index + 1]
        return any(
            other != edit and other.start <= edit.end and edit.start <= other.end for other in neighbours
        )
