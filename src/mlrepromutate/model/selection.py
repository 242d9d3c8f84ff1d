"""What a search for candidates gives to the runs. It is sent from one process to another."""

from collections.abc import Mapping
from typing import NamedTuple

from mlrepromutate.model.candidates import Mutant, Skipped
from mlrepromutate.model.report import Shard


class PinnedVersion(NamedTuple):
    version: str
    path: str


class Selection(NamedTuple):
    # The category of each operator that was searched for, by its name.
    operators: Mapping[str, str]
    installed_operators: tuple[str, ...]
    mutants: tuple[Mutant, ...]
    skipped: tuple[Skipped, ...]
    shard: Shard | None
    # The files that hold a candidate, chosen or not.
    targets: frozenset[str]
    # All pins of the project, by the canonical name of their package. Empty where no command will run.
    pins: Mapping[str, list[PinnedVersion]]

    @property
    def edited_files(self) -> set[str]:
        return {edit.path for mutant in self.mutants for edit in mutant.edits}
