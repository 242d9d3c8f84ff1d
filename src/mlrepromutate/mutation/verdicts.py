"""From the runs of a mutant and of its controls to an outcome. Nothing here starts a run."""

from collections.abc import Sequence
from enum import Enum, auto
from math import comb
from typing import NamedTuple

from mlrepromutate.engine.scenario import Run
from mlrepromutate.model.candidates import Mutant
from mlrepromutate.model.report import Outcome

SIGNIFICANCE = 0.05
# Up to this p-value, more runs may well show a difference.
SUGGESTIVE = 0.2
_PASSED = "the command passed with the mutation in place"
_TIMED_OUT = "the command ran past the time limit"


class Control(NamedTuple):
    """A run of the unmutated project, made after a mutant failed."""

    run: Run


class Need(Enum):
    """What has to run next, cold and alone."""

    MUTANT = auto()
    CONTROL = auto()


class MutantVerdict(NamedTuple):
    outcome: Outcome
    reason: str
    # The run that the report shows, and all runs of the mutant.
    shown: Run
    runs: Sequence[Run]
    caught: tuple[int, int] | None = None


def decide(mutant: Mutant, history: Sequence[Run | Control], runs_if_random: int) -> MutantVerdict | Need:
    """A kill takes a failure, a control, another failure and another control, in this order."""
    runs = [entry for entry in history if isinstance(entry, Run)]
    controls = [entry.run for entry in history if isinstance(entry, Control)]
    decisive = [run for run in runs if run.is_decisive]
    failures = [run for run in decisive if run.failed]
    wanted = runs_if_random if mutant.is_random else 1

    if all(run.passed for run in runs) and len(runs) >= wanted:
        return survived(mutant, runs, (0, len(runs)) if mutant.is_random else None)
    if controls and not controls[-1].passed:
        return MutantVerdict(Outcome.ERROR, _control_failed(controls[-1]), runs[-1], runs)
    if decisive and decisive[-1].obstacle:
        return MutantVerdict(Outcome.ERROR, decisive[-1].obstacle, decisive[-1], runs)
    if decisive and decisive[-1].execution.timed_out and (mutant.is_random or not failures):
        return MutantVerdict(Outcome.TIMEOUT, _TIMED_OUT, decisive[-1], runs)
    if len(decisive) < wanted:
        has_failed = any(run.failed for run in runs)
        return Need.CONTROL if has_failed and not controls else Need.MUTANT

    caught = (len(failures), len(decisive)) if mutant.is_random else None
    if len(failures) * 2 > len(decisive):
        if isinstance(history[-1], Run):
            return Need.CONTROL
        if not _failed_after_a_control(history):
            return Need.MUTANT
        times = f"in {len(failures)} of {len(decisive)} runs" if caught else "twice"
        return MutantVerdict(Outcome.KILLED, f"the command failed {times}", failures[-1], runs, caught)
    if failures and not mutant.is_random:
        reason = "unstable: the command failed under the mutant once, and that did not repeat"
        return MutantVerdict(Outcome.ERROR, reason, failures[0], runs)
    return survived(mutant, runs, caught)


def decide_by_statistics(mutant: Mutant, runs: Sequence[Run], controls: Sequence[Run]) -> MutantVerdict:
    """For a command that may fail by itself. A run with an obstacle or a timeout counts for nothing."""
    failures = [run for run in runs if run.failed]
    judged = len(failures) + sum(run.passed for run in runs)
    if judged == 0:
        outcome = Outcome.ERROR if runs[-1].obstacle else Outcome.TIMEOUT
        return MutantVerdict(outcome, runs[-1].obstacle or _TIMED_OUT, runs[-1], runs)
    control_failures = sum(not control.passed for control in controls)
    chance = chance_of_as_many_failures(len(failures), judged, control_failures, len(controls))
    counts = (
        f"the command failed in {len(failures)} of {judged} runs, "
        f"and in {control_failures} of {len(controls)} without the mutation"
    )
    caught = len(failures), judged
    if chance <= SIGNIFICANCE:
        return MutantVerdict(Outcome.KILLED, f"{counts} (p = {chance:.2g})", failures[-1], runs, caught)
    if chance <= SUGGESTIVE or len(failures) == judged:
        reason = f"{counts}, which may be chance (p = {chance:.2g}); it takes more --runs to tell"
        return MutantVerdict(Outcome.ERROR, reason, failures[-1], runs, caught)
    verdict = survived(mutant, runs, caught)
    return verdict._replace(reason=counts) if verdict.outcome is Outcome.SURVIVED else verdict


def chance_of_as_many_failures(failures: int, runs: int, control_failures: int, controls: int) -> float:
    """The p-value of Fisher's exact test, one-sided."""
    all_failures = failures + control_failures
    ways = sum(comb(runs, k) * comb(controls, all_failures - k) for k in range(failures, all_failures + 1))
    return ways / comb(runs + controls, all_failures)


def survived(mutant: Mutant, runs: Sequence[Run], caught: tuple[int, int] | None = None) -> MutantVerdict:
    shown = next(run for run in reversed(runs) if run.passed)
    if bypassed := shown.bypassed.get(mutant.candidate.target):
        return MutantVerdict(Outcome.ERROR, bypassed, shown, runs)
    reason = _PASSED
    if caught and caught[0]:
        reason = f"the mutant is random, and the command failed in only {caught[0]} of {caught[1]} runs"
    elif not all(run.passed for run in runs):
        reason += "; an unstable failure in a forked or parallel run did not repeat alone"
    return MutantVerdict(Outcome.SURVIVED, reason, shown, runs, caught)


def _failed_after_a_control(history: Sequence[Run | Control]) -> bool:
    first_control = next(index for index, entry in enumerate(history) if isinstance(entry, Control))
    return any(isinstance(entry, Run) and entry.failed for entry in history[first_control:])


def _control_failed(control: Run) -> str:
    return (
        "the unmutated project no longer passes either, so the mutation may not be why the command failed: "
        f"it {control.how_it_failed()}"
    )
