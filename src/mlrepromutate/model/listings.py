"""The JSON of the commands that are no questions. The names and types of these fields are the format."""

from typing import Literal

from msgspec import Struct


class ListedOperator(Struct, frozen=True, kw_only=True):
    name: str
    category: str
    summary: str
    advice: str
    opt_in: bool


class OperatorList(Struct, frozen=True, kw_only=True):
    kind: Literal["operators"] = "operators"
    schema_version: int = 1
    operators: tuple[ListedOperator, ...]


class NewSurvivor(Struct, frozen=True):
    id: str
    location: str
    operator: str
    edit: str
    was_killed: bool


class PastRun(Struct, frozen=True):
    finished: str
    revision: str | None
    command: str
    remark: str
    candidates: int
    killed: int
    survived: int
    score: float | None
    new_survivors: tuple[NewSurvivor, ...]


class History(Struct, frozen=True, kw_only=True):
    """The oldest run comes first."""

    kind: Literal["history"] = "history"
    schema_version: int = 1
    runs: tuple[PastRun, ...]


class Gate(Struct, frozen=True, kw_only=True):
    """`reasons` say why it does not hold. `new_survivors` are ids of mutants, under `--baseline`."""

    kind: Literal["ci"] = "ci"
    schema_version: int = 1
    holds: bool
    reasons: tuple[str, ...]
    score: float | None
    new_survivors: tuple[str, ...]


class WrittenWorkflow(Struct, frozen=True, kw_only=True):
    """`notes` say what is left for the user to do."""

    kind: Literal["guard-workflow"] = "guard-workflow"
    schema_version: int = 1
    path: str
    notes: tuple[str, ...]


class CalibratedMutation(Struct, frozen=True, kw_only=True):
    """`scores` is null where the mutation does not apply to the prompt."""

    name: str
    severity: str
    scores: tuple[float, ...] | None
    caught: bool


class CalibratedPrompt(Struct, frozen=True, kw_only=True):
    location: str
    scores: tuple[float, ...]
    mutations: tuple[CalibratedMutation, ...]


class ScorerCalibration(Struct, frozen=True, kw_only=True):
    """It holds if the scorer caught every mutation of high severity."""

    kind: Literal["calibrate"] = "calibrate"
    schema_version: int = 1
    holds: bool
    prompts: tuple[CalibratedPrompt, ...]


class JudgedCondition(Struct, frozen=True, kw_only=True):
    """`verdicts` and `scores` are by judge model."""

    case: str
    condition: str
    agreement: float
    verdicts: dict[str, list[bool]]
    scores: dict[str, list[float]]


class JudgeVerification(Struct, frozen=True, kw_only=True):
    """`agreement` is the share of pairs of judgements with the same verdict."""

    kind: Literal["verify-judge"] = "verify-judge"
    schema_version: int = 1
    holds: bool
    agreement: float
    conditions: tuple[JudgedCondition, ...]
