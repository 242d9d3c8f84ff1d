"""Runs a command as other machines would, and says which of the variations took effect."""

from dataclasses import replace
from typing import NamedTuple

from mlrepromutate.engine import machines
from mlrepromutate.engine.scenario import Part, Run, Scenario
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.shell import is_plain_python
from mlrepromutate.execution.trace import Record
from mlrepromutate.model.events import Notice
from mlrepromutate.model.text import count_of
from mlrepromutate.probe import libraries


class ImitationCheck(Part, frozen=True):
    """Asks these libraries, once imported, whether they are held to the instruction set."""

    module = "processor"

    instructions: str
    libraries: tuple[str, ...]


class Imitated(Record, frozen=True, tag="imitated"):
    library: str
    is_held: bool


class OtherMachines(NamedTuple):
    # The runs that passed.
    runs: list[Run]
    # In words, those of the variations that are known to have taken effect.
    titles: list[str]


def run_as_other_machines(session: Session, scenario: Scenario, first: Run) -> OtherMachines:
    scenario = replace(scenario, label="other-machine")
    threads = machines.other_thread_count()
    askable = tuple(name for name, library in libraries.table().items() if library.is_held_to)
    wanted = {count_of(threads, "thread"): machines.as_other_machine(scenario, first.trace, threads, None)}
    for processor in _processors_to_imitate(session, scenario.command, first):
        imitating = machines.as_other_machine(scenario, first.trace, None, processor)
        check = ImitationCheck(instructions=processor, libraries=askable)
        wanted[f"{processor} only"] = imitating.with_parts(check)

    others = OtherMachines([], [])
    for (title, its_scenario), run in zip(wanted.items(), session.run(list(wanted.values())), strict=True):
        if not run.passed:
            session.warn(
                f"As on a machine with {title}, the command {run.how_it_failed()}. "
                "Its guard may fail there too."
            )
            continue
        others.runs.append(run)
        if its_scenario.part(ImitationCheck) is None:
            others.titles.append(title)
        elif held := _libraries_held(session, title, run):
            others.titles.append(f"{title} (for {', '.join(held)})")
    return others


def _processors_to_imitate(session: Session, command: str, first: Run) -> list[str]:
    if is_plain_python(command) and not (first.trace.imported or first.trace.is_blind):
        return []  # Python alone computes alike on all of them.
    processors = machines.older_processors()
    note = machines.why_blas_stays() if processors else "No older processor can be imitated here"
    if note:
        session.emit(Notice(f"{note}."))
    return processors


def _libraries_held(session: Session, title: str, run: Run) -> list[str]:
    answers = run.trace.all(Imitated)
    escaped = {answer.library for answer in answers if not answer.is_held}
    for library in sorted(escaped):
        session.warn(f"{library} could not be held to {title}, so the guard may fail on such a processor.")
    return sorted({answer.library for answer in answers} - escaped)
