"""Finds the statement that picks the best of several scores. The runs show that one was picked."""

import ast
import re

from mlrepromutate.engine.statements import FUNCTIONS, Statement, name_of
from mlrepromutate.sanity_checks.observation import Observation
from mlrepromutate.sanity_checks.records import Stack

_CHOOSING = re.compile(
    r"(?:nan|arg|idx|a|nanarg)?(?:max|min)(?:imum)?|sorted|(?:arg)?sort\w*|nlargest|nsmallest"
)


def choosing_statement(seen: Observation, stack: Stack) -> Statement | None:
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
