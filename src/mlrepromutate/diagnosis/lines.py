"""Finds the line that has to be edited for a proven source of variation."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from mlrepromutate.diagnosis.data_flow import defined_by, leading_to, used_by
from mlrepromutate.diagnosis.remedies import remedy_at, where_it_is_made
from mlrepromutate.diagnosis.search import Proof
from mlrepromutate.diagnosis.trials import Trials
from mlrepromutate.engine.holding import SourceUse, place_of
from mlrepromutate.engine.search import boundary
from mlrepromutate.engine.statements import Statement, Statements, name_of
from mlrepromutate.engine.tracing import (
    GLOBAL_GENERATORS,
    Draw,
    StatementValue,
    Tracing,
    differing_statements,
    unseeded_draws,
)
from mlrepromutate.probe.libraries._library import Remedy
from mlrepromutate.results.readings import series_of

LISTINGS = ("listdir", "glob", "iglob", "rglob", "iterdir", "scandir", "walk")
_PROBLEM_OF = {
    **dict.fromkeys(GLOBAL_GENERATORS, "global"),
    **dict.fromkeys(("generator", "library"), "entropy"),
    **dict.fromkeys(("rows", "gathering", "parallel"), "order"),
    "unknown": "unknown",
}


@dataclass(frozen=True, eq=False)
class Blame:
    proof: Proof
    # The kind of the proof's key, or else its source.
    kind: str
    # The statement to edit, and the one at which the source was seen. Most often they are the same.
    statement: Statement | None
    seen_at: Statement | None
    # How the source was used there, and through which library.
    uses: tuple[SourceUse, ...]
    library: str
    remedy: Remedy | None


def blame_for(proof: Proof, trials: Trials, statements: Statements) -> Blame:
    kind = proof.key[0] if proof.key else proof.source
    seen_at = _where_it_was_seen(proof, kind, trials, statements)
    uses = tuple(
        use
        for use in trials.held.trace.all(SourceUse)
        if use.key == proof.key and use.stack and statements.at(use.stack[0]) == seen_at
    )
    library = proof.key[1] if kind == "library" else next((use.library for use in uses), "")
    statement = _where_to_edit(proof, kind, library, seen_at, statements) or seen_at
    if kind == "generator" and statement != seen_at:
        # How often the generator is used says nothing about how often it is made.
        uses = uses[:1]
    libraries = [library] if library else []
    if kind in (*GLOBAL_GENERATORS, "unknown"):
        libraries = list(trials.held.trace.imported)
    remedy = remedy_at(statement, _PROBLEM_OF.get(kind, ""), libraries)
    return Blame(proof, kind, statement, seen_at, uses, library, remedy)


def set_expression(proof: Proof, statement: Statement) -> ast.expr | None:
    """The expression that the key of a set spans."""
    line, column, end_line, end_column = proof.key[2:]
    wanted = line + statement.skipped_lines, column, end_line + statement.skipped_lines, end_column
    for node in statement.expressions():
        if (node.lineno, node.col_offset, node.end_lineno, node.end_col_offset) == wanted:
            return node
    return None


def _where_it_was_seen(proof: Proof, kind: str, trials: Trials, statements: Statements) -> Statement | None:
    if place := place_of(proof.key):
        return statements.at(place)
    if kind in GLOBAL_GENERATORS and (draw := _first_draw_that_matters(proof, trials)):
        return statements.at(draw.stack[0])
    if kind == "clock":
        uses = [use for use in trials.held.trace.all(SourceUse) if use.key == proof.key and use.stack]
        readings = [reading for use in uses if (reading := statements.at(use.stack[0]))]
        relevant = _leading_to_its_results(proof, statements)
        # Among readings of one rank, those that lead to a result that moved come first.
        readings.sort(key=lambda one: one.node not in relevant)
        return min(readings, key=lambda one: _rank_of_a_reading(one, statements.all), default=None)
    return _first_that_differs_and_matters(proof, trials, statements)


def _where_to_edit(
    proof: Proof, kind: str, library: str, seen_at: Statement | None, statements: Statements
) -> Statement | None:
    """Where the generator or the unordered thing is made, if that is another statement."""
    if kind in ("generator", "library"):
        return where_it_is_made(library, seen_at, statements)
    if seen_at is None:
        return None
    if kind == "set" and (expression := set_expression(proof, seen_at)):
        return _making_of_a_set(expression, seen_at)
    if kind == "listing" and not seen_at.calls(*LISTINGS):
        # A lazy listing is read later than the statement that asks for it.
        assignments = (_latest_assignment(name, seen_at) for name in sorted(used_by(seen_at)))
        return next((one for one in assignments if one and one.calls(*LISTINGS)), None)
    if kind == "parallel":
        return _first_gathering(seen_at, statements)
    return None


def _latest_assignment(name: str, use: Statement) -> Statement | None:
    for earlier in use.earlier():
        if isinstance(earlier.node, ast.Assign | ast.AnnAssign) and name in defined_by(earlier):
            return earlier
    return None


def _making_of_a_set(expression: ast.expr, use: Statement) -> Statement | None:
    """Finds the statement that makes the set. Returns None if it starts empty, and cannot be sorted there."""
    made = _latest_assignment(name_of(expression), use)
    value = getattr(made and made.node, "value", None)
    is_filled = isinstance(value, ast.Call) and name_of(value.func) in ("set", "frozenset") and value.args
    return made if is_filled or isinstance(value, ast.Set | ast.SetComp | ast.BinOp) else None


def _first_gathering(start: Statement, statements: Statements) -> Statement | None:
    """Where the results of a pool or of threads arrive: at a queue that is read, or a list that they fill."""
    nearby = [one for one in statements.all if one.document is start.document and statements.has_run(one)]
    queues = {name for one in nearby if one.calls("Queue", "SimpleQueue") for name in defined_by(one)}
    for one in nearby:
        reads_a_queue = any(_receiver(call) in queues for call in one.calls("get", "get_nowait"))
        if reads_a_queue and one.function is start.function:
            return one
    handed_on = {name for one in nearby if one.function is start.function for name in _arguments_of(one)}
    for one in nearby:
        if one.function and one.function.name in handed_on:
            own = {name_of(node) for node in ast.walk(one.function) if _is_assigned(node)}
            if any(_receiver(call) not in own for call in one.calls("append", "extend")):
                return one
    return None


def _receiver(call: ast.Call) -> str:
    return name_of(call.func.value) if isinstance(call.func, ast.Attribute) else ""


def _arguments_of(statement: Statement) -> set[str]:
    calls = [node for node in statement.expressions() if isinstance(node, ast.Call)]
    return {name_of(one) for call in calls for one in (*call.args, *(given.value for given in call.keywords))}


def _is_assigned(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)


def _first_that_differs_and_matters(proof: Proof, trials: Trials, statements: Statements) -> Statement | None:
    held_values = (proof.differs_from or trials.held).trace.all(StatementValue)
    places = differing_statements(held_values, proof.run.trace.all(StatementValue))
    if proof.source not in ("unknown", "saved-state", "kernels"):
        always = set(differing_statements(held_values, trials.on_top.trace.all(StatementValue)))
        places = [place for place in places if place not in always] or places
    differing = [statement for place in places if (statement := statements.at(place))]
    relevant = _leading_to_its_results(proof, statements)
    return next((one for one in differing if one.node in relevant), differing[0] if differing else None)


def _leading_to_its_results(proof: Proof, statements: Statements) -> set[ast.stmt]:
    labels = {series_of(change.name).rpartition(": ")[2] for change in proof.changes}
    return leading_to(labels, statements.all)


def _first_draw_that_matters(proof: Proof, trials: Trials) -> Draw | None:
    """Finds the first draw that moves a result. Each run varies only the draws up to one statement."""
    draws = unseeded_draws(trials.held, proof.run, proof.key[0])
    # A DataLoader seeds its workers with a draw of the main process.
    draws = [draw for draw in draws if draw.worker != "loader"] or draws

    def matters(index: int) -> bool:
        tracing = Tracing(rejoin=(proof.key[0], draws[index].stack[0], draws[index].state_after))
        return bool(
            trials.moves_in(trials.run(trials.varying([proof.key], proof.variant).with_parts(tracing)))
        )

    if len(draws) < 2:
        return draws[0] if draws else None
    # The first draw is the likeliest. A last step stands for all draws that follow the first ones.
    weights = [len(draws), *[1] * len(draws)]
    index = boundary(len(weights), matters, weights).start
    if index < len(draws):
        return draws[index]
    # No first draw matters by itself, so the cause is the later draws of a statement that runs often.
    repeated = {(one.file, one.line) for one in trials.held.trace.all(StatementValue) if one.execution > 2}
    return next((draw for draw in draws if draw.stack[0] in repeated), draws[0])


def _rank_of_a_reading(reading: Statement, statements: Sequence[Statement]) -> tuple[bool, bool, bool]:
    """Ranks a reading of the clock. A seed is the likeliest cause, then a time budget, and last a timer."""
    names = defined_by(reading)
    uses = [
        reading,
        *(one for one in statements if one.document is reading.document and names & used_by(one)),
    ]
    is_seed = any("seed" in one.code.lower() or "rng" in one.code for one in uses)
    is_compared = any(isinstance(node, ast.Compare) for node in reading.expressions())
    is_timer = not reading.calls("today") and any(
        isinstance(getattr(node, "op", None), ast.Sub) for one in uses for node in one.expressions()
    )
    return not is_seed, not is_compared, is_timer or "strftime" in reading.code
