"""Finds the labels that are scored without having been trained on, and the statement that split them off."""

import ast
import re
from collections.abc import Collection
from dataclasses import dataclass

from mlrepromutate.sanity_checks.evaluations import Evaluation
from mlrepromutate.sanity_checks.label_history import TRAINING_ROLES, LabelHistory, among
from mlrepromutate.sanity_checks.records import LabelStep, LabelUse, LibrarySplit, Score, Stack


@dataclass(frozen=True)
class HeldOutLabels:
    """Labels that were scored, and where their way parts from that of the labels that were trained on."""

    stack: Stack
    time: int
    scored: set[int]
    trained: set[int]
    # The calls that may have trained the model which was scored.
    fits: tuple[LabelUse, ...]
    common: set[int]
    split: LabelStep | None


def held_out_labels(labels: LabelHistory, evaluations: list[Evaluation]) -> list[HeldOutLabels]:
    every = [one for one in _all_scored_labels(labels, evaluations) if _can_be_followed(labels, one)]
    # Rows that are split off the training rows only serve to choose a model.
    return [
        one
        for one in every
        if not any(other.common and one.common & (other.trained - other.scored) for other in every)
    ]


def _all_scored_labels(labels: LabelHistory, evaluations: list[Evaluation]) -> list[HeldOutLabels]:
    found = {}
    for evaluation in evaluations:
        score = evaluation.first
        key = (score.stack, score.labels, score.overlap and score.overlap.trained_labels)
        if score.labels and not evaluation.is_on_trained_rows and key not in found:
            found[key] = _followed(labels, score.stack, score.time, score.labels, _fits_behind(labels, score))
    held_out = list(found.values())
    for use in labels.uses:
        if use.role == "evaluation":
            held_out.append(
                _followed(labels, use.stack, use.time, use.digest, _fits_before(labels, use.time))
            )
        elif use.role in ("cross-validation", "search"):
            held_out.append(_followed(labels, use.stack, use.time, use.digest, [use]))
    if not any(_can_be_followed(labels, one) for one in held_out):
        end = max((step.end for step in labels.steps), default=0)
        named = [_followed(labels, (), end, digest, [], is_whole=True) for digest in labels.named[:1]]
        # The name may be that of the scored part.
        held_out = [one for one in named if one.split] or [
            _followed(labels, (), end, digest, []) for digest in labels.named[:1]
        ]
    return held_out


def _fits_before(labels: LabelHistory, time: int) -> list[LabelUse]:
    return [use for use in labels.uses if use.role in TRAINING_ROLES and use.time < time]


def _fits_behind(labels: LabelHistory, score: Score) -> list[LabelUse]:
    """The fit of the model that was scored, or where that is not known, all earlier ones."""
    earlier = _fits_before(labels, score.time)
    if score.overlap:
        digest, stack = score.overlap.trained_labels, score.overlap.fit
        own = [use for use in earlier if use.digest == digest and (use.stack == stack or use.role == "pack")]
    else:
        own = [use for use in earlier if use.role == "cross-validation" and use.stack == score.predicted_at]
    return own or earlier


def _followed(
    labels: LabelHistory,
    stack: Stack,
    time: int,
    digest: int,
    fits: list[LabelUse],
    *,
    is_whole: bool = False,
) -> HeldOutLabels:
    scored, trained = labels.lineage([digest]), labels.lineage(use.digest for use in fits)
    common = scored & trained if trained else _before_any_split(labels, digest, is_whole)
    last_common = common - {parent for one in common for parent in labels.parents(one)}
    kin = scored | trained if trained else labels.vectors.keys()
    branches = [labels.vectors[one] for one in kin - common if labels.parents(one) & last_common]
    steps = [step for step in labels.steps if any(step.began == one.made_in for one in branches)]
    calls: list[LibrarySplit | LabelUse] = [*labels.splits, *fits]
    steps += filter(None, (labels.innermost_step(call.stack, call.time, last_common) for call in calls))
    if not trained:
        steps += [step for step in labels.steps if _picks_rows(labels, step, last_common)]
    split = min(steps, key=lambda step: step.began, default=None)
    return HeldOutLabels(stack, time, scored, trained, tuple(fits), common, split)


def _before_any_split(labels: LabelHistory, digest: int, is_whole: bool) -> set[int]:
    """For a model whose training is not seen: the labels of all rows."""
    length = labels.vectors[digest].length
    longer = {one for one in labels.lineage([digest]) if labels.vectors[one].length > length}
    later = (one for one in labels.vectors.values() if digest in labels.lineage([one.digest]))
    if longer and not is_whole:
        return longer
    return labels.lineage(one.digest for one in later if one.length >= length)


def _picks_rows(labels: LabelHistory, step: LabelStep, digests: Collection[int]) -> bool:
    """As in `y[:300]` or `table.iloc[rows]`."""
    statement, names = labels.statement_of(step), {held.name for held in among(step.reads, digests)}
    for node in statement.expressions() if statement and names else ():
        if isinstance(node, ast.Subscript):
            index = node.slice.elts[0] if isinstance(node.slice, ast.Tuple) else node.slice
            takes_all_rows = isinstance(index, ast.Constant | ast.List) or ast.unparse(index) == ":"
            if not takes_all_rows and re.split(r"\W", ast.unparse(node.value))[0] in names:
                return True
    return False


def _can_be_followed(labels: LabelHistory, one: HeldOutLabels) -> bool:
    """Labels that never were together with the trained ones must have been loaded apart from them."""
    if one.common:
        return one.split is not None
    roots = labels.roots(one.scored)
    return bool(one.trained) and all(
        labels.origins(root) and (labels.is_loaded(root) or not labels.vectors[root].has_inputs)
        for root in roots
    )
