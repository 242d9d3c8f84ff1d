"""The check `test-selection`: the rows that choose a model cannot also say how good it is."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from mlrepromutate.engine.statements import Statement
from mlrepromutate.model.report import Change
from mlrepromutate.model.sanity import SanityFinding
from mlrepromutate.results.headline import headline
from mlrepromutate.results.readings import series_of
from mlrepromutate.results.vocabulary import names_a_metric
from mlrepromutate.sanity_checks.choosing import choosing_statement
from mlrepromutate.sanity_checks.evaluations import Evaluation
from mlrepromutate.sanity_checks.observation import CheckOutcome, Observation, finding_at, rounded
from mlrepromutate.sanity_checks.records import (
    CrossValidated,
    ParameterSearch,
    ScoresLeftOut,
    Stack,
    TrainingCall,
)
from mlrepromutate.sanity_checks.reported import is_shown_as, numbers_in, results_showing, sides_named_in

_MANY = 5
_LOWER_IS_BETTER = re.compile(r"loss|error|entropy")
_ADVICE = (
    "Choose on validation rows that are split off the training rows, or by cross-validation within them. "
    "Then score the chosen model once, on test rows that had no part in the choice."
)


@dataclass(frozen=True)
class _Tries:
    """The scores that one line computed on the same rows."""

    stack: Stack
    rows: int
    values: list[float]
    is_lower_better: bool = False
    is_held_out: bool = True
    is_search: bool = False

    @property
    def best(self) -> float:
        return min(self.values) if self.is_lower_better else max(self.values)

    @property
    def is_improving(self) -> bool:
        """As the scores of a model that is trained further, rather than of separate models."""
        sign, third = -1 if self.is_lower_better else 1, len(self.values) // 3
        values = [sign * value for value in self.values]
        return not self.is_search and median(values[-third:]) >= max(values[:third])


def check(seen: Observation) -> CheckOutcome:
    every = list(_all_tries(seen))
    if not any(tries.is_held_out for tries in every):
        return CheckOutcome(not_run="No score on held-out rows was seen.")
    repeated = [
        one for one in every if one.is_held_out and len(one.values) >= _MANY and len(set(one.values)) > 2
    ]
    if not repeated:
        return CheckOutcome(passed=f"No line scores the same held-out rows {_MANY} times or more.")
    if seen.run.trace.all(ScoresLeftOut):
        return CheckOutcome(not_run="The command computes too many scores to follow them all. Try --for.")
    doubt = None
    for tries in repeated:
        name = _result_that_is_the_best(seen, tries)
        if name is None or _is_tested_elsewhere(seen, tries, every, name):
            continue
        statement = (
            seen.statement_of(tries.stack) if tries.is_search else choosing_statement(seen, tries.stack)
        )
        sides = sides_named_in(name)
        is_called_a_choice = "test" not in sides and (sides or (tries.is_search and "best" in name.lower()))
        if statement and not is_called_a_choice:
            return CheckOutcome(findings=(_finding(seen, tries, name, statement),))
        doubt = (
            f"{name} is the best of {len(tries.values)} scores on the same rows, and no others are scored. "
            "If it served to choose a model, score that on test rows."
        )
    if doubt:
        return CheckOutcome(not_run=doubt)
    most = max(len(tries.values) for tries in repeated)
    return CheckOutcome(
        passed=f"The same rows are scored {most} times, but their best is not the only test result."
    )


def _all_tries(seen: Observation) -> Iterator[_Tries]:
    by_line = defaultdict(list)
    for one in seen.evaluations:
        if not (one.first.within or one.is_on_trained_rows):
            by_line[one.line, one.rows_digest].append(one)
    for ((stack, metric), rows), ones in by_line.items():
        first = ones[0].first
        is_error = not first.are_classes if first.value is None else bool(_LOWER_IS_BETTER.search(metric))
        yield _Tries(stack, rows, [one.value for one in ones], is_error, _is_held_out(seen, ones[0]))
    means = defaultdict(list)
    for record in seen.run.trace.all(CrossValidated):
        if record.mean is not None:
            means[record.stack, record.labels].append(record.mean)
    for (stack, labels), values in means.items():
        yield _Tries(stack, labels, values)
    searched = {use.stack: use.digest for use in seen.labels.uses if use.role == "search"}
    for number, search in enumerate(seen.run.trace.all(ParameterSearch)):
        if search.tries:
            yield _Tries(search.stack, searched.get(search.stack, number), list(search.tries), is_search=True)


def _is_held_out(seen: Observation, evaluation: Evaluation) -> bool:
    """Where the model's training rows are not known, only the code's words tell a training score."""
    sides = sides_named_in(seen.code_of(evaluation.first.stack[:2]))
    return bool(evaluation.overlaps or sides - {"training"})


def _is_tested_elsewhere(seen: Observation, tries: _Tries, every: list[_Tries], name: str) -> bool:
    """Whether other rows are scored too, in a way that the probe saw or not."""
    has_other_test = any(
        "test" in sides_named_in(other) and not any(is_shown_as(value, shown) for value in tries.values)
        for other, shown in numbers_in(seen.results).items()
        if names_a_metric(other) and series_of(other) != series_of(name)
    )
    others = [one for one in every if one.rows != tries.rows]
    if sides_named_in(name) == {"test"}:
        # The best test score may be that of the model which the other rows chose.
        return any(one.is_held_out for one in others)
    is_evaluated = any(use.role == "evaluation" for use in seen.labels.uses)
    return bool(others) or has_other_test or is_evaluated


def _result_that_is_the_best(seen: Observation, tries: _Tries) -> str | None:
    """None also where training ends on its best score, or the best only stands in a list of all the tries."""
    numbers = numbers_in(seen.results)
    others = set(tries.values) - {tries.best}
    showing = results_showing(tries.best, seen.results)
    is_the_last = any(is_shown_as(tries.values[-1], numbers[name]) for name in showing)
    if is_the_last and (tries.is_improving or seen.run.trace.all(TrainingCall)):
        return None
    listing = {
        series_of(name) for name, shown in numbers.items() if any(is_shown_as(one, shown) for one in others)
    }
    listed = [name for name in showing if series_of(name) in listing]
    is_listed_under_own_names = len(listing) >= len(others) and not listed
    if len(showing) <= tries.values.count(tries.best) and is_listed_under_own_names:
        return None
    # A running best, printed after each try, ends on the best more often than the tries reach it.
    chosen = [name for name in showing if name not in listed] or listed[tries.values.count(tries.best) :][-1:]
    return next(iter(headline({name: numbers[name] for name in chosen})), None)


def _finding(seen: Observation, tries: _Tries, name: str, statement: Statement) -> SanityFinding:
    shown = numbers_in(seen.results)[name]
    scale = 100 if abs(shown) > 10 * abs(tries.best) else 1
    typical = rounded(median(tries.values) * scale * (1 if shown * tries.best >= 0 else -1))
    evidence = (
        f"{name} is {rounded(shown):g}, the best of {len(tries.values)} scores on the same held-out rows, "
        f"whose median is {typical:g}, and no other rows test the choice."
    )
    return finding_at(statement, "test-selection", evidence, [Change(name, shown, typical)], _ADVICE)
