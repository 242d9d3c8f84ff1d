"""Stores a run for another machine, and compares a run here with one that was stored there."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Literal

from msgspec import Struct, structs

from mlrepromutate.engine.baseline import Baseline, agrees
from mlrepromutate.engine.circumstances import Circumstances, VariableListing, circumstances_of, differences
from mlrepromutate.engine.holding import Holding
from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.session import Session
from mlrepromutate.engine.statements import Statements
from mlrepromutate.engine.tracing import StatementValue, Tracing
from mlrepromutate.explanation.following import compare_with, steady_results
from mlrepromutate.explanation.statements import OPAQUE, first_that_matters, place_fields, steady_values
from mlrepromutate.explanation.today import baseline_of_today, held_baseline
from mlrepromutate.model.text import some_of
from mlrepromutate.model.why import Reason, Why
from mlrepromutate.results.compare import Expectation, Tolerance
from mlrepromutate.results.headline import headline
from mlrepromutate.results.readings import Results, series_of
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.secrets import is_named_like_a_secret

FORMAT_VERSION = 1
_MOST_RESULTS = 20
_MOST_VALUES = 20_000
# A digest is cut to one of so many values: enough to show a difference, and too few to confirm a guess.
_SHORT_DIGESTS = 0xFFFF
_RUNS = 5


class SavedRun(Struct, frozen=True, kw_only=True):
    """The file of `why --save`. The names and types of these fields are the stored format."""

    kind: Literal["why-run"] = "why-run"
    schema_version: int = FORMAT_VERSION
    command: str
    result: tuple[str, ...] = ()
    for_seconds: float | None = None
    # What the clock showed, if sources of variation were held.
    held_time: int | None = None
    results: Results
    tolerances: dict[str, Tolerance] = {}
    circumstances: Circumstances
    # By file and by the key of a statement: pairs of an execution's number and a digest, as in "0:3fa1 1:77".
    statements: dict[str, dict[str, str]] = {}

    def __post_init__(self) -> None:
        self.values()

    def values(self) -> list[StatementValue]:
        """Their lines are not stored, since the other machine's files may differ."""
        return [
            StatementValue(file, 0, key, int(execution), int(digest, 16))
            for file, by_key in self.statements.items()
            for key, pairs in by_key.items()
            for execution, _, digest in (pair.partition(":") for pair in pairs.split())
        ]


def saved_run(session: Session) -> SavedRun:
    baseline = baseline_of_today(session, _RUNS)
    steady, holding = steady_results(session, baseline), baseline.scenario.part(Holding)
    series = {series_of(name) for name in headline(steady.values, most=_MOST_RESULTS)}
    # A text that the command prints may be data.
    results: Results = {
        name: value
        for name, value in steady.values.items()
        if series_of(name) in series and (isinstance(value, int | float) or value in ("nan", "inf", "-inf"))
    }
    run, values = _watched(session, baseline)
    statements: dict[str, dict[str, str]] = defaultdict(dict)
    for value in _without_secrets(session, run, values)[:_MOST_VALUES]:
        earlier = statements[value.file].get(value.key, "")
        statements[value.file][value.key] = f"{earlier} {value.execution}:{value.digest:x}".lstrip()
    return SavedRun(
        command=session.options.command or "",
        result=session.options.result,
        for_seconds=session.options.for_seconds,
        held_time=holding.now if holding else None,
        results=results,
        tolerances={name: steady.tolerances[name] for name in results if name in steady.tolerances},
        circumstances=structs.replace(circumstances_of(run, session.root), origins=None),
        statements=dict(statements),
    )


def compare_machines(session: Session, theirs: SavedRun, description: str) -> Why:
    command = session.options.command or ""
    if session.job.secrets.hide(command) != theirs.command:
        session.warn(f"The other machine ran another command: {theirs.command}")
    baseline = baseline_of_today(session, _RUNS)
    holding = baseline.scenario.part(Holding)
    if theirs.held_time is not None and (holding is None or holding.now != theirs.held_time):
        baseline = held_baseline(session, baseline, Holding(now=theirs.held_time))
    moved = compare_with(session, baseline, Expectation(theirs.results, theirs.tolerances))
    answer = Why(command=command, earlier=description, changes=moved.changes, runs=session.runs_made)
    if not moved.changes:
        return answer
    answer = structs.replace(answer, followed=moved.followed.names[0])
    session.offer(lambda: answer)
    run, values = _watched(session, baseline)
    statement = first_that_matters(session, run, values, theirs.values(), moved.followed.names)
    differing = _differences(session, run, theirs.circumstances)
    cause = Reason(
        kind="machine" if statement or differing else "unknown",
        **place_fields(statement),
        summary="the two machines part here" if statement else "no statement was seen to differ",
        differences=differing,
        changes=moved.changes[: len(moved.followed.names)],
    )
    return structs.replace(answer, causes=(cause,), runs=session.runs_made)


def _watched(session: Session, baseline: Baseline) -> tuple[Run, list[StatementValue]]:
    """A traced run, and the short digests of its values. There are none where tracing changes the results."""
    listing = replace(baseline.scenario.with_parts(VariableListing()), label="tracing")
    traced = listing.with_parts(Tracing())
    run = session.watch(baseline, traced, listing) or baseline.shown
    if not run.trace.all(StatementValue):
        return run, []
    again = session.run_one(traced, repeat=True)
    values = steady_values(run, again if agrees(baseline, again) else run)
    return run, [_shortened(value) for value in values]


def _shortened(value: StatementValue) -> StatementValue:
    digest = OPAQUE if value.digest == OPAQUE else 1 + value.digest % _SHORT_DIGESTS
    return structs.replace(value, digest=digest)


def _without_secrets(session: Session, run: Run, values: list[StatementValue]) -> list[StatementValue]:
    """Leaves out each statement that names a password, a token or a key."""
    statements, private = Statements(Project(session.root, session.options), run.trace), set()
    for place in {(value.file, value.line) for value in values}:
        statement = statements.at(place)
        if statement is None or any(map(is_named_like_a_secret, re.findall(r"\w+", statement.code))):
            private.add(place)
    return [value for value in values if (value.file, value.line) not in private]


def _differences(session: Session, run: Run, there: Circumstances) -> tuple[str, ...]:
    here, own = circumstances_of(run, session.root, there), circumstances_of(run, session.root)
    found = list(differences(there, here))
    for title, only in (
        ("files that only this machine read", own.files.keys() - there.files.keys()),
        ("packages that only the other imported", there.packages.keys() - own.packages.keys()),
        ("packages that only this one imported", own.packages.keys() - there.packages.keys()),
    ):
        if only:
            found.append(f"{title}: {some_of(sorted(only), 10)}")
    if there.commit and here.commit and there.commit != here.commit:
        found.append(f"commit: {there.commit[:7]} -> {here.commit[:7]}")
    return tuple(found)
