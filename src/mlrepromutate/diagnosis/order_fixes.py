"""The edits that may give items a fixed order, the most natural first. They must leave the same items."""

import ast
from collections.abc import Iterator

from mlrepromutate.diagnosis.edits import Fix, imported, line_before, replaced, with_keyword
from mlrepromutate.diagnosis.lines import LISTINGS, Blame, set_expression
from mlrepromutate.engine.statements import Statement, name_of
from mlrepromutate.model.candidates import Edit
from mlrepromutate.operators.rewriting import code_of, parsed, with_argument, wrapped_in


def fixes_for_order(blame: Blame) -> Iterator[Fix]:
    statement, remedy = blame.statement, blame.remedy
    if statement is None or blame.seen_at is None:
        return
    if remedy and remedy.keyword:
        calls = statement.calls(*remedy.calls)
        yield tuple(with_keyword(statement, call, remedy.keyword, remedy.value) for call in calls)
    elif blame.kind == "set" and (expression := set_expression(blame.proof, blame.seen_at)):
        yield (_sorted(blame.seen_at, expression),)
        # Members of several types, such as strings and None, cannot be compared.
        yield (_sorted(blame.seen_at, expression, key="repr"),)
    elif blame.kind == "listing":
        yield tuple(edit for call in statement.calls(*LISTINGS) for edit in _sorted_listing(statement, call))
    elif blame.kind == "hash":
        yield _stable_hashes(statement)
    elif blame.kind == "gathering":
        yield _in_the_order_of_tasks(statement)


def _sorted(statement: Statement, node: ast.expr, key: str | None = None) -> Edit:
    """`list(x)` becomes `sorted(x)`, and not `list(sorted(x))`."""
    text = statement.text(node)
    in_order = wrapped_in("sorted", parsed(text))
    if key:
        in_order = with_argument(in_order, key, keyword="key")
    around = [call for call in statement.calls("list") if call.args == [node]]
    return replaced(statement, around[0] if around else node, code_of(in_order, text))


def _sorted_listing(statement: Statement, call: ast.Call) -> Iterator[Edit]:
    node, function = statement.node, name_of(call.func)
    if function == "walk":
        yield from _sorted_walk(statement, call)
        return
    key = "lambda entry: entry.name" if function == "scandir" else None
    items = [item for item in getattr(node, "items", ()) if item.context_expr is call]
    if items and items[0].optional_vars:
        # In `with os.scandir() as entries`, the call has to stay as it is.
        yield from (_sorted(statement, use, key) for use in _uses(name_of(items[0].optional_vars), node)[:1])
    else:
        yield _sorted(statement, call, key)


def _sorted_walk(statement: Statement, call: ast.Call) -> Iterator[Edit]:
    """`sorted(os.walk(...))` walks to the end at once, so a loop could no longer prune its folders."""
    for loop in ast.walk(statement.node):
        if not (isinstance(loop, ast.For | ast.comprehension) and loop.iter is call):
            continue
        if not (isinstance(loop.target, ast.Tuple) and len(loop.target.elts) == 3):
            continue
        _, folders, files = map(name_of, loop.target.elts)
        may_prune = bool(_uses(folders, statement.node))
        if isinstance(loop, ast.For):
            first = Statement(statement.document, (*statement.nesting, loop.body[0]))
            yield line_before(first, f"{folders}.sort()") if may_prune else _sorted(statement, call)
            if _uses(files, loop):
                yield line_before(first, f"{files}.sort()")
        elif not may_prune:
            yield _sorted(statement, call)
            yield from (_sorted(statement, use) for use in _uses(files, statement.node))


def _uses(name: str, scope: ast.AST) -> list[ast.Name]:
    names = [node for node in ast.walk(scope) if isinstance(node, ast.Name)]
    return [node for node in names if node.id == name and isinstance(node.ctx, ast.Load)]


def _stable_hashes(statement: Statement) -> Fix:
    calls = [call for call in statement.calls("hash") if len(call.args) == 1]
    if not calls:
        return ()
    zlib, imports = imported(statement, "zlib")
    edits = []
    for call in calls:
        hashed = statement.text(call.args[0])
        as_text = code_of(wrapped_in("str", parsed(hashed)))
        checksum = wrapped_in(f"{zlib}.crc32", parsed(f"{as_text}.encode()"))
        edits.append(replaced(statement, call, code_of(checksum, hashed)))
    return (*imports, *edits)


def _in_the_order_of_tasks(statement: Statement) -> Fix:
    # A loop that stops early wants the first tasks to finish, and the edit would give it other items.
    stops_early = any(isinstance(node, ast.Break | ast.Return) for node in ast.walk(statement.node))
    if (isinstance(statement.node, ast.For) and stops_early) or statement.calls("next", "islice"):
        return ()
    edits = []
    for call in statement.calls("as_completed"):
        if len(call.args) == 1 and not call.keywords:
            futures = statement.text(call.args[0])
            # A generator would submit each task only once the one before it is done.
            is_at_hand = isinstance(call.args[0], ast.Name | ast.Attribute | ast.List | ast.ListComp)
            in_order = futures if is_at_hand else code_of(wrapped_in("list", parsed(futures)), futures)
            edits.append(replaced(statement, call, in_order))
    for call in statement.calls("imap_unordered"):
        edits.append(replaced(statement, call.func, statement.text(call.func).removesuffix("_unordered")))
    return tuple(edits)
