"""`mlrepromutate merge`"""

from pathlib import Path

import click

from mlrepromutate.cli.console import err, out
from mlrepromutate.cli.json_output import json_output
from mlrepromutate.reports.history import record_run
from mlrepromutate.reports.markdown import append_step_summary
from mlrepromutate.reports.merging import merge
from mlrepromutate.reports.storage import is_stream
from mlrepromutate.reports.terminal import print_summary


@click.command()
@click.argument("reports", type=Path, nargs=-1, required=True, metavar="REPORT...")
@click.option("--json-out", metavar="FILE", help="Write the joined report here; - is standard output.")
def command(reports: tuple[Path, ...], json_out: str) -> None:
    """Join the reports of `run --shard K/N` into one.

    Name the report of every shard.
    """
    with json_output(json_out, inputs=reports) as write:
        whole = merge(reports)
        write(whole)
        print_summary(whole, err if is_stream(Path(json_out)) else out)
    record_run(whole)
    append_step_summary(whole)
