"""The small edits of which fixes are made. They leave all other text as it was written."""

import ast
import re

from mlrepromutate.engine.statements import Statement
from mlrepromutate.model.candidates import Edit
from mlrepromutate.operators.rewriting import code_of, parsed, with_argument

# The edits that together may remove one cause.
Fix = tuple[Edit, ...]

_IMPORTS = (ast.Import, ast.ImportFrom)


def replaced(statement: Statement, node: ast.expr, text: str) -> Edit:
    return statement.document.edit(*statement.span(node), text)


def with_keyword(statement: Statement, call: ast.Call, keyword: str, value: str) -> Edit:
    """Only the brackets are edited, so that the edit overlaps none of another call in the same chain."""
    start, end = statement.span(call.func)[1], statement.span(call)[1]
    text = "f" + statement.document.text[start:end]
    changed = code_of(with_argument(parsed(text), value, keyword=keyword), text)
    return statement.document.edit(start, end, changed.removeprefix("f"))


def with_first_argument(statement: Statement, call: ast.Call, value: str) -> Edit:
    text = statement.text(call)
    return replaced(statement, call, code_of(with_argument(parsed(text), value, position=0), text))


def line_before(statement: Statement, code: str) -> Edit:
    decorators = getattr(statement.node, "decorator_list", ())
    line = min([statement.line, *(decorator.lineno for decorator in decorators)])
    start = statement.document.line_starts[line - 1]
    indent = re.match(r"[ \t]*", statement.document.text[start : start + 200])
    return _new_line(statement, line, f"{indent[0] if indent else ''}{code}")


def first_after_imports(statement: Statement) -> Statement:
    """The first statement of this one's file or cell that is neither its docstring nor an import."""
    module = statement.nesting[0]
    assert isinstance(module, ast.Module)
    body = module.body[1:] if ast.get_docstring(module) is not None else module.body
    first = next(node for node in body if not isinstance(node, _IMPORTS))
    return Statement(statement.document, (module, first))


def line_after_imports(statement: Statement, code: str) -> Edit:
    first = first_after_imports(statement)
    last_import = next((one.node for one in first.earlier() if isinstance(one.node, _IMPORTS)), None)
    if last_import is None or last_import.end_lineno == first.line:
        return line_before(first, code)
    return _new_line(statement, (last_import.end_lineno or last_import.lineno) + 1, code)


def without_line(statement: Statement) -> Edit:
    document = statement.document
    starts = [*document.line_starts, len(document.text)]
    return document.edit(starts[statement.line - 1], starts[statement.node.end_lineno or statement.line], "")


def imported(statement: Statement, module: str, usual_name: str | None = None) -> tuple[str, Fix]:
    """The module's name at this statement, and the import to add where it has none."""
    earlier = [one.node for one in statement.earlier()]
    for alias in (alias for node in earlier if isinstance(node, ast.Import) for alias in node.names):
        if alias.name == module or (alias.name.startswith(f"{module}.") and not alias.asname):
            return alias.asname or module, ()
    name = usual_name or module
    # The name may be taken already, as after `from random import random`.
    if any(
        name == (one.asname or one.name)
        for node in earlier
        if isinstance(node, _IMPORTS)
        for one in node.names
    ):
        name = f"{module}_module"
    line = f"import {module}" if name == module else f"import {module} as {name}"
    return name, (line_after_imports(statement, line),)


def merged(edits: list[Edit]) -> Fix:
    """Drops duplicate edits. Lines that are added in the same place become one edit, imports first."""
    edits = list(dict.fromkeys(edits))
    added: dict[tuple[str, int], bytes] = {}
    for edit in sorted(edits, key=lambda edit: not edit.after.startswith(b"import ")):
        if not edit.before:
            added[edit.path, edit.start] = added.get((edit.path, edit.start), b"") + edit.after
    replacements = [edit for edit in edits if edit.before]
    return (*replacements, *(Edit(*place, b"", text) for place, text in added.items()))


def _new_line(statement: Statement, line: int, text: str) -> Edit:
    document = statement.document
    start, line_end = document.line_starts[line - 1], "\r\n" if "\r\n" in document.text else "\n"
    return document.edit(start, start, text + line_end)
