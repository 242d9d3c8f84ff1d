"""Runs a command several times, also as other machines would, and stores the results that hold."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from msgspec import structs

from mlrepromutate.engine import machines
from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.circumstances import VariableListing, circumstances_of
from mlrepromutate.engine.saved_state import left_for_the_next_run, warn_of_saved_state
from mlrepromutate.engine.scenario import Run, Scenario
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.command import GUARDED_VARIABLE
from mlrepromutate.guard.caches import caches_of
from mlrepromutate.guard.drift import KeptResults, could_catch_a_change, select_results
from mlrepromutate.guard.guard_file import FORMAT_VERSION, Guard, load_guards, save_guard
from mlrepromutate.guard.old_formats import renewed
from mlrepromutate.guard.other_machines import OtherMachines, run_as_other_machines
from mlrepromutate.guard.portable import without_root
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.guard import GuardRecording
from mlrepromutate.model.options import RecordSettings
from mlrepromutate.model.report import Change
from mlrepromutate.model.text import count_of, some_of
from mlrepromutate.results.compare import ROUNDING, steady_lengths
from mlrepromutate.results.logs import end_of_output
from mlrepromutate.results.noise import PRESUMED
from mlrepromutate.results.ranking import headline_first
from mlrepromutate.results.readings import NOT_FINITE, Results, series_of
from mlrepromutate.results.rules import ReadingRules


def record(session: Session, settings: RecordSettings) -> GuardRecording:
    """Writes the guard, or raises and leaves the file as it was. The user's edits of an old one are kept."""
    options, old = session.options, load_guards(session.root).get(settings.name)
    session.expect(settings.runs + (0 if settings.this_machine else 1 + len(machines.older_processors())))
    baseline, caches = _baseline_without_caches(session)
    scenario, repeats = _repeats(session, baseline, caches, settings.runs)
    first = repeats[0]
    warn_of_saved_state(session.job, scenario.command, first)
    others = (
        OtherMachines([], []) if settings.this_machine else run_as_other_machines(session, scenario, first)
    )
    guard = structs.replace(
        _as_the_user_set_it(old) if old else Guard(command="", results={}),
        command=without_root(scenario.command, session.root),
        result=options.result,
        for_seconds=options.for_seconds,
        link=options.link,
        exclude=options.exclude,
        reading=FORMAT_VERSION,
        appended_files=scenario.rules.appended_files,
        saved_state=scenario.absent,
        drift={},
        recorded_with=circumstances_of(first, session.root),
    )
    selection = _selected(guard, repeats, others.runs)
    _warn_of_nan(session, first.results.values, guard)
    lengths = _lengths(selection.kept, [*repeats, *others.runs], scenario.rules)
    guard = structs.replace(guard, results=selection.kept, drift=selection.drift, lengths=lengths)
    save_guard(session.root, settings.name, guard)
    is_renewed = old is not None and old.command == guard.command
    noise = {series_of(name): reason for name, reason in baseline.noise.reasons.items()}
    return GuardRecording(
        command=scenario.command,
        name=settings.name,
        runs=settings.runs,
        for_seconds=guard.for_seconds,
        results=selection.kept,
        drift=selection.drift,
        unstable=tuple(selection.unstable),
        unportable=tuple(selection.unportable),
        machines=tuple(others.titles),
        noise=tuple(series for series, reason in noise.items() if reason != PRESUMED),
        presumed_noise=tuple(series for series, reason in noise.items() if reason == PRESUMED),
        saved_state=guard.saved_state,
        replaced_command=old.command if old and not is_renewed else None,
        changes=_changes_since(old, first) if old and is_renewed else (),
    )


def _baseline_without_caches(session: Session) -> tuple[Baseline, list[str]]:
    # A guard has no time limit unless the user sets one.
    plain = replace(session.plain, timeout=session.options.timeout or float("inf"), is_repeated=True)
    plain = plain.with_variables({GUARDED_VARIABLE: "1"}).with_parts(VariableListing())
    baseline = session.baseline_of(plain)
    _passed(baseline.shown)
    caches = caches_of(session, baseline)
    if any((session.root / path).exists() for path in caches):
        baseline = session.baseline_of(replace(plain, absent=tuple(caches)))
        _passed(baseline.shown)
    return baseline, caches


def _warn_of_nan(session: Session, results: Results, guard: Guard) -> None:
    broken = [name for name, value in results.items() if value in NOT_FINITE and not guard.ignores(name)]
    if broken:
        session.warn(
            f"NaN or infinite: {some_of(headline_first(broken), 5)}. The guard records that as it is, and "
            "cannot see what changes behind it. If the run has diverged, mend that and record again."
        )


def _changes_since(old: Guard, run: Run) -> tuple[Change, ...]:
    expected = old.expectation()
    return expected.changes(expected.aligned(run.results, run.output))


