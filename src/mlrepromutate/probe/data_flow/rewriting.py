"""Adds calls around the project's statements, and around the operators with which it scores by hand."""

from __future__ import annotations

import ast
import builtins
import operator
import sys
from contextlib import suppress
from functools import lru_cache, wraps
from typing import Any, Collection, Iterable, NamedTuple, Tuple

from ..compiling import OwnCode
from .vectors import length_of

HOOKS = "_mlrepromutate_data"
# The name of a file or cell, and the line and the column at which a statement starts.
Spot = Tuple[str, int, int]

_OPERATORS = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Sub": operator.sub,
    "eq": lambda one, other: one.eq(other),
    "zip": zip,
}


class HookedStatement(NamedTuple):
    """What is known of a statement before it runs."""

    spot: Spot
    last_line: int
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    # Its strings, small numbers and attributes, any of which may name a column.
    words: tuple[Any, ...]


@lru_cache(maxsize=None)
def site_of(key: str) -> HookedStatement:
    """The code carries the site itself, since it may be pickled and run in another process."""
    return HookedStatement(*ast.literal_eval(key))


def variables(frame: Any, names: Iterable[str]) -> dict[str, Any]:
    own, shared = frame.f_locals, frame.f_globals
    return {
        name: own[name] if name in own else shared[name] for name in names if name in own or name in shared
    }


class Hooks:
    """What the added code calls. Watching must never be why the program fails."""

    def __init__(self, listener: Any, calls: Any) -> None:
        self._listener, self.calls = listener, calls
        # The keys of the statements that have been seen often enough.
        self.done: set[str] = set()

    def before(self, key: str) -> None:
        if "numpy" in sys.modules:
            with suppress(Exception):
                self._listener.before(site_of(key), sys._getframe(1))
        else:
            self.done.add(key)

    def after(self, key: str) -> None:
        self._end(key, None)

    def returned(self, key: str, value: Any) -> Any:
        if key not in self.done:
            self._end(key, value)
        return value

    def _end(self, key: str, returned: Any) -> None:
        with suppress(Exception):
            if "numpy" in sys.modules and self._listener.after(site_of(key), sys._getframe(2), returned):
                self.done.add(key)

    def pair(self, name: str, one: Any, other: Any) -> Any:
        result = _OPERATORS[name](one, other)  # type: ignore[operator]
        if type(one) not in (int, float, str):
            with suppress(Exception):
                if length_of(one):
                    self.calls.on_operator(name, one, other, result, sys._getframe(1))
        return result

    def over_rows(self, names: str, rows: Any) -> Any:
        with suppress(Exception):
            frame = sys._getframe(1)
            self.calls.on_operator("zip", *variables(frame, names.split()).values(), None, frame)
        return rows

    def batch_size(self, key: str, size: Any) -> Any:
        return self.calls.batches.in_code(key, size, sys._getframe(1))

    @staticmethod
    def model_method(method: Any) -> Any:
        role = "fit" if "fit" in method.__name__ else "predict"

        @wraps(method)
        def watched(*arguments: Any, **named: Any) -> Any:
            return getattr(builtins, HOOKS).calls.on_own_method(role, method, arguments, named)

        return watched


def add_hooks(tree: Any, path: str, name: str, only: Collection[Spot] | None, with_operators: bool) -> None:
    """`only` names the statements that get calls, where not all do."""
    _StatementHooks(path, name, only).visit(tree)
    if with_operators:
        _OperatorHooks(path).visit(tree)


def _hook(name: str) -> ast.expr:
    return ast.Attribute(ast.Name(HOOKS, ast.Load()), name, ast.Load())


