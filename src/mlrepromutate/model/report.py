"""The JSON report. The names and types of these fields are the stored format."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct, field, structs

from mlrepromutate.model.answer import Answer
from mlrepromutate.model.candidates import SCHEMA_VERSION, Candidate, Skipped

Value = bool | int | float | str | None
Cause = Literal["check", "crash", "text"]


class Outcome(StrEnum):
    KILLED = "killed"
    SURVIVED = "survived"
    BASELINE_FAIL = "baseline_fail"
    TIMEOUT = "timeout"
    EQUIVALENT = "equivalent"
    INVALID = "invalid"
    ERROR = "error"


class Execution(Struct, frozen=True, kw_only=True):
    """One run of a command. Long output keeps its head and tail; a negative return code is a signal."""

    return_code: int | None
    duration_seconds: float = 0.0
    timed_out: bool = False
    stdout: str = ""
    stderr: str = ""

    @property
    def passed(self) -> bool:
        return self.return_code == 0 and not self.timed_out


class Change(Struct, frozen=True):
    """A named result that differs under the mutant; `mutant` is null where it vanished."""

    name: str
    baseline: Value
    mutant: Value


class Evidence(Struct, frozen=True, kw_only=True):
    """What the runs showed about a mutant, beside its outcome.

    `reached` is whether it executed, or null if that is unknown. `reached_by` and `failed_tests` name
    pytest tests. `cause` is set for a kill, and `advice` for a survivor. `caught` is [times, of]: in how
    many runs the command failed. `changes` has up to 20 results that moved. `cannot_tell` means that nothing
    moved, but unstable results or saved state may hide a move. `beyond_seed_noise` is whether a headline
    result left its interval, and null without --spread.
    """

    reached: bool | None = None
    cause: Cause | None = None
    reached_by: tuple[str, ...] = ()
    failed_tests: tuple[str, ...] = ()
    caught: tuple[int, int] | None = None
    changes: tuple[Change, ...] = ()
    advice: str | None = None
    cannot_tell: bool = False
    beyond_seed_noise: bool | None = None


class Mutation(Candidate, frozen=True, kw_only=True):
    """A candidate with its verdict. `execution` is the run that decided, or null where none was needed.

    `result_metadata` has further facts, such as `changed_results` (how many in all) and `moved_versions`
    ({package: [before, after]}).
    """

    outcome: Outcome
    reason: str
    duration_seconds: float = 0.0
    result_metadata: dict[str, Any] = field(default_factory=dict)
    execution: Execution | None = None
    evidence: Evidence = Evidence()


class Tally(Struct, frozen=True, kw_only=True):
    """`candidates` were to be judged. `score` is killed / (killed + survived), or null where both are 0."""

    candidates: int
    outcomes: dict[str, int]
    score: float | None


class Summary(Tally, frozen=True, kw_only=True):
    """`executed_score` leaves out survivors that never executed; `in_tests` counts test files apart.

    The other figures are those of a Tally over all files.
    """

    executed_score: float | None = None
    in_tests: Tally | None = None


class Shard(Struct, frozen=True, kw_only=True):
    """Part `index` (from 1) of `count`. `fingerprint` is the same in all parts of one whole."""

    index: int
    count: int
    total_candidates: int
    fingerprint: str


class ProjectInfo(Struct, frozen=True, kw_only=True):
    path: str
    git_revision: str | None = None


class Framework(Struct, frozen=True, kw_only=True):
    name: str
    version: str
    # Scripts for version 2 may read it; a release is known by its version alone.
    git_revision: str | None = None
    # All that this release has, plug-ins included; empty in reports of release 1.0.
    operators: tuple[str, ...] = ()


class Validation(Struct, frozen=True, kw_only=True):
    """`baseline` is the run of the unmutated project, and `unstable_results` differ between two such runs.

    `packages` has the versions of the installed packages that the command imported.
    """

    command: str
    timeout_seconds: float
    baseline: Execution | None = None
    unstable_results: tuple[str, ...] = ()
    packages: dict[str, str] = field(default_factory=dict)


class OperatorInfo(Struct, frozen=True, kw_only=True):
    """`name` and `category` are null when several operators ran. `configuration` has the options."""

    name: str | None
    category: str | None
    configuration: dict[str, Any] = field(default_factory=dict)


class Report(Answer, frozen=True, kw_only=True):
    """A run. Where `complete` is false, `mutations` holds only those that were finished.

    `mutations` are in the order of operator, path and position. `baseline_failure` says why none could be
    judged. `files_written` is what the command wrote into the project in place.
    """

    kind: Literal["run"] = "run"
    schema_version: int = SCHEMA_VERSION
    generated_at_utc: str
    complete: bool
    shard: Shard | None = None
    project: ProjectInfo
    framework: Framework
    environment: dict[str, Any]
    validation: Validation
    operator: OperatorInfo
    summary: Summary
    baseline_failure: str | None = None
    files_written: tuple[str, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    mutations: tuple[Mutation, ...]


def judged(candidate: Candidate, outcome: Outcome, reason: str, **details: Any) -> Mutation:
    """The candidate with a verdict; `details` are further fields of Mutation."""
    return Mutation(**structs.asdict(candidate), outcome=outcome, reason=reason, **details)


def summarise(mutations: Sequence[Mutation], candidates: int) -> Summary:
    """`candidates` is how many were planned, which is more than `mutations` in an incomplete run."""
    in_tests = [m for m in mutations if m.in_test]
    executed = [m for m in mutations if m.outcome is Outcome.KILLED or m.evidence.reached is not False]
    whole = _tally(mutations)
    return Summary(
        candidates=candidates,
        outcomes=whole.outcomes,
        score=whole.score,
        executed_score=_tally(executed).score,
        in_tests=_tally(in_tests),
    )


def _tally(mutations: Sequence[Mutation]) -> Tally:
    counts = Counter(mutation.outcome for mutation in mutations)
    decided = counts[Outcome.KILLED] + counts[Outcome.SURVIVED]
    return Tally(
        candidates=len(mutations),
        outcomes={outcome.value: counts[outcome] for outcome in Outcome},
        score=counts[Outcome.KILLED] / decided if decided else None,
    )
