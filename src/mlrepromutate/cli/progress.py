"""Shows a run as it goes: a bar on a terminal, plain lines anywhere else."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec import structs
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text

from mlrepromutate.cli.console import err, out
from mlrepromutate.model.events import (
    Asked,
    BaselineFinished,
    Event,
    Judged,
    Listener,
    Notice,
    Planned,
    Progressed,
    Started,
)
from mlrepromutate.model.report import Mutation, Outcome
from mlrepromutate.model.text import count_of, one_line, printable
from mlrepromutate.reports.detection import edit_text

_STYLES = {Outcome.KILLED: "green", Outcome.SURVIVED: "yellow", Outcome.EQUIVALENT: "dim"}
# In a larger run, what never executed is only counted, in the summary.
_MOST_LISTED_WHOLE = 20


def show_notice(event: Event) -> None:
    if isinstance(event, Notice):
        is_warning = event.level == "warning"
        (err if is_warning else out).print(
            "warning: " * is_warning + printable(event.text), style="yellow" * is_warning
        )


@contextmanager
def shown_progress(verbose: bool, *, shows_warnings: bool = True) -> Iterator[Listener]:
    """Warnings can be left to an answer that lists them itself."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    bar = Progress(
        *columns, console=out, transient=True, disable=not out.is_interactive, refresh_per_second=4
    )
    display = _Display(bar, verbose, shows_warnings)
    try:
        yield display.show
    finally:
        if not bar.disable:
            with suppress(OSError):
                bar.stop()


@contextmanager
def shown_questions(verbose: bool) -> Iterator[Listener]:
    """For an audit, whose answer has to fit one screen: one bar, or else one line for each question."""
    with shown_progress(verbose, shows_warnings=False) as show:
        question = "baseline"

        def show_briefly(event: Event) -> None:
            nonlocal question
            if isinstance(event, Asked):
                question = event.command
            elif verbose:
                show(event)
            elif isinstance(event, Progressed):
                show(structs.replace(event, step=question))

        yield show_briefly


class _Display:
    def __init__(self, bar: Progress, verbose: bool, shows_warnings: bool) -> None:
        self._bar, self._verbose, self._shows_warnings = bar, verbose, shows_warnings
        self._task = bar.add_task("baseline")
        self._step = ""
        self._lists_all, self._judged = True, set[str]()
        # From then on, the progress is counted in mutants and not in runs.
        self._has_mutants = False

    def show(self, event: Event) -> None:
        # After a hang-up there is no terminal to write to, and the clean-up must still happen.
        with suppress(OSError):
            self._show(event)

    def _show(self, event: Event) -> None:
        match event:
            case Started(candidates) if candidates:
                self._has_mutants = True
                self._lists_all = self._verbose or candidates <= _MOST_LISTED_WHOLE
                out.print(f"{count_of(candidates, 'candidate')}. Running the unmutated project first.")
                self._bar.update(self._task, total=candidates)
                self._bar.start()
            case BaselineFinished(execution, None) if execution:
                out.print(f"The baseline passes, in {_duration(execution.duration_seconds)}.")
                self._bar.update(self._task, description="mutants")
            case Planned(runs, seconds, jobs) if runs:
                beside = f", {jobs} at a time" if jobs > 1 else ""
                out.print(
                    f"{count_of(runs, 'run')} planned{beside}: about {_duration(seconds)}, more for kills."
                )
            case Progressed(label, done, runs, seconds) if not self._has_mutants:
                # Runs whose labels differ only in a number, such as those of seeds, are one step.
                step = label.rstrip("0123456789-").replace("-", " ")
                left = f", about {_duration(seconds)} left" if seconds else ""
                self._bar.update(self._task, description=f"{step}{left}", completed=done, total=runs)
                if not self._bar.disable:
                    self._bar.start()
                elif step != self._step:
                    err.print(f"Run {done + 1} of about {runs}: {one_line(step)}{left}")
                self._step = step
            case Judged(mutation):
                self._judged.add(mutation.id)
                self._bar.update(self._task, completed=len(self._judged))
                if self._lists_all or not _is_routine(mutation):
                    out.print(_line(mutation))
            case Notice(_, "warning") if not self._shows_warnings:
                pass
            case Notice(_, level) if level != "detail" or self._verbose:
                show_notice(event)


def _is_routine(mutation: Mutation) -> bool:
    is_idle = mutation.evidence.reached is False or "group_size" in mutation.result_metadata
    return (is_idle and mutation.outcome is Outcome.SURVIVED) or mutation.outcome is Outcome.BASELINE_FAIL


def _line(mutation: Mutation) -> Text:
    outcome = (f"{mutation.outcome.upper():<10} ", _STYLES.get(mutation.outcome, "red"))
    return Text.assemble(
        outcome, f"{one_line(mutation.location)}  {mutation.operator}  {edit_text(mutation)}"
    )


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.2g} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