def hook_call(name: str, constant: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(_hook(name), [ast.Constant(constant), *arguments], [])


class _StatementHooks(OwnCode):
    def __init__(self, path: str, name: str, only: Collection[Spot] | None) -> None:
        super().__init__(path)
        self._name, self._only = name, only

    def visit_Assign(self, node: Any) -> Any:
        key = self._key(node, node)
        return self._between_calls(node, key) if key else node

    visit_AnnAssign = visit_AugAssign = visit_Expr = visit_Assign

    def visit_For(self, node: Any) -> Any:
        key = self._key(node, node.iter)
        self.generic_visit(node)
        return self._between_calls(node, key) if key else node

    def visit_Return(self, node: Any) -> Any:
        key = self._key(node, node)
        if not key:
            return node
        node.value = ast.copy_location(hook_call("returned", key, node.value), node.value)
        return [self._unless_done("before", key, node), node]

    def enter_function(self, node: Any) -> None:
        parameters = [one.arg for one in node.args.args]
        is_fit = node.name in ("fit", "partial_fit") and len(parameters) >= 3
        is_predict = node.name.startswith(("predict", "decision_function")) and len(parameters) >= 2
        if (is_fit or is_predict) and parameters[0] == "self" and isinstance(node, ast.FunctionDef):
            node.decorator_list.append(ast.copy_location(_hook("model_method"), node))

    def _between_calls(self, node: Any, key: str) -> list[ast.stmt]:
        return [self._unless_done("before", key, node), node, self._unless_done("after", key, node)]

    def _unless_done(self, hook: str, key: str, node: Any) -> ast.stmt:
        is_due = ast.Compare(ast.Constant(key), [ast.NotIn()], [_hook("done")])
        return ast.copy_location(ast.If(is_due, [ast.Expr(hook_call(hook, key))], []), node)

    def _key(self, statement: Any, head: Any) -> str | None:
        """None for a statement that gets no calls. Of a loop, `head` is what it runs over."""
        spot = (self._name, statement.lineno, statement.col_offset)
        reads: list[str] = []
        words: list[Any] = []
        for node in ast.walk(head):
            if isinstance(node, ast.Name):
                if isinstance(node.ctx, ast.Load) or isinstance(statement, ast.AugAssign):
                    reads.append(node.id)
            elif isinstance(node, ast.Attribute):
                words.append(node.attr)
            elif isinstance(node, ast.Constant) and type(node.value) in (str, int):
                words.append(node.value)
        if not reads or (self._only is not None and spot not in self._only):
            return None
        writes = filter(None, map(_changed_name, ast.walk(statement)))
        words = [word for word in words if len(str(word)) < 80]
        unique = (tuple(dict.fromkeys(names)) for names in (reads, writes, words))
        return ascii((spot, statement.end_lineno, *unique))


def _changed_name(node: Any) -> str | None:
    """The variable that a target such as `table["rate"]`, or a call such as `rows.append`, changes."""
    is_growing = isinstance(node, ast.Attribute) and node.attr in ("append", "extend", "insert")
    if not (is_growing or isinstance(getattr(node, "ctx", None), ast.Store)):
        return None
    while isinstance(node, (ast.Attribute, ast.Subscript)):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


class _OperatorHooks(OwnCode):
    """For metrics such as `(predicted == labels).mean()`, or a count over `zip(predicted, labels)`."""

    def visit_Compare(self, node: Any) -> Any:
        self.generic_visit(node)
        if len(node.ops) == 1 and isinstance(node.ops[0], (ast.Eq, ast.NotEq)):
            return self._paired(node, type(node.ops[0]).__name__, node.left, node.comparators[0])
        return node

    def visit_BinOp(self, node: Any) -> Any:
        self.generic_visit(node)
        return self._paired(node, "Sub", node.left, node.right) if isinstance(node.op, ast.Sub) else node

    def visit_Call(self, node: Any) -> Any:
        self.generic_visit(node)
        if getattr(node.func, "attr", "") == "eq" and len(node.args) == 1 and not node.keywords:
            return self._paired(node, "eq", node.func.value, node.args[0])
        return node

    def visit_For(self, node: Any) -> Any:
        loop = node.generators[0] if hasattr(node, "generators") else node
        comparisons = [one for one in ast.walk(node) if _sides_of(one)]
        indexed = next(filter(None, (_indexed_names(one, loop.target) for one in comparisons)), None)
        is_zip = isinstance(loop.iter, ast.Call) and getattr(loop.iter.func, "id", "") == "zip"
        changed = set(map(_changed_name, ast.walk(node)))
        self.generic_visit(node)
        if comparisons and is_zip and len(loop.iter.args) == 2 and not loop.iter.keywords:
            loop.iter = self._paired(loop.iter, "zip", *loop.iter.args)
        elif indexed and changed.isdisjoint(indexed):
            loop.iter = ast.copy_location(hook_call("over_rows", " ".join(indexed), loop.iter), loop.iter)
        return node

    visit_ListComp = visit_GeneratorExp = visit_For

    def _paired(self, node: Any, name: str, one: Any, other: Any) -> Any:
        if any(isinstance(side, (ast.Constant, ast.Starred)) for side in (one, other)):
            return node
        return ast.copy_location(hook_call("pair", name, one, other), node)


def _sides_of(node: Any) -> tuple[Any, ...]:
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.Eq, ast.NotEq)):
        return node.left, node.comparators[0]
    return (node.left, node.right) if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub) else ()


def _indexed_names(comparison: Any, index: Any) -> list[str] | None:
    """The two variables in `predicted[row] == labels[row]`."""
    names = [
        node.value.id
        for side in _sides_of(comparison)
        for node in ast.walk(side)
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name)
        # Python 3.8 wraps the index in a node of its own.
        if getattr(getattr(node.slice, "value", node.slice), "id", None) == getattr(index, "id", "")
    ]
    return names if len(set(names)) == len(names) == 2 else None
