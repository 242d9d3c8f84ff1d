"""From options to the mutants that a command is about."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs
from packaging.utils import canonicalize_name

from mlrepromutate.model.candidates import Mutant
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.options import Options
from mlrepromutate.model.report import Shard
from mlrepromutate.model.selection import PinnedVersion, Selection
from mlrepromutate.model.text import count_of
from mlrepromutate.operators.catalog import all_operators, choose_operators
from mlrepromutate.operators.search import find_mutants
from mlrepromutate.sources.changed_lines import ChangedLines
from mlrepromutate.sources.pins.project_pins import project_pins
from mlrepromutate.sources.project import Project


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
    shard = None if options.shard is None else _shard(options.shard, mutants)
    return Selection(
        operators={operator.name: operator.category for operator in operators},
        installed_operators=tuple(all_operators()),
        mutants=tuple(mutants[shard.index - 1 :: shard.count] if shard else mutants),
        skipped=project.skipped,
        shard=shard,
        targets=targets,
        pins=_pinned_versions(root, options) if options.command and mutants else {},
    )


def _pinned_versions(root: Path, options: Options) -> dict[str, list[PinnedVersion]]:
    whole_project = structs.replace(options, python_file=(), requirements_file=(), prompt=())
    pins: dict[str, list[PinnedVersion]] = {}
    for pin in project_pins(Project(root, whole_project)):
        pins.setdefault(canonicalize_name(pin.package), []).append(
            PinnedVersion(pin.version, pin.document.path)
        )
    return pins


def _shard(part: str, mutants: Sequence[Mutant]) -> Shard:
    index, count = map(int, part.split("/"))
    whole = "\n".join(f"{mutant.candidate.id} {mutant.candidate.diff}" for mutant in mutants)
    fingerprint = hashlib.sha256(whole.encode()).hexdigest()[:16]
    return Shard(index=index, count=count, total_candidates=len(mutants), fingerprint=fingerprint)
