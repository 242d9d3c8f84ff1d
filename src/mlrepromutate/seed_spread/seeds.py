"""The seeds that a command uses, and the scenarios in which all of them are shifted alike."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from msgspec import structs

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.job import Job
from mlrepromutate.engine.machines import other_hash_seed
from mlrepromutate.engine.reach import Reach, Sites, reach_from
from mlrepromutate.engine.scenario import Run, Scenario
from mlrepromutate.execution.shell import is_plain_python, words
from mlrepromutate.model.candidates import Edit, Mutant
from mlrepromutate.operators.catalog import all_operators
from mlrepromutate.operators.search import find_mutants
from mlrepromutate.operators.seeding import is_seed_list_name, is_seed_name
from mlrepromutate.sources.document import Document
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.shell import scalars_in

# Larger than any offset that a project adds to its seed, such as a worker's number.
_STEP = 10_007
# A seed stays between two of these, since each is a limit for some library.
_LIMITS = (-(2**128), -(2**31), 0, 2**31, 2**32, 2**63, 2**64, 2**128)
_SCRIPT = re.compile(r"(?i)\.(sh|bash|zsh|slurm|sbatch|mk)$|makefile$")


@dataclass(frozen=True)
class Seeds:
    # All that are edited: one that is not used now may be under other seeds.
    in_files: Sequence[Mutant]
    executed: Sequence[Mutant]
    # The start, the end and the value of each in the command.
    in_command: Sequence[tuple[int, int, int]]

    @property
    def places(self) -> tuple[str, ...]:
        files = (mutant.candidate.location for mutant in self.executed)
        return tuple(dict.fromkeys([*["the command"] * len(self.in_command), *files]))

    def name_of_run(self, number: int) -> int:
        values = [value for _, _, value in self.in_command] + [_value_of(mutant) for mutant in self.executed]
        return shifted(values[0], number) if values else number

    def scenario(self, plain: Scenario, number: int) -> Scenario:
        """Runs are numbered from 1."""
        plain = replace(plain, label=f"seed-{self.name_of_run(number)}")
        if not self.places:
            return replace(plain, hash_seed=other_hash_seed(number))
        command = plain.command
        for start, end, value in sorted(self.in_command, reverse=True):
            command = f"{command[:start]}{shifted(value, number)}{command[end:]}"
        edits = tuple(_edit(mutant, shifted(_value_of(mutant), number)) for mutant in self.in_files)
        return replace(
            plain, command=command, edits=edits, may_fork=not any(m.needs_cold_start for m in self.executed)
        )


def shifted(seed: int, number: int) -> int:
    """Equal seeds stay equal, and different ones different."""
    low, high = next((low, high) for low, high in pairwise(_LIMITS) if low <= seed < high)
    return low + (seed - low + _STEP * number * (-1 if seed < 0 else 1)) % (high - low)


def written_seeds(job: Job) -> list[Mutant]:
    whole_project = structs.replace(job.options, python_file=(), requirements_file=(), prompt=())
    operators = [operator for operator in all_operators().values() if operator.changes_seeds]
    return find_mutants(Project(job.root, whole_project), operators)


def used_seeds(written: Sequence[Mutant], sites: Sites, baseline: Baseline, marked: Run | None) -> Seeds:
    command, trace = baseline.scenario.command, (marked or baseline.shown).trace
    reach = reach_from(sites, trace) if marked else {}
    opened = trace.used | {word.removeprefix("./") for word in words(command)}
    may_run_scripts = trace.is_blind or not is_plain_python(command)

    def is_used(path: str) -> bool:
        return path in opened or not trace.prefixes or (may_run_scripts and _SCRIPT.search(path) is not None)

    in_files = [mutant for mutant in written if is_used(mutant.candidate.target)]
    executed = [mutant for mutant in in_files if reach.get(mutant.candidate.id, Reach()).reached is not False]
    in_command = {
        (scalar.start, scalar.end, scalar.value)
        for scalar in scalars_in(Document("command.sh", command))
        if type(scalar.value) is int and scalar.value < _LIMITS[-1]
        if is_seed_name(str(scalar.keys[0]))
        or (is_seed_list_name(str(scalar.keys[0])) and len(scalar.keys) > 1)
    }
    return Seeds(in_files, executed, sorted(in_command))


def _value_of(mutant: Mutant) -> int:
    return int(mutant.candidate.candidate_metadata["original_seed"])


def _edit(mutant: Mutant, seed: int) -> Edit:
    """The mutant's own edit shows how a number is spelled and encoded there."""
    edit, spelled = mutant.edits[0], mutant.candidate.replacement
    encoding = next(
        (name for name in ("utf-16-le", "utf-16-be") if spelled.encode(name) == edit.after), "ascii"
    )
    return structs.replace(edit, after=f"{seed}{'.0' * spelled.endswith('.0')}".encode(encoding))
