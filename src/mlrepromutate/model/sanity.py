"""The JSON of `sanity`. The names and types of these fields are the stored format."""

from typing import Literal, get_args

from msgspec import Struct, field

from mlrepromutate.model.answer import Answer
from mlrepromutate.model.report import Change

SCHEMA_VERSION = 1

CheckName = Literal["shuffled-labels", "overlap", "test-selection", "batch-size", "repeated-draws"]
CHECK_NAMES: tuple[CheckName, ...] = get_args(CheckName)


class SanityCheck(Struct, frozen=True, kw_only=True):
    name: CheckName
    status: Literal["passed", "failed", "not-run"]
    # Why it was not run, and what would let it run. Null for the others.
    reason: str | None = None


class SanityFinding(Struct, frozen=True, kw_only=True):
    """In `changes`, `baseline` is what the project reports, and `mutant` is what the experiment gave."""

    check: CheckName
    # In a notebook, lines count within the cell.
    target: str | None
    line: int | None
    cell: int | None = None
    code: str | None = None
    # The experiment and its numbers, in one sentence.
    evidence: str
    changes: tuple[Change, ...] = ()
    advice: str


class Sanity(Answer, frozen=True, kw_only=True):
    kind: Literal["sanity"] = "sanity"
    schema_version: int = SCHEMA_VERSION
    command: str
    checks: tuple[SanityCheck, ...] = tuple(
        SanityCheck(name=name, status="not-run", reason="The answer was written before this check was made.")
        for name in CHECK_NAMES
    )
    findings: tuple[SanityFinding, ...] = ()
    # For each check that passed, what it measured.
    measured: dict[CheckName, str] = field(default_factory=dict)
    runs: int = 0

    @property
    def passes_strictly(self) -> bool:
        return self.complete and not self.findings
