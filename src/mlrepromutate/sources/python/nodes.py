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
    bases: list[Expression] = field(default_factory=list)

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def parameters(self) -> list[str]:
        return [name for name, bindings in self.bindings.items() if bindings[0].kind == "parameter"]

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

    @property
    def assigned_names(self) -> list[str]:
        """`a` and `b` for `a, self.b = ...`."""
        match self.statement:
            case ast.Assign(targets=targets):
                return [name for target in targets for name in Expr(target, self).names]
            case ast.AnnAssign(target=target):
                return [last_name(target)]
        return []

    @property
    def can_be_followed(self) -> bool:
        """Whether it is an import or assignment, after which `; more` may stand."""
        return isinstance(self.statement, ast.ImportFrom | ast.Assign)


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

    @property
    def name(self) -> str:
        """`c` for `c`, `a.b.c` and `a["c"]`; otherwise empty."""
        return last_name(self.node)

    @property
    def names(self) -> list[str]:
        """The names within it, at any depth."""
        if isinstance(self.node, ast.Name):
            return [self.node.id]
        return list(filter(None, map(last_name, ast.walk(self.node))))

    @property
    def parts(self) -> list[Expression]:
        """The expressions directly within it: the two sides of a sum, or the elements of a list."""
        return [self.at(node) for node in ast.iter_child_nodes(self.node) if isinstance(node, ast.expr)]

    @property
    def as_call(self) -> Call | None:
        node = self.node
        return (
            Call(node, self.site, last_name(node.func), node.lineno) if isinstance(node, ast.Call) else None
        )

    def is_constant(self, value: bool | None) -> bool:
        return isinstance(self.node, ast.Constant) and self.node.value is value


Expression = Expr[ast.expr]


@dataclass(frozen=True)
class Each:
    """The elements of a collection."""

    of: Expression


class Call(Expr[ast.Call]):
    __slots__ = ()

    @property
    def function(self) -> Expression:
        return self.at(self.node.func)

    @property
    def receiver(self) -> Expression | None:
        """`model` in `model.eval()`."""
        return self.at(self.node.func.value) if isinstance(self.node.func, ast.Attribute) else None

    @property
    def is_statement(self) -> bool:
        """Whether nothing uses the result."""
        return isinstance(self.site.statement, ast.Expr) and self.site.statement.value is self.node

    @property
    def is_context(self) -> bool:
        """Whether it is what a `with` enters."""
        statement = self.site.statement
        return isinstance(statement, ast.With) and any(
            item.context_expr is self.node for item in statement.items
        )

    @property
    def arguments(self) -> list[Expression]:
        """Those by position, then those by keyword."""
        values = [*self.node.args, *(keyword.value for keyword in self.node.keywords)]
        return [Expr(value, self.site, self.label, self.node.lineno) for value in values]

    @property
    def keywords(self) -> list[str]:
        return [keyword.arg for keyword in self.node.keywords if keyword.arg]

    @property
    def may_have_more(self) -> bool:
        """Whether `*rest` or `**options` may give arguments that are not written here."""
        has_rest = any(isinstance(node, ast.Starred) for node in self.node.args)
        return has_rest or len(self.keywords) < len(self.node.keywords)

    @property
    def options(self) -> list[Expression]:
        """What is passed with `**`."""
        return [self.at(keyword.value) for keyword in self.node.keywords if keyword.arg is None]

    def keyword_span(self, name: str) -> tuple[int, int]:
        return next(self.at(keyword).span for keyword in self.node.keywords if keyword.arg == name)

    def argument(self, *keywords: str, position: int | None = None) -> Expression | None:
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
    value: Expression | None = None
    annotation: Expression | None = None
    # The dotted name that is imported; from the project's root where it starts with a dot.
    imported: str = ""
    # The class or function that is defined.
    defined: Scope | None = None


@dataclass(slots=True)
class Named:
    """A value that the code gives a name to."""

    kind: NamedKind
    name: str
    value: Expression
    # The call of a keyword; the target of an assignment.
    owner: Expression | None = None


def last_name(node: ast.AST) -> str:
    """`c` for `c`, `a.b.c` and `a["c"]`; otherwise empty."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=ast.Constant(value=str(name))):
            return name
    return ""
