"""What an expression refers to: through aliases, imports and the project's own modules."""

import ast
from bisect import bisect_left
from collections import defaultdict
from functools import cache
from pathlib import PurePosixPath

from mlrepromutate.sources.python.nodes import Binding, Expr, Scope, Site

# A dotted name such as "torch.Generator().manual_seed", or a class or function of the project.
# A class also stands for its instances.
Meaning = str | Scope

# Bounds on the work for one name, so that ten times the code takes ten times as long.
_MOST_BINDINGS = 20
_MOST_STEPS = 30
# What these names mean where a star import or a notebook's magic has brought them in.
_CUSTOMARY = {"np": "numpy", "pd": "pandas", "tf": "tensorflow", "xgb": "xgboost", "lgb": "lightgbm"}


class Names:
    def __init__(self, modules: dict[str, Scope]) -> None:
        self._known: dict[ast.AST, list[Meaning]] = {}
        self._steps = 0
        self._packages = {str(PurePosixPath(path).parent) for path in modules if path.endswith("__init__.py")}
        # For each dotted name, the modules that it could mean, by the folder that would be on sys.path.
        self._modules: defaultdict[str, dict[str, Scope]] = defaultdict(dict)
        for path, module in modules.items():
            parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
            self._modules["." + ".".join(parts)]["."] = module
            for depth in range(len(parts)):
                self._modules[".".join(parts[depth:])]["/".join(parts[:depth]) or "."] = module

    def dotted(self, expr: Expr[ast.AST]) -> list[str]:
        return [meaning for meaning in self.meanings(expr) if isinstance(meaning, str)]

    def definitions(self, expr: Expr[ast.AST]) -> list[Scope]:
        return [meaning for meaning in self.meanings(expr) if isinstance(meaning, Scope)]

    def meanings(self, expr: Expr[ast.AST]) -> list[Meaning]:
        """Several where branches bind a name differently; none where the source does not tell."""
        if expr.node not in self._known:
            if self._steps > _MOST_STEPS:
                return []
            self._known[expr.node] = []
            self._steps += 1
            self._known[expr.node] = list(dict.fromkeys(self._meanings(expr)))[:_MOST_BINDINGS]
            self._steps -= 1
        return self._known[expr.node]

    def bindings(self, expr: Expr[ast.AST]) -> list[Binding]:
        """Where a name or attribute may have got its value: each import, and then what it imports."""
        match expr.node:
            case ast.Name(id=name):
                found = _lookup(name, expr.site) or self._from_stars(name, expr.site.scope.module)
            case ast.Attribute(value=owner, attr=name):
                owners = self.meanings(expr.at(owner))
                found = [
                    binding for meaning in owners for binding in self.members(meaning, name, expr.site.scope)
                ]
            case _:
                return []
        for binding in found:  # Grows while it is read.
            if binding.imported and len(found) < _MOST_BINDINGS:
                module, _, name = binding.imported.rpartition(".")
                found += [
                    more for more in self.members(module, name, binding.site.scope) if more not in found
                ]
        return found

    def members(self, owner: Meaning, name: str, asker: Scope) -> list[Binding]:
        if isinstance(owner, str):
            module = self._module(owner, asker.path)
            return _latest(module.bindings.get(name, [])) or self._from_stars(name, module) if module else []
        classes = [owner] if owner.is_class else []
        for scope in classes:  # Grows while it is read.
            if found := scope.bindings.get(name, []) + scope.bindings.get(f"self.{name}", []):
                return found[-_MOST_BINDINGS:]
            classes += [
                parent for base in scope.bases for parent in self.definitions(base) if parent not in classes
            ]
        return []

    def _meanings(self, expr: Expr[ast.AST]) -> list[Meaning]:
        if isinstance(expr.node, ast.Call):
            called = self.meanings(expr.at(expr.node.func))
            return [f"{made}()" if isinstance(made, str) else made for made in called if _makes(made)]
        bindings = self.bindings(expr)
        found = [meaning for binding in bindings for meaning in self._bound(binding)]
        if isinstance(expr.node, ast.Attribute):
            found += [f"{owner}.{expr.node.attr}" for owner in self.dotted(expr.at(expr.node.value))]
        elif isinstance(expr.node, ast.Name) and not bindings:
            name, stars = expr.node.id, expr.site.scope.module.bindings.get("*", [])
            found += [f"builtins.{name}", *(star.imported.replace("*", name) for star in stars)]
            found += [_CUSTOMARY.get(name, name)] if stars or expr.document.cell is not None else []
        return found

    def _bound(self, binding: Binding) -> list[Meaning]:
        scope = binding.site.scope
        if binding.kind in ("import", "definition"):
            return [binding.defined or binding.imported]
        if binding.kind == "parameter" and binding.name in ("self", "cls") and scope.parent:
            return [scope.parent]
        declared = self.meanings(binding.annotation) if binding.annotation else []
        assigned = self.meanings(binding.value) if binding.value and binding.kind != "element" else []
        return [*(f"{kind}()" if isinstance(kind, str) else kind for kind in declared), *assigned]

    def _from_stars(self, name: str, module: Scope) -> list[Binding]:
        modules = [module]
        for scope in modules:  # Grows while it is read.
            if name in scope.bindings:
                return _latest(scope.bindings[name])
            starred = (self._module(star.imported[:-2], scope.path) for star in scope.bindings.get("*", []))
            modules += [more for more in starred if more and more not in modules][
                : _MOST_BINDINGS - len(modules)
            ]
        return []

    def _module(self, dotted: str, importer: str) -> Scope | None:
        """The module beside or above the importer, or else the only one of that name."""
        if not (by_folder := self._modules.get(dotted)):
            return None
        for folder in _folders_above(importer):
            if folder in by_folder and by_folder[folder].path != importer:
                return by_folder[folder]
        if len(by_folder) == 1 and self._packages.isdisjoint(by_folder):
            return next(iter(by_folder.values()))
        return by_folder.get("src")


@cache
def _folders_above(path: str) -> list[str]:
    return [str(folder) for folder in PurePosixPath(path).parents]


def _makes(called: Meaning) -> bool:
    return isinstance(called, str) or called.is_class


def _lookup(name: str, site: Site) -> list[Binding]:
    scope: Scope | None = site.scope
    while scope:
        bindings = scope.bindings.get(name, [])
        if scope is site.scope:
            earlier = bisect_left(bindings, site.order, key=lambda binding: binding.site.order)
            if earlier:
                return _latest(bindings[max(0, earlier - _MOST_BINDINGS) : earlier], site)
        if bindings and not scope.is_class:
            return _latest(bindings)
        scope = scope.outer.get(name, scope.parent) if scope.parent else None
    return []


def _latest(bindings: list[Binding], use: Site | None = None) -> list[Binding]:
    """From the last one that is certain to have run."""
    found = []
    for binding in reversed(bindings[-_MOST_BINDINGS:]):
        found.append(binding)
        site = binding.site
        runs = site.block is None or (use is not None and site.block is use.block)
        if runs and binding.kind != "update" and binding.name not in site.scope.outer:
            break
    return found
