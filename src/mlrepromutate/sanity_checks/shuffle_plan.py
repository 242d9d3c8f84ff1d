"""Chooses where to shuffle: as early as the labels exist, just before the split, and at each suspect."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from mlrepromutate.engine.statements import Statement
from mlrepromutate.sanity_checks.evaluations import Evaluation
from mlrepromutate.sanity_checks.held_out import HeldOutLabels, held_out_labels
from mlrepromutate.sanity_checks.label_history import LabelHistory, among
from mlrepromutate.sanity_checks.records import HeldLabels, LabelStep, Shuffle, Spot, Stack
from mlrepromutate.sanity_checks.simulation import last_simulating_step

_EARLY, _LATE = 0, 1

SuspectKind = Literal["learns", "adds rows", "hands on"]


@dataclass(frozen=True)
class Suspect:
    """A statement that may carry the labels of scored rows into training."""

    statement: Statement | None
    kind: SuspectKind
    # Takes away whatever it carries.
    shuffle: Shuffle
    # Whether it changes the features by itself, rather than being one step of a longer computation.
    stands_alone: bool
    runs_after_split: bool


@dataclass(frozen=True)
class ShufflePlan:
    early: tuple[Shuffle, ...]
    late: tuple[Shuffle, ...]
    # Those that only read labels come first, since a shuffle of what the others write hides them.
    suspects: tuple[Suspect, ...]
    # The lines whose scores are on held-out rows.
    scoring_stacks: frozenset[Stack]
    origin: Statement | None


def plan_shuffles(labels: LabelHistory, evaluations: list[Evaluation]) -> ShufflePlan | None:
    """None where no held-out labels can be followed back to a variable."""
    held_out = held_out_labels(labels, evaluations)
    roots = labels.roots(digest for one in held_out for digest in one.scored | one.trained)
    starts = {root: _start(labels, root, held_out) for root in sorted(roots) if labels.origins(root)}
    if not starts:
        return None
    late = [
        _shuffle(_LATE, one.split.spot, "before", among(one.split.reads, one.common))
        for one in held_out
        if one.split
    ]
    began = min(time for time, _ in starts.values())
    return ShufflePlan(
        early=tuple(shuffle for _, shuffles in starts.values() for shuffle in shuffles),
        late=tuple(dict.fromkeys(late)),
        suspects=tuple(_suspects(labels, held_out, began)),
        scoring_stacks=frozenset(one.stack for one in held_out),
        origin=labels.statement_of(
            min((labels.origins(root)[0] for root in starts), key=lambda step: step.end)
        ),
    )


def _start(labels: LabelHistory, root: int, held_out: list[HeldOutLabels]) -> tuple[int, list[Shuffle]]:
    """The early shuffle of one source of labels, and its time."""
    origins = labels.origins(root)
    splits = [one.split.began for one in held_out if one.split and root in one.common]
    simulation = last_simulating_step(labels, root, splits)
    if simulation and (statement := labels.statement_of(simulation)):
        # Where a loop makes the rows, the data is ready once the loop is done.
        loop, spot = statement.outside_loops(), simulation.spot
        if isinstance(loop.node, ast.For) and not _holds_a_split(loop, held_out):
            spot = (spot[0], loop.line - statement.skipped_lines, loop.node.col_offset)
        lengths = simulation.written_lengths
        copies = [
            one.digest
            for one in labels.vectors.values()
            if one.length in lengths and root in labels.lineage([one.digest])
        ]
        return simulation.end, [_shuffle(_EARLY, spot, "after", labels.holders(copies))]
    shuffles = []
    for step in origins:
        if among(step.reads, {root}):
            shuffles.append(_shuffle(_EARLY, step.spot, "before", among(step.reads, {root})))
        else:
            shuffles.append(_shuffle(_EARLY, step.spot, "after", among(step.writes, {root})))
    return origins[0].began, list(dict.fromkeys(shuffles))


def _holds_a_split(loop: Statement, held_out: list[HeldOutLabels]) -> bool:
    lines = range(loop.line, (loop.node.end_lineno or 0) + 1)
    return any(one.split and one.split.spot[1] in lines for one in held_out)


def _suspects(labels: LabelHistory, held_out: list[HeldOutLabels], start: int) -> list[Suspect]:
    found: dict[Spot, Suspect] = {}
    in_training = _inside_fits(labels, held_out)
    for step in sorted(labels.steps, key=lambda step: step.end):
        if (
            step.ended > start
            and step.spot not in found.keys() | in_training
            and not _splits_trains_or_scores(labels, step, held_out)
        ):
            suspects = (_as_suspect(labels, step, one, held_out, _LATE + 1 + len(found)) for one in held_out)
            if suspect := next(filter(None, suspects), None):
                found[step.spot] = suspect
    return sorted(found.values(), key=lambda suspect: suspect.kind != "learns")


def _inside_fits(labels: LabelHistory, held_out: list[HeldOutLabels]) -> set[Spot]:
    """The statements of the project's own `fit`. If that is given scored rows, `overlap` says so."""
    fits = {fit for one in held_out for fit in one.fits}
    spots: set[Spot] = set()
    for fit in fits:
        if call := labels.innermost_step(fit.stack[:1], fit.time, labels.vectors):
            spots |= {step.spot for step in labels.steps if fit.time < step.began < call.end}
    return spots


