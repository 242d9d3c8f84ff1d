"""Turns a verdict into the report's entry, with its evidence."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from mlrepromutate.engine.baseline import compare
from mlrepromutate.engine.scenario import Run
from mlrepromutate.execution.resolving.resolution import moved_versions
from mlrepromutate.model.candidates import Mutant
from mlrepromutate.model.report import Cause, Change, Evidence, Execution, Mutation, Outcome, judged
from mlrepromutate.model.text import head_and_tail, some_of
from mlrepromutate.mutation.advice import advise
from mlrepromutate.mutation.failure import failed_tests
from mlrepromutate.mutation.plan import Plan, SeedNoise
from mlrepromutate.mutation.verdicts import MutantVerdict
from mlrepromutate.results.headline import headline
from mlrepromutate.results.ranking import headline_first, most_telling_first

_MOST_CHANGES = 20
_KEPT_HEAD, _KEPT_TAIL = 2000, 6000


def explained(mutant: Mutant, verdict: MutantVerdict, plan: Plan, cause: Cause | None = None) -> Mutation:
    reach, shown = plan.reach_of(mutant), verdict.shown
    metadata: dict[str, Any] = {"runs": len(verdict.runs), "forked": shown.is_forked}
    pinned, relaxed = plan.baseline.scenario.environment, plan.environments.get(mutant.candidate.id)
    if pinned and relaxed:
        metadata["moved_versions"] = moved_versions(pinned, relaxed)
    evidence = Evidence(reached=reach.reached, reached_by=reach.tests, caught=verdict.caught)
    changes: Sequence[Change] = ()
    if verdict.outcome is Outcome.SURVIVED:
        changes = _changes_in_any(verdict.runs, mutant, plan)
        evidence = _of_a_survivor(mutant, evidence, changes, plan)
    elif verdict.outcome is Outcome.KILLED:
        moved = most_telling_first(shown.moved)[:_MOST_CHANGES]
        evidence = structs.replace(evidence, cause=cause, failed_tests=failed_tests(shown), changes=moved)
    elif verdict.outcome is Outcome.ERROR:
        evidence = structs.replace(evidence, reached=reach.reached or None)
    if changes:
        metadata["changed_results"] = len(changes)
    if changes and mutant.is_random:
        metadata["one_draw"] = True
    return judged(
        mutant.candidate,
        verdict.outcome,
        verdict.reason,
        duration_seconds=round(sum(run.execution.duration_seconds for run in verdict.runs), 3),
        result_metadata=metadata,
        execution=shortened(shown.execution),
        evidence=evidence,
    )


def explained_in_group(mutant: Mutant, verdict: MutantVerdict, plan: Plan, size: int) -> Mutation:
    """The shared run had the baseline's results, so its output is not stored once per member."""
    execution, evidence = verdict.shown.execution, Evidence()
    if verdict.outcome is Outcome.SURVIVED:
        evidence = _of_a_survivor(mutant, Evidence(reached=plan.reach_of(mutant).reached), (), plan)
    return judged(
        mutant.candidate,
        verdict.outcome,
        verdict.reason,
        duration_seconds=round(execution.duration_seconds / size, 4),
        result_metadata={"runs": 1, "forked": verdict.shown.is_forked, "group_size": size},
        execution=structs.replace(execution, stdout="", stderr=""),
        evidence=evidence,
    )


def shortened(execution: Execution) -> Execution:
    return structs.replace(
        execution,
        stdout=head_and_tail(execution.stdout, _KEPT_HEAD, _KEPT_TAIL),
        stderr=head_and_tail(execution.stderr, _KEPT_HEAD, _KEPT_TAIL),
    )


def _changes_in_any(runs: Sequence[Run], mutant: Mutant, plan: Plan) -> Sequence[Change]:
    """A random mutant can match the baseline by chance in most of its runs, and fail a guard in another."""
    for run in reversed(runs):
        if run.passed and (changes := compare(plan.baseline, run)):
            return changes
        if run.moved and mutant.is_random:
            return most_telling_first(run.moved)
    return ()


def _of_a_survivor(mutant: Mutant, evidence: Evidence, changes: Sequence[Change], plan: Plan) -> Evidence:
    is_resolved = mutant.candidate.id in plan.environments
    could_matter = is_resolved or mutant.manifest is None
    if changes:
        # Among many results, such as the steps of a curve, some leave their intervals by chance.
        weighed = headline({one.name: one.baseline for one in changes if one.name in plan.seed_noise})
        beyond = [one for one in changes if one.name in weighed and _is_beyond(one, plan.seed_noise)]
        evidence = structs.replace(
            evidence,
            changes=tuple(dict.fromkeys([*beyond[:1], *changes[:_MOST_CHANGES]]))[:_MOST_CHANGES],
            # Where the probe saw no use, something used it after all, in a way that it does not follow.
            reached=evidence.reached or None,
            beyond_seed_noise=bool(beyond) if weighed else None,
        )
    elif plan.state_advice and could_matter:
        return structs.replace(
            evidence, reached=evidence.reached or None, cannot_tell=True, advice=plan.state_advice
        )
    elif plan.baseline.unstable and could_matter and evidence.reached is not False:
        names = some_of(headline_first(plan.baseline.unstable), 2)
        advice = f"Even unmutated runs differ in {names}: `mlrepromutate diagnose` finds the cause."
        return structs.replace(evidence, cannot_tell=True, advice=advice)
    return structs.replace(evidence, advice=advise(mutant, evidence, plan.command, resolved=is_resolved))


def _is_beyond(change: Change, seed_noise: SeedNoise) -> bool:
    low, high = seed_noise[change.name]
    return not (isinstance(change.mutant, int | float) and low <= change.mutant <= high)
