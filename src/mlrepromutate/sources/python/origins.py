"""Where a value comes from, for questions that are not about one literal."""

import ast
import re
import sys
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.nodes import Call, Each, Expr, Expression, Function, Site, last_name

_MOST_STEPS = 20
_KEEPING_ELEMENTS = {"list", "set", "tuple", "filter", "map", "chain", "next"}
_CHOOSING_ROWS = {"Subset", "sample", "shuffle", "dropna", "drop_duplicates", "reset_index", "head", "copy"}
_ROW_INDEX = re.compile("idx|indices|index|mask|perm|order|rows")
_GIVING_THE_RECEIVER = {"fit", "partial_fit", "set_params", "set_output", "to", "items", "values", "get"}
_GIVING_THE_ARGUMENTS = {"clone", "deepcopy", "zip", "enumerate", "reversed", "list"}
_ROUNDING = {"int", "round", "floor", "ceil", "min", "max"}


class Share(NamedTuple):
    """The `0.9` of `int(n * 0.9)`, or the `10` of `n // 10`."""

    value: Expression
    is_divisor: bool


def assigned_values(code: Code, expr: Expression) -> list[Expression]:
    """What a name was last assigned; several where branches differ."""
    return [b.value for b in code.names.bindings(expr) if b.kind == "value" and b.value]


def calls_behind(code: Code, expr: Expression) -> Iterator[Call]:
    """The calls that went into a value: through names, the receivers of methods, arguments and lists."""
    origins = [expr]
    for origin in origins:  # Grows while it is read.
        if call := origin.as_call:
            yield call
            sources = [*filter(None, [call.receiver]), *call.arguments]
        else:
            sources = assigned_values(code, origin) or origin.parts
        origins += sources[: 5 * _MOST_STEPS - len(origins)]


def collections_behind(code: Code, collection: Expression) -> list[Expression]:
    """The collection, and those whose elements it is made from."""
    origins = [collection]
    for origin in origins:  # Grows while it is read.
        origins += _made_from(code, origin)[: _MOST_STEPS - len(origins)]
    return origins


def _made_from(code: Code, collection: Expression) -> list[Expression]:
    match node := collection.node:
        case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
            return [collection.at(loop.iter) for loop in node.generators]
        case ast.Call(func=function) if last_name(function) in _KEEPING_ELEMENTS:
            return [*map(collection.at, node.args)]
        case ast.BinOp(op=ast.Add()):
            return collection.parts
        case ast.List():
            return [collection.at(part.value) for part in node.elts if isinstance(part, ast.Starred)]
    sites = [binding.site for binding in code.names.bindings(collection) if binding.kind == "value"]
    # `for root, folders, files in os.walk(top)` gives its names no value of their own.
    loops = [Expr(site.statement.iter, site) for site in sites if isinstance(site.statement, ast.For)]
    return loops + assigned_values(code, collection)


def unpacked_names(code: Code, name: Expression) -> list[str]:
    """For the `b` of `a, b = f()` or of `for a, b in pairs`: "a" and "b"."""
    bindings = code.names.bindings(name) if name.name else []
    if len(bindings) != 1:
        return []
    match bindings[0].site.statement:
        case ast.Assign(targets=[ast.Tuple(elts=targets) | ast.List(elts=targets)]):
            pass
        case ast.For(target=ast.Tuple(elts=targets)):
            pass
        case _:
            return []
    names = [last_name(target) for target in targets]
    return names if bindings[0].name in names else []


def unpacked_from(code: Code, name: Expression) -> tuple[Call, int] | None:
    """For the `b` of `a, b = f()`: the call, and 1."""
    if not (names := unpacked_names(code, name)):
        return None
    [binding] = code.names.bindings(name)
    statement = binding.site.statement
    call = Expr(statement.value, binding.site).as_call if isinstance(statement, ast.Assign) else None
    return (call, names.index(binding.name)) if call else None


def holder_of(expr: Expression) -> Expression:
    """`scalers` for `scalers[column]`."""
    while isinstance(expr.node, ast.Subscript):
        expr = expr.at(expr.node.value)
    return expr


def objects_behind(code: Code, expr: Expression) -> list[Expression]:
    """All that stands for the same object or for a collection with it, back to the call that made it."""
    origins, seen = [expr], {expr.node}
    for origin in origins:  # Grows while it is read.
        for source in _same_objects(code, origin):
            if source.node not in seen and len(origins) < 3 * _MOST_STEPS:
                seen.add(source.node)
                origins.append(source)
    return origins


def _same_objects(code: Code, expr: Expression) -> Iterator[Expression]:
    match node := expr.node:
        case ast.Subscript():
            yield holder_of(expr)
        case ast.Dict(values=parts) | ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.BoolOp(values=parts):
            yield from map(expr.at, parts)
        case ast.IfExp():
            yield from map(expr.at, [node.body, node.orelse])
        case ast.ListComp(elt=element) | ast.DictComp(value=element):
            yield expr.at(element)
        case ast.Call(func=ast.Attribute(value=receiver, attr=method)) if method in _GIVING_THE_RECEIVER:
            yield expr.at(receiver)
        case ast.Call(func=function, args=arguments) if last_name(function) in _GIVING_THE_ARGUMENTS:
            yield from map(expr.at, arguments)
        case ast.Call(func=function):
            yield from _returned_by(code, expr.at(function))
        case ast.Name() | ast.Attribute():
            yield from code.stored_in(expr)
            for binding in code.names.bindings(expr):
                if binding.value:
                    yield binding.value
                elif isinstance(binding.site.statement, ast.For):
                    yield Expr(binding.site.statement.iter, binding.site)
                if binding.kind == "parameter" and binding.name not in ("self", "cls"):
                    given = islice(code.arguments(binding), _MOST_STEPS)
                    yield from (one.of if isinstance(one, Each) else one for one in given)


