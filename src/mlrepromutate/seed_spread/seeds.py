"""The seeds that a command uses, and the scenarios in which all of them are shifted alike.

A seed is changed at its source where that is known: in a file, the command or the environment. The probe
changes the others as they arrive at a generator.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from msgspec import structs

from mlrepromutate.engine.baseline import Baseline
from mlrepromutate.engine.machines import other_hash_seed
from mlrepromutate.engine.reach import Reach, reach_from, sites_of, with_marks
from mlrepromutate.engine.scenario import Run, Scenario
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.shell import is_plain_python, words
from mlrepromutate.execution.trace import Trace
from mlrepromutate.model.candidates import Edit, Mutant
from mlrepromutate.operators.catalog import all_operators
from mlrepromutate.operators.search import find_mutants
from mlrepromutate.operators.seeding import is_seed_list_name, is_seed_name
from mlrepromutate.probe.seeds import LIMITS, shifted
from mlrepromutate.seed_spread.arrivals import Arrival, seed_watch, seeds_to_keep
from mlrepromutate.sources.document import Document
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.shell import scalars_in

_SCRIPT = re.compile(r"(?i)\.(sh|bash|zsh|slurm|sbatch|mk)$|makefile$")


class WrittenSeed(NamedTuple):
    mutant: Mutant
    value: int
    # That of its file.
    encoding: str

    def edit(self, number: int) -> Edit:
        # Programs that write configs may turn 7 into 7.0.
        decimals = ".0" if self.mutant.candidate.replacement.endswith(".0") else ""
        text = f"{shifted(self.value, number)}{decimals}"
        return structs.replace(self.mutant.edits[0], after=text.encode(self.encoding))


class CommandSeed(NamedTuple):
    start: int
    end: int
    value: int


@dataclass(frozen=True)
class Seeds:
    # All that are edited: one that is not used now may be under other seeds.
    in_files: Sequence[WrittenSeed]
    executed: Sequence[WrittenSeed]
    in_command: Sequence[CommandSeed]
    in_environment: Mapping[str, int]
    # The plain run with the probe watching; None where that changed its results.
    watched: Run | None
    # What arrived at generators in that run, in its order, as Python spells it.
    arrived: Sequence[str]

    def places(self, on_arrival: Sequence[str]) -> tuple[str, ...]:
        """Where seeds were changed. `on_arrival` are the lines at which the probe did that."""
        given = ["the command" for _ in self.in_command] + [f"${name}" for name in self.in_environment]
        written = self.executed
        if self.arrived and (given or on_arrival):
            # A default that an argument overrides executes too, but it is the other seed that arrives.
            written = [seed for seed in written if str(seed.value) in self.arrived]
        in_files = [seed.mutant.candidate.location for seed in written]
        return tuple(dict.fromkeys([*given, *in_files, *on_arrival]))

    def name_of_run(self, number: int) -> int:
        """What the project's first seed becomes in this run. Runs are numbered from 1."""
        known = [seed.value for seed in self.in_command] + list(self.in_environment.values())
        known += [seed.value for seed in self.executed]
        arriving = [value for value in known if str(value) in self.arrived]
        small = [int(seed) for seed in self.arrived if re.fullmatch(r"\d{1,5}", seed)]
        values = arriving or small or known
        return shifted(values[0], number) if values else number

    def own_seeds_in_run(self, number: int) -> dict[str, str]:
        """By what each seed becomes in this run, what it is in the project's own."""
        own = {seed.value for seed in self.in_files} | {seed.value for seed in self.in_command}
        own |= set(self.in_environment.values()) | {int(seed) for seed in self.arrived if seed.isdecimal()}
        return {str(shifted(value, number)): str(value) for value in own}

    def scenario(self, plain: Scenario, number: int) -> Scenario:
        command = plain.command
        for start, end, value in sorted(self.in_command, reverse=True):
            command = f"{command[:start]}{shifted(value, number)}{command[end:]}"
        scenario = replace(
            plain,
            label=f"seed-{self.name_of_run(number)}",
            command=command,
            edits=(*plain.edits, *(seed.edit(number) for seed in self.in_files)),
            may_fork=plain.may_fork and not any(seed.mutant.needs_cold_start for seed in self.executed),
        )
        scenario = scenario.with_variables(
            {name: str(shifted(value, number)) for name, value in self.in_environment.items()}
        )
        if self.watched:
            scenario = scenario.with_parts(seed_watch(self.arrived, number))
        if not (self.executed or self.in_command or self.in_environment or self.arrived):
            return replace(scenario, hash_seed=other_hash_seed(number))
        return scenario