def _splits_trains_or_scores(labels: LabelHistory, step: LabelStep, held_out: list[HeldOutLabels]) -> bool:
    """The fit of a model that is not scored does not count: it may choose the features, or make them."""
    stacks = [split.stack for split in labels.splits]
    stacks += [stack for one in held_out for stack in (one.stack, *(fit.stack for fit in one.fits))]
    return any(map(step.is_on, stacks)) or bool(labels.roles_in(step) - {"transformer", "operator", "fit"})


def _as_suspect(
    labels: LabelHistory, step: LabelStep, one: HeldOutLabels, held_out: list[HeldOutLabels], number: int
) -> Suspect | None:
    is_before_split = one.split is not None and step.ended < one.split.began
    # After the split, a leak can be told from the training only where the fit is seen.
    is_before_last_score = bool(one.fits) and step.ended < one.time == max(other.time for other in held_out)
    reads = among(step.reads, one.common if is_before_split else one.scored)
    if not (reads and (is_before_split or is_before_last_score)):
        return None
    statement, has_a_fit = labels.statement_of(step), bool(labels.roles_in(step) - {"operator"})
    stands_alone = has_a_fit or _writes_a_column(statement)
    read_lengths = [labels.vectors[held.digest].length for held in reads]
    if not _hands_on_labels(labels, step.spot, held_out):
        shuffle = _shuffle(number, step.spot, "during", reads, read_lengths)
        last = max(other.end for other in labels.steps if other.spot == step.spot)
        runs_after_split = one.split is None or last > one.split.began
        return Suspect(statement, "learns", shuffle, stands_alone, runs_after_split)
    writes = among(step.writes, one.scored | one.trained)
    lengths = {labels.vectors[held.digest].length for held in writes}
    only_copies_labels = lengths == {max(read_lengths)} and not any(held.remoteness for held in writes)
    if not (writes and is_before_split) or (only_copies_labels and not has_a_fit):
        return None
    kind: SuspectKind = "adds rows" if max(lengths) > max(read_lengths) else "hands on"
    return Suspect(statement, kind, _shuffle(number, step.spot, "after", writes), stands_alone, False)


def _hands_on_labels(labels: LabelHistory, spot: Spot, held_out: list[HeldOutLabels]) -> bool:
    """Only the first executions of a statement are followed to the end, so any one of them counts."""
    on_their_way = {digest for one in held_out for digest in one.scored | one.trained}
    return any(among(step.writes, on_their_way) for step in labels.steps if step.spot == spot)


def _writes_a_column(statement: Statement | None) -> bool:
    node = statement.node if statement else None
    return isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript)


def _shuffle(
    number: int,
    spot: Spot,
    moment: Literal["before", "during", "after"],
    held: Iterable[HeldLabels],
    lengths: Iterable[int] = (),
) -> Shuffle:
    holders = tuple(dict.fromkeys((one.name, one.path) for one in held))
    return Shuffle(
        number=number, spot=spot, moment=moment, holders=holders, lengths=tuple(sorted(set(lengths)))
    )
