"""Finds the commits at which the result moves, and the commit that made an edit."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mlrepromutate.engine.search import boundary
from mlrepromutate.explanation.differences import Carrier, Difference
from mlrepromutate.explanation.trees import Revision, Trees
from mlrepromutate.explanation.trials import TreeTrials
from mlrepromutate.model.why import TriedCommit
from mlrepromutate.results.readings import Results

# After so many commits that cannot run, the search looks for the ends of the broken stretch.
_MOST_STEPPED_OVER = 3
# About as many runs find the line within a commit, and prove it.
RUNS_AFTER_THE_COMMIT = 6


class Step(NamedTuple):
    """Two states that give different results. The commits between them cannot run, or touch nothing read."""

    before: str
    after: Revision


class CommitSearch:
    def __init__(self, trials: TreeTrials, trees: Trees) -> None:
        self._trials, self._trees, self._history = trials, trees, trees.history
        self._values: dict[Revision, Results | None] = {}
        # The steps that are found and not yet explained, and the range that is being narrowed.
        self._waiting: list[Step] = []
        self._narrowed: Step | None = None

    @property
    def range_left(self) -> Step | None:
        return self._waiting[0] if self._waiting else self._narrowed

    def values(self, revision: Revision) -> Results | None:
        if revision not in self._values:
            self._values[revision] = self._trials.values(self._trees.at(revision), "commits")
        return self._values[revision]

    def tried(self, first: str) -> tuple[TriedCommit, ...]:
        """Those of the commits since `first` that were run, for the plot."""
        row: list[Revision] = [*self._history.line_between(first, self._trees.head), None]
        values = {self._trees.revision_of(revision): one for revision, one in self._values.items()}
        name = self._trials.followed.names[0]
        return tuple(
            TriedCommit(commit=revision, position=position, value=(values[revision] or {}).get(name))
            for position, revision in enumerate(row)
            if revision in values
        )

    def lasting_steps(self, first: str) -> Iterator[Step]:
        """Without those that were taken back, so that the result returned to a value that it had before."""
        waiting = self._waiting
        for step in self._steps(first, None):
            waiting.append(step)
            returned = (place for place, one in enumerate(waiting) if self._agree(one.before, step.after))
            del waiting[next(returned, len(waiting)) :]
        self._narrowed = None
        while waiting:
            yield waiting[0]
            del waiting[0]

    def _steps(self, first: str, last: Revision) -> Iterator[Step]:
        """The oldest first. Both ends must run."""
        row, start = self._row(first, last), 0
        while not self._agree(row[start], last):
            before, start = self._next_move(row, start)
            step = Step(str(row[before]), row[start])
            if self._agree(*step):
                continue
            if not self._agree(step.after, last):
                self._trials.check_that_it_repeats(self._trees.at(step.after))
            yield from self._steps_of_merged_branch(step) or [step]

    def _row(self, first: str, last: Revision) -> list[Revision]:
        commits = self._history.line_between(first, last or self._trees.head)
        return list(dict.fromkeys([*self._history.touching(commits, self._trials.used), last]))

    def _agree(self, one: Revision, other: Revision) -> bool:
        return self._trials.followed.agree(self.values(one), self.values(other))

    def _next_move(self, row: Sequence[Revision], start: int) -> tuple[int, int]:
        """The last place in the row with the result of `start`, and the next one that runs."""
        known = [place for place in range(start, len(row)) if self._values.get(row[place])]
        high = next(place for place in known if not self._agree(row[start], row[place]))
        low = max(place for place in known if place < high)
        self._trials.session.expect(math.ceil(math.log2(high - low)) + RUNS_AFTER_THE_COMMIT)
        self._narrowed = Step(str(row[low]), row[high])
        failures = 0

        def has_moved(offset: int) -> bool | None:
            nonlocal failures
            revision = row[low + 1 + offset]
            if self.values(revision) is None:
                failures += 1
                return None if failures <= _MOST_STEPPED_OVER else True
            assert self._narrowed is not None
            if self._agree(row[start], revision):
                self._narrowed = self._narrowed._replace(before=str(revision))
                return False
            self._narrowed = self._narrowed._replace(after=revision)
            return True

        found = boundary(high - low, has_moved)
        return low + found.start, self._next_that_runs(row, low + found.stop, high)

    def _next_that_runs(self, row: Sequence[Revision], place: int, high: int) -> int:
        failed, stride = place - 1, 1
        while self.values(row[place]) is None:
            failed, place, stride = place, min(high, place + stride), 2 * stride
        found = boundary(place - failed, lambda offset: self.values(row[failed + 1 + offset]) is not None)
        return failed + found.stop

    def _steps_of_merged_branch(self, step: Step) -> list[Step]:
        """A branch of several commits is searched itself, since its commits are smaller than the merge."""
        for parent in self._history.parents(step.after)[1:] if step.after else []:
            base = self._history.merge_base(step.before, parent)
            if base is None or len(self._row(base, parent)) <= 2:
                continue
            if self.values(base) and self.values(parent) and (steps := list(self._steps(base, parent))):
                return steps
        return []


def commit_of(difference: Difference, trees: Trees, step: Step) -> Revision:
    """The commit in the step that made the difference, which is one to the files of `step.after`.

    It takes no runs. A later commit that only formats or moves the line does not count.
    """
    history, source = trees.history, trees.at(step.after)

    def has_it(commit: str) -> bool:
        return Carrier(source, trees.at(commit)).place_of(difference) is not None

    first, last = step.before, step.after or trees.head
    if step.after is None and (first == last or not has_it(last)):
        return None
    while len(row := history.line_between(first, last)[1:]) > 0:
        last = row[boundary(len(row), lambda offset: has_it(row[offset])).start]
        parents = history.parents(last)
        merged = next(filter(has_it, parents), None) if len(parents) > 1 else None
        base = merged and history.merge_base(*[parents[0] if merged != parents[0] else parents[1], merged])
        if not (merged and base) or has_it(base):
            break
        first, last = base, merged
    return last