def seed_project(session: Session) -> Project:
    """The whole project, whichever files the options single out for mutation."""
    return Project(
        session.root, structs.replace(session.options, python_file=(), requirements_file=(), prompt=())
    )


def written_seeds(project: Project) -> list[WrittenSeed]:
    operators = [operator for operator in all_operators().values() if operator.changes_seeds]
    seeds = []
    for mutant in find_mutants(project, operators):
        path = mutant.candidate.target
        document = project.read(path, coding_line=path.endswith(".py"), quietly=True)
        value = int(mutant.candidate.candidate_metadata["original_seed"])
        seeds.append(WrittenSeed(mutant, value, document.encoding if document else "utf-8"))
    return seeds


def watching_seeds(session: Session, baseline: Baseline, written: Sequence[WrittenSeed]) -> Scenario:
    sites = sites_of((seed.mutant for seed in written), session.root)
    return with_marks(baseline.scenario, sites).with_parts(seed_watch())


def used_seeds(
    session: Session, baseline: Baseline, project: Project, written: Sequence[WrittenSeed], runs: int
) -> Seeds:
    """Watches one run, to see which written seeds execute and which seeds arrive at generators."""
    sites = sites_of((seed.mutant for seed in written), session.root)
    marked = with_marks(baseline.scenario, sites)
    watching = watching_seeds(session, baseline, written)
    session.speed_up(runs, watching)
    watched = session.watch(baseline, watching)
    reached = watched or (session.watch(baseline, marked) if sites else None)

    command, trace = baseline.scenario.command, (reached or baseline.shown).trace
    reach = reach_from(sites, trace) if reached else {}
    in_files = [seed for seed in written if _is_used(seed.mutant.candidate.target, command, trace)]
    executed = [
        seed for seed in in_files if reach.get(seed.mutant.candidate.id, Reach()).reached is not False
    ]
    arrived: list[str] = []
    if watched:
        kept = seeds_to_keep(project, watched)
        arrived = list(dict.fromkeys(one.seed for one in trace.all(Arrival) if one.seed not in kept))
    return Seeds(in_files, executed, _in_command(command), _in_environment(), watched, arrived)


def _is_used(path: str, command: str, trace: Trace) -> bool:
    """True also where the probe cannot tell."""
    if path in trace.used or path in {word.removeprefix("./") for word in words(command)}:
        return True
    may_run_scripts = trace.is_blind or not is_plain_python(command)
    return not trace.prefixes or (may_run_scripts and _SCRIPT.search(path) is not None)


def _in_command(command: str) -> list[CommandSeed]:
    seeds = set()
    for scalar in scalars_in(Document("command.sh", command)):
        name = str(scalar.keys[0])
        is_seed = is_seed_name(name) or (is_seed_list_name(name) and len(scalar.keys) > 1)
        if is_seed and type(scalar.value) is int and _is_a_seed(scalar.value):
            seeds.add(CommandSeed(scalar.start, scalar.end, scalar.value))
    return sorted(seeds)


def _in_environment() -> dict[str, int]:
    named = {name: text for name, text in sorted(os.environ.items()) if is_seed_name(name)}
    numbers = {name: int(text) for name, text in named.items() if re.fullmatch(r"-?\d{1,38}", text)}
    return {name: value for name, value in numbers.items() if _is_a_seed(value)}


def _is_a_seed(value: int) -> bool:
    # -1 is the custom for "no seed".
    return value != -1 and LIMITS[0] <= value < LIMITS[-1]
