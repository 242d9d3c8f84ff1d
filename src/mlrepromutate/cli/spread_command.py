"""`mlrepromutate spread`"""

import sys
from pathlib import Path

from mlrepromutate.api.opening import open_project
from mlrepromutate.cli.console import out
from mlrepromutate.cli.declaring import Given, takes
from mlrepromutate.cli.progress import show_notice, shown_progress
from mlrepromutate.model.options import SPREAD


@takes(SPREAD)
def command(project: Path, given: Given) -> None:
    """Run your command under other seeds, and see how far its results move."""
    from mlrepromutate.api.questions import spread
    from mlrepromutate.reports.spread_formats import show

    opened = open_project(project, SPREAD, given, show_notice)
    with shown_progress(opened.options.verbose, shows_warnings=False) as listener:
        measured = spread(opened, listener)
    show(measured, out)
    has_gates = opened.settings.claim or opened.settings.compare or opened.options.claim
    if has_gates and not measured.holds:
        sys.exit(1)
