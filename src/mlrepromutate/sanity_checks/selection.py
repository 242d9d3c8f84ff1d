"""The check `test-selection`: the rows that choose a model cannot also say how good it is."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

from mlrepromutate.engine.statements import FUNCTIONS, Statement, name_of
from mlrepromutate.model.report import Change
from mlrepromutate.model.sanity import SanityFinding
from mlrepromutate.results.headline import headline
from mlrepromutate.results.readings import series_of
from mlrepromutate.sanity_checks.observation import CheckOutcome, Observation, finding_at, rounded
from mlrepromutate.sanity_checks.records import CrossValidated, ParameterSearch, ScoresLeftOut, Stack
from mlrepromutate.sanity_checks.reported import is_shown_as, numbers_in, results_showing, sides_named_in

_MANY = 5
_LOWER_IS_BETTER = re.compile(r"loss|error|entropy")
_CHOOSING = re.compile(
    r"(?:nan|arg|idx|a|nanarg)?(?:max|min)(?:imum)?|sorted|(?:arg)?sort\w*|nlargest|nsmallest"
)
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
    is_search: bool = False

    @property
    def best(self) -> float:
        return min(self.values) if self.is_lower_better else max(self.values)


def check(seen: Observation) -> CheckOutcome:
    every = list(_all_tries(seen))
    if not every:
        return CheckOutcome(not_run="No score on held-out rows was seen.")
    repeated = [tries for tries in every if len(tries.values) >= _MANY and len(set(tries.values)) > 2]
    if not repeated:
        return CheckOutcome(passed=f"No line scores the same held-out rows {_MANY} times or more.")
    if seen.run.trace.all(ScoresLeftOut):
        return CheckOutcome(not_run="The command computes too many scores to follow them all. Try --for.")
    doubt = None
    for tries in repeated:
        name = _result_that_is_the_best(seen, tries)
        if name is None:
            continue
        statement = (
            seen.statement_of(tries.stack) if tries.is_search else _choosing_statement(seen, tries.stack)
        )
        sides = sides_named_in(name)
        if len({one.rows for one in every}) > 1 and not _is_the_only_test(seen, tries, every, name):
            continue
        is_called_a_choice = "test" not in sides and (sides or (tries.is_search and "best" in name.lower()))
        if statement and not is_called_a_choice:
            return CheckOutcome(findings=(_finding(seen, tries, name, statement),))
        doubt = (
            f"{name} is the best of {len(tries.values)} scores on the same rows, and no others are scored. "
            "That serves to choose a model. To report how good it is, score it on test rows."
        )
    if doubt:
        return CheckOutcome(not_run=doubt)
    most = max(len(tries.values) for tries in repeated)
    return CheckOutcome(
        passed=f"The same rows are scored {most} times, but the best score is not the final result."
    )


def _all_tries(seen: Observation) -> Iterator[_Tries]:
    by_line = defaultdict(list)
    for one in seen.evaluations:
        if not (one.first.within or one.is_on_trained_rows):
            by_line[one.line, one.rows_digest].append(one)
    for ((stack, metric), rows), ones in by_line.items():
        first = ones[0].first
        is_error = not first.are_classes if first.value is None else bool(_LOWER_IS_BETTER.search(metric))
        yield _Tries(stack, rows, [one.value for one in ones], is_error)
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


def _is_the_only_test(seen: Observation, tries: _Tries, every: list[_Tries], name: str) -> bool:
    """Other rows are scored too. That is no help if this result is called the test, and those are not."""
    others = [value for one in every if one.rows != tries.rows for value in (one.best, one.values[-1])]
    shown = [other for value in others for other in results_showing(value, seen.results)]
    is_chosen_elsewhere = any(
        len(one.values) >= _MANY and one.rows != tries.rows and _is_held_out(seen, one) for one in every
    )
    return (
        sides_named_in(name) == {"test"}
        and not is_chosen_elsewhere
        and not any("test" in sides_named_in(other) for other in shown)
    )


def _is_held_out(seen: Observation, tries: _Tries) -> bool:
    """Where the model's training rows are not known, only the code's words tell a training score."""
    return sides_named_in(seen.code_of(tries.stack[:2])) != {"training"} or tries.is_search


def _result_that_is_the_best(seen: Observation, tries: _Tries) -> str | None:
    """None also where the best is the last, or only stands in a list of all the tries."""
    if not tries.is_search and tries.values[-1] == tries.best:
        return None
    numbers = numbers_in(seen.results)
    others = set(tries.values) - {tries.best}
    showing = results_showing(tries.best, seen.results)
    if any(is_shown_as(tries.values[-1], numbers[name]) for name in showing) and not tries.is_search:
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


def _choosing_statement(seen: Observation, stack: Stack) -> Statement | None:
    """The first statement that takes a maximum of the scores, sorts them, or compares one with the best."""
    scoring = [one for one in map(seen.statements.at, stack) if one]
    candidates = [
        one
        for one in seen.statements.all
        if any(one.document == own.document or own.document.cell for own in scoring)
    ]
    holding = {name for one in scoring for name in _names_written(one)}
    for _ in range(3):
        for statement in candidates:
            if holding & _names_read(statement):
                holding |= _names_written(statement)
    for statement in candidates:
        is_scoring = any(statement.node is one.node for one in scoring)
        if (is_scoring or holding & _names_read(statement)) and _chooses(statement, holding):
            return statement
    return next((one for one in candidates if re.search(r"\.best_(?:value|trial)", one.code)), None)


def _chooses(statement: Statement, holding: set[str]) -> bool:
    for node in statement.expressions():
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Gt | ast.GtE | ast.Lt | ast.LtE):
            if _names_in(node.left) & holding and _names_in(node.comparators[0]) & holding:
                return True
        # With an axis, a maximum picks the predicted class.
        elif isinstance(node, ast.Call) and _CHOOSING.fullmatch(name_of(node.func)):
            has_axis = any(
                isinstance(one, ast.Constant | ast.UnaryOp) for one in node.args
            ) and "sort" not in name_of(node.func)
            if not has_axis and not any(one.arg in ("axis", "dim") for one in node.keywords):
                return True
    return False


def _names_in(node: ast.AST) -> set[str]:
    return {name_of(one) for one in ast.walk(node)} - {"", "self"}


def _names_read(statement: Statement) -> set[str]:
    return {name_of(node) for node in statement.expressions()}


def _names_written(statement: Statement) -> set[str]:
    node = statement.node
    if isinstance(node, ast.Return):
        return {one.name for one in statement.nesting if isinstance(one, FUNCTIONS)}
    if isinstance(node, ast.Assign):
        return {_root_name(one) for target in node.targets for one in getattr(target, "elts", [target])}
    if isinstance(node, ast.AugAssign | ast.AnnAssign):
        return {_root_name(node.target)}
    return {
        _root_name(call.func.value)
        for call in statement.calls("append")
        if isinstance(call.func, ast.Attribute)
    }


def _root_name(node: ast.expr) -> str:
    while isinstance(node, ast.Subscript):
        node = node.value
    return name_of(node) or "?"


def _finding(seen: Observation, tries: _Tries, name: str, statement: Statement) -> SanityFinding:
    shown = numbers_in(seen.results)[name]
    scale = 100 if abs(shown) > 10 * abs(tries.best) else 1
    typical = rounded(median(tries.values) * scale * (1 if shown * tries.best >= 0 else -1))
    evidence = (
        f"{name} is {rounded(shown):g}, the best of {len(tries.values)} scores on the same held-out rows, "
        f"whose median is {typical:g}, and no other rows test the choice."
    )
    return finding_at(statement, "test-selection", evidence, [Change(name, shown, typical)], _ADVICE)
