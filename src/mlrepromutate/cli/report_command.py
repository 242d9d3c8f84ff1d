"""`mlrepromutate report`"""

import io
import sys
from enum import StrEnum
from pathlib import Path
from typing import Any

import click
from msgspec import structs
from rich.console import Console

from mlrepromutate.cli.console import err, out
from mlrepromutate.cli.json_output import json_out_option, json_output
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.text import one_line
from mlrepromutate.reports.anonymity import Anonymiser
from mlrepromutate.reports.markdown import append_to_job_page
from mlrepromutate.reports.storage import check_output, newest_version, write_output


class Format(StrEnum):
    TERMINAL = "terminal"
    MARKDOWN = "markdown"
    HTML = "html"
    SARIF = "sarif"
    JUNIT = "junit"
    LATEX = "latex"


_BY_SUFFIX = {
    ".md": Format.MARKDOWN,
    ".html": Format.HTML,
    ".sarif": Format.SARIF,
    ".xml": Format.JUNIT,
    ".tex": Format.LATEX,
}


@click.command()
@click.argument("report", type=Path, metavar="REPORT")
@click.option(
    "--format",
    "-f",
    type=click.Choice(Format, case_sensitive=False),
    help="[default: by the ending of --output, or terminal]",
)
@click.option("--output", "-o", type=Path, metavar="FILE", help="Write here, not to stdout.")
@json_out_option
def command(report: Path, format: Format | None, output: Path | None, json_out: str | None) -> None:
    """Render a stored answer for people, pull requests or other tools.

    REPORT is a file written by --json-out. Here, that option writes it again in the newest version.
    """
    if json_out == "-" and format and not output:
        raise MLReproMutateError("--json-out - takes standard output, so --format needs --output FILE")
    with json_output(json_out, inputs=[report]) as write:
        answer = _render(report, format, output)
        write(structs.replace(answer, schema_version=newest_version(type(answer))))


def _render(report: Path, format: Format | None, output: Path | None) -> Any:
    """Gives the answer that it has read."""
    from mlrepromutate.reports.kinds import formats_of, load_answer, render, unfinished_text

    if output:
        check_output(output, "--output", inputs=[report])
    kind, answer = load_answer(report)
    format = format or _BY_SUFFIX.get(output.suffix.lower() if output else "", Format.TERMINAL)
    if format not in formats_of(kind):
        raise MLReproMutateError(
            f"{report} was written by `{kind.name}`, which has no {format} format; "
            f"choose from {', '.join(formats_of(kind))}"
        )

    def show(console: Console) -> None:
        if notice := unfinished_text(answer):
            console.print(notice, style="bold yellow")
        kind.show(answer, console)

    if format is not Format.TERMINAL:
        text = render(kind, answer, format)
    elif output:
        text_file = io.StringIO()
        show(_console_for(text_file))
        text = text_file.getvalue()
    else:
        show(out)
        return answer
    if output:
        write_output(text.encode(), output)
    else:
        # These formats declare UTF-8, whatever the locale is.
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    if format is Format.MARKDOWN:
        append_to_job_page(text)
    if format is Format.HTML:
        warn_if_not_anonymous(text)
    return answer


def warn_if_not_anonymous(page: str) -> None:
    if folder := Anonymiser().folder_named_in(page):
        err.print(
            f"warning: code is shown as it is, so the page names the folder {one_line(folder)}.",
            style="yellow",
        )


def _console_for(file: io.StringIO) -> Console:
    return Console(file=file, force_terminal=False, width=200, markup=False, emoji=False, soft_wrap=True)
