"""Chooses where to shuffle: as early as the labels exist, just before the split, and at each suspect."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from mlrepromutate.engine.statements import Statement
from mlrepromutate.sanity_checks.evaluations import Evaluation
from mlrepromutate.sanity_checks.held_out import HeldOutLabels, held_out_labels
from mlrepromutate.sanity_checks.label_history import TRAINING_ROLES, LabelHistory, among
from mlrepromutate.sanity_checks.records import HeldLabels, LabelStep, Shuffle, Spot, Stack

_EARLY, _LATE = 0, 1
# Calls that pool the labels of several rows. A simulation makes each row from its own label alone.
_POOLING_CALL = re.compile(r"group_?by|over|pivot_table|crosstab|bincount|arg(?:sort|partition)|corr\w*|cov")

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
    is_before_split: bool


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
        origin=labels.statement_of(min((labels.origins(root)[0] for root in starts), key=lambda step: step.end)),
    )


def _start(labels: LabelHistory, root: int, held_out: list[HeldOutLabels]) -> tuple[int, list[Shuffle]]:
    """The early shuffle of one source of labels, and its time."""
    origins = labels.origins(root)
    simulation = None if labels.is_loaded(root) else _last_simulating_step(labels, root, held_out)
    if simulation and (statement := labels.statement_of(simulation)):
        # Where a loop makes the rows, the data is ready once the loop is done.
        loop, spot = statement.outside_loops(), simulation.spot
        if isinstance(loop.node, ast.For) and not _holds_a_split(loop, held_out):
            spot = (spot[0], loop.line - statement.skipped_lines, loop.node.col_offset)
        copies = [one for one in labels.vectors if _is_a_copy(labels, one, root)]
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


def _is_a_copy(labels: LabelHistory, digest: int, root: int) -> bool:
    return root in labels.lineage([digest]) and labels.vectors[digest].length == labels.vectors[root].length


def _last_simulating_step(labels: LabelHistory, root: int, held_out: list[HeldOutLabels]) -> LabelStep | None:
    """A project that makes its labels up may go on to make the features from them. That is no leak."""
    length = labels.vectors[root].length
    splits = [one.split.began for one in held_out if one.split and root in one.common]
    last = None
    for step in sorted(labels.steps, key=lambda step: step.end):
        if not any(root in labels.lineage([held.digest]) for held in step.reads):
            continue
        calls = labels.calls_in(step)
        pools = any(map(_POOLING_CALL.fullmatch, calls)) and not labels.draws_in(step)
        changes_rows = any(labels.vectors[held.digest].length != length for held in step.writes)
        if pools or changes_rows or labels.roles_in(step) - {"operator"} or step.began in splits:
            break
        only_centres = "mean" in calls and _variables_in(labels.statement_of(step)) == 1
        if length in step.written_lengths and not only_centres:
            last = step
    return last


def _variables_in(statement: Statement | None) -> int:
    nodes = statement.expressions() if statement else ()
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    return len(names - {"np", "numpy", "torch"})


def _suspects(labels: LabelHistory, held_out: list[HeldOutLabels], start: int) -> list[Suspect]:
    found: dict[Spot, Suspect] = {}
    for step in sorted(labels.steps, key=lambda step: step.end):
        if step.ended > start and step.spot not in found:
            for suspect in _as_suspect(labels, step, held_out, number=_LATE + 1 + len(found)):
                found.setdefault(step.spot, suspect)
    return sorted(found.values(), key=lambda suspect: suspect.kind != "learns")


def _as_suspect(
    labels: LabelHistory, step: LabelStep, held_out: list[HeldOutLabels], number: int
) -> Iterator[Suspect]:
    roles, statement = labels.roles_in(step), labels.statement_of(step)
    splits = any(step.is_on(split.stack) for split in labels.splits)
    if splits or roles - {"transformer", "operator", "fit"} or any(step.is_on(one.stack) for one in held_out):
        return
    # Another model than those that are scored may serve to choose features, or to make them.
    if any(step.is_on(fit.stack) for one in held_out for fit in one.fits):
        return
    last_time = max(one.time for one in held_out)
    for one in held_out:
        is_before_split = one.split is not None and step.ended < one.split.began
        # After the split, a leak can be told from the training only where the fit is seen.
        if not (is_before_split or (one.trained and step.ended < one.time == last_time)):
            continue
seen = one.common if is_before_split else one.scored
        reads, writes = among(step.reads, seen), among(step.writes, one.scored | one.trained)
        if not reads:
            continue
        longest_read = max(labels.vectors[held.digest].length for held in reads)
        lengths = {labels.vectors[held.digest].length for held in writes}
        stands_alone = bool(roles - {"operator"}) or _writes_a_column(statement)
        if not writes and _hands_on_labels(labels, step.spot, held_out):
            continue
        if not writes:
            shuffle = _shuffle(
                number, step.spot, "during", reads, [labels.vectors[held.digest].length for held in reads]
            )
            yield Suspect(statement, "learns", shuffle, stands_alone, is_before_split)
        elif is_before_split and (
            lengths != {longest_read} or any(held.remoteness for held in writes) or roles
        ):
            kind: SuspectKind = "adds rows" if max(lengths) > longest_read else "hands on"
            yield Suspect(statement, kind, _shuffle(number, step.spot, "after", writes), stands_alone, True)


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


