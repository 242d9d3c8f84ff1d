"""The JSON of `audit`. The names and types of these fields are the stored format."""

from typing import Literal

from msgspec import Struct, field

from mlrepromutate.model.answer import Answer
from mlrepromutate.model.diagnosis import Diagnosis
from mlrepromutate.model.report import Change, Report, Value
from mlrepromutate.model.sanity import Sanity
from mlrepromutate.model.spread import Spread

SCHEMA_VERSION = 1


class AuditAnswers(Struct, frozen=True, kw_only=True):
    """Each is as that command writes it, or null if the audit did not reach it."""

    diagnose: Diagnosis | None = None
    sanity: Sanity | None = None
    spread: Spread | None = None
    run: Report | None = None


class StoredOutputs(Struct, frozen=True, kw_only=True):
    """The results that a notebook shows as it is saved, compared with a fresh run."""

    notebook: str
    compared: int
    # `baseline` is what the notebook shows, and `mutant` what the fresh run gives.
    changes: tuple[Change, ...]


class Provenance(Struct, frozen=True, kw_only=True):
    """What was audited."""

    commit: str | None = None
    has_uncommitted_changes: bool = False
    python: str | None = None
    # The versions of the installed packages that the command imported.
    packages: dict[str, str] = {}


class Audit(Answer, frozen=True, kw_only=True):
    kind: Literal["audit"] = "audit"
    schema_version: int = SCHEMA_VERSION
    command: str
    # The options with which another command asks about the same runs, as words of a command line.
    flags: tuple[str, ...] = ()
    # The results that a user would quote, the most quotable first, as the first plain run gave them.
    headline: dict[str, Value] = field(default_factory=dict)
    # Those of them that two plain runs agreed on, although they differed in other results.
    steady_headline: tuple[str, ...] = ()
    answers: AuditAnswers = field(default_factory=AuditAnswers)
    # Whether `diagnose` was asked for a patch, and the file to which a proven one was written.
    has_sought_patch: bool = False
    patch_file: str | None = None
    stored_outputs: tuple[StoredOutputs, ...] = ()
    # Whether the project's guard of this command holds. Null where it has none.
    guard_holds: bool | None = None
    provenance: Provenance = field(default_factory=Provenance)
    runs: int = 0
