"""Finds the first statement whose value differs and matters."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass

from mlrepromutate.diagnosis.search import Proof
from mlrepromutate.diagnosis.trials import Trials
from mlrepromutate.engine.holding import GLOBAL_GENERATORS, ClockReading
from mlrepromutate.engine.search import boundary
from mlrepromutate.engine.statements import FUNCTIONS, Statement, Statements, name_of
from mlrepromutate.engine.tracing import Draw, StatementValue, Tracing, differing_statements, unseeded_draws
from mlrepromutate.results.readings import series_of


@dataclass(frozen=True)
class Blame:
    proof: Proof
    statement: Statement | None
    # For a global generator: the draw that matters.
    draw: Draw | None = None

    @property
    def kind(self) -> str:
        return str(self.proof.key[0]) if self.proof.key else self.proof.source


def blame_for(proof: Proof, trials: Trials, statements: Statements) -> Blame:
    kind = proof.key[0] if proof.key else None
    if len(proof.key) > 1:
        return Blame(proof, statements.at(proof.key[1:3]))
    if kind in GLOBAL_GENERATORS and (draw := _first_draw_that_matters(proof, trials)):
        return Blame(proof, statements.at(draw.stack[0]), draw)
    if kind == "clock":
        found = (statements.at((one.file, one.line)) for one in trials.held.trace.all(ClockReading))
        readings = sorted(filter(None, found), key=lambda one: _rank_of_a_reading(one, statements.all))
        return Blame(proof, readings[0] if readings else None)
    held_values = trials.held.trace.all(StatementValue)
    places = differing_statements(held_values, proof.run.trace.all(StatementValue))
    if proof.source not in ("unknown", "saved-state"):
        always = set(differing_statements(held_values, trials.on_top.trace.all(StatementValue)))
        places = [place for place in places if place not in always] or places
    differing = [statement for place in places if (statement := statements.at(place))]
    labels = {series_of(change.name).rpartition(": ")[2] for change in proof.changes}
    relevant = _leading_to(labels, statements.all)
    return Blame(
        proof, next((one for one in differing if one.node in relevant), differing[0] if differing else None)
    )


def _first_draw_that_matters(proof: Proof, trials: Trials) -> Draw | None:
    """A run varies only the draws up to one statement. The first for which that moves a result is the one."""
    draws = unseeded_draws(trials.held, proof.run, proof.key[0])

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
    # No first draw matters by itself, so it is those of a statement that runs again and again.
    repeated = {(one.file, one.line) for one in trials.held.trace.all(StatementValue) if one.execution > 2}
    return next((draw for draw in draws if draw.stack[0] in repeated), draws[0])


def _rank_of_a_reading(reading: Statement, statements: Sequence[Statement]) -> tuple[bool, bool, bool]:
    """A seed comes first, then a time budget, then any other. A timer comes last."""
    names = _defined_by(reading)
    uses = [
        reading,
        *(one for one in statements if one.document is reading.document and names & _used_by(one)),
    ]
    is_seed = any("seed" in one.code.lower() or "rng" in one.code for one in uses)
    is_compared = any(isinstance(node, ast.Compare) for node in reading.expressions())
    is_subtracted = any(
        isinstance(getattr(node, "op", None), ast.Sub) for one in uses for node in one.expressions()
    )
    return not is_seed, not is_compared, is_subtracted or "strftime" in reading.code


def _leading_to(labels: set[str], statements: Sequence[Statement]) -> set[ast.stmt]:
    """The statements from which, going by names alone, a value can flow into a line that mentions a label."""
    mention = re.compile("|".join(map(re.escape, labels)))
    relevant = {one.node for one in statements if any(mention.search(text) for text in _texts_in(one))}
    links = {one.node: (_defined_by(one), _used_by(one)) for one in statements}
    while True:
        needed = set().union(*(links[node][1] for node in relevant))
        further = {node for node, (defined, _) in links.items() if defined & needed} - relevant
        if not further:
            return relevant
        relevant |= further


def _texts_in(statement: Statement) -> list[str]:
    return [
        node.value
        for node in statement.expressions()
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]


def _used_by(statement: Statement) -> set[str]:
    used = {
        name_of(node) for node in statement.expressions() if isinstance(getattr(node, "ctx", None), ast.Load)
    }
    return used - {"", "self"}


def _defined_by(statement: Statement) -> set[str]:
    node, names = statement.node, set[str]()
    for part in statement.expressions():
        if isinstance(getattr(part, "ctx", None), ast.Store):
            names.add(name_of(part.value if isinstance(part, ast.Subscript) else part))
    if isinstance(node, ast.Return):
        names.update(outer.name for outer in statement.nesting if isinstance(outer, FUNCTIONS))
    elif (
        isinstance(node, ast.Expr)
        and isinstance(node.value, ast.Call)
        and isinstance(node.value.func, ast.Attribute)
    ):
        # A method may change its object, as `append` and `fit` do.
        names.add(name_of(node.value.func.value))
    elif isinstance(node, ast.If | ast.While):
        inner = (one for one in ast.walk(node) if isinstance(getattr(one, "ctx", None), ast.Store))
        names.update(map(name_of, inner))
    return names - {"", "self"}
