"""The check `overlap`: the rows that are scored should not be those that were trained on."""

import math

from mlrepromutate.model.report import Change
from mlrepromutate.model.sanity import SanityFinding
from mlrepromutate.model.text import count_of
from mlrepromutate.results.headline import headline
from mlrepromutate.sanity_checks.evaluations import Evaluation
from mlrepromutate.sanity_checks.observation import CheckOutcome, Observation, finding_at, rounded
from mlrepromutate.sanity_checks.records import Stack
from mlrepromutate.sanity_checks.reported import Side, results_showing, sides_named_in

# Duplicates in the data are a finding if they are this share of the scored rows, and are predicted better
# than the other rows by this many standard errors.
_LEAST_DUPLICATES, _CLEARLY_BETTER = 0.05, 4

_ROWS_ADVICE = "Fit on the training rows only, and score on rows that this fit has not seen."
GROUP_ADVICE = "Split so that all rows of a group stay on one side."
DUPLICATES_ADVICE = (
    "The data holds the same rows more than once. Drop the duplicates before the split, or keep all copies "
    "of a row on one side."
)


def check(seen: Observation) -> CheckOutcome:
    known = [one for one in seen.evaluations if one.overlaps and one.first.within != "search"]
    clean = [one for one in known if not (_is_suspect(one) or one.is_on_trained_rows)]
    by_fit: dict[Stack, SanityFinding] = {}
    for evaluation in known:
        fit = evaluation.overlaps[0].fit
        if fit not in by_fit and _is_suspect(evaluation) and _is_meant_as_held_out(seen, evaluation, clean):
            by_fit[fit] = _rows_finding(seen, evaluation)
    # Several fits on the same wrong rows may be one line.
    findings = list({(one.target, one.cell, one.line): one for one in by_fit.values()}.values())
    if findings:
        return CheckOutcome(findings=tuple(findings))
    if not known:
        return CheckOutcome(
            not_run="No score could be tied to the rows that its model was trained on. That needs a metric "
            "of what `predict` or a torch module gives, in the main process, and a fit that was seen."
        )
    if not clean:
        return CheckOutcome(not_run="Only training scores were seen. Hold some rows out, and score those.")
    last = clean[-1]
    if _has_duplicates(last) and not seen.settings.group:
        return CheckOutcome(
            not_run=f"{last.shared_rows:,} of the {last.rows:,} rows scored last equal a trained row, but "
            "they are not clearly predicted better than the others. Look for duplicates in the data."
        )
    if last.shared_rows == last.rows and not seen.settings.group:
        return CheckOutcome(
            not_run=f"All {last.rows:,} rows scored last equal a trained row, but they have too few columns "
            "or values to tell whether they are the same rows."
        )
    return _check_groups(seen, clean)


def _is_suspect(evaluation: Evaluation) -> bool:
    return evaluation.shares_more_than_chance or _are_duplicates_easier(evaluation)


def _has_duplicates(evaluation: Evaluation) -> bool:
    """Rows of measurements are never equal by chance, even if the training rows repeat as often."""
    are_some_shared = max(5, _LEAST_DUPLICATES * evaluation.rows) <= evaluation.shared_rows < evaluation.rows
    return are_some_shared and any(one.are_rows_unique for one in evaluation.overlaps)


def _are_duplicates_easier(evaluation: Evaluation) -> bool:
    if not _has_duplicates(evaluation):
        return False
    shared, rows, overlaps = evaluation.shared_rows, evaluation.rows, evaluation.overlaps
    errors, on_shared = _errors(evaluation)
    variance = sum(one.squared_errors for one in overlaps) / rows - (errors / rows) ** 2
    standard_error = math.sqrt(max(0, variance) * (1 / shared + 1 / (rows - shared)))
    return (errors - on_shared) / (rows - shared) - on_shared / shared > _CLEARLY_BETTER * standard_error > 0


def _errors(evaluation: Evaluation) -> tuple[float, float]:
    """On all rows, and on the shared ones."""
    on_shared = sum(one.errors_on_shared for one in evaluation.overlaps)
    return sum(batch.errors for batch in evaluation.batches), on_shared


def _is_meant_as_held_out(seen: Observation, evaluation: Evaluation, clean: list[Evaluation]) -> bool:
    """A training score is no fault, so there has to be a sign that this is none."""
    overlap, sides = evaluation.overlaps[0], _sides(seen, evaluation, clean)
    elsewhere = [one for one in clean if not one.first.within]
    has_all_trained_rows = evaluation.shared_rows >= overlap.trained_rows
    is_partial = evaluation.shared_rows < evaluation.rows and not has_all_trained_rows
    if sides == {"training"} or (not is_partial and any(one.overlaps[0].fit == overlap.fit for one in clean)):
        return False
    if "training" not in sides and ("test" in sides or ("validation" in sides and not elsewhere)):
        return True
    if evaluation.shared_rows == evaluation.rows:
        is_held_out_side = any(evaluation.rows == split.held_out_rows for split in seen.labels.splits)
        return is_held_out_side and not has_all_trained_rows
    return not elsewhere and (is_partial or bool(results_showing(evaluation.value, seen.results)))


