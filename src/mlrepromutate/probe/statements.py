"""Logs a digest of what the project's statements produce, and which of them draw from a global generator.

It logs the first three executions of each statement, and then ever fewer.
"""

from __future__ import annotations

import ast
import builtins
import sys
import zlib
from functools import partial
from itertools import chain, repeat
from operator import itemgetter
from typing import Any, Callable

from .compiling import OwnCode, rewrite
from .context import Context
from .digests import digest
from .draws import DrawWatcher
from .dropout import compiling_test, watch_dropout
from .places import Places

_DUE = "_mlrepromutate_due"
_ENTRY = "entry"


def install(context: Context, settings: dict[str, Any]) -> None:
    project = Places(context)
    schedules = _Schedules(project, DrawWatcher(project, settings))

    def change(tree: Any, path: str) -> None:
        ast.fix_missing_locations(_Tracer(str(project.name_of(path)), path).visit(tree))

    def spare_the_compiler(_dynamo: Any) -> None:
        vars(builtins)[_DUE] = _UnlessCompiling(schedules, compiling_test(sys.modules["torch"]))

    rewrite(context, lambda path: project.name_of(path) is not None, change)
    vars(builtins)[_DUE] = schedules
    context.after_import("torch", partial(watch_dropout, project))
    context.after_import("torch._dynamo", spare_the_compiler)


class _UnlessCompiling:
    """To torch.compile, a traced statement looks as if its value were only passed through."""

    def __init__(self, schedules: _Schedules, is_compiling: Callable[[], bool]) -> None:
        self._schedules, self._is_compiling = schedules, is_compiling

    def __getitem__(self, key: str) -> Any:
        return _never_due if self._is_compiling() else self._schedules[key]

    # torch.compile takes a built-in name only if its value is a constant, or can be called.
    __call__ = __getitem__


def _never_due() -> Any:
    return _unboxed


def _unboxed(boxed: tuple[Any]) -> Any:
    return boxed[0]


class _Schedules(dict):  # type: ignore[type-arg]
    """Maps each statement to its schedule. A value `x` is rewritten as `schedules[key]()((x,))`.

    Each call of a schedule gives the function for this execution: one that logs the value, or one that only
    hands it back. In the second case no Python code runs, so a hot loop stays nearly as fast as it was.
    """

    def __init__(self, project: Places, draws: DrawWatcher) -> None:
        self._project, self._draws = project, draws

    def __missing__(self, key: str) -> Any:
        hand_back: Any = itemgetter(0)
        logged = [partial(self._record, key, number) for number in range(12)]
        later = [chain(repeat(hand_back, 4**power), [logged[power + 2]]) for power in range(1, 10)]
        self[key] = chain(logged[:3], *later, repeat(hand_back)).__next__
        return self[key]

    def _record(self, key: str, number: int, boxed: tuple[Any]) -> Any:
        name, line, kind = key.rsplit(":", 2)
        try:
            if kind == _ENTRY:
                # What was drawn since the last statement was drawn for the arguments of this call.
                self._draws.look(sys._getframe(1).f_back, None)
            else:
                self._draws.look(sys._getframe(1), (name, int(line)))
                self._project.context.write("value", name, int(line), kind, number, digest(boxed[0]))
        except Exception:
            pass  # Watching must never be why the program fails.
        return boxed[0]


class _Tracer(OwnCode):
    """Passes the value of each assignment, return, call, condition and loop variable through its schedule."""

    def __init__(self, name: str, path: str) -> None:
        super().__init__(path)
        self._name = name
        self._counts: dict[int, int] = {}

    def visit_Assign(self, node: Any) -> Any:
        node.value = self._traced(node.value, node)
        return node

    visit_AnnAssign = visit_AugAssign = visit_Return = visit_Assign

    def visit_Expr(self, node: Any) -> Any:
        if getattr(getattr(node.value, "func", None), "id", None) == "print":
            node.value.args = [self._traced(argument, node) for argument in node.value.args]
        return self.visit_Assign(node)

    def visit_If(self, node: Any) -> Any:
        self.generic_visit(node)
        node.test = self._traced(node.test, node)
        return node

    visit_While = visit_If

    def visit_For(self, node: Any) -> Any:
        self.generic_visit(node)
        names: list[Any] = [
            ast.Name(one.id, ast.Load()) for one in ast.walk(node.target) if isinstance(one, ast.Name)
        ]
        node.body.insert(0, self._statement(node, self._key(node.target), ast.Tuple(names, ast.Load())))
        return node

    def enter_function(self, node: Any) -> None:
        after_docstring = int(ast.get_docstring(node, clean=False) is not None)
        node.body.insert(after_docstring, self._statement(node, _ENTRY, ast.Constant(None)))

    def _traced(self, value: Any, statement: Any) -> Any:
        if value is None or isinstance(value, (ast.Constant, ast.Starred, ast.Lambda)):
            return value
        return self._through(value, f"{statement.lineno}:{self._key(value)}")

    def _key(self, expression: Any) -> str:
        """Makes a key of the expression's names, so that it survives other edits and Python versions."""
        names = [getattr(node, "id", None) or getattr(node, "attr", "") for node in ast.walk(expression)]
        checksum = zlib.crc32(" ".join(sorted(filter(None, names))).encode())
        self._counts[checksum] = self._counts.get(checksum, 0) + 1
        return f"{checksum:x}.{self._counts[checksum]}"

    def _statement(self, place: Any, kind: str, value: Any) -> ast.stmt:
        """Builds the statement as an `if`, since a notebook would print the value of a bare expression."""
        passed = self._through(ast.copy_location(value, place), f"{place.lineno}:{kind}")
        return ast.copy_location(ast.If(passed, [ast.Pass()], []), place)

    def _through(self, value: Any, where: str) -> Any:
        key: Any = ast.Constant(f"{self._name}:{where}")
        schedule = ast.Subscript(
            ast.Name(_DUE, ast.Load()), key if sys.version_info >= (3, 9) else ast.Index(key), ast.Load()
        )
        return ast.copy_location(
            ast.Call(ast.Call(schedule, [], []), [ast.Tuple([value], ast.Load())], []), value
        )
