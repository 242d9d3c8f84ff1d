"""`sanity`, phase by phase: the baseline, one watched run, and then the checks, the cheapest first."""

from collections.abc import Callable
from dataclasses import replace

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.pipelines import have_make_compute
from mlrepromutate.engine.scenario import Scenario
from mlrepromutate.engine.session import Session
from mlrepromutate.engine.streams import FollowingGenerators
from mlrepromutate.model.options import SanitySettings
from mlrepromutate.model.sanity import CHECK_NAMES, CheckName, Sanity, SanityCheck, SanityFinding
from mlrepromutate.sanity_checks import batch_size, overlap, repeated_draws, selection, shuffled_labels
from mlrepromutate.sanity_checks.observation import CheckOutcome, Observation
from mlrepromutate.sanity_checks.records import DataFlow

_USUAL_RUNS = 4


def check_sanity(session: Session, settings: SanitySettings) -> Sanity:
    outcomes: dict[CheckName, CheckOutcome] = {}
    session.offer(lambda: _answer(session, outcomes))
    session.expect(2 + _USUAL_RUNS)
    have_make_compute(session)
    baseline = session.steady_baseline.checked()
    ways = _ways_to_watch(baseline, settings)
    session.speed_up(_USUAL_RUNS, ways[0])
    run = session.watch(baseline, *ways)
    if run is None:
        unwatched = CheckOutcome(not_run="The command gives other results, or fails, when it is watched.")
        return _answer(session, dict.fromkeys(CHECK_NAMES, unwatched))
    watched = next(way for way in ways if session.run_one(way) is run)
    # The experiments need not follow the generators.
    experiment = replace(baseline.scenario, spoils_results=True).with_parts(
        watched.part(DataFlow) or DataFlow()
    )
    seen = Observation(session, settings, baseline, run)
    checks: dict[CheckName, Callable[[], CheckOutcome]] = {
        "overlap": lambda: overlap.check(seen),
        "test-selection": lambda: selection.check(seen),
        "repeated-draws": lambda: repeated_draws.check(seen),
        "batch-size": lambda: batch_size.check(seen, experiment),
        "shuffled-labels": lambda: shuffled_labels.check(seen, experiment),
    }
    for name, check in checks.items():
        outcomes[name] = check()
    return _answer(session, _one_finding_for_each_fault(outcomes))


def _ways_to_watch(baseline: Baseline, settings: SanitySettings) -> list[Scenario]:
    """The second is for code that a compiler traces, or that computes in tight loops."""
    scenario = replace(baseline.scenario, label="watched")
    return [
        scenario.with_parts(DataFlow(label=settings.label, groups=settings.group), FollowingGenerators()),
        scenario.with_parts(DataFlow(label=settings.label, groups=settings.group, watches_operators=False)),
    ]


def _one_finding_for_each_fault(outcomes: dict[CheckName, CheckOutcome]) -> dict[CheckName, CheckOutcome]:
    """Rows that are copied before the split leak their labels, are in both sets, and may form groups."""
    leaks, overlaps = outcomes["shuffled-labels"].findings, outcomes["overlap"].findings
    copying = [leak for leak in leaks if leak.advice == shuffled_labels.ADDED_ROWS_ADVICE]
    if not (copying and overlaps):
        return outcomes
    if any(one.advice.startswith(overlap.GROUP_ADVICE) for one in overlaps):
        return outcomes | {"shuffled-labels": _without(leaks, copying)}
    duplicates = [one for one in overlaps if one.advice == overlap.DUPLICATES_ADVICE]
    return outcomes | {"overlap": _without(overlaps, duplicates)}


def _without(findings: tuple[SanityFinding, ...], repeated: list[SanityFinding]) -> CheckOutcome:
    if others := tuple(one for one in findings if one not in repeated):
        return CheckOutcome(findings=others)
    return CheckOutcome(not_run="It sees the same fault as another check. Mend that, and ask again.")


def _answer(session: Session, outcomes: dict[CheckName, CheckOutcome]) -> Sanity:
    unreached = CheckOutcome(not_run="The answer was written before this check was made.")
    ordered = {name: outcomes.get(name, unreached) for name in CHECK_NAMES}
    return Sanity(
        command=session.plain.command,
        checks=tuple(
            SanityCheck(name=name, status=outcome.status, reason=outcome.not_run)
            for name, outcome in ordered.items()
        ),
        findings=tuple(finding for outcome in ordered.values() for finding in outcome.findings),
        measured={name: outcome.passed for name, outcome in ordered.items() if outcome.passed},
        runs=session.runs_made,
    )
