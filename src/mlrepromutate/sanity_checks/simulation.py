"""A project that makes its labels up may go on to make the features from them. That is no leak."""

import ast
import re
from collections.abc import Collection

from mlrepromutate.engine.statements import Statement, name_of
from mlrepromutate.sanity_checks.label_history import DRAWING_CALL, LabelHistory, among
from mlrepromutate.sanity_checks.records import LabelStep

# Calls that pool the labels of several rows. A simulation makes each row from its own label alone.
_POOLING_CALL = re.compile(r"group_?by|over|pivot_table|crosstab|bincount|arg(?:sort|partition)|corr\w*|cov")
_ROW_BY_ROW_CALLS = ("outer", "take", "one_hot", "where", "map", "apply")


def last_simulating_step(labels: LabelHistory, root: int, splits: Collection[int]) -> LabelStep | None:
    """The last step that makes rows from these labels, before any learns from them or splits them.

    `splits` holds the times at which splits began.
    """
    is_loaded = labels.is_loaded(root)
    if is_loaded and not any(call.startswith("make_") for call in labels.calls_in(labels.origins(root)[0])):
        return None
    kin = {digest for digest in labels.vectors if root in labels.lineage([digest])}
    last, has_other_rows = None, False
    for step in sorted(labels.steps, key=lambda step: step.end):
        reads, statement = among(step.reads, kin), labels.statement_of(step)
        if not (reads and statement):
            continue
        calls = labels.calls_in(step)
        pools = any(map(_POOLING_CALL.fullmatch, calls)) and not any(map(DRAWING_CALL.fullmatch, calls))
        if pools or labels.roles_in(step) - {"operator"} or step.began in splits:
            break
        lengths = {labels.vectors[held.digest].length for held in (*reads, *step.writes)}
        has_other_rows |= len(lengths) > 1
        only_centres = "mean" in calls and _variables_in(statement) == 1
        # Once rows were added or dropped, a step that only passes them on must not hide that.
        may_simulate = not has_other_rows or _computes_with(statement, {held.name for held in reads})
        # A library's made-up data has its features already. They may be shifted, but a new one is a leak.
        if is_loaded and not isinstance(statement.node, ast.AugAssign):
            continue
        if may_simulate and not only_centres and not lengths.isdisjoint(step.written_lengths):
            last = step
    return last


def _variables_in(statement: Statement) -> int:
    nodes = statement.expressions()
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    return len(names - {"np", "numpy", "torch"})


def _computes_with(statement: Statement, names: set[str]) -> bool:
    """As in `noise + y`, `centres[y]`, `rng.normal(y)` or a loop over the labels."""
    if isinstance(statement.node, ast.AugAssign | ast.For):
        return True
    operands: list[ast.AST] = []
    for node in statement.expressions():
        if isinstance(node, ast.BinOp | ast.ListComp):
            operands.append(node)
        elif isinstance(node, ast.Subscript) and (
            isinstance(node.ctx, ast.Store) or name_of(node.value) not in names
        ):
            is_mask_of_rows = isinstance(node.slice, ast.Compare) and isinstance(node.ctx, ast.Load)
            operands += [] if is_mask_of_rows else [node.slice]
        elif isinstance(node, ast.Call):
            called = name_of(node.func)
            operands += [node] if called in _ROW_BY_ROW_CALLS or DRAWING_CALL.fullmatch(called) else []
    return any(name_of(node) in names for operand in operands for node in ast.walk(operand))
