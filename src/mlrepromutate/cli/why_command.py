"""`mlrepromutate why`"""

from pathlib import Path

from mlrepromutate.cli.console import out
from mlrepromutate.cli.declaring import Given, takes
from mlrepromutate.cli.progress import shown_progress
from mlrepromutate.model.options import WHY


@takes(WHY)
def command(project: Path, given: Given) -> None:
    """Find the edit, the release or the machine that moved a result, down to the line."""
    explain_and_show(project, given)


def explain_and_show(project: Path, given: Given) -> None:
    from mlrepromutate.api.explaining import why
    from mlrepromutate.reports.why_formats import show

    with shown_progress(bool(given.get("verbose")), shows_warnings=False) as listener:
        answer = why(project, given, listener)
    show(answer, out)