def _returned_by(code: Code, function: Expression) -> Iterator[Expression]:
    for binding in code.names.bindings(function):
        if binding.defined and isinstance(binding.defined.node, Function):
            for node in ast.walk(binding.defined.node):
                if isinstance(node, ast.Return) and node.value:
                    at_the_end = Site(binding.site.document, binding.defined, node, sys.maxsize, None)
                    yield Expr(node.value, at_the_end)


def means_the_same_at(code: Code, expr: Expression, place: Expression) -> bool:
    """Whether the expression could be written at another place, and give the same value there."""
    for node in ast.walk(expr.node):
        if isinstance(node, ast.Name):
            _, there = code.meanings_of_name(node.id, place)
            if there != code.names.bindings(expr.at(node)):
                return False
    return expr.document.path == place.document.path


def is_changed_in_place(code: Code, name: Expression) -> bool:
    """Whether `name[key] = ...`, `append` or `inplace=True` stands between its assignment and this use."""
    bindings = code.names.bindings(name)
    if not (bindings and isinstance(name.node, ast.Name)):
        return False
    first, last = bindings[-1].site, name.site
    changes = [value.site for value in code.stored_in(name)]
    for switch in code.declared("inplace", ("keyword",)).get(name.document.path, []):
        if switch.is_constant(True) and switch.at(switch.site.statement).text.startswith(f"{name.name}."):
            changes.append(switch.site)
    return any(site.scope is first.scope and first.order < site.order < last.order for site in changes)


def is_one_term(expr: Expression) -> bool:
    """Whether it can stand wherever a name can, without brackets."""
    return isinstance(expr.node, ast.Name | ast.Attribute | ast.Subscript | ast.Call)


def times_reworked(code: Code, name: str, place: Expression) -> int:
    """How often the name has been assigned from itself by then, as in `X = scale(X)`.

    Choosing among its rows does not count.
    """
    count = 0
    for _ in range(_MOST_STEPS):
        bindings = code.meanings_of_name(name, place)[1]
        latest = bindings[0].value if bindings and bindings[0].kind == "value" else None
        if latest is None or not any(_is_variable(node, name) for node in ast.walk(latest.node)):
            break
        count += not _chooses_rows(latest.node)
        place = latest
    return count


def _chooses_rows(node: ast.expr) -> bool:
    match node:
        case ast.Subscript(value=ast.Name(), slice=ast.Slice() | ast.Compare()):
            return True
        case ast.Subscript(value=ast.Name(), slice=ast.Name(id=index)):
            return bool(_ROW_INDEX.search(index))
        case ast.Call(func=ast.Attribute(value=ast.Call() as earlier) as method):
            return method.attr in _CHOOSING_ROWS and _chooses_rows(earlier)
        case ast.Call(func=function):
            return last_name(function) in _CHOOSING_ROWS
    return False


def _is_variable(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def shares_in(code: Code, size: Expression) -> Iterator[Share]:
    """The factors and divisors with which a number of rows is computed."""
    terms = [size]
    for term in terms:  # Grows while it is read.
        match term.node:
            case ast.BinOp(op=ast.Mult()):
                yield from (Share(factor, is_divisor=False) for factor in term.parts)
                inner = term.parts
            case ast.BinOp(op=ast.FloorDiv() | ast.Div(), left=left, right=right):
                # In `n * 4 // 5` a larger divisor still gives a smaller share.
                yield Share(term.at(right), is_divisor=True)
                inner = [term.at(left)]
            case ast.BinOp(op=ast.Add() | ast.Sub()) | ast.UnaryOp():
                inner = term.parts
            case ast.Call(func=function, args=arguments) if last_name(function) in _ROUNDING:
                inner = [*map(term.at, arguments)]
            case _:
                inner = assigned_values(code, term)
        terms += inner[: _MOST_STEPS - len(terms)]


def elements_of(code: Code, collection: Expression) -> list[Expression]:
    """Of a list or tuple that is written out, here or where its name was assigned."""
    for written in [collection, *assigned_values(code, collection)]:
        if isinstance(written.node, ast.List | ast.Tuple):
            return written.parts
    return []


def options_behind(code: Code, options: Expression) -> dict[str, Expression]:
    """The entries that are written out for a dict: here, or in what it is made from."""
    entries: dict[str, Expression] = {}
    origins = [options]
    for origin in origins:  # Grows while it is read.
        match origin.node:
            case ast.Dict(keys=keys, values=values):
                pairs = [
                    (key.value if isinstance(key, ast.Constant) else None, value)
                    for key, value in zip(keys, values, strict=True)
                ]
            case ast.Call(func=ast.Name(id="dict"), args=arguments, keywords=keywords):
                pairs = [(keyword.arg, keyword.value) for keyword in keywords]
                pairs += [(None, argument) for argument in arguments]
            case _:
                pairs = []
        sources = assigned_values(code, origin)
        for key, value in pairs:
            if isinstance(key, str):
                entries.setdefault(key, origin.at(value))
            else:
                sources.append(origin.at(value))
        origins += sources[: _MOST_STEPS - len(origins)]
    return entries
