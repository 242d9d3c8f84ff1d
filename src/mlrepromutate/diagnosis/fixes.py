"""The edits that may remove a cause, the most natural first. Only runs can show that one does."""

import ast
import re
from collections.abc import Iterator

from mlrepromutate.diagnosis.lines import Blame
from mlrepromutate.diagnosis.seeding import late_seeding, seed_in_scope, seeds_taken_as_flags, training_mode
from mlrepromutate.engine.holding import GLOBAL_GENERATORS, GeneratorMadeAgain
from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.statements import Statement, Statements, name_of
from mlrepromutate.engine.tracing import Backward, draws, unseeded_draws
from mlrepromutate.model.candidates import Edit
from mlrepromutate.operators.rewriting import code_of, parsed, with_argument, wrapped_in
from mlrepromutate.operators.seeding import OPTIONALLY_SEEDED

Fix = tuple[Edit, ...]

_SEED = "0"
_LISTINGS = ("listdir", "glob", "iglob", "rglob", "iterdir", "scandir", "walk")
# By generator: its module, the usual name for that, and the function that seeds it.
_SEEDERS = {
    "random": ("random", "random", "seed"),
    "numpy": ("numpy", "np", "random.seed"),
    "torch": ("torch", "torch", "manual_seed"),
}


def fixes_for(blame: Blame, held: Run, statements: Statements) -> list[Fix]:
    statement, kind = blame.statement, blame.kind
    if statement is None:
        return []
    if scored := training_mode(blame, held, statements):
        # In the midst of training, it would also take a train() in the right place.
        can_be_fixed = scored.model and not held.trace.all(Backward)
        return (
            [(_line_before(scored.statement.outside_loops(), f"{scored.model}.eval()"),)]
            if can_be_fixed
            else []
        )
    found: list[Fix] = []
    if blame.proof.source == "entropy":
        found += _zero_as_a_seed(statements)
    if kind in GLOBAL_GENERATORS:
        found += _seeding_a_global(blame, held, statements)
    elif kind == "generator":
        found += _seeding_a_generator(
            statement, GeneratorMadeAgain(blame.proof.key) in held.trace.all(GeneratorMadeAgain)
        )
    elif kind == "set":
        found += _sorting_a_set(statement, blame.proof.key[2:])
    elif kind == "listing":
        found += _sorting_a_listing(statement)
    elif kind == "hash":
        found += _stable_hash(statement)
    elif kind == "clock":
        found += _fixed_seed(statement)
    return list(dict.fromkeys(found))


def _zero_as_a_seed(statements: Statements) -> Iterator[Fix]:
    edits = []
    for statement, test in seeds_taken_as_flags(statements):
        if not isinstance(test, ast.BoolOp):
            edits.append(_replaced(statement, test, f"{statement.text(test)} is not None"))
            continue
        seed, otherwise = statement.text(test.values[0]), statement.text(test.values[-1])
        edits.append(
            _replaced(
                statement, test, seed if otherwise == "None" else f"{otherwise} if {seed} is None else {seed}"
            )
        )
    if edits:
        yield tuple(edits)


def _seeding_a_global(blame: Blame, held: Run, statements: Statements) -> Iterator[Fix]:
    first_draws = unseeded_draws(held, blame.proof.run, blame.kind)[:1]
    stack = [one for draw in first_draws for place in reversed(draw.stack) if (one := statements.at(place))]
    # From the outermost call in, since a seed in a function that is called often would repeat its draws.
    places = [one.outside_loops() for one in stack if not isinstance(one.node, ast.Import | ast.ImportFrom)]
    if not places:
        return
    if (late := late_seeding(blame, held, statements)) and isinstance(late.node, ast.Expr):
        for place in places:
            if (
                place.document is late.document
                and place.nesting[:-1] == late.nesting[:-1]
                and late.line > place.line
            ):
                yield _line_before(place, late.code), _without_line(late)
    for other in GLOBAL_GENERATORS:
        seeding = next(map(statements.at, draws(held, other)), None) if other != blame.kind else None
        for call in (
            seeding.calls("seed", "manual_seed") if seeding and isinstance(seeding.node, ast.Expr) else ()
        ):
            if seeding and call.args:
                yield _seed_before(seeding, blame.kind, seeding.text(call.args[0]))
    for place in places[:2]:
        if seed := seed_in_scope(place):
            yield _seed_before(place, blame.kind, seed)
            break
    yield _seed_before(places[0], blame.kind, _SEED)


