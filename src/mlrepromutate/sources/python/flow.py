"""Follows a value back to the literals that it comes from."""

import ast
from collections.abc import Callable, Hashable, Iterable, Iterator

from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.declared_options import fallback
from mlrepromutate.sources.python.nodes import Binding, Call, Each, Expr, last_name

_CONVERSIONS = {"int", "float", "bool", "str", "list", "tuple", "array", "int32", "int64", "uint32", "uint64"}
_FIELDS = {"field", "Field", "ib", "attrib", "Option", "Argument"}


Step = Expr[ast.expr] | Each


class Flow:
    """Visits everything once, so a constant is found once however many places use it.

    Arithmetic is followed only with `is_base`, which knows by its name the term that matters.
    """

    def __init__(self, code: Code, is_base: Callable[[str], object] | None = None) -> None:
        self._code, self._is_base = code, is_base
        self._seen: set[Hashable] = set()

    def literals(self, start: Step, most_steps: int = 1_000_000) -> Iterator[Expr[ast.Constant]]:
        pending = [iter([start])]
        while pending and most_steps:
            if (step := next(pending[-1], None)) is None:
                pending.pop()
                continue
            most_steps -= 1
            is_each, expr = (True, step.of) if isinstance(step, Each) else (False, step)
            if not self._is_new((expr.node, is_each)):
                continue
            if isinstance(expr.node, ast.Constant):
                yield from [] if is_each else [expr.at(expr.node)]
            elif number := _negative_number(expr.node):
                yield from [] if is_each else [expr.at(number)]
            else:
                pending.append(iter(self._elements(expr) if is_each else self._sources(expr, False)))

    def _is_new(self, key: Hashable) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _elements(self, expr: Expr[ast.expr]) -> Iterable[Step]:
        if isinstance(expr.node, ast.List | ast.Tuple | ast.Set):
            return map(expr.at, expr.node.elts)
        if isinstance(expr.node, ast.BinOp):
            is_repeated = isinstance(expr.node.op, ast.Mult) and isinstance(
                expr.node.left, ast.List | ast.Tuple
            )
            return [Each(expr.at(expr.node.left))] if is_repeated else []
        return (Each(source) for source in self._sources(expr, True) if isinstance(source, Expr))

    def _sources(self, expr: Expr[ast.expr], is_each: bool) -> Iterable[Step]:
        match node := expr.node:
            case ast.Name() | ast.Attribute():
                return self._definitions(expr, is_each)
            case ast.Subscript(slice=ast.Constant(value=str(key))):
                return self._by_name(key, ("entry",), expr, is_each)
            case ast.Subscript(value=collection) if not is_each:
                return [Each(expr.at(collection))]
            case ast.IfExp():
                return [expr.at(node.body), expr.at(node.orelse)]
            case ast.BoolOp(op=ast.Or()):
                return map(expr.at, node.values)
            case ast.NamedExpr() | ast.Lambda():
                return [expr.at(node.value if isinstance(node, ast.NamedExpr) else node.body)]
            case ast.BinOp() if self._is_base:
                return map(expr.at, _base_term(node, self._is_base))
            case ast.Call():
                return filter(None, [_passed_through(Call(node, expr.site, last_name(node.func)), expr)])
        return []

    def _definitions(self, expr: Expr[ast.expr], is_each: bool) -> Iterator[Step]:
        bindings = self._code.names.bindings(expr)
        if any(
            binding.kind == "update" or binding.name in binding.site.scope.counters for binding in bindings
        ):
            return
        for binding in bindings:
            if self._is_new((binding, is_each)):
                yield from self._values(binding)
        if not bindings and isinstance(expr.node, ast.Attribute):
            yield from self._by_name(expr.node.attr, ("option", "field"), expr, is_each)

    def _values(self, binding: Binding) -> Iterator[Step]:
        if binding.value:
            yield Each(binding.value) if binding.kind == "element" else binding.value
        if binding.kind == "parameter":
            yield from self._code.arguments(binding)

    def _by_name(
        self, name: str, kinds: tuple[str, ...], use: Expr[ast.expr], is_each: bool
    ) -> Iterator[Step]:
        """For `args.k` and `cfg["k"]`: the `k` of the same file, or else of the only file that has one."""
        if self._is_new((name, kinds, use.document.path, is_each)):
            declared = self._code.declared(name, kinds)
            yield from declared.get(use.document.path) or (
                next(iter(declared.values())) if len(declared) == 1 else []
            )


def _negative_number(node: ast.expr) -> ast.Constant | None:
    """`-7` as one literal."""
    match node:
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number) | float(number))):
            return ast.copy_location(ast.Constant(-number), node)
    return None


def _passed_through(call: Call, whole: Expr[ast.expr]) -> Expr[ast.expr] | None:
    """The argument that `int(x)`, `cfg.get("k", x)` or `field(default=x)` stands for."""
    if named := fallback(call):
        return named.value
    argument = None
    if call.label in _FIELDS:
        argument = call.argument("default", "default_factory", position=0)
    elif call.label in _CONVERSIONS:
        argument = call.argument(position=0)
    return argument and whole.at(argument.node)


def _base_term(node: ast.BinOp, is_base: Callable[[str], object]) -> list[ast.expr]:
    """`7` in `7 + rank`, and `seed` in `1000 * seed + 1`."""
    terms: list[tuple[ast.expr, bool]] = []
    pending: list[tuple[ast.expr, bool]] = [(node, False)]
    while pending:
        term, is_factor = pending.pop()
        if not isinstance(term, ast.BinOp):
            terms.append((term, is_factor))
        elif isinstance(term.op, ast.Add | ast.Mult | ast.BitXor):
            is_factor = is_factor or isinstance(term.op, ast.Mult)
            pending += [(term.right, is_factor), (term.left, is_factor)]
        elif isinstance(term.op, ast.Sub | ast.Mod | ast.BitAnd):
            pending.append((term.left, is_factor))

    def rank(term: ast.expr, is_factor: bool) -> tuple[bool, ...]:
        is_named = any(is_base(last_name(part) or _key(part)) for part in ast.walk(term))
        return (
            is_named,
            last_name(term).isupper(),
            not is_factor and isinstance(term, ast.Constant),
            isinstance(term, ast.Constant),
        )

    return [max(terms, key=lambda term: rank(*term))[0]] if terms else []


def _key(node: ast.AST) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
