"""Chooses where to shuffle: as early as the labels exist, just before the split, and at each suspect."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from mlrepromutate.engine.statements import Statement
from mlrepromutate.sanity_checks.evaluations import Evaluation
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


@dataclass(frozen=True)
class _HeldOut:
    """Labels that were scored, and where their way parts from that of the labels that were trained on."""

    stack: Stack
    time: int
    scored: set[int]
    trained: set[int]
    common: set[int]
    split: LabelStep | None


def plan_shuffles(labels: LabelHistory, evaluations: list[Evaluation]) -> ShufflePlan | None:
    """None where no held-out labels can be followed back to a variable."""
    every = [one for one in _held_out_labels(labels, evaluations) if _can_be_followed(labels, one)]
    # Rows that are split off the training rows only serve to choose a model.
    held_out = [
        one
        for one in every
        if not any(other.common and one.common & (other.trained - other.scored) for other in every)
    ]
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
        origin=labels.statement_of(min((labels.origins(root)[0] for root in starts), key=_end)),
    )


def _held_out_labels(labels: LabelHistory, evaluations: list[Evaluation]) -> list[_HeldOut]:
    fits = [use for use in labels.uses if use.role in TRAINING_ROLES]

    def fitted_before(time: int) -> list[int]:
        return [use.digest for use in fits if use.time < time]

    found = {}
    for evaluation in evaluations:
        score = evaluation.first
        if score.labels and not evaluation.is_on_trained_rows:
            own = score.overlap and score.overlap.trained_labels
            key = (score.stack, score.labels, own)
            if key not in found:
                trained = [own] if own else fitted_before(score.time)
                found[key] = _held_out(labels, score.stack, score.time, score.labels, trained)
    held_out = list(found.values())
    for use in labels.uses:
        if use.role == "evaluation":
            held_out.append(_held_out(labels, use.stack, use.time, use.digest, fitted_before(use.time)))
        elif use.role in ("cross-validation", "search"):
            held_out.append(_held_out(labels, use.stack, use.time, use.digest, [use.digest]))
    if not any(_can_be_followed(labels, one) for one in held_out):
        end = max((_end(step) for step in labels.steps), default=0)
        held_out = [_held_out(labels, (), end, digest, []) for digest in labels.named[:1]]
    return held_out


def _held_out(labels: LabelHistory, stack: Stack, time: int, digest: int, fitted: list[int]) -> _HeldOut:
    scored, trained = labels.lineage([digest]), labels.lineage(fitted)
    common = scored & trained if trained else _before_any_split(labels, digest)
    last_common = common - {parent for one in common for parent in labels.parents(one)}
    kin = scored | trained if trained else labels.vectors.keys()
    branches = [labels.vectors[one] for one in kin - common if labels.parents(one) & last_common]
    steps = [step for step in labels.steps if any(step.began == one.made_in for one in branches)]
    calls = [(split.stack, split.time) for split in labels.splits]
    calls += [
        (use.stack, use.time) for use in labels.uses if use.role in TRAINING_ROLES and use.digest in fitted
    ]
    steps += filter(None, (labels.innermost_step(*call, last_common) for call in calls))
    if not trained:
        steps += [step for step in labels.steps if _picks_rows(labels, step, last_common)]
    return _HeldOut(stack, time, scored, trained, common, min(steps, key=_start_time, default=None))


def _before_any_split(labels: LabelHistory, digest: int) -> set[int]:
    """For a model whose training is not seen: the labels of all rows."""
    length = labels.vectors[digest].length
    longer = {one for one in labels.lineage([digest]) if labels.vectors[one].length > length}
    later = (one for one in labels.vectors.values() if digest in labels.lineage([one.digest]))
    return longer or labels.lineage(one.digest for one in later if one.length >= length)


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


def _can_be_followed(labels: LabelHistory, one: _HeldOut) -> bool:
    """Labels that never were together with the trained ones must have been loaded apart from them."""
    if one.common:
        return one.split is not None
    roots = labels.roots(one.scored)
    return bool(one.trained) and all(
        labels.origins(root) and (labels.is_loaded(root) or not labels.vectors[root].has_inputs)
        for root in roots
    )


def _start(labels: LabelHistory, root: int, held_out: list[_HeldOut]) -> tuple[int, list[Shuffle]]:
    """The early shuffle of one source of labels, and its time."""
    origins = labels.origins(root)
    simulation = None if labels.is_loaded(root) else _last_simulating_step(labels, root, held_out)
    if simulation and (statement := labels.statement_of(simulation)):
        # Where a loop makes the rows, the data is ready once the loop is done.
        loop, spot = statement.outside_loops(), simulation.spot
        if isinstance(loop.node, ast.For) and not _holds_a_split(loop, held_out):
            spot = (spot[0], loop.line - statement.skipped_lines, loop.node.col_offset)
        copies = [one for one in labels.vectors if _is_a_copy(labels, one, root)]
        return _end(simulation), [_shuffle(_EARLY, spot, "after", labels.holders(copies))]
    shuffles = []
    for step in origins:
        if among(step.reads, {root}):
            shuffles.append(_shuffle(_EARLY, step.spot, "before", among(step.reads, {root})))
        else:
            shuffles.append(_shuffle(_EARLY, step.spot, "after", among(step.writes, {root})))
    return origins[0].began, list(dict.fromkeys(shuffles))


def _holds_a_split(loop: Statement, held_out: list[_HeldOut]) -> bool:
    lines = range(loop.line, (loop.node.end_lineno or 0) + 1)
    return any(one.split and one.split.spot[1] in lines for one in held_out)


def _is_a_copy(labels: LabelHistory, digest: int, root: int) -> bool:
    return root in labels.lineage([digest]) and labels.vectors[digest].length == labels.vectors[root].length


def _last_simulating_step(labels: LabelHistory, root: int, held_out: list[_HeldOut]) -> LabelStep | None:
    """A project that makes its labels up may go on to make the features from them. That is no leak."""
    length = labels.vectors[root].length
    splits = [one.split.began for one in held_out if one.split and root in one.common]
    last = None
    for step in sorted(labels.steps, key=_end):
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


def _suspects(labels: LabelHistory, held_out: list[_HeldOut], start: int) -> list[Suspect]:
    found: dict[Spot, Suspect] = {}
    for step in sorted(labels.steps, key=_end):
        if step.ended > start and step.spot not in found:
            for suspect in _as_suspect(labels, step, held_out, number=_LATE + 1 + len(found)):
                found.setdefault(step.spot, suspect)
    return sorted(found.values(), key=lambda suspect: suspect.kind != "learns")


def _as_suspect(
    labels: LabelHistory, step: LabelStep, held_out: list[_HeldOut], number: int
) -> Iterator[Suspect]:
    roles, statement = labels.roles_in(step), labels.statement_of(step)
    splits = any(step.is_behind(split.stack, split.time) for split in labels.splits)
    if (
        splits
        or roles - {"transformer", "operator"}
        or any(step.is_behind(one.stack, one.time) for one in held_out)
    ):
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
        stands_alone = "transformer" in roles or _writes_a_column(statement)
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


def _end(step: LabelStep) -> int:
    return step.ended or 2**62


def _start_time(step: LabelStep) -> int:
    return step.began
