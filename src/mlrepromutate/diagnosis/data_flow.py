"""Which statements can have led to a result, going by the names that they define and use."""

import ast
import re
from collections.abc import Sequence

from mlrepromutate.engine.statements import FUNCTIONS, Statement, name_of


def leading_to(labels: set[str], statements: Sequence[Statement]) -> set[ast.stmt]:
    """The statements from which, going by names alone, a value can flow into a line that mentions a label."""
    mention = re.compile("|".join(map(re.escape, labels)))
    relevant = {one.node for one in statements if any(mention.search(text) for text in _texts_in(one))}
    links = {one.node: (defined_by(one), used_by(one)) for one in statements}
    while True:
        needed = set().union(*(links[node][1] for node in relevant))
        further = {node for node, (defined, _) in links.items() if defined & needed} - relevant
        if not further:
            return relevant
        relevant |= further


def _texts_in(statement: Statement) -> list[str]:
    return [
        node.value
        for node in statement.expressions()
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]


def used_by(statement: Statement) -> set[str]:
    used = {
        name_of(node) for node in statement.expressions() if isinstance(getattr(node, "ctx", None), ast.Load)
    }
    return used - {"", "self"}


def defined_by(statement: Statement) -> set[str]:
    node, names = statement.node, set[str]()
    for part in statement.expressions():
        if isinstance(getattr(part, "ctx", None), ast.Store):
            names.add(name_of(part.value if isinstance(part, ast.Subscript) else part))
    if isinstance(node, ast.Return):
        names.update(outer.name for outer in statement.nesting if isinstance(outer, FUNCTIONS))
    elif (
        isinstance(node, ast.Expr)
        and isinstance(node.value, ast.Call)
        and isinstance(node.value.func, ast.Attribute)
    ):
        # A method may change its object, as `append` and `fit` do.
        names.add(name_of(node.value.func.value))
    elif isinstance(node, ast.If | ast.While):
        inner = (one for one in ast.walk(node) if isinstance(getattr(one, "ctx", None), ast.Store))
        names.update(map(name_of, inner))
    return names - {"", "self"}