def _seeding_a_generator(statement: Statement, is_made_again: bool) -> Iterator[Fix]:
    for seed in filter(None, [seed_in_scope(statement), _SEED]):
        for call in statement.calls(*OPTIONALLY_SEEDED, "seed")[-1:]:
            seeded = _with_seed(
                statement.text(call), seed, 0, call.keywords[0].arg if call.keywords else None
            )
            if not is_made_again:
                yield (_replaced(statement, call, seeded),)
            elif seed == _SEED and name_of(call.func) != "seed":
                # With a seed of their own, all of them would give the same numbers.
                top = Statement(statement.document, statement.nesting[:2])
                yield _line_before(top, f"_generator = {seeded}"), _replaced(statement, call, "_generator")
        for call in statement.calls("reset", "sample", "step"):
            assert isinstance(call.func, ast.Attribute | ast.Name)
            receiver = statement.text(call.func.value) if isinstance(call.func, ast.Attribute) else ""
            start, is_space = statement.outside_loops(), name_of(call.func) == "sample"
            if name_of(call.func) == "reset" and start.node is statement.node:
                yield (_replaced(statement, call, _with_seed(statement.text(call), seed, None, "seed")),)
            elif receiver and name_of(call.func) != "step":
                yield (
                    _line_before(
                        start, f"{receiver}.seed({seed})" if is_space else f"{receiver}.reset(seed={seed})"
                    ),
                )


def _with_seed(call: str, seed: str, position: int | None, keyword: str | None) -> str:
    return code_of(with_argument(parsed(call), seed, position=position, keyword=keyword), call)


def _sorting_a_set(statement: Statement, span: tuple[int, ...]) -> Iterator[Fix]:
    wanted = (span[0] + statement.skipped_lines, span[1], span[2] + statement.skipped_lines, span[3])
    for node in statement.expressions():
        if (node.lineno, node.col_offset, node.end_lineno, node.end_col_offset) == wanted:
            yield (_sorted(statement, node),)
            yield (_sorted(statement, node, "repr"),)


def _sorting_a_listing(statement: Statement) -> Iterator[Fix]:
    """A lazy listing is read later than the statement that asks for it."""
    used = {name_of(node) for node in statement.expressions()}
    sources = [
        one
        for one in statement.earlier()
        if isinstance(one.node, ast.Assign) and name_of(one.node.targets[0]) in used
    ]
    for one in [statement, *sources[:3]]:
        edits = [edit for call in one.calls(*_LISTINGS) for edit in _sorted_listing(one, call)]
        if edits:
            yield tuple(edits)


def _sorted_listing(statement: Statement, call: ast.Call) -> Iterator[Edit]:
    node, kind = statement.node, name_of(call.func)
    key = "lambda entry: entry.name" if kind == "scandir" else None
    if isinstance(node, ast.With) and (items := [item for item in node.items if item.context_expr is call]):
        name = name_of(items[0].optional_vars or call)
        uses = [
            use
            for inner in node.body
            for use in ast.walk(inner)
            if isinstance(use, ast.Name) and use.id == name
        ]
        yield from (_sorted(statement, use, key) for use in uses[:1])
    elif kind != "walk":
        yield _sorted(statement, call, key)
    else:
        yield _sorted(statement, call)
        for loop in ast.walk(node):
            if (
                isinstance(loop, ast.For | ast.comprehension)
                and loop.iter is call
                and isinstance(loop.target, ast.Tuple)
            ):
                files = name_of(loop.target.elts[-1])
                uses = [use for use in ast.walk(node) if isinstance(use, ast.Name) and use.id == files]
                yield from (_sorted(statement, use) for use in uses if isinstance(use.ctx, ast.Load))


