"""Runs with shuffled labels, and the rule that says whether two sets of them score differently."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import fmean, variance

from msgspec import structs

from mlrepromutate.engine.scenario import Run, Scenario
from mlrepromutate.results.headline import final_results
from mlrepromutate.sanity_checks.evaluations import Evaluation, ScoringLine, evaluations_in
from mlrepromutate.sanity_checks.observation import Observation
from mlrepromutate.sanity_checks.records import DataFlow, Shuffle
from mlrepromutate.sanity_checks.reported import numbers_in

MOST_RESULTS = 3
# Each look has so many runs on either side, and stops if Student's t is below the one limit or above the
# other. The upper limits are two-sided, at 0.0006: over four looks and three results, that is 0.72%.
LOOKS = ((3, 0.5, 9.9), (5, 1.2, 5.5), (8, 1.8, 4.45), (12, 2.5, 4.05))
# Once a leak is proven, a result has moved with it from this t on.
_MOVED = 2
# A result that is the same in every run is taken to vary by this share of its size.
_LEAST_DEVIATION = 0.005

Shuffles = tuple[Shuffle, ...]


@dataclass(frozen=True)
class Gap:
    """One result, as its mean with the leak and without."""

    name: str
    with_leak: float
    without: float
    deviation: float
    runs: int

    @property
    def t(self) -> float:
        return abs(self.with_leak - self.without) / (self.deviation * math.sqrt(2 / self.runs))


class ShuffleTrials:
    """Every run has the early shuffle. The methods take the further ones."""

    def __init__(
        self, seen: Observation, watched: Scenario, early: Shuffles, lines: set[ScoringLine]
    ) -> None:
        self._seen, self._watched, self._early, self._lines = seen, watched, early, lines
        self.real = numbers_in(final_results(seen.results))

    def runs(self, further: Shuffles, count: int) -> list[Run]:
        """Runs with other further shuffles have other seeds, so that all are independent."""
        part = self._watched.part(DataFlow) or DataFlow()
        first_seed = 100 * sum(shuffle.number**2 for shuffle in further)
        parts = (
            structs.replace(part, shuffles=self._early + further, seed=first_seed + number, groups=())
            for number in range(count)
        )
        scenarios = [replace(self._watched.with_parts(one), label="shuffled") for one in parts]
        return self._seen.session.run(scenarios)

    def values(self, further: Shuffles, count: int, name: str) -> list[float]:
        results = (numbers_in(final_results(run.results.values)) for run in self.runs(further, count))
        return [one[name] for one in results if name in one]

    def agreement(self, run: Run) -> dict[ScoringLine, float]:
        """By line, by how many standard deviations its predictions agree with the labels beyond chance."""
        last_on_the_rows: dict[ScoringLine, dict[int, Evaluation]] = {}
        for evaluation in evaluations_in(run.trace):
            if evaluation.line in self._lines and not evaluation.is_on_trained_rows:
                last_on_the_rows.setdefault(evaluation.line, {})[evaluation.rows_digest] = evaluation
        return {line: _beyond_chance(ones.values()) for line, ones in last_on_the_rows.items()}

    def pooled_agreement(self, further: Shuffles, count: int) -> dict[ScoringLine, float]:
        by_run = [self.agreement(run) for run in self.runs(further, count)]
        lines = [line for line in self._lines if all(line in one for one in by_run)]
        return {line: sum(one[line] for one in by_run) / math.sqrt(count) for line in lines}

    def agreements(self, further: Shuffles, count: int, lines: list[ScoringLine]) -> list[float]:
        """For each run in which these lines scored, the mean of their agreement."""
        by_run = (self.agreement(run) for run in self.runs(further, count))
        return [fmean(one[line] for line in lines) for one in by_run if one.keys() >= set(lines)]

    def gaps(
        self, with_leak: Shuffles, without: Shuffles, names: list[str], lines: list[ScoringLine]
    ) -> list[Gap] | None:
        """The results that are better with the leak, once that is proven. None where the runs cannot tell.

        The agreement of `lines`, if there are any, takes the place of one result. It shows a leak more
        clearly than most metrics do.
        """
        names = names[: MOST_RESULTS - 1] if lines else names[:MOST_RESULTS]
        for count, lower, upper in LOOKS:
            sides = (with_leak, without)
            measured = [
                _gap(name, count, *(self.values(side, count, name) for side in sides)) for name in names
            ]
            if not any(measured):
                return None
            gaps = [gap for gap in measured if gap and self._points_to_the_real_result(gap)]
            proofs = [gap.t for gap in gaps]
            agreement = lines and _gap("", count, *(self.agreements(side, count, lines) for side in sides))
            if agreement:
                if agreement.with_leak < agreement.without or agreement.t < lower:
                    return []
                proofs.append(agreement.t)
            strongest = max(proofs, default=0)
            if strongest > upper and (moved := [gap for gap in gaps if gap.t > _MOVED]):
                return moved
            if strongest < lower:
                return []
        return None

    def _points_to_the_real_result(self, gap: Gap) -> bool:
        """Seen from chance, a better score lies on the side of the real one, whatever the metric."""
        return (gap.with_leak - gap.without) * (self.real[gap.name] - gap.without) > 0


def _gap(name: str, count: int, ours: list[float], theirs: list[float]) -> Gap | None:
    """None where a run did not give the result."""
    if len(ours) < count or len(theirs) < count:
        return None
    least = _LEAST_DEVIATION * max(abs(fmean(ours)), abs(fmean(theirs)), 1e-12)
    deviation = max(least, math.sqrt((variance(ours) + variance(theirs)) / 2))
    return Gap(name, fmean(ours), fmean(theirs), deviation, count)


def _beyond_chance(evaluations: Iterable[Evaluation]) -> float:
    batches = [batch for evaluation in evaluations for batch in evaluation.batches]
    spread = math.sqrt(sum(batch.variance for batch in batches))
    return sum(batch.excess for batch in batches) / spread if spread > 1e-6 else 0.0
