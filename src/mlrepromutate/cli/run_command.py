"""`mlrepromutate run`"""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlrepromutate.api.opening import OpenedProject, open_project
from mlrepromutate.cli.console import out
from mlrepromutate.cli.declaring import Given, takes
from mlrepromutate.cli.progress import show_notice, shown_progress
from mlrepromutate.model.errors import Interrupted
from mlrepromutate.model.options import RUN
from mlrepromutate.model.report import Report


@takes(RUN)
def command(project: Path, given: Given) -> None:
    """Run your command on the unmutated project, then on each mutant."""
    from mlrepromutate.reports.gates import score_gate

    opened = open_project(project, RUN, given, show_notice)
    report = run_and_show(opened)
    if report.baseline_failure:
        sys.exit(2)
    wanted = opened.options.min_score
    if wanted is not None and (failure := score_gate(report, wanted)):
        out.print(f"Gate failed: {failure}", style="bold red")
        sys.exit(1)


def run_and_show(opened: OpenedProject[Any]) -> Report:
    from mlrepromutate.api.mutating import run_mutants
    from mlrepromutate.reports.history import record_run
    from mlrepromutate.reports.markdown import append_step_summary
    from mlrepromutate.reports.terminal import print_summary

    try:
        with shown_progress(opened.options.verbose) as listener:
            report = run_mutants(opened, listener)
    except Interrupted:
        with suppress(OSError):
            out.print("Interrupted; no mutation is left. Add --resume to the same command to continue.")
        raise
    record_run(report)
    append_step_summary(report)
    out.print()
    print_summary(report, out)
    return report