def _repeats(
    session: Session, baseline: Baseline, caches: Sequence[str], count: int
) -> tuple[Scenario, list[Run]]:
    """The scenario as checks will run it, and `count` runs of it.

    The baseline's first run was made again on top of what it left. That shows logs that grow, and state
    that a later run takes up.
    """
    on_top = _passed(baseline.on_top or baseline.shown)
    in_sandbox = session.options.execution_mode == "sandbox"
    left = left_for_the_next_run(session.root, on_top) if in_sandbox else []
    found = {*left, *caches}
    state = sorted(path for path in found if found.isdisjoint(map(str, PurePosixPath(path).parents)))
    were_there = [path for path in state if (session.root / path).exists() and path not in caches]
    scenario = replace(
        baseline.scenario,
        absent=tuple(state),
        rules=structs.replace(baseline.scenario.rules, appended_files=on_top.appended),
        timeout=session.options.timeout or float("inf"),
    )
    repeats: list[Run] = []
    if not on_top.appended and not were_there:
        # These runs found what a check will find.
        repeats = [*baseline.runs] if state else [*baseline.runs, on_top]
    elif state and scenario.ending:
        # What comes first without the saved state is not known yet.
        scenario = replace(scenario, ending=session.plain.ending)
    while len(repeats) < count:
        hash_seed = machines.other_hash_seed(len(repeats)) if repeats else None
        [run] = session.run_plainly([replace(scenario, hash_seed=hash_seed)])
        if run.failed and scenario.absent and not repeats:
            # The command needs these files, so they are more than saved state.
            scenario = replace(scenario, absent=())
        else:
            repeats.append(_passed(run))
    return scenario, repeats[:count]


def _selected(guard: Guard, repeats: Sequence[Run], others: Sequence[Run]) -> KeptResults:
    all_values = [
        {n: v for n, v in run.results.values.items() if not guard.ignores(n)} for run in [*repeats, *others]
    ]
    if guard.for_seconds:
        # Each run came a little further or less far.
        common = set.intersection(*map(set, all_values))
        all_values = [
            {name: value for name, value in values.items() if name in common} for values in all_values
        ]
    first = all_values[0]
    tolerated = {name: first[name] for name in first if _user_tolerates(guard, name, all_values)}
    all_values = [values | tolerated for values in all_values]
    selection = select_results(all_values[: len(repeats)], all_values[len(repeats) :])
    lost = {name: value for name, value in first.items() if name not in selection.kept}
    if not could_catch_a_change(selection.kept, lost):
        raise MLReproMutateError(_why_nothing_is_kept(selection, guard, len(repeats)))
    return selection


def _lengths(kept: Results, runs: Sequence[Run], rules: ReadingRules) -> dict[str, int | None]:
    """A check does not know the noise, so a series with some among its members has no fixed length."""
    if rules.only_growing:
        return {}
    steady = steady_lengths([run.results.values for run in runs], kept)
    with_noise = set(map(series_of, rules.noise))
    lengths = {
        series: None if series in with_noise else steady.get(series) for series in map(series_of, kept)
    }
    return {series: length for series, length in lengths.items() if length != 1}


def _as_the_user_set_it(old: Guard) -> Guard:
    tolerances = {pattern: renewed(one, old.reading) for pattern, one in old.tolerances.items()}
    return structs.replace(old, tolerance=renewed(old.tolerance, old.reading), tolerances=tolerances)


def _user_tolerates(guard: Guard, name: str, runs: Sequence[Results]) -> bool:
    """A user who widened a tolerance wants a result that varies within it to be guarded."""
    tolerance = guard.tolerance_for(name)
    return tolerance != ROUNDING and all(tolerance.allows(runs[0].get(name), run.get(name)) for run in runs)


def _passed(run: Run) -> Run:
    if not run.passed:
        problem = f"the command {run.how_it_failed()}, so nothing was recorded"
        raise MLReproMutateError(f"{problem}\n{end_of_output(run.execution)}".strip())
    return run


def _why_nothing_is_kept(selection: KeptResults, guard: Guard, runs: int) -> str:
    left = (
        f", and {some_of(headline_first(selection.kept), 3)} alone could catch no change"
        if selection.kept
        else ""
    )
    if selection.unstable:
        return (
            f"nothing was recorded: {count_of(runs, 'run')} disagreed on "
            f"{some_of(headline_first(selection.unstable), 10)}{left}. "
            "`mlrepromutate diagnose` finds the cause"
        )
    if selection.unportable:
        return (
            "nothing was recorded: "
            f"other machines move {some_of(headline_first(selection.unportable), 10)} as far as a bug "
            f"would{left}. Print a result from early in the run, or record with --this-machine"
        )
    if guard.for_seconds:
        return (
            f"no result came in the first {guard.for_seconds:g} s, so nothing was recorded. Raise --for, "
            "or print one sooner"
        )
    return (
        "the command printed and wrote no result, so nothing was recorded. Have it print a line "
        'such as "accuracy: 0.93", or write a JSON or CSV file; under pytest, add -s to let prints through'
    )
