"""`mlrepromutate sanity`"""

import sys
from pathlib import Path

from mlrepromutate.api.opening import open_project
from mlrepromutate.cli.console import out
from mlrepromutate.cli.declaring import Given, takes
from mlrepromutate.cli.progress import show_notice, shown_progress
from mlrepromutate.model.options import SANITY


@takes(SANITY)
def command(project: Path, given: Given) -> None:
    """Look for leaks and faulty evaluation, by experiments such as shuffling the labels."""
    from mlrepromutate.api.questions import sanity
    from mlrepromutate.reports.sanity_formats import show

    opened = open_project(project, SANITY, given, show_notice)
    with shown_progress(opened.options.verbose, shows_warnings=False) as listener:
        answer = sanity(opened, listener)
    show(answer, out)
    if opened.settings.strict and not answer.passes_strictly:
        sys.exit(1)
