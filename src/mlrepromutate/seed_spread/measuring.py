"""`spread`, phase by phase: baseline, seeds, runs, statistics."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.pipelines import have_make_compute
from mlrepromutate.engine.saved_state import warn_of_saved_state
from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.session import Session
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.options import SpreadSettings
from mlrepromutate.model.spread import FailedSeed, JudgedClaim, ResultSpread, Spread
from mlrepromutate.model.text import one_line, some_of
from mlrepromutate.results.claims import StatedNumber, result_named, stated_numbers
from mlrepromutate.results.headline import final_names
from mlrepromutate.results.ranking import array_of, headline_first
from mlrepromutate.seed_spread.arrivals import shifted_places, unchanged_places
from mlrepromutate.seed_spread.estimates import compare
from mlrepromutate.seed_spread.figures import (
    Numbers,
    curves,
    end_of,
    named_as_own,
    numbers_of,
    spreads,
    value_in,
)
from mlrepromutate.seed_spread.seeds import Seeds, seed_project, used_seeds, watching_seeds, written_seeds


@dataclass(frozen=True)
class _Asked:
    """What is to be judged, with each result under its full name."""

    claims: Sequence[tuple[str, float]]
    stated: Sequence[StatedNumber]
    comparisons: Sequence[tuple[str, str]]

    @property
    def names(self) -> set[str]:
        claimed = {name for name, _ in self.claims} | {number.name for number in self.stated}
        return claimed.union(*self.comparisons)


def measure(session: Session, settings: SpreadSettings) -> Spread:
    stated = stated_numbers(session.root, session.options.claim)
    project = seed_project(session)
    written = written_seeds(project)
    session.will_edit(seed.mutant.candidate.target for seed in written)
    session.expect(3 + settings.seeds)
    have_make_compute(session)
    # The run that shows which seeds arrive also shows which numbers are noise.
    watching = watching_seeds(session, session.first_look.checked(), written)
    baseline = session.find_noise_with(watching, settings.seeds).checked()
    # A wrong name is refused before the long part.
    asked = _asked(settings, stated, _numbers_of_baseline(session, baseline))
    seeds = used_seeds(session, baseline, project, written, settings.seeds)

    runs: dict[int, Run] = {}

    def receive(index: int, run: Run) -> None:
        runs[index + 1] = named_as_own(run, baseline.shown, seeds.own_seeds_in_run(index + 1))

    def so_far() -> Spread:
        by_seed = {seeds.name_of_run(number): runs[number] for number in sorted(runs)}
        return _answer(baseline, seeds, by_seed, asked, with_arrays=bool(session.options.result))

    session.offer(so_far)
    scenarios = [seeds.scenario(baseline.scenario, number) for number in range(1, settings.seeds + 1)]
    session.run(scenarios, receive, repeat=True)
    spread = so_far()
    if len(spread.seeds) < 2:
        raise MLReproMutateError(
            f"under {len(spread.failed)} of {len(runs)} other seeds there was no result: "
            f"{spread.failed[0].reason}"
        )
    # Where plain runs agree, results that move are proof enough that the seeds arrived.
    if baseline.unstable and spread.places and seeds.watched and not seeds.arrived:
        session.warn(
            f"No generator was seen to get the seed from {some_of(spread.places, 3)}, "
            "so these runs may be no more than plain repeats."
        )
    _warn_of_results_without_figures(session, baseline, spread)
    return spread


def _numbers_of_baseline(session: Session, baseline: Baseline) -> Numbers:
    numbers = numbers_of(baseline.shown)
    if not numbers:
        raise MLReproMutateError(
            'the command printed and wrote no number. Have it print a line such as "accuracy: 0.93"'
        )
    warn_of_saved_state(session.job, baseline.scenario.command, baseline.shown)
    if baseline.unstable:
        session.warn(
            f"Even with the same seeds, runs differ in {some_of(headline_first(baseline.unstable), 3)}. "
            "`mlrepromutate diagnose` finds the cause."
        )
    return numbers


def _asked(settings: SpreadSettings, stated: Sequence[StatedNumber], numbers: Numbers) -> _Asked:
    def full(name: str) -> str:
        """The name of a curve means its end."""
        return end_of(name) if end_of(name) in numbers else result_named(name, dict(numbers), "spread")

    return _Asked(
        claims=[(full(name), value) for name, value in settings.claims],
        stated=[number._replace(name=full(number.name)) for number in stated],
        comparisons=[(full(better), full(worse)) for better, worse in settings.comparisons],
    )


def _answer(
    baseline: Baseline, seeds: Seeds, runs: Mapping[int, Run], asked: _Asked, *, with_arrays: bool
) -> Spread:
    """`runs` are by seed, and may be only some of those that were planned."""
    reasons = {seed: _why_it_failed(run) for seed, run in runs.items()}
    passed = {seed: run for seed, run in runs.items() if not reasons[seed]}
    numbers = {seed: numbers_of(run) for seed, run in passed.items()}
    results = spreads(numbers_of(baseline.shown), numbers, asked.names, with_arrays=with_arrays)

    def pairs(one: str, other: str) -> list[tuple[float, float]]:
        """A run that failed has NaN for both."""
        return [
            (value_in(numbers.get(seed, {}), one), value_in(numbers.get(seed, {}), other)) for seed in runs
        ]

    return Spread(
        command=baseline.scenario.command,
        seeds=tuple(passed),
        mutated=tuple(seed.mutant.candidate.id for seed in seeds.executed),
        places=seeds.places(shifted_places(runs.values())),
        unchanged=tuple(unchanged_places(seeds.watched, passed.values())) if seeds.watched else (),
        results=tuple(results.values()),
        curves=tuple(curves(baseline.shown, passed.values(), results)),
        comparisons=tuple(compare(*names, pairs(*names)) for names in asked.comparisons if runs),
        claims=(
            *(_judged(name, value, results.get(name)) for name, value in asked.claims),
            *(_judged_text(number, results.get(number.name)) for number in asked.stated),
        ),
        failed=tuple(FailedSeed(seed=seed, reason=reason) for seed, reason in reasons.items() if reason),
    )


def _why_it_failed(run: Run) -> str | None:
    if run.passed:
        return next(iter(run.bypassed.values()), None)
    last_line = run.execution.stderr.strip().rpartition("\n")[2]
    return f"the command {run.how_it_failed()}" + (f": {one_line(last_line)}" if last_line else "")


def _warn_of_results_without_figures(session: Session, baseline: Baseline, spread: Spread) -> None:
    own, measured = numbers_of(baseline.shown), {result.name for result in spread.results}
    finals = [name for name in final_names(own) if not array_of(name) and name not in measured]
    if not_finite := [name for name in finals if math.isnan(own[name])]:
        session.warn(f"These are not finite in the project's own run: {some_of(not_finite, 5)}.")
    if rare := [name for name in finals if name not in not_finite]:
        session.warn(f"Fewer than two other seeds gave a finite number for: {some_of(rare, 5)}.")


def _judged(name: str, value: float, result: ResultSpread | None) -> JudgedClaim:
    """Without a spread, no claim holds."""
    if result is None:
        return JudgedClaim(name=name, value=value, holds=False)
    low, high = result.interval
    return JudgedClaim(name=name, value=value, holds=low <= value <= high or math.isclose(value, result.mean))


def _judged_text(number: StatedNumber, result: ResultSpread | None) -> JudgedClaim:
    """A text has rounded its number, so it also holds if an end of the interval rounds to that."""
    value = float(number.on_the_scale_of(result.mean) if result else number.number)
    rounds_to_an_end = result is not None and any(map(number.is_true_of, result.interval))
    holds = _judged(number.name, value, result).holds or rounds_to_an_end
    return JudgedClaim(name=number.name, value=value, holds=holds, place=number.place)
