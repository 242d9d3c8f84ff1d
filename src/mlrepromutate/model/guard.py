"""The JSON of `guard record` and `guard check`. The names and types of these fields are the stored format."""

from typing import Literal

from msgspec import Struct, field

from mlrepromutate.model.answer import Answer
from mlrepromutate.model.report import Change, Value

SCHEMA_VERSION = 1


class GuardRecording(Answer, frozen=True, kw_only=True):
    kind: Literal["guard-record"] = "guard-record"
    schema_version: int = SCHEMA_VERSION
    command: str = ""
    name: str = ""
    runs: int = 0
    for_seconds: float | None = None
    results: dict[str, Value] = field(default_factory=dict)
    # How far a result may move, for those that need more than the usual tolerance.
    drift: dict[str, float] = field(default_factory=dict)
    # The results that were left out: they differ between runs, or no tolerance would hold on other machines.
    unstable: tuple[str, ...] = ()
    unportable: tuple[str, ...] = ()
    # The series that runs showed to be no results, and those that only look like it, since no run could tell.
    noise: tuple[str, ...] = ()
    presumed_noise: tuple[str, ...] = ()
    # The variations of the machine that took effect, in words.
    machines: tuple[str, ...] = ()
    saved_state: tuple[str, ...] = ()
    # Where a guard of this name was there before: its command if that was another, or else what moved.
    replaced_command: str | None = None
    changes: tuple[Change, ...] = ()


class CheckedGuard(Struct, frozen=True, kw_only=True):
    name: str
    command: str
    holds: bool
    compared: int
    # In the order in which the results came. `baseline` is the recorded value, and `mutant` today's.
    changes: tuple[Change, ...] = ()
    was_cut_short: bool = False
    # How the command failed, and the end of its output.
    problem: str | None = None
    output: str = ""
    # How the circumstances differ from the recording; null where they were not compared.
    differences: tuple[str, ...] | None = None
    # The results of a guard in an old format that today's reader cannot give.
    not_compared: tuple[str, ...] = ()


class CheckedClaim(Struct, frozen=True, kw_only=True):
    place: str
    name: str
    stated: str
    value: Value
    holds: bool


class GuardCheck(Answer, frozen=True, kw_only=True):
    kind: Literal["guard-check"] = "guard-check"
    schema_version: int = SCHEMA_VERSION
    holds: bool = False
    # Those of all the guards.
    changes: tuple[Change, ...] = ()
    guards: tuple[CheckedGuard, ...] = ()
    claims: tuple[CheckedClaim, ...] = ()
