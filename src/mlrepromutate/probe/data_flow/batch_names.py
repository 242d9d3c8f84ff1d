"""Finds the batch sizes in the project's code, and passes each through a call that can change it.

Sizes that have to change together have one scope: a setting, a function, a loop or one argument.
"""

from __future__ import annotations

import ast
import re
from typing import Any

from ..compiling import OwnCode
from .rewriting import hook_call

_SIZE = re.compile(
    r"(?i:batch_?s(ize|z)|(^|_)bsz?($|_)|chunk_?size|(eval|test|val|valid)_batch$)|(^|_)BATCH$"
)
_FOR_EVALUATION = re.compile(r"(?i)(^|_)(eval|test|val|valid|validation|infer|inference|predict)")
_TRAINING_CALLS = ("backward", "step", "fit", "partial_fit", "apply_gradients")
_LOOPS = (ast.For, ast.While, ast.ListComp, ast.GeneratorExp)


class BatchSizeHooks(OwnCode):
    def __init__(self, path: str, name: str) -> None:
        super().__init__(path)
        self._name = name
        self._around: list[Any] = []

    def visit(self, node: Any) -> Any:
        scope = self._scope(node) if self._around else None
        if scope:
            return ast.copy_location(hook_call("batch_size", ascii(scope), node), node)
        self._around.append(node)
        visited = super().visit(node)
        self._around.pop()
        return visited

    def _scope(self, node: Any) -> tuple[Any, ...] | None:
        """Its kind, its file, its first and last line, and the size as it is written."""
        parent, name = self._around[-1], _name_of(node)
        if not isinstance(node, (ast.Name, ast.Attribute, ast.Subscript, ast.Constant)):
            return None
        if isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del)):
            return None
        if isinstance(node, ast.Constant) and (type(node.value) is not int or node.value < 2):
            return None
        if _SIZE.search(name) and _FOR_EVALUATION.search(name):
            return "setting", "", 0, 0, name
        is_size, function = bool(_SIZE.search(name)), self._function_with_parameter(node)
        loop = next((one for one in self._around if isinstance(one, _LOOPS) and _steps_by(one, node)), None)
        if function and not _trains(function):
            return self._of("function", function, name)
        if loop is not None:
            return None if _trains(loop) else self._of("loop", loop, name)
        keyword = parent.arg or "" if isinstance(parent, ast.keyword) else ""
        call = self._around[-2] if isinstance(parent, ast.keyword) else parent
        if (is_size or _SIZE.search(keyword)) and isinstance(call, ast.Call) and node is not call.func:
            is_own = _name_of(call.func) not in ("DataLoader", "print", "range", "add_argument", "min", "max")
            return self._of("argument", call, keyword or name) if is_own else None
        is_arithmetic = isinstance(parent, (ast.BinOp, ast.AugAssign)) and not isinstance(parent.op, ast.Mod)
        loops = [one for one in self._around if isinstance(one, _LOOPS)]
        if is_size and is_arithmetic and not (loops and _trains(loops[-1])):
            return self._of("arithmetic", parent, name)
        return None

    def _of(self, kind: str, node: Any, name: str) -> tuple[Any, ...]:
        return kind, self._name, node.lineno, node.end_lineno, name

    def _function_with_parameter(self, node: Any) -> Any:
        functions = [one for one in self._around if isinstance(one, ast.FunctionDef)]
        if not (functions and isinstance(node, ast.Name)):
            return None
        parameters = [one.arg for one in (*functions[-1].args.args, *functions[-1].args.kwonlyargs)]
        return functions[-1] if node.id in parameters and _has_loop_by(functions[-1], node) else None


def _name_of(node: Any) -> str:
    if isinstance(node, ast.Subscript):
        key = getattr(node.slice, "value", None)
        key = getattr(key, "value", key)
        return key if isinstance(key, str) else ""
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def _written(node: Any) -> str:
    """The same before and after the call is added."""
    is_hooked = isinstance(node, ast.Call) and _name_of(node.func) == "batch_size"
    return ast.dump(node.args[1] if is_hooked and len(node.args) == 2 else node)


def _steps_by(loop: Any, size: Any) -> bool:
    """As in `for start in range(0, n, size)`, with `start + size` in the loop."""
    head = getattr(loop.generators[0] if hasattr(loop, "generators") else loop, "iter", None)
    if not (isinstance(head, ast.Call) and _name_of(head.func) == "range" and len(head.args) == 3):
        return False
    sums = [one for one in ast.walk(loop) if isinstance(one, ast.BinOp) and isinstance(one.op, ast.Add)]
    ends = [one.right for one in sums if _written(one.right) == _written(size)]
    # Of a number, only these two uses are known to be the size.
    is_meant = not isinstance(size, ast.Constant) or size is head.args[2] or any(size is end for end in ends)
    return bool(ends) and is_meant and _written(head.args[2]) == _written(size)


def _has_loop_by(function: Any, size: Any) -> bool:
    return any(isinstance(one, _LOOPS) and _steps_by(one, size) for one in ast.walk(function))


def _trains(node: Any) -> bool:
    return any(isinstance(one, ast.Call) and _name_of(one.func) in _TRAINING_CALLS for one in ast.walk(node))
