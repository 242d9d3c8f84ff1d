"""The questions about an experiment, as both programs and the command line call them.

Each imports its own package, so that a command loads only what it needs.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from mlrepromutate.api.asking import ask
from mlrepromutate.api.opening import OpenedProject
from mlrepromutate.engine.job import Job
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.stopping import stop_on_signals
from mlrepromutate.model.diagnosis import Diagnosis
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.events import Listener
from mlrepromutate.model.options import DiagnoseSettings, SanitySettings, SpreadSettings
from mlrepromutate.model.sanity import Sanity
from mlrepromutate.model.spread import Spread
from mlrepromutate.reports.storage import check_output, check_replaceable, write_output
from mlrepromutate.results.logs import end_of_output


def diagnose(opened: OpenedProject[DiagnoseSettings], listener: Listener) -> Diagnosis:
    from mlrepromutate.diagnosis import phases

    opened, patch = opened.with_checked_experiment(), opened.settings.patch
    check_patch_file(opened, patch)
    empty = Diagnosis(command=opened.options.command or "")

    def question(session: Session) -> Diagnosis:
        diagnosis = phases.diagnose(session, wants_patch=bool(patch))
        write_patch(diagnosis, patch)
        return diagnosis

    return ask(opened, listener, question, empty)


def check_patch_file(opened: OpenedProject[Any], patch: str | None) -> None:
    if patch:
        check_output(Path(patch), "--patch", opened.inputs())
        check_replaceable(Path(patch), "--patch", b"diff --git ")


def write_patch(diagnosis: Diagnosis, patch: str | None) -> None:
    """The file has to apply, so call this before secrets in the code are hidden in the answer."""
    if patch and diagnosis.patch:
        write_output(diagnosis.patch.encode(errors="surrogateescape"), Path(patch))


def sanity(opened: OpenedProject[SanitySettings], listener: Listener) -> Sanity:
    from mlrepromutate.sanity_checks.phases import check_sanity

    opened = opened.with_checked_experiment()
    empty = Sanity(command=opened.options.command or "")
    return ask(opened, listener, lambda session: check_sanity(session, opened.settings), empty)


def spread(opened: OpenedProject[SpreadSettings], listener: Listener) -> Spread:
    from mlrepromutate.seed_spread.measuring import measure

    opened = opened.with_checked_experiment()
    empty = Spread(command=opened.options.command or "")
    return ask(opened, listener, lambda session: measure(session, opened.settings), empty)


def runs_longer_than(opened: OpenedProject[Any], listener: Listener, seconds: float) -> bool:
    """Tries the command once, in a sandbox. Raises where it fails."""
    options = opened.with_checked_experiment().options
    with stop_on_signals() as stop, Session(Job(opened.root, options, stop, listener)) as session:
        [run] = session.run_plainly([replace(session.plain, timeout=seconds, ending=None)])
    if not (run.passed or run.execution.timed_out):
        raise MLReproMutateError(f"the command {run.how_it_failed()}\n{end_of_output(run.execution)}".strip())
    return run.execution.timed_out
