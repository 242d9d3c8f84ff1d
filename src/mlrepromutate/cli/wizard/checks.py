"""For a project that has checks: sets up a run, shows its command line, and offers a guard."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mlrepromutate.api.opening import open_project
from mlrepromutate.cli.console import out
from mlrepromutate.cli.guard_command import record_and_show
from mlrepromutate.cli.progress import show_notice
from mlrepromutate.cli.run_command import run_and_show
from mlrepromutate.cli.wizard import questions, suggestions
from mlrepromutate.execution.command import is_guard_check
from mlrepromutate.model.options import RUN
from mlrepromutate.model.report import Outcome, Report
from mlrepromutate.model.text import count_of, printable
from mlrepromutate.reports.gates import percent
from mlrepromutate.results.paths import GUARD_FILE


def try_checks(project: Path) -> None:
    options = questions.ask_options(project)
    if options is None:
        return
    _show_command_line(project, options)
    if not questions.confirm("Run it?"):
        out.print("Nothing was run.")
        return
    _offer_guard(project, options, run_and_show(open_project(project, RUN, options, show_notice)))


def command_line(project: Path, options: Mapping[str, Any]) -> str:
    words = ["mlrepromutate", "run", f"./{project}" if str(project).startswith("-") else str(project)]
    for name, value in options.items():
        for item in value if isinstance(value, tuple) else (value,):
            words += [f"--{name.replace('_', '-')}", item]
    return shlex.join(words)


def _show_command_line(project: Path, options: Mapping[str, Any]) -> None:
    out.print("\nThe same run as one command:")
    out.print(f"  {printable(command_line(project, options))}\n", style="cyan")


def _offer_guard(project: Path, options: Mapping[str, Any], before: Report) -> None:
    moved = [m for m in before.mutations if m.outcome is Outcome.SURVIVED and m.evidence.changes]
    if not moved or is_guard_check(options["command"]):
        return
    out.print(
        f"\n{count_of(len(moved), 'survivor')} changed your results. A guard runs your command in a "
        f"sandbox, writes its stable results to {GUARD_FILE}, and fails once they move."
    )
    if not questions.confirm("Record a guard, and run the mutants against it?"):
        return
    name = suggestions.guard_name(project.resolve(), options["command"])
    record_and_show(project.resolve(), {"name": name, "command": options["command"]})
    guarded = {**options, "command": suggestions.guard_check(name)}
    _show_command_line(project, guarded)
    after = run_and_show(open_project(project, RUN, guarded, show_notice))
    killed = {m.id for m in after.mutations if m.outcome is Outcome.KILLED}
    out.print(f"\nScore before: {_score(before)}. With the guard: {_score(after)}.", style="bold")
    out.print(
        f"It kills {sum(m.id in killed for m in moved)} of {count_of(len(moved), 'survivor')} that changed a "
        f"result. Commit {GUARD_FILE}, and run `{guarded['command']}` with your checks."
    )


def _score(report: Report) -> str:
    score, executed = report.summary.score, report.summary.executed_score
    if score is None:
        return "none"
    return percent(score) + (
        "" if executed in (None, score) else f" ({percent(executed or 0)} of those executed)"
    )
