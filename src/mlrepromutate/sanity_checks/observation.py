"""The one watched run from which the checks start, and the form in which each of them answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.session import Session
from mlrepromutate.engine.statements import Statement, Statements
from mlrepromutate.model.options import Options, SanitySettings
from mlrepromutate.model.report import Change
from mlrepromutate.model.sanity import CheckName, SanityFinding
from mlrepromutate.model.text import one_line
from mlrepromutate.results.readings import Results
from mlrepromutate.sanity_checks.evaluations import Evaluation, evaluations_in
from mlrepromutate.sanity_checks.label_history import LabelHistory
from mlrepromutate.sanity_checks.records import Stack
from mlrepromutate.sources.project import Project


@dataclass(frozen=True)
class CheckOutcome:
    """Exactly one of the three is given."""

    findings: tuple[SanityFinding, ...] = ()
    # What was measured, where the check passed.
    passed: str | None = None
    # Why the check could not be made, and what would let it run.
    not_run: str | None = None

    @property
    def status(self) -> Literal["passed", "failed", "not-run"]:
        return "failed" if self.findings else "passed" if self.passed else "not-run"


@dataclass(frozen=True)
class Observation:
    session: Session
    settings: SanitySettings
    baseline: Baseline
    run: Run

    @property
    def results(self) -> Results:
        """Those that hold still."""
        return self.baseline.expected.values

    @cached_property
    def statements(self) -> Statements:
        project = Project(self.session.root, Options(exclude=self.session.options.exclude))
        return Statements(project, self.run.trace)

    @cached_property
    def labels(self) -> LabelHistory:
        return LabelHistory(self.run.trace, self.statements)

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        """An operator such as `==` counts as a metric only where one of its sides is the labels."""
        found = evaluations_in(self.run.trace)
        scoring = {
            one.line for one in found if not one.first.is_operator or self.labels.are_labels(one.first.labels)
        }
        return [one for one in found if one.line in scoring]

    def statement_of(self, stack: Stack) -> Statement | None:
        return self.statements.at(stack[0]) if stack else None

    def code_of(self, stack: Stack) -> str:
        return "\n".join(one.code for one in map(self.statements.at, stack) if one)


def finding_at(
    statement: Statement | None, check: CheckName, evidence: str, changes: list[Change], advice: str
) -> SanityFinding:
    return SanityFinding(
        check=check,
        target=statement.document.path if statement else None,
        line=statement.line if statement else None,
        cell=statement.document.cell if statement else None,
        code=one_line(statement.code) if statement else None,
        evidence=evidence,
        changes=tuple(changes),
        advice=advice,
    )


def rounded(number: float) -> float:
    """To the digits that an experiment with a few runs can stand for."""
    return float(f"{number:.3g}")
