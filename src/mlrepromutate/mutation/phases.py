"""`run`, phase by phase: baseline, plan and verdicts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.packages import imported_packages
from mlrepromutate.engine.reach import Reach, Sites, sites_of, with_marks
from mlrepromutate.engine.saved_state import warn_of_saved_state
from mlrepromutate.engine.scenario import Scenario
from mlrepromutate.engine.session import Session
from mlrepromutate.model.candidates import Mutant
from mlrepromutate.model.events import BaselineFinished, FoundUnstable, Planned, Started
from mlrepromutate.model.options import DEFAULT_RUNS
from mlrepromutate.model.report import Report
from mlrepromutate.model.selection import Selection
from mlrepromutate.mutation.costs import announce_cost
from mlrepromutate.mutation.explain import shortened
from mlrepromutate.mutation.groups import batches_of, runs_in
from mlrepromutate.mutation.idle import reach_of_candidates
from mlrepromutate.mutation.judging import judge_batches
from mlrepromutate.mutation.pins import PinnedEnvironments
from mlrepromutate.mutation.plan import Plan, SeedNoise
from mlrepromutate.mutation.report_builder import ReportBuilder
from mlrepromutate.mutation.resume import SavedVerdicts
from mlrepromutate.mutation.scored_prompts import examine_with_scorer
from mlrepromutate.mutation.versions import warn_of_other_versions

_FEWEST_TO_GROUP = 4


def mutate(
    session: Session,
    selection: Selection,
    seed_noise: SeedNoise,
    baseline: Baseline | None = None,
    check: str | None = None,
) -> Report:
    """Judges the mutants against the session's plain baseline, unless that of another `check` is given."""
    options = structs.replace(session.options, command=check or session.options.command)
    builder = ReportBuilder(session.root, options, selection)
    session.listen(builder.add)
    session.offer(builder.report)
    session.will_edit(selection.edited_files, _most_runs(session, selection.mutants))
    session.emit(Started(len(selection.mutants)))
    if selection.mutants and session.options.eval:
        examine_with_scorer(session, selection.mutants)
    elif selection.mutants:
        _examine(session, selection, seed_noise, baseline, options.command or "")
    for failure in builder.baseline_failures():
        session.emit(failure)
    return builder.report()


def _examine(
    session: Session, selection: Selection, seed_noise: SeedNoise, baseline: Baseline | None, check: str
) -> None:
    """Emits BaselineFinished and, unless that failed, one Judged for each mutant."""

    def needs_an_environment(mutant: Mutant) -> bool:
        return session.options.dependency_mode == "resolved" and mutant.manifest is not None

    mutants = selection.mutants
    saved = SavedVerdicts(session.job, mutants)
    session.listen(saved.keep)
    pins = PinnedEnvironments(session, seed_noise)
    edited = [mutant for mutant in mutants if not needs_an_environment(mutant)]
    is_plain = baseline is None and bool(edited)
    baseline = baseline or (session.first_look if edited else pins.first_baseline(mutants))
    finished = _finished(baseline)
    session.emit(finished)
    if finished.failure:
        return
    if baseline and not edited:
        session.emit(FoundUnstable(baseline.unstable))
    remaining = saved.resume(baseline.shown.trace.site_folders if baseline else ())
    if baseline and edited:
        warn_of_other_versions(session.job, finished.packages, selection.pins)
        plan = Plan(
            command=check,
            baseline=baseline,
            state_advice=warn_of_saved_state(session.job, baseline.scenario.command, baseline.shown),
            reuses_answers=not session.options.plain,
            seed_noise=seed_noise,
        )
        unjudged = [mutant for mutant in remaining if not needs_an_environment(mutant)]
        if is_plain:
            plan = replace(plan, baseline=_baseline_without_noise(session, plan, unjudged))
        session.emit(FoundUnstable(plan.baseline.unstable))
        if unjudged:
            _judge(session, replace(plan, reach=_reach(session, plan, unjudged)), unjudged)
    pins.judge([mutant for mutant in remaining if needs_an_environment(mutant)])
    saved.finish()


def _finished(baseline: Baseline | None) -> BaselineFinished:
    if baseline is None:
        return BaselineFinished(None)
    packages = imported_packages(baseline.shown.trace)
    return BaselineFinished(shortened(baseline.shown.execution), baseline.failure, packages)


def _baseline_without_noise(session: Session, plan: Plan, mutants: Sequence[Mutant]) -> Baseline:
    """The runs of `_reach` show the noise too, so that mutants wait for no further round of runs."""
    marked = _marked(plan, sites_of(mutants, session.root))
    return session.find_noise_with(marked, _most_runs(session, mutants), _early(session, plan, mutants))


def _reach(session: Session, plan: Plan, mutants: Sequence[Mutant]) -> Mapping[str, Reach]:
    """One run shows which candidates execute. It also proves the shortcuts that the mutants will take."""
    baseline, sites = plan.baseline, sites_of(mutants, session.root)
    if baseline.is_noisy:
        return {}
    if not sites:
        session.speed_up(_most_runs(session, mutants))
        return reach_of_candidates(session, baseline, sites, baseline.shown.trace, mutants)
    marked = _marked(plan, sites)
    early = _early(session, plan, mutants)
    session.speed_up(_most_runs(session, mutants), marked, early)
    session.run_unconfirmed([marked, *early])
    run = session.watch(baseline, marked)
    return reach_of_candidates(session, baseline, sites, run.trace, mutants) if run else {}


def _marked(plan: Plan, sites: Sites) -> Scenario:
    return replace(with_marks(plan.baseline.scenario, sites), may_reuse_answers=plan.reuses_answers)


def _most_runs(session: Session, mutants: Sequence[Mutant]) -> int:
    return sum(runs_in([mutant], session.options.runs or DEFAULT_RUNS) for mutant in mutants)


def _early(session: Session, plan: Plan, mutants: Sequence[Mutant]) -> list[Scenario]:
    """Where there is a worker for each, mutants need not wait to learn which of them could share a run."""
    has_room = len(mutants) < min(session.runs_at_a_time, _FEWEST_TO_GROUP)
    return [plan.scenario_for([mutant]) for mutant in mutants] if has_room else []


def _judge(session: Session, plan: Plan, mutants: Sequence[Mutant]) -> None:
    options = session.options
    batches = batches_of(mutants, {} if options.plain else plan.reach)
    if plan.baseline.is_noisy:
        runs, jobs = (len(batches) + 1) * (options.runs or DEFAULT_RUNS), 1
    else:
        runs = sum(runs_in(batch, options.runs or DEFAULT_RUNS) for batch in batches)
        jobs = max(1, min(session.runs_at_a_time, runs))
    announce_cost(session, plan.baseline.shown.calls, runs)
    session.expect(runs)
    session.emit(Planned(runs, session.seconds_per_run * math.ceil(runs / jobs), jobs))
    judge_batches(session, plan, batches)
