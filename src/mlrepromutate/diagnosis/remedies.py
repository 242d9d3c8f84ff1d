"""Looks up, in the table of libraries, what a library's own remedy for a cause is."""

import ast
from collections.abc import Iterable, Iterator

from mlrepromutate.engine.statements import Statement, Statements
from mlrepromutate.probe.libraries import table
from mlrepromutate.probe.libraries._library import Remedy


def remedy_at(statement: Statement | None, problem: str, libraries: Iterable[str]) -> Remedy | None:
    """The first remedy of these libraries that is about the statement."""
    for remedy in _remedies(problem, libraries):
        if not remedy.calls or (statement and statement.calls(*remedy.calls)):
            return remedy
    return None


def where_it_is_made(library: str, use: Statement | None, statements: Statements) -> Statement | None:
    """Some libraries make a generator long before its first use, at a call that the table names."""
    makers: list[tuple[Statement, bool]] = []
    for remedy in _remedies("entropy", [library]):
        for statement in statements.all if remedy.is_used_later else ():
            for call in statement.calls(*remedy.calls) if statements.has_run(statement) else ():
                makers.append((statement, _has_keyword(call, remedy.keyword)))
    # A seed that is given may still be None, so such a call is used if there is no other.
    candidates = [maker for maker, is_seeded in makers if not is_seeded] or [maker for maker, _ in makers[:1]]
    earlier = [one for one in candidates if use and one.document is use.document and one.line <= use.line]
    return max(earlier, key=lambda one: one.line) if earlier else next(iter(candidates), None)


def library_name(import_name: str) -> str:
    return table()[import_name].name if import_name in table() else import_name


def _remedies(problem: str, libraries: Iterable[str]) -> Iterator[Remedy]:
    for name in sorted(table().keys() & set(libraries)):
        yield from (remedy for remedy in table()[name].remedies if remedy.problem == problem)


def _has_keyword(call: ast.Call, keyword: str | None) -> bool:
    return any(given.arg == keyword for given in call.keywords)
