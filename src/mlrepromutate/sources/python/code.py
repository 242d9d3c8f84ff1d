"""All of a project's Python, as operators query it: `project.shared(Code)`."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby

from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.declared_options import declared_values, parametrized
from mlrepromutate.sources.python.index import Index, open_bound
from mlrepromutate.sources.python.names import Names
from mlrepromutate.sources.python.nodes import (
    Binding,
    Call,
    Each,
    Expr,
    Expression,
    Function,
    Named,
    Scope,
    Site,
)
from mlrepromutate.sources.python.parsing import python_trees

_EXPECTING_ERRORS = ("raises", "assertRaises", "assertRaisesRegex", "assert_raises")


class Code:
    """Queries with `everywhere` also look into files that are only context."""

    def __init__(self, project: Project) -> None:
        self.searches = project.searches
        self._index = Index()
        self._callers: dict[str, dict[Scope, list[Call]]] = {}
        self._declared: dict[tuple[str, tuple[str, ...]], dict[str, list[Expr[ast.expr]]]] = {}
        self._appended: defaultdict[str, list[Named]] | None = None
        self._failing: set[ast.stmt] | None = None
        self.trees = python_trees(project)
        for path, parts in groupby(self.trees.items(), key=lambda part: part[0].path):
            self._index.add_module(path, parts)
        self.names = Names(self._index.modules)
        for named in declared_values(self._index.calls):
            self._index.add_named(named)

    def calls(self, *names: str, everywhere: bool = False) -> Iterator[Call]:
        """Calls that are written with one of these last names, or with an alias of one."""
        written = {*names, *(alias for name in names for alias in self._index.aliases.get(name, ()))}
        for name in sorted(written):
            yield from (
                c for c in self._index.calls.get(name, ()) if everywhere or self.searches(c.document.path)
            )

    def calls_of(
        self, packages: tuple[str, ...], *names: str, everywhere: bool = False
    ) -> Iterator[tuple[Call, str]]:
        """Calls of what one of these packages defines under one of these names, with that name."""
        for call in self.calls(*names, everywhere=everywhere):
            for dotted in self.names.dotted(call.function):
                if dotted.partition(".")[0] in packages and (name := dotted.rpartition(".")[2]) in names:
                    yield call, name
                    break

    def open_slices(self) -> Iterator[tuple[Expression, Expression]]:
        """Each `rows[:n]` and `rows[n:]`, everywhere, with its `n`."""
        for sliced in self._index.open_slices:
            if bound := open_bound(sliced.node):
                yield sliced, sliced.at(bound)

    def lists_of_strings(self) -> Iterator[Expr[ast.List]]:
        return (words for words in self._index.lists_of_strings if self.searches(words.document.path))

    def stored_in(self, collection: Expression) -> list[Expression]:
        """What its file puts into a collection of that name, by `[key] =` or by `append`."""
        if self._appended is None:
            self._appended = defaultdict(list)
            for call in self._index.calls.get("append", ()):
                if call.receiver and (element := call.argument(position=0)):
                    self._appended[call.receiver.name].append(Named("element", "", element, call.receiver))
        place = collection.document.path, collection.text
        return [
            entry.value
            for entries in (self._index.stored, self._appended)
            for entry in entries.get(collection.name, [])
            if entry.owner and (entry.owner.document.path, entry.owner.text) == place
        ]

    def is_meant_to_fail(self, site: Site) -> bool:
        """Whether the statement stands under `with pytest.raises(...)` or its like."""
        if self._failing is None:
            sites = (call.site for call in self.calls(*_EXPECTING_ERRORS, everywhere=True))
            guarded = (site.statement for site in sites if isinstance(site.statement, ast.With))
            self._failing = {statement for guard in guarded for statement in guard.body}
        return site.statement in self._failing

    def meanings_of_name(self, name: str, place: Expression) -> tuple[list[str], list[Binding]]:
        """What a name would stand for if it were written there, and where it would have got that from."""
        written = place.at(ast.Name(name))
        return self.names.dotted(written), self.names.bindings(written)

    def called_names(self) -> list[str]:
        return [*self._index.calls, *self._index.aliases]

    def named(self, wanted: Callable[[str], object], everywhere: bool = False) -> Iterator[Named]:
        """Variables, keywords, defaults, dict entries and command-line options, by their names."""
        for name, found in self._index.named.items():
            if wanted(name):
                yield from (
                    named for named in found if everywhere or self.searches(named.value.document.path)
                )

    def declared(self, name: str, kinds: tuple[str, ...]) -> dict[str, list[Expr[ast.expr]]]:
        """The values of that name and of these kinds, everywhere, by file."""
        if (name, kinds) not in self._declared:
            by_file = self._declared[name, kinds] = {}
            for named in self._index.named.get(name, []):
                if named.kind in kinds:
                    by_file.setdefault(named.value.document.path, []).append(named.value)
        return self._declared[name, kinds]

    def parameters(self, wanted: Callable[[str], object]) -> Iterator[Binding]:
        """Everywhere."""
        return (
            binding for name, found in self._index.parameters.items() if wanted(name) for binding in found
        )

    def arguments(self, parameter: Binding) -> Iterator[Expr[ast.expr] | Each]:
        """What the project's own calls pass for a parameter, and what pytest does."""
        function = parameter.site.scope
        if not isinstance(function.node, Function) or function.parent is None:
            return
        yield from parametrized(parameter)
        positional = [given.arg for given in (*function.node.args.posonlyargs, *function.node.args.args)]
        if function.parent.is_class and positional[:1] in (["self"], ["cls"]):
            del positional[0]
        position = positional.index(parameter.name) if parameter.name in positional else None
        for call in self._calls_to(function.parent if function.node.name == "__init__" else function):
            if argument := call.argument(parameter.name, position=position):
                yield argument

    def _calls_to(self, definition: Scope) -> list[Call]:
        name = definition.name.rpartition(".")[2]
        if name not in self._callers:
            callers = self._callers[name] = {}
            for call in self.calls(name, everywhere=True):
                for called in self.names.definitions(call.function):
                    callers.setdefault(called, []).append(call)
        return self._callers[name].get(definition, [])
