"""`mlrepromutate diagnose`"""

import shlex
import sys
from pathlib import Path

from mlrepromutate.api.opening import open_project
from mlrepromutate.cli.console import out
from mlrepromutate.cli.declaring import Given, takes
from mlrepromutate.cli.progress import show_notice, shown_progress
from mlrepromutate.model.diagnosis import OFTEN_PATCHED, Diagnosis
from mlrepromutate.model.options import DIAGNOSE
from mlrepromutate.model.text import printable


@takes(DIAGNOSE)
def command(project: Path, given: Given) -> None:
    """Find out whether your command repeats, and which line is to blame if not."""
    from mlrepromutate.api.questions import diagnose
    from mlrepromutate.reports.diagnosis_formats import show

    opened = open_project(project, DIAGNOSE, given, show_notice)
    with shown_progress(opened.options.verbose, shows_warnings=False) as listener:
        diagnosis = diagnose(opened, listener)
    show(diagnosis, out)
    if diagnosis.complete:
        _show_patch(diagnosis, opened.root, opened.settings.patch)
    if opened.settings.strict and not diagnosis.passes_strictly:
        sys.exit(1)


def _show_patch(diagnosis: Diagnosis, root: Path, patch: str | None) -> None:
    from mlrepromutate.reports.diagnosis_formats import patch_text

    if patch and diagnosis.patch:
        there = root == Path.cwd()
        git = (
            ["git", "apply", patch]
            if there
            else ["git", "-C", str(root), "apply", str(Path(patch).resolve())]
        )
        out.print(
            printable(patch_text(diagnosis)), style="bold green" if diagnosis.repeats_with_patch else "bold"
        )
        out.print(f"Apply it with: {printable(shlex.join(git))}")
    elif patch:
        out.print(
            "No patch was written: "
            + ("no edit was proven." if diagnosis.causes else "there is nothing to remove.")
        )
    elif any(cause.source in OFTEN_PATCHED for cause in diagnosis.causes):
        out.print("Add --patch fix.patch for a diff that runs have proven.")
