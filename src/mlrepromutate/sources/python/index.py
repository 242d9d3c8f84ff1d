"""One pass over a module that notes its scopes, calls and named values. It never recurses."""

import ast
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from mlrepromutate.sources.document import Document
from mlrepromutate.sources.python.nodes import Binding, Call, Expr, Function, Named, Scope, Site, last_name

# Positions inside f-strings are unreliable before Python 3.12, and strings are left alone anyway.
_LEAVES = {ast.Constant, ast.JoinedStr, ast.Load, ast.Store, str, int, bool, type(None)}
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass
class Index:
    """Of a whole project; calls and values stand under the name that they are written with."""

    modules: dict[str, Scope] = field(default_factory=dict)
    calls: defaultdict[str, list[Call]] = field(default_factory=lambda: defaultdict(list))
    named: defaultdict[str, list[Named]] = field(default_factory=lambda: defaultdict(list))
    parameters: defaultdict[str, list[Binding]] = field(default_factory=lambda: defaultdict(list))
    # Such as `rows[:n]` and `rows[n:]`.
    open_slices: list[Expr[ast.Subscript]] = field(default_factory=list)
    # Those that start or end with a string.
    lists_of_strings: list[Expr[ast.List]] = field(default_factory=list)
    # What is put into a collection with `name[key] = value`.
    stored: defaultdict[str, list[Named]] = field(default_factory=lambda: defaultdict(list))
    # The other names that something is imported or assigned as.
    aliases: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add_module(self, path: str, parts: Iterable[tuple[Document, ast.Module]]) -> None:
        """A notebook is one module with a part for each cell."""
        scope = self.modules[path] = Scope(path)
        order = count()
        for document, tree in parts:
            pending = _blocks(tree.body, scope, None)
            while pending:
                statement, scope_here, block = pending.pop()
                pending += self._statement(Site(document, scope_here, statement, next(order), block))

    def add_named(self, named: Named) -> None:
        self.named[named.name].append(named)

    def _statement(self, site: Site) -> list[tuple[ast.stmt, Scope, list[ast.stmt] | None]]:
        """Notes what the statement itself holds, and returns the statements within it, last first."""
        match node := site.statement:
            case ast.Import() | ast.ImportFrom():
                self._import(node, site)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                return _blocks(node.body, self._definition(node, site), None)
            case ast.Global(names=names):
                site.scope.outer |= dict.fromkeys(names, site.scope.module)
            case ast.Nonlocal(names=names):
                site.scope.outer |= dict.fromkeys(names, site.scope.parent or site.scope)
            case ast.Assign(targets=targets, value=value):
                self._expressions([value], site)
                for target in targets:
                    self._assign(target, value, site)
            case ast.AnnAssign(target=target, value=value, annotation=annotation):
                self._expressions([value], site)
                self._assign(target, value, site, Expr(annotation, site))
            case ast.AugAssign(target=target, value=value):
                self._expressions([value], site)
                _bind_target(target, Binding("update", last_name(target), site))
            case ast.For(target=target, iter=values) | ast.AsyncFor(target=target, iter=values):
                self._expressions([values], site)
                self._loop(target, values, replace(site, block=node.body))
                return _blocks(node.orelse, site.scope, node.orelse) + _blocks(
                    node.body, site.scope, node.body
                )
            case _:
                blocks = self._expressions([node], site)
                return [inner for block in reversed(blocks) for inner in _blocks(block, site.scope, block)]
        return []

    def _import(self, node: ast.Import | ast.ImportFrom, site: Site) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                imported = alias.name if alias.asname else alias.name.partition(".")[0]
            else:
                package = ["", *site.scope.path.split("/")[: -node.level]] if node.level else []
                imported = ".".join([*package, *filter(None, [node.module]), alias.name])
            name = alias.asname or imported.rpartition(".")[2]
            _bind(Binding("import", name, site, imported=imported))
            self.aliases[imported.rpartition(".")[2]].add(name)

    def _definition(self, node: Function | ast.ClassDef, site: Site) -> Scope:
        scope = Scope(site.scope.path, node, site.scope, f"{site.scope.name}.{node.name}".lstrip("."))
        _bind(Binding("definition", node.name, site, defined=scope))
        self._expressions([*node.decorator_list], site)
        if isinstance(node, ast.ClassDef):
            scope.bases = [Expr(base, site) for base in node.bases]
        else:
            self._parameters(node.args, site, scope)
        return scope

    def _parameters(self, arguments: ast.arguments, site: Site, scope: Scope) -> None:
        positional = [*arguments.posonlyargs, *arguments.args]
        defaults = [*[None] * (len(positional) - len(arguments.defaults)), *arguments.defaults]
        pairs = zip([*positional, *arguments.kwonlyargs], [*defaults, *arguments.kw_defaults], strict=True)
        inside = Site(site.document, scope, site.statement, order=-1, block=None)
        self._expressions([*arguments.defaults, *arguments.kw_defaults], site)
        for parameter, default in pairs:
            value = Expr(default, site, f"{scope.name}.{parameter.arg}") if default else None
            annotation = Expr(parameter.annotation, site) if parameter.annotation else None
            _bind(binding := Binding("parameter", parameter.arg, inside, value, annotation))
            self.parameters[parameter.arg].append(binding)
            if value:
                self.add_named(Named("default", parameter.arg, value))
        for rest in filter(None, [arguments.vararg, arguments.kwarg]):
            _bind(Binding("unknown", rest.arg, inside))

    def _assign(
        self, target: ast.expr, node: ast.expr | None, site: Site, annotation: Expr[ast.expr] | None = None
    ) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            values = node.elts if isinstance(node, ast.Tuple | ast.List) else []
            for position, part in enumerate(target.elts):
                self._assign(part, values[position] if len(values) == len(target.elts) else None, site)
            return
        name = last_name(target)
        value = Expr(node, site, name) if node else None
        _bind_target(target, Binding("value", name, site, value, annotation))
        if value and name:
            self.add_named(
                Named("field" if site.scope.is_class else "variable", name, value, Expr(target, site))
            )
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(target, ast.Name):
                self.aliases[last_name(node)].add(name)
        if value and isinstance(target, ast.Subscript):
            collection = Expr(target.value, site)
            self.stored[collection.name].append(Named("entry", name, value, collection))

    def _loop(self, target: ast.expr, values: ast.expr, site: Site) -> None:
        if isinstance(target, ast.Name):
            _bind(Binding("element", target.id, site, Expr(values, site, target.id)))
            self.add_named(Named("element", target.id, Expr(values, site, target.id)))
        else:
            self._assign(target, None, site)

    def _expressions(self, roots: list[Any], site: Site) -> list[list[ast.stmt]]:
        """Walks down to the next statements, and returns their blocks. Most of detection's time is here."""
        blocks: list[list[ast.stmt]] = []
        scopes = [(roots, site)]
        for pending, site in scopes:  # Both lists grow while they are read.
            for node in pending:
                if (kind := type(node)) is ast.Name:
                    if type(node.ctx) is ast.Store:
                        _bind(Binding("unknown", node.id, site))
                elif kind is ast.Attribute:
                    pending.append(node.value)
                elif kind in _LEAVES:
                    pass
                elif kind is ast.Call:
                    pending += self._call(node, site)
                elif kind is ast.Lambda or kind in _COMPREHENSIONS:
                    scopes.append(self._inner_scope(node, site))
                elif kind is ast.NamedExpr:
                    self._assign(node.target, node.value, site)
                    pending.append(node.value)
                else:
                    if kind is ast.Dict:
                        self._entries(node, site)
                    elif kind is ast.List and any(map(_is_a_string, node.elts[:2] + node.elts[-1:])):
                        self.lists_of_strings.append(Expr(node, site))
                    elif kind is ast.Subscript and open_bound(node):
                        self.open_slices.append(Expr(node, site))
                    _add_children(node, pending, blocks)
        return sorted(blocks, key=lambda block: block[0].lineno)

    def _call(self, node: ast.Call, site: Site) -> list[ast.expr]:
        call = Call(node, site, last_name(node.func), node.lineno)
        self.calls[call.label].append(call)
        children = [node.func, *node.args]
        for keyword in node.keywords:
            value = Expr(keyword.value, site, f"{call.label}.{keyword.arg}", node.lineno)
            self.add_named(Named("keyword", keyword.arg or "", value, call))
            children.append(keyword.value)
        return children

    def _entries(self, node: ast.Dict, site: Site) -> None:
        for key, entry in zip(node.keys, node.values, strict=True):
            if isinstance(key, ast.Constant) and isinstance(key.value, str):
                self.add_named(Named("entry", key.value, Expr(entry, site, key.value), Expr(node, site)))

    def _inner_scope(self, node: ast.AST, site: Site) -> tuple[list[ast.AST], Site]:
        inner = replace(site, scope=Scope(site.scope.path, node, site.scope, site.scope.name), block=None)
        if isinstance(node, ast.Lambda):
            self._parameters(node.args, site, inner.scope)
            return [node.body], inner
        assert isinstance(node, _COMPREHENSIONS)
        children: list[ast.AST] = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        for loop in node.generators:
            self._loop(loop.target, loop.iter, inner)
            children += [loop.iter, *loop.ifs]
        return children, inner