def _stable_hash(statement: Statement) -> Iterator[Fix]:
    for call in statement.calls("hash"):
        if len(call.args) == 1:
            hashed = statement.text(call.args[0])
            as_text = code_of(wrapped_in("str", parsed(hashed)))
            text = code_of(wrapped_in("zlib.crc32", parsed(f"{as_text}.encode()")), hashed)
            yield _replaced(statement, call, text), *_imported(statement, "zlib", "zlib")[1]


def _fixed_seed(statement: Statement) -> Iterator[Fix]:
    node, seed = statement.node, seed_in_scope(statement) or _SEED
    for call in statement.calls(*OPTIONALLY_SEEDED, "seed", "manual_seed"):
        if call.args:
            yield (_replaced(statement, call.args[0], seed),)
    if isinstance(node, ast.Assign) and "seed" in statement.text(node.targets[0]).lower():
        yield (_replaced(statement, node.value, _SEED),)


def _sorted(statement: Statement, node: ast.expr, key: str | None = None) -> Edit:
    """`list(x)` becomes `sorted(x)`, and not `list(sorted(x))`."""
    text = statement.text(node)
    in_order = wrapped_in("sorted", parsed(text))
    if key:
        in_order = with_argument(in_order, key, keyword="key")
    around = [call for call in statement.calls("list") if call.args == [node]]
    return _replaced(statement, around[0] if around else node, code_of(in_order, text))


def _seed_before(statement: Statement, generator: str, seed: str) -> Fix:
    module, usual_name, function = _SEEDERS[generator]
    name, imports = _imported(statement, module, usual_name)
    return *imports, _line_before(statement, code_of(wrapped_in(f"{name}.{function}", parsed(seed))))


def _imported(statement: Statement, module: str, usual_name: str) -> tuple[str, Fix]:
    """The module's name in this file, and the import to add where it has none."""
    earlier = list(statement.earlier())
    for one in earlier:
        for alias in one.node.names if isinstance(one.node, ast.Import) else ():
            if alias.name == module or (alias.name.startswith(f"{module}.") and not alias.asname):
                return alias.asname or module, ()
    imports = [
        one for one in earlier if isinstance(one.node, ast.Import | ast.ImportFrom) and len(one.nesting) == 2
    ]
    if any(
        usual_name == (alias.asname or alias.name)
        for one in imports
        for alias in getattr(one.node, "names", ())
    ):
        usual_name = f"{module}_module"
    line = f"import {module}" if usual_name == module else f"import {module} as {usual_name}"
    usable = [one for one in imports if "__future__" not in one.code]
    return usual_name, (
        _line_before(usable[0] if usable else Statement(statement.document, statement.nesting[:2]), line),
    )


def _replaced(statement: Statement, node: ast.expr, text: str) -> Edit:
    return statement.document.edit(*statement.span(node), text)


def _line_before(statement: Statement, code: str) -> Edit:
    document = statement.document
    line = min(
        [statement.line, *(decorator.lineno for decorator in getattr(statement.node, "decorator_list", ()))]
    )
    start, line_end = document.line_starts[line - 1], re.search(r"\r\n|\n", document.text)
    indent = re.match(r"[ \t]*", document.text[start : start + 200])
    return document.edit(
        start, start, f"{indent[0] if indent else ''}{code}{line_end[0] if line_end else chr(10)}"
    )


def _without_line(statement: Statement) -> Edit:
    document = statement.document
    starts = [*document.line_starts, len(document.text)]
    return document.edit(starts[statement.line - 1], starts[statement.node.end_lineno or statement.line], "")
