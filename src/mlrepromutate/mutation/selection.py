"""From options to the mutants that a command is about."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mlrepromutate.model.candidates import Mutant, Skipped
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.options import Options
from mlrepromutate.model.report import Shard
from mlrepromutate.model.text import count_of
from mlrepromutate.operators.catalog import choose_operators
from mlrepromutate.operators.search import find_mutants
from mlrepromutate.sources.changed_lines import ChangedLines
from mlrepromutate.sources.project import Project


class Selection(NamedTuple):
    # By name, since a selection has to be sent from one process to another.
    operators: tuple[str, ...]
    mutants: tuple[Mutant, ...]
    skipped: tuple[Skipped, ...]
    shard: Shard | None = None
    # The files that hold a candidate, chosen or not.
    targets: frozenset[str] = frozenset()

    @property
    def edited_files(self) -> set[str]:
        return {edit.path for mutant in self.mutants for edit in mutant.edits}


def select(root: Path, options: Options) -> Selection:
    operators = choose_operators(
        [*options.operator, "choice"] if options.operator and options.choice else options.operator
    )
    if options.eval and not options.operator:
        operators = [operator for operator in operators if operator.category == "prompt"]
    changed = ChangedLines(root, options.since) if options.since else None
    project = Project(root, options)
    mutants = find_mutants(project, operators)
    if unknown := set(options.only) - {mutant.candidate.id for mutant in mutants}:
        raise MLReproMutateError(f"--only: no candidate has the id {min(unknown)!r}; `detect` lists the ids")
    targets = frozenset(mutant.candidate.target for mutant in mutants)
    mutants = [
        mutant
        for mutant in mutants
        if (not options.only or mutant.candidate.id in options.only)
        and not (options.no_tests and mutant.candidate.in_test)
        and (not options.eval or mutant.prompt)
        and (changed is None or changed.touch(mutant.edits[0]))
    ]
    if (index := options.candidate_index) is not None:
        if index > len(mutants):
            raise MLReproMutateError(
                f"--candidate-index {index} is past the end: {count_of(len(mutants), 'candidate')} found"
            )
        mutants = [mutants[index - 1]]
    names = tuple(operator.name for operator in operators)
    if options.shard is None:
        return Selection(names, tuple(mutants), project.skipped, None, targets)
    shard = _shard(options.shard, mutants)
    return Selection(names, tuple(mutants[shard.index - 1 :: shard.count]), project.skipped, shard, targets)


def _shard(part: str, mutants: Sequence[Mutant]) -> Shard:
    index, count = map(int, part.split("/"))
    whole = "\n".join(f"{mutant.candidate.id} {mutant.candidate.diff}" for mutant in mutants)
    fingerprint = hashlib.sha256(whole.encode()).hexdigest()[:16]
    return Shard(index=index, count=count, total_candidates=len(mutants), fingerprint=fingerprint)
