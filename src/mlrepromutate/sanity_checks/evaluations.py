"""Joins the scores of batches into evaluations, and says which of them were made on held-out rows."""

import math
from dataclasses import dataclass

from mlrepromutate.execution.trace import Trace
from mlrepromutate.sanity_checks.records import Score, ScoredRows, Stack, TrainingCall

# More rows than chance explains are this many standard deviations more.
_CLEARLY_MORE = 4
# Real data has a few stray duplicates, which say nothing about the split.
_STRAY_SHARE, _STRAY_ROWS = 0.01, 2

# The lines that compute a score, and the name of its metric.
ScoringLine = tuple[Stack, str]


@dataclass
class Evaluation:
    """One model, scored once on one set of rows."""

    batches: list[Score]

    @property
    def first(self) -> Score:
        return self.batches[0]

    @property
    def line(self) -> ScoringLine:
        return self.first.stack, self.first.metric

    @property
    def rows(self) -> int:
        return sum(batch.rows for batch in self.batches)

    @property
    def rows_digest(self) -> int:
        return sum(batch.rows_digest for batch in self.batches) % 2**64

    @property
    def value(self) -> float:
        """What the metric gave. For an operator, the accuracy or the mean squared error."""
        if all(batch.value is not None for batch in self.batches):
            return sum((batch.value or 0) * batch.rows for batch in self.batches) / self.rows
        return self.simple_score(sum(batch.errors for batch in self.batches), self.rows)

    def simple_score(self, errors: float, rows: int) -> float:
        return 1 - errors / rows if self.first.are_classes else errors / rows

    @property
    def overlaps(self) -> list[ScoredRows]:
        """Empty unless the model's training rows are known for every batch."""
        known = [batch.overlap for batch in self.batches if batch.overlap]
        return known if len(known) == len(self.batches) else []

    @property
    def shared_rows(self) -> int:
        return sum(one.shared_rows for one in self.overlaps)

    @property
    def chance(self) -> float:
        return max((one.chance for one in self.overlaps), default=0)

    @property
    def shares_more_than_chance(self) -> bool:
        chance = min(1, self.chance + _STRAY_SHARE)
        most = self.rows * chance + _CLEARLY_MORE * math.sqrt(self.rows * chance * (1 - chance))
        return self.shared_rows > max(most, _STRAY_ROWS)

    @property
    def is_on_trained_rows(self) -> bool:
        return self.shared_rows == self.rows and (self.shares_more_than_chance or self.chance < 0.02)


def evaluations_in(trace: Trace) -> list[Evaluation]:
    """Without the scores of the batches of a training loop."""
    training = {call.stack for call in trace.all(TrainingCall)}
    found: list[Evaluation] = []
    latest: dict[ScoringLine, Evaluation] = {}
    for score in trace.all(Score):
        if score.predicted_at in training:
            continue
        evaluation = latest.get((score.stack, score.metric))
        if evaluation and _goes_on(evaluation, score):
            evaluation.batches.append(score)
        else:
            found.append(Evaluation([score]))
            latest[score.stack, score.metric] = found[-1]
    return found


def _goes_on(evaluation: Evaluation, score: Score) -> bool:
    """Whether the score is that of a further batch."""
    first, last = evaluation.first, evaluation.batches[-1]
    is_alike = score.trainings == first.trainings and _is_all_shared(score) == _is_all_shared(first)
    is_next = last.rows == first.rows and score.rows <= first.rows and score.rows_digest != first.rows_digest
    return is_alike and is_next and not score.within


def _is_all_shared(score: Score) -> bool:
    return score.overlap is not None and score.overlap.shared_rows == score.rows
