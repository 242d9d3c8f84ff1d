"""Nodes of `ast`, each with the file, scope and statement that it stands in."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from mlrepromutate.sources.document import Document

Node = TypeVar("Node", bound=ast.AST, covariant=True)
Inner = TypeVar("Inner", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef
NamedKind = Literal["variable", "field", "default", "keyword", "entry", "option", "fallback", "element"]


@dataclass(eq=False, slots=True)
class Scope:
    """A module, class, function, lambda or comprehension."""

    path: str
    node: ast.AST | None = None
    parent: Scope | None = None
    # Such as "Trainer.fit"; empty for a module.
    name: str = ""
    # In the order of the source. A class also holds what its methods assign to `self`, as "self.x".
    bindings: dict[str, list[Binding]] = field(default_factory=dict)
    # Names declared global or nonlocal, and the scope that they belong to.
    outer: dict[str, Scope] = field(default_factory=dict)
    # Names that change with `+=` and its like.
    counters: set[str] = field(default_factory=set)
    bases: list[Expr[ast.expr]] = field(default_factory=list)

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def module(self) -> Scope:
        scope = self
        while scope.parent:
            scope = scope.parent
        return scope


@dataclass(eq=False, slots=True)
class Site:
    """A statement. `order` counts through the module; `block` is None directly in the scope's body."""

    document: Document
    scope: Scope
    statement: ast.stmt
    order: int
    block: list[ast.stmt] | None


@dataclass(slots=True)
class Expr(Generic[Node]):
    node: Node
    site: Site
    # What the value is given to, such as "SEED" or "SVC.random_state".
    label: str = ""
    # Where the call starts of which this is an argument.
    call_line: int | None = None

    def at(self, node: Inner) -> Expr[Inner]:
        """A part of this expression."""
        return Expr(node, self.site, self.label, self.call_line)

    @property
    def document(self) -> Document:
        return self.site.document

    @property
    def span(self) -> tuple[int, int]:
        node = self.node
        assert isinstance(node, ast.expr | ast.stmt | ast.keyword) and node.end_lineno
        start = self.document.offset_of(node.col_offset, node.lineno)
        return start, self.document.offset_of(node.end_col_offset or 0, node.end_lineno)

    @property
    def text(self) -> str:
        start, end = self.span
        return self.document.text[start:end]

    @property
    def anchor(self) -> str:
        return f"{self.site.scope.name}:{self.label}"

    @property
    def line_number(self) -> int:
        return self.call_line or self.document.line_at(self.span[0])

    def is_constant(self, value: bool | None) -> bool:
        return isinstance(self.node, ast.Constant) and self.node.value is value


@dataclass(frozen=True)
class Each:
    """The elements of a collection."""

    of: Expr[ast.expr]


class Call(Expr[ast.Call]):
    __slots__ = ()

    @property
    def function(self) -> Expr[ast.expr]:
        return self.at(self.node.func)

    @property
    def receiver(self) -> Expr[ast.expr] | None:
        """`model` in `model.eval()`."""
        return self.at(self.node.func.value) if isinstance(self.node.func, ast.Attribute) else None

    @property
    def is_statement(self) -> bool:
        """Whether nothing uses the result."""
        return isinstance(self.site.statement, ast.Expr) and self.site.statement.value is self.node

    def argument(self, *keywords: str, position: int | None = None) -> Expr[ast.expr] | None:
        for keyword in self.node.keywords:
            if keyword.arg in keywords:
                return Expr(keyword.value, self.site, f"{self.label}.{keyword.arg}", self.node.lineno)
        given = self.node.args[: (position + 1) if position is not None else 0]
        if len(given) - 1 != position or any(isinstance(node, ast.Starred) for node in given):
            return None
        return Expr(given[-1], self.site, self.label, self.node.lineno)


@dataclass(eq=False, slots=True)
class Binding:
    """One way in which a name gets its meaning. An "element" is that of a loop over `value`."""

    kind: Literal["import", "definition", "parameter", "value", "element", "update", "unknown"]
    name: str
    site: Site
    value: Expr[ast.expr] | None = None
    annotation: Expr[ast.expr] | None = None
    # The dotted name that is imported; from the project's root where it starts with a dot.
    imported: str = ""
    # The class or function that is defined.
    defined: Scope | None = None


@dataclass(slots=True)
class Named:
    """A value that the code gives a name to."""

    kind: NamedKind
    name: str
    value: Expr[ast.expr]
    # The call of a keyword; the target of an assignment.
    owner: Expr[ast.expr] | None = None


def last_name(node: ast.AST) -> str:
    """`c` for `c`, `a.b.c` and `a["c"]`; otherwise empty."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=ast.Constant(value=str(name))):
            return name
    return ""
