"""`--json-out` for the commands that are no questions."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path

import click
from msgspec import Struct

from mlrepromutate.reports.storage import check_output, write_json

json_out_option = click.option(
    "--json-out", metavar="FILE", help="Write the answer as JSON; - is standard output."
)


@contextmanager
def json_output(json_out: str | None, inputs: Iterable[Path] = ()) -> Iterator[Callable[[Struct], None]]:
    """Gives the function that writes the answer. Where that goes to stdout, all else goes to stderr.

    A file that cannot be written, or that is being read, is refused before the work begins.
    """
    if not json_out:
        yield lambda answer: None
        return
    path = Path("/dev/stdout" if json_out == "-" else json_out)
    check_output(path, "--json-out", inputs)
    with redirect_stdout(sys.stderr) if json_out == "-" else nullcontext():
        yield lambda answer: write_json(answer, path)
