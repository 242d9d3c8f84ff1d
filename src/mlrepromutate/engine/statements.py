"""Finds the statement in the project's file or notebook for a place that the probe logged."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from mlrepromutate.engine.tracing import CellText, Place, StatementValue
from mlrepromutate.execution.trace import Trace
from mlrepromutate.sources.document import Document
from mlrepromutate.sources.notebook import notebook_cells
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.parsing import python_trees

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LEAST_LIKENESS = 0.5


@dataclass(frozen=True)
class Statement:
    document: Document
    # The nodes from the module down to the statement itself.
    nesting: tuple[ast.AST, ...]
    # The lines that the probe did not count, since IPython drops a cell's first blank ones.
    skipped_lines: int = 0

    @property
    def node(self) -> ast.stmt:
        node = self.nesting[-1]
        assert isinstance(node, ast.stmt)
        return node

    @property
    def line(self) -> int:
        return self.node.lineno

    @property
    def code(self) -> str:
        """The source text of the statement. For a compound statement, it is only the head."""
        start, end = self.span(self.node)
        body = getattr(self.node, "body", None)
        return self.document.text[start : self.span(body[0])[0] if body else end].strip()

    def span(self, node: ast.stmt | ast.expr) -> tuple[int, int]:
        offset_of = self.document.offset_of
        return offset_of(node.col_offset, node.lineno), offset_of(
            node.end_col_offset or 0, node.end_lineno or 1
        )

    def text(self, node: ast.stmt | ast.expr) -> str:
        return self.document.text[slice(*self.span(node))]

    def expressions(self) -> Iterator[ast.expr]:
        """Yields its expressions, outer ones first, without those of the statements inside it."""
        for child in ast.iter_child_nodes(self.node):
            if not isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case):
                yield from (node for node in ast.walk(child) if isinstance(node, ast.expr))

    def calls(self, *names: str) -> list[ast.Call]:
        return [
            node for node in self.expressions() if isinstance(node, ast.Call) and name_of(node.func) in names
        ]

    @property
    def function(self) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
        """The innermost function around the statement."""
        return next((outer for outer in reversed(self.nesting[:-1]) if isinstance(outer, FUNCTIONS)), None)

    def outside_loops(self) -> "Statement":
        """The outermost loop around it in its own function, or else itself."""
        depth = len(self.nesting)
        for index in range(len(self.nesting) - 2, -1, -1):
            if isinstance(self.nesting[index], FUNCTIONS):
                break
            if isinstance(self.nesting[index], ast.For | ast.While):
                depth = index + 1
        return Statement(self.document, self.nesting[:depth])

    def earlier(self) -> Iterator["Statement"]:
        """Yields the statements before it in its block and in the blocks around it, the nearest first."""
        for depth in range(len(self.nesting) - 1, 0, -1):
            inner = self.nesting[depth]
            for _, block in ast.iter_fields(self.nesting[depth - 1]):
                if isinstance(block, list) and inner in block and isinstance(inner, ast.stmt):
                    for node in reversed(block[: block.index(inner)]):
                        yield Statement(self.document, (*self.nesting[:depth], node))


class Statements:
    """The statements of the files and cells that a run executed."""

    def __init__(self, project: Project, trace: Trace) -> None:
        self._project, self._trace = project, trace

    def at(self, place: Place) -> Statement | None:
        name, line = place
        if name not in self._documents:
            return None
        document = self._documents[name]
        blank = re.match(r"(?:[ \t]*\r?\n)*", document.text)
        skipped = blank[0].count("\n") if blank and document.cell else 0
        around = [one for one in self._by_document[document] if _holds(one.node, line + skipped)]
        return Statement(document, around[-1].nesting, skipped) if around else None

    def has_run(self, statement: Statement) -> bool:
        return statement.node in self._executions

    def has_run_again(self, statement: Statement) -> bool:
        """Whether it ran more than once, in one process or in several."""
        return self._executions.get(statement.node, 0) > 1

    @cached_property
    def _executions(self) -> dict[ast.stmt, int]:
        """A lower bound on how often each statement ran, for those whose values are in the trace."""
        counts = Counter((value.file, value.line, value.key) for value in self._trace.all(StatementValue))
        by_place = {(file, line): count for (file, line, _), count in counts.items()}
        return {one.node: count for place, count in by_place.items() if (one := self.at(place))}

    @cached_property
    def all(self) -> list[Statement]:
        return [statement for statements in self._by_document.values() for statement in statements]

    @cached_property
    def _by_document(self) -> dict[Document, list[Statement]]:
        trees = self._project.shared(python_trees)
        return {
            document: list(_within(document, (trees[document],))) for document in self._documents.values()
        }

    @cached_property
    def _documents(self) -> dict[str, Document]:
        trees = self._project.shared(python_trees)
        found = {document.path: document for document in trees if document.path in self._trace.executed}
        cells = [cell for cell in self._project.shared(notebook_cells) if cell in trees]
        cells = [cell for cell in cells if cell.path in self._trace.read] or cells
        for logged in self._trace.all(CellText):
            likeness = {
                cell: SequenceMatcher(None, cell.text.split(), logged.text.split()).ratio() for cell in cells
            }
            if likeness and max(likeness.values()) >= _LEAST_LIKENESS:
                found[logged.name] = max(likeness, key=likeness.__getitem__)
        return found


def name_of(node: ast.AST) -> str:
    """The last name of `a.b.c`."""
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _within(document: Document, nesting: tuple[ast.AST, ...]) -> Iterator[Statement]:
    for child in ast.iter_child_nodes(nesting[-1]):
        if isinstance(child, ast.stmt):
            yield Statement(document, (*nesting, child))
        if isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case):
            yield from _within(document, (*nesting, child))


def _holds(node: ast.stmt, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or node.lineno)
