"""Chooses the results whose move is explained, and tells whether two runs agree in them."""

from dataclasses import dataclass
from typing import Any

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.session import Session
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.report import Change
from mlrepromutate.model.text import some_of
from mlrepromutate.results.compare import GENEROSITY, ROUNDING, Expectation, Tolerance, agreement_of
from mlrepromutate.results.headline import final_results, headline
from mlrepromutate.results.ranking import headline_first, most_telling_first
from mlrepromutate.results.readings import Results, series_of
from mlrepromutate.results.vocabulary import names_a_metric

_MOST_FOLLOWED = 20
_FURTHER_RUNS_FOR_NOISE = 2
_MOST_CHANGES_STORED = 20


@dataclass(frozen=True)
class Followed:
    """An edit that moves none of these results, such as one to a printed setting, is no cause."""

    # The most quotable first.
    names: tuple[str, ...]
    tolerances: dict[str, Tolerance]
    # For a result that was renamed, what it used to be called.
    earlier_names: dict[str, str]

    def values_in(self, results: Results) -> Results | None:
        """None where one of them is missing."""
        values = {
            name: results.get(name, results.get(self.earlier_names.get(name, name))) for name in self.names
        }
        return None if None in values.values() else values

    def changes(self, before: Results, after: Results) -> tuple[Change, ...]:
        moved = {change.name: change for change in Expectation(before, self.tolerances).changes(after)}
        return tuple(moved[name] for name in self.names if name in moved)

    def agree(self, one: Results | None, other: Results | None) -> bool:
        return one is not None and other is not None and not self.changes(one, other)


@dataclass(frozen=True)
class MovedResults:
    """How today's results differ from the earlier ones."""

    changes: tuple[Change, ...]
    followed: Followed
    # The earlier values of the followed results. A guard's have wider tolerances than two runs here need.
    then: Results
    tolerances: dict[str, Tolerance]

    def is_reached_by(self, values: Results | None) -> bool:
        return values is not None and not Expectation(self.then, self.tolerances).changes(values)


def results_of(run: Run, baseline: Baseline) -> Results:
    return _with_final_values(run.results.values, baseline)


def steady_results(session: Session, baseline: Baseline) -> Expectation:
    """Today's results. A number that varies although its sources are held gets a tolerance from more runs."""
    runs = list(baseline.runs)
    if baseline.unstable:
        runs += session.run([baseline.scenario] * _FURTHER_RUNS_FOR_NOISE, repeat=True)
        session.warn(
            f"{some_of(headline_first(baseline.unstable), 3)} varies from run to run all the same, so only "
            "moves that are far larger count. `mlrepromutate diagnose` looks for the source."
        )
    results = [results_of(run, baseline) for run in runs if run.passed]
    common = [name for name in results[0] if all(name in one for one in results)]
    agreement = agreement_of([{name: one[name] for name in common} for one in results])
    values, tolerances = dict(agreement.expected.values), dict(agreement.expected.tolerances)
    for name in agreement.unstable:
        numbers = [value for one in results if isinstance(value := one[name], int | float)]
        if len(numbers) == len(results):
            values[name] = numbers[0]
            tolerances[name] = Tolerance(absolute=GENEROSITY * (max(numbers) - min(numbers)))
    return Expectation(values, tolerances)


def compare_with(session: Session, baseline: Baseline, earlier: Expectation | Run) -> MovedResults:
    """Raises where the two have no result in common."""
    now = steady_results(session, baseline)
    if isinstance(earlier, Run):
        then, tolerances = results_of(earlier, baseline), now.tolerances
    else:
        then = _with_final_values(_as_recorded(earlier, baseline.shown), baseline)
        own = {name: earlier.tolerances.get(name, ROUNDING) for name in earlier.values}
        tolerances = own | _with_final_values(own, baseline) | now.tolerances
    earlier_names = _renamed(then, now.values)
    for name, earlier_name in earlier_names.items():
        session.warn(f"{name} is taken to be the result that used to be called {earlier_name}.")
        then[name] = then[earlier_name]
    common = {name: then[name] for name in now.values if name in then}
    if not common:
        raise MLReproMutateError(
            f"No result can be compared: then there was {some_of(headline(then), 3) or 'none'}, "
            f"and now there is {some_of(headline(now.values), 3) or 'none that repeats'}."
        )
    moved = {change.name: change for change in Expectation(common, tolerances).changes(now.values)}
    gone = [name for name in final_results(then) if name not in {*now.values, *earlier_names.values()}]
    if gone and not moved:
        session.warn(
            f"{some_of(headline_first(gone), 3)} could not be compared: there is none that repeats now."
        )
    names = _names_to_follow({name: now.values[name] for name in moved}, baseline)
    order = dict.fromkeys([*names, *(change.name for change in most_telling_first(list(moved.values())))])
    changes = tuple(moved[name] for name in order)[:_MOST_CHANGES_STORED]
    followed = Followed(names, now.tolerances, earlier_names)
    return MovedResults(changes, followed, {name: then[name] for name in names}, tolerances)


def _with_final_values(results: dict[str, Any], baseline: Baseline) -> dict[str, Any]:
    """Adds the last value of each curve under the curve's own name, so that runs of other lengths compare."""
    return dict(results) if baseline.scenario.rules.only_growing else results | final_results(results)


def _as_recorded(recorded: Expectation, today: Run) -> Results:
    """The guard decides what has moved, since it may have read and named its results otherwise."""
    moved = {change.name for change in recorded.changes(recorded.aligned(today.results, today.output))}
    now = today.results.values
    kept = [name for name in recorded.values if name in moved or name in now]
    return {name: recorded.values[name] if name in moved else now[name] for name in kept}


def _renamed(then: Results, now: Results) -> dict[str, str]:
    """Where all headline results have other names than they had, they are paired in their order."""
    names_then, names_now = (headline(final_results(results)) for results in (then, now))
    has_one_in_common = any(name in now for name in names_then) or any(name in then for name in names_now)
    if has_one_in_common or len(names_then) != len(names_now):
        return {}
    pairs = zip(names_now, names_then, strict=True)
    return {name: earlier for name, earlier in pairs if name in now and earlier in then}


def _names_to_follow(moved: Results, baseline: Baseline) -> tuple[str, ...]:
    """The final values that moved, if any did: a curve may move on the way, and end where it did."""
    final = final_results(baseline.shown.results.values)
    if not baseline.scenario.rules.only_growing and not final.keys().isdisjoint(moved):
        moved = {name: value for name, value in moved.items() if name in final}
    names = headline(moved, most=_MOST_FOLLOWED) or list(moved)[:1]
    # Beside a metric, another number may be a version or a setting that is only printed.
    return tuple([name for name in names if names_a_metric(series_of(name))] or names)
