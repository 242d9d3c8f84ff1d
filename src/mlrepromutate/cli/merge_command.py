"""`mlrepromutate merge`"""

from pathlib import Path
from typing import Annotated

import typer

from mlrepromutate.cli.console import err, out
from mlrepromutate.cli.json_output import json_output
from mlrepromutate.reports.history import record_run
from mlrepromutate.reports.markdown import append_step_summary
from mlrepromutate.reports.merging import merge
from mlrepromutate.reports.storage import is_stream
from mlrepromutate.reports.terminal import print_summary


def command(
    reports: Annotated[list[Path], typer.Argument(metavar="REPORT...", help="The report of every shard.")],
    json_out: Annotated[
        str, typer.Option(metavar="FILE", help="Write the joined report here; - is standard output.")
    ],
) -> None:
    """Join the reports of `run --shard K/N` into one."""
    with json_output(json_out, inputs=reports) as write:
        whole = merge(reports)
        write(whole)
        print_summary(whole, err if is_stream(Path(json_out)) else out)
    record_run(whole)
    append_step_summary(whole)
