"""Finds the latest commit whose result rounds to a stated number.

A result goes up and down over a history, so this is no bisection. It keeps its value over stretches of
commits. The search first finds the stretches that it can see, and then looks inside them for short ones.
"""

from decimal import Decimal
from itertools import pairwise

from mlrepromutate.explanation.commits import CommitSearch
from mlrepromutate.explanation.trees import Revision, Trees
from mlrepromutate.explanation.trials import TreeTrials
from mlrepromutate.model.report import Value
from mlrepromutate.model.why import ClaimSearch
from mlrepromutate.results.claims import StatedNumber

_MOST_RUNS = 200
# Runs inside stretches whose ends agree: while no commit gives the number, and after one that does.
_MOST_BLIND_RUNS = 60
_MOST_BLIND_RUNS_AFTER_A_MATCH = 12
_MOST_HINTS = 10


def stated_number(claim: str) -> StatedNumber:
    """Its digits say how a result is rounded to it."""
    name, _, written = claim.rpartition("=")
    return StatedNumber(name.strip(), Decimal(written.strip("% ")), written.rstrip().endswith("%"), "--claim")


class ClaimFinder:
    def __init__(self, trials: TreeTrials, trees: Trees, claim: StatedNumber) -> None:
        """The trials must follow the claimed result."""
        self._trials, self._trees, self._claim = trials, trees, claim
        self.commits = CommitSearch(trials, trees)
        self.main_line = trees.history.main_line(trees.head)
        self._row: list[Revision] = []
        self._values: dict[Revision, Value] = {}

    def search(self) -> None:
        self._try(None)
        if self._latest_match() == 0:
            return
        for commit in [self.main_line[0], *self._hints()]:
            self._try(commit)
        blind_runs, match = 0, None
        while len(self._values) < _MOST_RUNS:
            latest = self._latest_match()
            if latest is not None and self._row[latest] != match:
                blind_runs, match = 0, self._row[latest]
            places = [place for place, revision in enumerate(self._row) if revision in self._values]
            gaps = [gap for gap in pairwise(places) if gap[1] - gap[0] > 1 and gap[0] >= (latest or 0)]
            uneven = [(low, high) for low, high in gaps if self._value_at(low) != self._value_at(high)]
            most_blind = _MOST_BLIND_RUNS if latest is None else _MOST_BLIND_RUNS_AFTER_A_MATCH
            if not (uneven or (gaps and blind_runs < most_blind)):
                return
            blind_runs += not uneven
            low, high = uneven[-1] if uneven else max(reversed(gaps), key=lambda gap: gap[1] - gap[0])
            self._trials.session.expect(sum((high - low).bit_length() for low, high in uneven) + 8)
            self._try(self._row[(low + high) // 2])

    def outcome(self) -> ClaimSearch:
        tried = [
            revision
            for revision in reversed(self._row)
            if isinstance(self._values.get(revision), int | float)
        ]
        latest = self._latest_match()
        nearest = min(tried, key=self._distance, default=None) if latest is None else self._row[latest]
        later = self._row[self._row.index(nearest) + 1 :] if self._row else []
        return ClaimSearch(
            name=self._trials.followed.names[0],
            stated=str(self._claim),
            is_found=latest is not None,
            commit=nearest,
            value=self._values.get(nearest),
            commits=sum(revision is not None for revision in self._row),
            tried=sum(revision is not None for revision in self._values),
            untried_later=sum(revision not in self._values for revision in later),
        )

    def last_of_its_stretch(self, commit: str) -> str:
        """The commits up to the next one in the row touch nothing that was read, and one run confirms it."""
        following = self._row[self._row.index(commit) + 1]
        last = self.main_line[self.main_line.index(following) - 1 if following else -1]
        self._try(last)
        return last if self._claim.is_true_of(self._values[last]) else commit

    def _try(self, revision: Revision) -> None:
        known_files = len(self._trials.used)
        self._values[revision] = next(iter((self.commits.values(revision) or {}).values()), None)
        if len(self._values) == 1:
            self._row = [None]
        elif revision not in self._row or len(self._trials.used) > known_files:
            # An earlier commit may read files that no longer exist.
            wanted = {*self._trees.history.touching(self.main_line, self._trials.used), *self._values}
            self._row = [*(commit for commit in self.main_line if commit in wanted), None]

    def _hints(self) -> list[str]:
        """A paper's number often comes from a tagged commit."""
        tagged = self._trees.history.tagged()
        return [commit for commit in self.main_line if commit in tagged][-_MOST_HINTS:]

    def _latest_match(self) -> int | None:
        matches = (place for place in range(len(self._row)) if self._claim.is_true_of(self._value_at(place)))
        return max(matches, default=None)

    def _value_at(self, place: int) -> Value:
        return self._values.get(self._row[place])

    def _distance(self, revision: Revision) -> float:
        value = float(self._values[revision] or 0)
        return abs(float(self._claim.on_the_scale_of(value)) - value)
