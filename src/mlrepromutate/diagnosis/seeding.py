"""How the project deals with seeds: where it sets them, where it could, and the usual slips."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from mlrepromutate.diagnosis.lines import Blame
from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.statements import FUNCTIONS, Statement, Statements, name_of
from mlrepromutate.engine.tracing import Backward, DropoutCall, draws, unseeded_draws
from mlrepromutate.operators.seeding import is_seed_name
from mlrepromutate.sources.settings import snake_case


class TrainingMode(NamedTuple):
    """The statement that calls a model whose dropout is on, and the model's name there."""

    statement: Statement
    model: str | None


def seed_in_scope(statement: Statement) -> str | None:
    """An expression for the project's seed that is valid just before the statement."""
    for outer in reversed(statement.nesting):
        if isinstance(outer, FUNCTIONS):
            for parameter in (*outer.args.args, *outer.args.kwonlyargs):
                if _is_seed(parameter.arg):
                    return parameter.arg
    for earlier in statement.earlier():
        node = earlier.node
        if isinstance(node, ast.ImportFrom):
            if names := [
                name
                for alias in node.names
                if _is_seed(name := alias.asname or alias.name) and name.isupper()
            ]:
                return names[0]
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if _is_seed(name_of(target)):
                return earlier.text(target)
            if earlier.calls("parse_args") and (option := _seed_option(earlier)):
                return f"{earlier.text(target)}.{option}"
    return None


def late_seeding(blame: Blame, held: Run, statements: Statements) -> Statement | None:
    """The statement that seeds this generator, after it was drawn from in the same process."""
    unseeded = unseeded_draws(held, blame.proof.run, blame.kind)
    seeded = [
        place
        for place, draw in draws(held, blame.kind).items()
        if draw not in unseeded and any(draw.process == earlier.process for earlier in unseeded)
    ]
    statement = statements.at(seeded[0]) if seeded and unseeded else None
    return statement if statement and "seed" in statement.code.lower() else None


def seeds_taken_as_flags(statements: Statements) -> Iterator[tuple[Statement, ast.expr]]:
    """Finds `if seed:` and `seed or ...`, which treat a seed of 0 as no seed."""
    for statement in statements.all:
        if isinstance(statement.node, ast.If) and _is_seed(name_of(statement.node.test)):
            yield statement, statement.node.test
        for node in statement.expressions():
            if isinstance(node, ast.IfExp) and _is_seed(name_of(node.test)):
                yield statement, node.test
            elif (
                isinstance(node, ast.BoolOp)
                and isinstance(node.op, ast.Or)
                and _is_seed(name_of(node.values[0]))
            ):
                yield statement, node


def unused_seed(statements: Statements) -> Statement | None:
    """Where a seed is declared that nothing reads."""
    declared, read = dict[str, Statement](), set[object]()
    for statement in statements.all:
        for call in statement.calls("add_argument"):
            declared |= {name: statement for name in _option_names(call) if _is_seed(name)}
        for node in statement.expressions():
            if _is_seed(name_of(node)) and isinstance(getattr(node, "ctx", None), ast.Store):
                declared[name_of(node)] = statement
            elif isinstance(node, ast.Constant):
                read.add(node.value)
            elif not any(call.func is node for call in statement.calls(name_of(node))):
                read.add(name_of(node))
    return next((statement for name, statement in declared.items() if name not in read), None)


def training_mode(blame: Blame, held: Run, statements: Statements) -> TrainingMode | None:
    """Finds the model's call, if the blamed draw is that of dropout in a model that is being scored."""
    for dropout in held.trace.all(DropoutCall) if blame.kind == "torch" else ():
        stack, place, names = dropout.stack, dropout.place, dropout.model_names
        is_scored = not (dropout.has_gradients and held.trace.all(Backward))
        on_the_way = [one.node for one in map(statements.at, stack) if one]
        if (
            is_scored
            and blame.statement
            and blame.statement.node in on_the_way
            and (call := statements.at(place))
        ):
            return TrainingMode(call, names[0] if names else None)
    return None


def _seed_option(parsing: Statement) -> str | None:
    calls = [node for node in ast.walk(parsing.nesting[0]) if isinstance(node, ast.Call)]
    names = (name for call in calls if name_of(call.func) == "add_argument" for name in _option_names(call))
    return next(filter(_is_seed, names), None)


def _option_names(call: ast.Call) -> list[str]:
    texts = [
        node.value for node in call.args if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    return [text[2:].replace("-", "_") for text in texts if text.startswith("--")]


def _is_seed(name: str) -> bool:
    """`rng` is more often a generator than its seed."""
    return is_seed_name(name) and not re.fullmatch(r"rng(_\d+)?", snake_case(name))
