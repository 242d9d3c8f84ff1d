"""The check `shuffled-labels`: once the labels are shuffled, nothing should predict them."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

from mlrepromutate.engine.scenario import Scenario
from mlrepromutate.engine.search import boundary
from mlrepromutate.model.report import Change
from mlrepromutate.model.sanity import SanityFinding
from mlrepromutate.model.text import count_of
from mlrepromutate.results.headline import final_results, headline
from mlrepromutate.results.ranking import is_echo
from mlrepromutate.sanity_checks.evaluations import ScoringLine
from mlrepromutate.sanity_checks.label_history import LabelHistory
from mlrepromutate.sanity_checks.observation import CheckOutcome, Observation, finding_at, rounded
from mlrepromutate.sanity_checks.records import CrossValidated, Shuffled
from mlrepromutate.sanity_checks.reported import is_training_result, numbers_in, results_showing
from mlrepromutate.sanity_checks.shuffle_plan import ShufflePlan, Suspect, SuspectKind, plan_shuffles
from mlrepromutate.sanity_checks.shuffle_trials import MOST_RESULTS, Gap, Shuffles, ShuffleTrials

# Agreement with the shuffled labels, in standard deviations: below the one is chance, above the other is not.
_AT_CHANCE, _BEYOND_CHANCE = 1.8, 3.5
_FEWEST_ROWS_IN_A_BATCH = 4

ADDED_ROWS_ADVICE = (
    "This line adds rows that are copies or blends of others, and the split then puts them on both sides. "
    "Split first, and resample or augment only the training rows. Under cross-validation, make that a step "
    "of an imbalanced-learn Pipeline."
)
_ADVICE: dict[SuspectKind, str] = {
    "learns": (
        "This line learns from the labels of rows that are scored later. Split first, give it the training "
        "rows only, and apply what it learned to the others. Under cross-validation, make it a step of a "
        "Pipeline."
    ),
    "adds rows": ADDED_ROWS_ADVICE,
    "hands on": (
        "After this line the features, or the choice of rows, give the labels away. Keep the labels and all "
        "that is computed from them out of the features, and filter rows by their labels only after the "
        "split, in the training rows."
    ),
}


def check(seen: Observation, watched: Scenario) -> CheckOutcome:
    plan = plan_shuffles(seen.labels, seen.evaluations)
    if plan is None:
        return CheckOutcome(not_run=_why_there_is_no_plan(seen))
    experiment = _Experiment(seen, plan, _trials(seen, watched, plan))
    if experiment.obstacle():
        # The labels may only seem to be computed from the vector that was shuffled.
        nearer = LabelHistory(seen.run.trace, seen.statements, follows_computed=False)
        if other := plan_shuffles(nearer, seen.evaluations):
            experiment = _Experiment(seen, other, _trials(seen, watched, other))
    return experiment.outcome()


def _trials(seen: Observation, watched: Scenario, plan: ShufflePlan) -> ShuffleTrials:
    lines = {
        one.line
        for one in seen.evaluations
        # The scores of a cross-validation in other processes have no stack.
        if (one.first.stack in plan.scoring_stacks or not one.first.stack)
        and not one.is_on_trained_rows
        and one.first.rows >= _FEWEST_ROWS_IN_A_BATCH
    }
    return ShuffleTrials(seen, watched, plan.early, lines)


def _why_there_is_no_plan(seen: Observation) -> str:
    if seen.settings.label and not seen.labels.named:
        return (
            f"No array, tensor, list or column named {seen.settings.label} was seen. "
            "Check --label; the command has to load NumPy."
        )
    if seen.evaluations and all(one.is_on_trained_rows for one in seen.evaluations):
        return "Only rows that were trained on are scored. Hold some rows out, and score those."
    if seen.settings.label:
        return f"{seen.settings.label} was not seen to be split into rows to train on and rows to score."
    return (
        "No labels of held-out rows were seen to reach a metric, or they could not be followed back. "
        "Name their variable or column with --label NAME."
    )


class _Experiment:
    def __init__(self, seen: Observation, plan: ShufflePlan, trials: ShuffleTrials) -> None:
        self._seen, self._plan, self._trials = seen, plan, trials
        # The lines whose predictions agree with shuffled labels, and the results that may show it.
        self._leaking: list[ScoringLine] = []
        self._names: list[str] = []

    def outcome(self) -> CheckOutcome:
        if obstacle := self.obstacle():
            return CheckOutcome(not_run=obstacle)
        count = 2 if self._plan.suspects else 1
        agreement = self._trials.pooled_agreement((), count)
        while agreement and max(agreement.values()) > _AT_CHANCE and count < 5:
            if max(agreement.values()) > _BEYOND_CHANCE:
                break
            count = 3 if count < 3 else 5
            agreement = self._trials.pooled_agreement((), count)
        self._leaking = [line for line, excess in agreement.items() if excess > _BEYOND_CHANCE]
        self._names = self._results_to_compare(self._leaking or list(agreement))
        if agreement and not self._leaking:
            return self._passed(count)
        if not self._names:
            return CheckOutcome(not_run='No held-out score is reported. Print one, as in "accuracy: 0.93".')

        # The late shuffle comes before the split, so what reads scored labels after that is blinded too.
        after_split = [one for one in self._plan.suspects if one.runs_after_split or one.kind != "learns"]
        late = _shuffles_of(after_split if agreement else []) + self._plan.late
        gaps = self._trials.gaps((), late, self._names, self._leaking) if late else []
        if gaps:
            return self._located(gaps, late)
        if gaps is None:
            return CheckOutcome(
                not_run="The shuffled runs failed, or their scores vary too much to tell a leak from chance."
            )
        if agreement and len(self._leaking) == len(agreement):
            return CheckOutcome(
                not_run="Shuffled labels are predicted better than by chance, but also when they are "
                "shuffled just before training. Perhaps the scored rows are trained on, or choose the model."
            )
        return self._passed(3)

    def obstacle(self) -> str | None:
        [run] = self._trials.runs((), 1)
        if not run.passed and not self._trials.agreement(run):
            return f"With shuffled labels the command {run.how_it_failed()}."
        is_unmoved = run.passed and not self._seen.baseline.expected.changes(run.results.values)
        if not run.trace.all(Shuffled) or (is_unmoved and self._seen.results and not self._scores_moved()):
            return (
                "Shuffling the labels where they were found changed no result. "
                "Name the variable or column that holds them with --label NAME."
            )
        return None

    def _scores_moved(self) -> bool:
        [run] = self._trials.runs((), 1)
        return self._trials.agreement(run) != self._trials.agreement(self._seen.run)

    def _results_to_compare(self, lines: list[ScoringLine]) -> list[str]:
        """First those that are the scores of these lines, and then the most quotable."""
        finals = {name: value for name, value in self._trials.real.items() if not is_training_result(name)}
        stacks = {stack for stack, _ in lines}
        scores = [one.value for one in self._seen.evaluations if one.line in lines][-50:]
        scores += [
            one.mean for one in self._seen.run.trace.all(CrossValidated) if one.stack in stacks and one.mean
        ]
        showing = {name: finals[name] for score in scores for name in results_showing(score, dict(finals))}
        shuffled = numbers_in(final_results(self._trials.runs((), 1)[0].results.values))
        moved = [name for name in finals if shuffled.get(name) != finals[name]]
        # A setting of 1 equals a perfect score by chance.
        showing = {name: value for name, value in showing.items() if name in moved or not is_echo(name)}
        ranked = headline(dict(showing), moved, 2) + headline(dict(finals), moved)
        return list(dict.fromkeys(ranked))[:MOST_RESULTS]

    def _passed(self, count: int) -> CheckOutcome:
        origin = self._plan.origin
        where = f" at {origin.document.path}:{origin.line}" if origin and not origin.document.cell else ""
        text = f"With the labels shuffled{where}, held-out predictions are no better than chance"
        for name in self._names[:1]:
            if values := self._trials.values((), count, name):
                text += (
                    f": {name} goes from {rounded(self._trials.real[name]):g} to {rounded(fmean(values)):g}"
                )
        return CheckOutcome(passed=f"{text} ({count_of(count, 'shuffle')}).")

    def _located(self, gaps: list[Gap], late: Shuffles) -> CheckOutcome:
        """Finds the last suspect that must be shuffled for the score to come down, then earlier ones."""
        findings: list[SanityFinding] = []
        suspects: Sequence[Suspect] = self._plan.suspects
        mended: Shuffles = ()
        floor = late
        while gaps and (index := self._last_needed(suspects, mended, floor, gaps[0])) is not None:
            culprit = suspects[index]
            findings.append(self._finding(culprit, gaps, is_down_to_chance=floor == late or bool(mended)))
            if culprit.kind == "learns":
                mended += (culprit.shuffle,)
            # The steps of one computation are one fault, so of two findings one has to stand alone.
            may_be_any = culprit.kind == "learns" and culprit.stands_alone
            suspects = [
                one for one in suspects[:index] if one.kind == "learns" and (one.stands_alone or may_be_any)
            ]
            floor = mended + _shuffles_of(suspects)
            gaps = (
                (self._trials.gaps(mended, floor, self._names, self._leaking) or [])
                if suspects and self._leaks(mended)
                else []
            )
        if not findings:
            return CheckOutcome(
                not_run=f"On shuffled labels {gaps[0].name} is still {rounded(gaps[0].with_leak):g}, where "
                f"{rounded(gaps[0].without):g} is chance, but no line could be shown to be the cause. "
                "Look at what happens to the labels before the split."
            )
        return CheckOutcome(findings=tuple(reversed(findings)))

    def _leaks(self, further: Shuffles) -> bool:
        agreement = self._trials.pooled_agreement(further, 2)
        return not self._leaking or any(agreement.get(line, 0) > _AT_CHANCE for line in self._leaking)

    def _last_needed(
        self, suspects: Sequence[Suspect], mended: Shuffles, floor: Shuffles, gap: Gap
    ) -> int | None:
        high, low = self._levels(mended, gap.runs, gap.name), self._levels(floor, gap.runs, gap.name)
        if min(len(high), len(low)) < 2:
            return None
        height = fmean(high) - fmean(low)
        deviation = max(1.0, stdev(low)) if self._leaking else gap.deviation
        if self._leaking and not height > 2 * deviation * math.sqrt(2 / gap.runs):
            return None  # A result moved, but the held-out predictions did not.
        # Enough runs for half of the gap to be three standard errors.
        count = min(6, max(2, math.ceil((6 * deviation / (height or 1)) ** 2)))
        margin = min(abs(height) / 2, 3 * deviation * math.sqrt(1 / count + 1 / gap.runs))

        def is_down(index: int) -> bool:
            values = self._levels(mended + _shuffles_of(suspects[: index + 1]), count, gap.name)
            return bool(values) and (fmean(values) - fmean(low)) * math.copysign(1, height) < margin

        # One more step stands for the late shuffle itself, which is known to bring the score down.
        weights = [4 if one.stands_alone or one.kind == "adds rows" else 1 for one in suspects]
        index = boundary(len(suspects) + 1, is_down, [*weights, 0.5]).start
        return index if index < len(suspects) else None

    def _levels(self, further: Shuffles, count: int, name: str) -> list[float]:
        """Agreement is the better measure where it is seen, since the shares of classes do not move it."""
        if self._leaking:
            return self._trials.agreements(further, count, self._leaking)
        return self._trials.values(further, count, name)

    def _finding(self, culprit: Suspect, gaps: list[Gap], *, is_down_to_chance: bool) -> SanityFinding:
        first = gaps[0]
        rest = "is chance" if is_down_to_chance else "comes of the other finding alone"
        evidence = (
            f"On shuffled labels {first.name} is still {rounded(first.with_leak):g}, where "
            f"{rounded(first.without):g} {rest} (means of {first.runs} shuffles)."
        )
        changes = [Change(gap.name, self._trials.real[gap.name], rounded(gap.with_leak)) for gap in gaps]
        return finding_at(culprit.statement, "shuffled-labels", evidence, changes, _ADVICE[culprit.kind])


def _shuffles_of(suspects: Sequence[Suspect]) -> Shuffles:
    return tuple(suspect.shuffle for suspect in suspects)