def open_bound(node: ast.Subscript) -> ast.expr | None:
    """`n` in `rows[:n]`, `rows[n:]` and `rows[:n, 0]`."""
    match node.slice.elts[0] if isinstance(node.slice, ast.Tuple) and node.slice.elts else node.slice:
        case ast.Slice(lower=None, upper=bound, step=None) | ast.Slice(lower=bound, upper=None, step=None):
            return bound
    return None


def _is_a_string(node: ast.expr) -> bool:
    return type(node) is ast.Constant and type(node.value) is str


def _add_children(node: ast.AST, children: list[Any], blocks: list[list[ast.stmt]]) -> None:
    for name in node._fields:
        child = getattr(node, name)
        if type(child) is not list:
            children.append(child)
        elif child and isinstance(child[0], ast.stmt):
            blocks.append(child)
        else:
            children += child


def _blocks(
    statements: list[ast.stmt], scope: Scope, block: list[ast.stmt] | None
) -> list[tuple[ast.stmt, Scope, list[ast.stmt] | None]]:
    return [(statement, scope, block) for statement in reversed(statements)]


def _bind(binding: Binding) -> None:
    scope = binding.site.scope
    scope = scope.outer.get(binding.name, scope)
    scope.bindings.setdefault(binding.name, []).append(binding)
    if binding.kind == "update":
        scope.counters.add(binding.name)


def _bind_target(target: ast.expr, binding: Binding) -> None:
    owner = binding.site.scope.parent
    match target:
        case ast.Name():
            _bind(binding)
        case ast.Attribute(value=ast.Name(id="self" | "cls")) if owner and owner.is_class:
            owner.bindings.setdefault(f"self.{binding.name}", []).append(binding)