def _sides(seen: Observation, evaluation: Evaluation, clean: list[Evaluation]) -> set[Side]:
    """What the project calls these rows: in the result that shows the score, or else in the code."""
    shown_for_others = {name for one in clean[-20:] for name in results_showing(one.value, seen.results)}
    names = set(results_showing(evaluation.value, seen.results)) - shown_for_others
    in_results = sides_named_in(" ".join(names))
    if len(in_results) == 1:
        return in_results
    score = evaluation.first
    # The callers count too, since a helper may say `y_test` of whatever it is given.
    return sides_named_in(seen.code_of(score.stack[:2] + score.predicted_at[:1]))


def _rows_finding(seen: Observation, evaluation: Evaluation) -> SanityFinding:
    overlap, shared, rows = evaluation.overlaps[0], evaluation.shared_rows, evaluation.rows
    place = seen.statement_of(evaluation.first.stack)
    scored = f" at {place.document.path}:{place.line}" if place and not place.document.cell else ""
    evidence = f"{shared:,} of the {count_of(rows, 'row')} scored{scored} were trained on here"
    if evaluation.shares_more_than_chance:
        evidence += f", where chance explains {round(evaluation.chance * rows):,}"
    changes = [_size(seen, evaluation)] if shared < rows else []
    for change in changes:
        evidence += f"; on the other rows {change.name} is {change.mutant}, and not {change.baseline}"
    advice = DUPLICATES_ADVICE if evaluation.chance > _LEAST_DUPLICATES and shared < rows else _ROWS_ADVICE
    return finding_at(seen.statement_of(overlap.fit), "overlap", f"{evidence}.", changes, advice)


def _size(seen: Observation, evaluation: Evaluation) -> Change:
    """The score on all scored rows, and on those that were not trained on."""
    on_others = evaluation.overlaps[0].value_on_other_rows
    if on_others is not None and len(evaluation.batches) == 1:
        showing = {name: seen.results[name] for name in results_showing(evaluation.value, seen.results)}
        name = next(iter(headline(showing)), evaluation.first.metric)
        return Change(name, rounded(evaluation.value), rounded(on_others))
    errors, on_shared = _errors(evaluation)
    return Change(
        "accuracy" if evaluation.first.are_classes else "mean squared error",
        rounded(evaluation.simple_score(errors, evaluation.rows)),
        rounded(evaluation.simple_score(errors - on_shared, evaluation.rows - evaluation.shared_rows)),
    )


def _check_groups(seen: Observation, clean: list[Evaluation]) -> CheckOutcome:
    findings = []
    for index, column in enumerate(seen.settings.group):
        counted = [(one, count) for one in clean if (count := _in_trained_groups(one, index)) is not None]
        if not counted:
            return CheckOutcome(
                not_run=f"No rows are in both, but the {column} of the scored rows is not known. "
                "--group needs a column or variable of that name, with one value for each row."
            )
        # Validation rows may share groups with the training rows, as long as the last rows scored do not.
        last = counted[-1][0]
        for evaluation, count in counted:
            if count and evaluation.line == last.line:
                findings.append(_group_finding(seen, evaluation, column, count))
                break
    if findings:
        return CheckOutcome(findings=tuple(findings))
    last = clean[-1]
    text = f"Of the {count_of(last.rows, 'row')} scored last, {last.shared_rows:,} equal a trained row"
    text += ", which chance explains" if last.shared_rows else ""
    groups = "".join(f", and none shares its {column} with one" for column in seen.settings.group)
    return CheckOutcome(passed=f"{text}{groups}.")


def _in_trained_groups(evaluation: Evaluation, index: int) -> int | None:
    counts = [one.in_trained_groups[index] for one in evaluation.overlaps]
    return None if None in counts else sum(filter(None, counts))


def _group_finding(seen: Observation, evaluation: Evaluation, column: str, count: int) -> SanityFinding:
    score, labels = evaluation.first, seen.labels
    splits = [one for one in labels.splits if one.held_out_rows == evaluation.rows and one.time < score.time]
    statement = seen.statement_of(splits[-1].stack if splits else score.stack)
    if not splits:
        # A split by hand is where the first labels were picked that only one side has.
        scored, trained = (
            labels.lineage([score.labels]),
            labels.lineage([evaluation.overlaps[0].trained_labels]),
        )
        made_in = {labels.vectors[digest].made_in for digest in scored ^ trained}
        makers = [step for step in labels.steps if step.began in made_in]
        statement = labels.statement_of(makers[0]) if makers else statement
    return finding_at(
        statement,
        "overlap",
        f"{count:,} of the {evaluation.rows:,} scored rows share their {column} with a trained row.",
        [],
        f"{GROUP_ADVICE} Give {column} as `groups` to GroupShuffleSplit or GroupKFold.",
    )
