"""The JSON of `diagnose`. The names and types of these fields are the stored format."""

from typing import Literal

from msgspec import Struct

from mlrepromutate.model.answer import Answer
from mlrepromutate.model.report import Change

SCHEMA_VERSION = 1

Source = Literal[
    "entropy",
    "hash-order",
    "completion-order",
    "kernels",
    "clock",
    "saved-state",
    "listing-order",
    "threads",
    "processor",
    "locale",
    "unknown",
]
_HERE = "on this machine"
SHOWS: dict[Source, str] = {
    "entropy": _HERE,
    "hash-order": _HERE,
    "completion-order": _HERE,
    "kernels": _HERE,
    "clock": _HERE,
    "unknown": _HERE,
    "saved-state": "in a fresh clone",
    "listing-order": "on another disk",
    "locale": "on another machine",
    "threads": "on another machine",
    "processor": "on another machine",
}


# The sources for which an edit is most often known.
OFTEN_PATCHED: tuple[Source, ...] = ("entropy", "hash-order", "completion-order", "kernels", "listing-order")


def shows_here(source: Source) -> bool:
    return SHOWS[source] == _HERE


class Cause(Struct, frozen=True, kw_only=True):
    """In `changes`, `baseline` is with everything held, and `mutant` with this source varied."""

    source: Source
    # The line to edit. In a notebook, lines count within the cell.
    target: str | None
    line: int | None
    cell: int | None = None
    code: str | None = None
    changes: tuple[Change, ...]
    advice: str
    is_patched: bool = False

    @property
    def shows_here(self) -> bool:
        return shows_here(self.source)

    @property
    def location(self) -> str | None:
        in_cell = f":cell {self.cell}" if self.cell else ""
        return self.target and f"{self.target}{in_cell}:{self.line}"


class Diagnosis(Answer, frozen=True, kw_only=True):
    kind: Literal["diagnose"] = "diagnose"
    schema_version: int = SCHEMA_VERSION
    command: str
    # Null where the diagnosis ended before this was known.
    repeats: bool | None = None
    causes: tuple[Cause, ...] = ()
    runs: int = 0
    # The results that were compared: one name for each series or saved array.
    results: tuple[str, ...] = ()
    # Why a cause may have been missed, and the sources that the circumstances leave no way to vary.
    limits: tuple[str, ...] = ()
    not_varied: tuple[str, ...] = ()
    # The diff that runs have proven, where one was asked for.
    patch: str | None = None
    # Whether plain runs of the patched project gave the same results. Null without a patch.
    repeats_with_patch: bool | None = None

    @property
    def passes_strictly(self) -> bool:
        return self.complete and all(cause.source in ("threads", "processor") for cause in self.causes)
