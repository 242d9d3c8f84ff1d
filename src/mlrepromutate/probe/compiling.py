"""Lets parts of the probe change a file's syntax tree as Python compiles it. The file stays as it is."""

from __future__ import annotations

import ast
import builtins
import gc
import os
import re
import sys
from typing import Any, Callable

from .context import Context

_FUTURE_FLAGS = 0x1FE0000
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
# Compilers such as numba cannot take added code, and others reread the source and would not run it.
_COMPILING_DECORATOR = re.compile(
    r"'(\w*jit\w*|\w*vectorize|stencil|cfunc|overload_?\w+|script|function|kernel)'"
)
_COMPILED_BY_CALL = re.compile(r"(?:jit|vectorize|jit\.script|tf\.function)(?:\([^()]*\))?\((\w+)")


def rewrite(context: Context, applies: Callable[[str], bool], change: Callable[[Any, str], None]) -> None:
    """`change` gets the tree and the path of each file to which it `applies`."""
    if not context.rewriters:
        _replace_compile(context)
    context.rewriters.append((applies, change))


def _replace_compile(context: Context) -> None:
    plain_compile: Any = builtins.compile

    def compile(
        source: Any,
        filename: Any,
        mode: str,
        flags: int = 0,
        dont_inherit: bool = False,
        optimize: int = -1,
        **named: Any,
    ) -> Any:
        if not dont_inherit:
            flags |= sys._getframe(1).f_code.co_flags & _FUTURE_FLAGS
        path = os.fsdecode(filename)
        if mode == "eval" or flags & ast.PyCF_ONLY_AST or not context.rewrites(path):
            return plain_compile(source, filename, mode, flags, True, optimize, **named)
        # The tree's many objects would set off full collections of the program's heap.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            tree = plain_compile(source, filename, mode, flags | ast.PyCF_ONLY_AST, True)
            for applies, change in context.rewriters:
                if applies(path):
                    change(tree, path)
            return plain_compile(tree, filename, mode, flags, True, optimize)
        finally:
            tree = None
            if was_collecting:
                gc.enable()

    vars(builtins)["compile"] = compile


class OwnCode(ast.NodeTransformer):
    """Visits what Python itself will run: not the functions that go to another compiler."""

    def __init__(self, path: str) -> None:
        self._compiled = compiled_by_call(text_of(path))

    def visit_FunctionDef(self, node: Any) -> Any:
        if not is_compiled(node, self._compiled):
            self.generic_visit(node)
            self.enter_function(node)
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: Any) -> Any:
        return node if is_compiled(node, self._compiled) else self.generic_visit(node)

    def enter_function(self, node: Any) -> None:
        """Called for each function once its body has been visited."""

    @staticmethod
    def call(function: str, node: Any, *constants: Any) -> Any:
        call = ast.Call(ast.Name(function, ast.Load()), [node, *map(ast.Constant, constants)], [])
        return ast.copy_location(call, node)


def blocks(node: Any) -> list[list[Any]]:
    """The lists of statements, or of clauses, directly inside a statement."""
    return [getattr(node, name) for name in _BLOCKS if getattr(node, name, None)]


def compiled_by_call(text: str) -> set[str]:
    """The names of the functions that this source hands to a compiler, as in `njit(f)`."""
    return set(_COMPILED_BY_CALL.findall(text))


def is_compiled(statement: Any, by_call: set[str]) -> bool:
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)) and statement.name in by_call:
        return True
    decorators = [getattr(each, "func", each) for each in getattr(statement, "decorator_list", ())]
    return any(_COMPILING_DECORATOR.search(ast.dump(decorator)) for decorator in decorators)


def text_of(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
