"""Questions about the shape of indexed code, so that an operator need not know `ast`."""

import ast

from mlrepromutate.sources.python.nodes import Expression, Function, Scope, Site


def is_a_reference(value: Expression) -> bool:
    """`a`, `a.b` or `a[b]`."""
    return isinstance(value.node, ast.Name | ast.Attribute | ast.Subscript)


def is_subscripted(value: Expression) -> bool:
    return isinstance(value.node, ast.Subscript)


def is_arithmetic(value: Expression) -> bool:
    return isinstance(value.node, ast.BinOp)


def branches_of(value: Expression) -> list[Expression]:
    """`a` and `b` for `a if c else b`; otherwise none."""
    node = value.node
    return [value.at(node.body), value.at(node.orelse)] if isinstance(node, ast.IfExp) else []


def first_factor_of(value: Expression) -> Expression | None:
    """`a` for `a * b / c`."""
    node = value.node
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div | ast.FloorDiv):
        node = node.left
    return None if node is value.node else value.at(node)


def is_a_literal(value: Expression) -> bool:
    return isinstance(value.node, ast.Constant)


def is_zero_or_one(value: Expression) -> bool:
    return isinstance(value.node, ast.Constant) and value.node.value in (0, 1)


def is_a_loop(site: Site) -> bool:
    """A `for` statement, or a list comprehension."""
    return isinstance(site.statement, ast.For) or isinstance(site.scope.node, ast.ListComp)


def returns_self(method: Scope) -> bool:
    match method.node.body[-1] if isinstance(method.node, Function) else None:
        case ast.Return(value=ast.Name(id="self")):
            return True
    return False
