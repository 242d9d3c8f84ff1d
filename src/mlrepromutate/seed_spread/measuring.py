"""`spread`, phase by phase: baseline, seeds, runs, statistics."""

import math
from collections.abc import Mapping

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.job import Job
from mlrepromutate.engine.reach import sites_of, with_marks
from mlrepromutate.engine.saved_state import warn_of_saved_state
from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.session import Session
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.options import SpreadSettings
from mlrepromutate.model.report import Value
from mlrepromutate.model.spread import FailedSeed, JudgedClaim, ResultSpread, Spread
from mlrepromutate.model.text import one_line, some_of
from mlrepromutate.results.claims import StatedNumber, result_named, stated_numbers
from mlrepromutate.results.ranking import array_of, headline_first
from mlrepromutate.seed_spread.estimates import compare, spread_of
from mlrepromutate.seed_spread.seeds import used_seeds, written_seeds

Numbers = dict[str, float]


def measure(session: Session, settings: SpreadSettings) -> Spread:
    job, claims, comparisons = session.job, settings.claims, settings.comparisons
    stated, written = stated_numbers(job.root, job.options.claim), written_seeds(job)
    session.will_edit(mutant.candidate.target for mutant in written)
    session.expect(3 + settings.seeds)
    baseline = session.baseline.checked()
    numbers = _numbers_of_baseline(job, baseline)
    # A wrong name is refused before the long part.
    asked = [name for name, _ in claims] + [name for pair in comparisons for name in pair]
    names = {
        name: result_named(name, dict(numbers), "spread") for name in [*asked, *(n.name for n in stated)]
    }

    sites = sites_of(written, job.root)
    marked = with_marks(baseline.scenario, sites) if sites else None
    session.speed_up(settings.seeds, marked)
    seeds = used_seeds(written, sites, baseline, session.watch(baseline, marked) if marked else None)
    scenarios = [seeds.scenario(baseline.scenario, number) for number in range(1, settings.seeds + 1)]
    made = session.run(scenarios, repeat=True)
    runs = {seeds.name_of_run(number): run for number, run in enumerate(made, start=1)}
    failed = tuple(
        FailedSeed(seed=seed, reason=why) for seed, run in runs.items() if (why := _why_it_failed(run))
    )
    passed = {seed: _numbers(run) for seed, run in runs.items() if not _why_it_failed(run)}
    if len(passed) < 2:
        raise MLReproMutateError(
            f"under {len(failed)} of {len(runs)} other seeds there was no result: {failed[0].reason}"
        )
    results = _spreads(job, numbers, passed, set(names.values()))
    judged = [
        JudgedClaim(name=names[name], value=value, holds=_admits(results[names[name]], value))
        for name, value in claims
    ]
    return Spread(
        command=baseline.scenario.command,
        seeds=tuple(passed),
        mutated=tuple(mutant.candidate.id for mutant in seeds.executed),
        places=seeds.places,
        results=tuple(results.values()),
        comparisons=tuple(
            compare(names[a], names[b], _pairs(passed, names[a], names[b])) for a, b in comparisons
        ),
        claims=(*judged, *(_judged_text(number, results[names[number.name]]) for number in stated)),
        failed=failed,
    )


def _numbers_of_baseline(job: Job, baseline: Baseline) -> Numbers:
    if not (numbers := _numbers(baseline.shown)):
        raise MLReproMutateError(
            'the command printed and wrote no number. Have it print a line such as "accuracy: 0.93"'
        )
    warn_of_saved_state(job, baseline.scenario.command, baseline.shown)
    if baseline.unstable:
        job.warn(
            f"Even with the same seeds, runs differ in {some_of(headline_first(baseline.unstable), 3)}. "
            "`mlrepromutate diagnose` finds the cause."
        )
    return numbers


def _why_it_failed(run: Run) -> str | None:
    if run.passed:
        return next(iter(run.bypassed.values()), None)
    last_line = run.execution.stderr.strip().rpartition("\n")[2]
    return f"the command {run.how_it_failed()}" + (f": {one_line(last_line)}" if last_line else "")


def _spreads(
    job: Job, baseline: Numbers, runs: Mapping[int, Numbers], asked: set[str]
) -> dict[str, ResultSpread]:
    """The cells of saved arrays count only where they are asked for, or there is nothing else."""
    wanted = [name for name in baseline if name in asked or job.options.result or not array_of(name)] or list(
        baseline
    )
    results, lacking = {}, []
    for name in wanted:
        values = [numbers[name] for numbers in runs.values() if name in numbers]
        if len(values) >= 2:
            missing = [seed for seed, numbers in runs.items() if name not in numbers]
            results[name] = spread_of(name, baseline[name], values, missing)
        elif name in asked:
            raise MLReproMutateError(f"under other seeds, {name} is missing or no number")
        if len(values) < len(runs):
            lacking.append(name)
    if lacking:
        job.warn(
            f"Under some seeds these are missing or no finite number: {some_of(headline_first(lacking), 5)}."
        )
    return results


def _pairs(runs: Mapping[int, Numbers], one: str, other: str) -> list[tuple[float, float]]:
    pairs = [
        (numbers[one], numbers[other]) for numbers in runs.values() if one in numbers and other in numbers
    ]
    if not pairs:
        raise MLReproMutateError(f"--compare: no run has both {one} and {other}")
    return pairs


def _admits(result: ResultSpread, value: float) -> bool:
    low, high = result.interval
    return low <= value <= high or math.isclose(value, result.mean)


def _judged_text(number: StatedNumber, result: ResultSpread) -> JudgedClaim:
    """A text has rounded its number, so it also holds if an end of the interval rounds to that."""
    value = float(number.on_the_scale_of(result.mean))
    holds = _admits(result, value) or any(map(number.is_true_of, result.interval))
    return JudgedClaim(name=result.name, value=value, holds=holds, place=number.place)


def _numbers(run: Run) -> Numbers:
    def is_number(value: Value) -> bool:
        return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e150

    return {name: float(value or 0) for name, value in run.results.values.items() if is_number(value)}
