"""`mlrepromutate guard record` and `mlrepromutate guard check`"""

import sys
from pathlib import Path

import click

from mlrepromutate.cli.declaring import Given, takes
from mlrepromutate.cli.json_output import json_out_option, json_output
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.listings import WrittenWorkflow
from mlrepromutate.model.options import GUARD_CHECK, GUARD_RECORD
from mlrepromutate.model.text import printable
from mlrepromutate.results.paths import GUARD_FILE


@click.group()
def command() -> None:
    """Record the results of a command, and check that they still hold."""


@takes(GUARD_RECORD, takes_project=False, short_help="Store the stable results of a command.")
def record(project: Path, given: Given) -> None:
    """Run a command a few times, and write its stable results to mlrepromutate.guard.json."""
    record_and_show(project, given)
    print(f"Commit {GUARD_FILE}, and check it with: mlrepromutate guard check")


def record_and_show(project: Path, given: Given) -> None:
    from mlrepromutate.api.guarding import record_guard
    from mlrepromutate.cli.progress import shown_progress
    from mlrepromutate.reports.guard_text import recording_lines

    with shown_progress(given.get("verbose", False)) as listener:
        recording = record_guard(project, given, listener)
    if not recording.complete:
        raise MLReproMutateError("nothing was recorded, since the budget ran out")
    print(*recording_lines(recording), sep="\n")


@takes(GUARD_CHECK, takes_project=False, short_help="Exit 1 where a recorded result moved or vanished.")
def check(project: Path, given: Given) -> None:
    """Run each recorded command again, and exit 1 where a result moved, or a claim is untrue."""
    from mlrepromutate.api.guarding import check_guard
    from mlrepromutate.reports.guard_text import check_lines, show_warning

    checked = check_guard(project, given, show_warning)
    print(*check_lines(checked), sep="\n")
    if not checked.holds:
        sys.exit(1)


@command.command(short_help="Write a GitHub Actions workflow that checks the guards.")
@json_out_option
def workflow(json_out: str | None) -> None:
    """Write .github/workflows/mlrepromutate.yml, with the versions that the guards were recorded with."""
    with json_output(json_out, inputs=[Path(GUARD_FILE)]) as write:
        write(write_workflow_and_show(Path.cwd()))


command.add_command(record)
command.add_command(check)


def write_workflow_and_show(root: Path) -> WrittenWorkflow:
    from mlrepromutate.guard.workflow import write_workflow

    file, notes = write_workflow(root)
    print(printable(f"Wrote {file}. Commit it with {GUARD_FILE}."), *notes, sep="\n")
    return WrittenWorkflow(path=str(file), notes=tuple(notes))
