"""The project's first statement whose value differs between two runs, and matters for the result.

Runs show which values differ. Whether one can reach the result is read from the names in the code, so that
a host's name or a version that is only printed is passed over.
"""

import ast
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.session import Session
from mlrepromutate.engine.statements import FUNCTIONS, Statement, Statements, name_of
from mlrepromutate.engine.tracing import StatementValue, Tracing, differing_statements
from mlrepromutate.explanation.following import results_of
from mlrepromutate.explanation.trials import TreeTrials
from mlrepromutate.model.text import one_line
from mlrepromutate.sources.project import Project

# The digest of a value that the probe cannot look into, such as a model.
OPAQUE = 0
_MOST_CANDIDATES = 100
_REPORTING = re.compile(r"print|log|info|debug|warn|write|dump|save|add_scalar|to_(csv|json)")


def first_between(before: TreeTrials, after: TreeTrials) -> Statement | None:
    """For today's files under two sets of packages."""
    earlier, later, again = (_traced(trials) for trials in (before, after, after))
    if not (earlier and later and again):
        after.session.warn("The command gave other results while it was traced, so no statement is named.")
        return None
    values = steady_values(later, again)
    return first_that_matters(
        after.session, later, values, earlier.trace.all(StatementValue), after.followed.names
    )


def steady_values(run: Run, again: Run) -> list[StatementValue]:
    """Leaves out what differs from run to run, such as a duration."""
    values = run.trace.all(StatementValue)
    unsteady = set(differing_statements(values, again.trace.all(StatementValue)))
    return [value for value in values if (value.file, value.line) not in unsteady]


def first_that_matters(
    session: Session, run: Run, ours: list[StatementValue], theirs: list[StatementValue], names: Sequence[str]
) -> Statement | None:
    """`ours` are values of `run`, and `names` the results that differ."""
    statements = Statements(Project(session.root, session.options), run.trace)
    places = differing_statements(ours, theirs)
    differing = [statement for place in places if (statement := statements.at(place))]
    shared = {(value.file, value.key) for value in theirs}
    compared = {(value.file, value.line) for value in ours if (value.file, value.key) in shared}
    opaque = {(value.file, value.line) for value in ours if value.digest == OPAQUE}
    equal = [statements.at(place) for place in compared - opaque - set(places)]
    # A difference does not pass through a statement whose value is the same in both runs.
    blocking = {one.node for one in equal if one and isinstance(one.node, ast.Assign | ast.Return)}
    passing = [statement for statement in statements.all if statement.node not in blocking]
    reporting = _reporting(differing, names)
    return next((one for one in differing[:_MOST_CANDIDATES] if _reaches(one, reporting, passing)), None)


def place_fields(statement: Statement | None) -> dict[str, Any]:
    """The fields of a Reason that name the statement."""
    if statement is None:
        return {}
    document = statement.document
    code = one_line(statement.code)
    return {"target": document.path, "cell": document.cell, "line": statement.line, "code": code}


def _traced(trials: TreeTrials) -> Run | None:
    """None where tracing changes the results."""
    scenario = trials.scenario(trials.today, "tracing").with_parts(Tracing())
    run = trials.session.run_one(replace(scenario, label="tracing"), repeat=True)
    values = trials.followed.values_in(results_of(run, trials.baseline))
    return run if trials.followed.agree(values, trials.values(trials.today, "tracing")) else None


def _reporting(differing: Sequence[Statement], names: Sequence[str]) -> set[ast.stmt]:
    """The statements that seem to give the results: those that mention one, or else the last that differs."""
    words = {word.lower() for name in names for word in re.findall(r"[A-Za-z]\w+", name.rpartition(": ")[2])}
    mentioning = [one for one in differing if words & set(re.findall(r"\w+", one.code.lower()))]
    outputs = [one for one in differing if any(_REPORTING.match(name_of(call.func)) for call in _calls(one))]
    chosen = [one for one in mentioning if one in outputs] or mentioning or outputs or differing[-1:]
    return {statement.node for statement in chosen}


def _reaches(start: Statement, ends: Collection[ast.stmt], statements: Sequence[Statement]) -> bool:
    """Follows names without regard to order or scope, so in doubt the answer is yes."""
    if start.node in ends:
        return True
    parameters: dict[str, set[str]] = {}
    for statement in statements:
        if isinstance(statement.node, FUNCTIONS):
            names = {node.arg for node in ast.walk(statement.node.args) if isinstance(node, ast.arg)}
            owner = statement.nesting[-2] if statement.node.name.startswith("__") else statement.node
            parameters.setdefault(getattr(owner, "name", ""), set()).update(names)
    affected, waiting = _affected_by(start, parameters), [(one, _used_by(one)) for one in statements]
    while reached := [statement for statement, used in waiting if used & affected]:
        if any(statement.node in ends for statement in reached):
            return True
        waiting = [(statement, used) for statement, used in waiting if not used & affected]
        for statement in reached:
            affected |= _affected_by(statement, parameters)
    return False


def _calls(statement: Statement) -> list[ast.Call]:
    return [node for node in statement.expressions() if isinstance(node, ast.Call)]


def _used_by(statement: Statement) -> set[str]:
    named = (node for node in statement.expressions() if isinstance(node, ast.Name | ast.Attribute))
    is_update = isinstance(statement.node, ast.AugAssign)
    return {name_of(node) for node in named if is_update or isinstance(node.ctx, ast.Load)} - {"self"}


def _affected_by(statement: Statement, parameters: dict[str, set[str]]) -> set[str]:
    """The names whose values may depend on the statement, or for `if` and loops on whether the body runs."""
    affected: set[str] = set()
    for node in ast.walk(statement.node):
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store):
            affected.add(name_of(node))
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            affected |= _names_in(node.value)
        elif isinstance(node, ast.Call):
            affected |= parameters.get(name_of(node.func), set())
        elif isinstance(node, ast.Return | ast.Yield | ast.Break | ast.Continue):
            affected |= {one.name for one in statement.nesting if isinstance(one, (*FUNCTIONS, ast.ClassDef))}
        if isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            # A call whose value is not used is made for what it does to its object or its arguments.
            is_output = _REPORTING.match(name_of(call.func))
            affected |= set() if is_output else _names_in(call)
    return affected - {"self"}


def _names_in(tree: ast.AST) -> set[str]:
    return {name_of(node) for node in ast.walk(tree)} - {""}
