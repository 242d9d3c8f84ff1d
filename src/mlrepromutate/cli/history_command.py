"""`mlrepromutate history`"""

from collections.abc import Sequence
from pathlib import Path

import click

from mlrepromutate.cli.console import out
from mlrepromutate.cli.json_output import json_out_option, json_output
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.listings import History, PastRun
from mlrepromutate.model.text import one_line
from mlrepromutate.reports.gates import label, percent
from mlrepromutate.reports.history import past_runs

SURVIVORS_LISTED = 5


@click.command()
@click.argument("project", type=Path, default=Path(), metavar="[PROJECT]")
@click.option(
    "--limit",
    type=click.IntRange(min=1, max=10**6),
    default=20,
    show_default=True,
    metavar="N",
    help="How many runs to show.",
)
@json_out_option
def command(project: Path, limit: int, json_out: str | None) -> None:
    """Show a project's score over time, and what newly survived."""
    runs = past_runs(project, limit)
    if not runs and project.is_file():
        raise MLReproMutateError(
            f"{project} is a file, and `history` takes a project's folder; `report` shows a stored file"
        )
    if not runs and not project.is_dir():
        raise MLReproMutateError(f"the project folder {project} does not exist")
    with json_output(json_out) as write:
        write(History(runs=tuple(runs)))
        _print_runs(project, runs)


def _print_runs(project: Path, runs: Sequence[PastRun]) -> None:
    if not runs:
        out.print(f"No runs of {one_line(str(project.resolve()), 1000)} are recorded.")
        return
    out.print(
        f"{'finished (UTC)':<18}{'commit':<9}{'score':<17}{'killed':>6}{'survived':>10}  command",
        style="bold",
    )
    for run in runs:
        _print_run(run)


def _print_run(run: PastRun) -> None:
    finished, commit = one_line(run.finished[:16].replace("T", " ")), one_line((run.revision or "-")[:7])
    score = f"{'-':>5}" if run.score is None else f"{percent(run.score):>5} {label(run.score)}"
    remark = f"  ({run.remark})" if run.remark else ""
    counts = f"{run.killed:>6}{run.survived:>10}"
    out.print(f"{finished:<18}{commit:<9}{score:<17}{counts}  {one_line(run.command, 80)}{remark}")
    for new in run.new_survivors[:SURVIVORS_LISTED]:
        was = "was killed" if new.was_killed else "new candidate"
        out.print(
            f"  newly survived: {new.location}  {one_line(new.operator)}  {new.edit}  ({was})", style="yellow"
        )
    if len(run.new_survivors) > SURVIVORS_LISTED:
        out.print(f"  ... and {len(run.new_survivors) - SURVIVORS_LISTED:,} more", style="yellow")
