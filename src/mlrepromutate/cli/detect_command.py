"""`mlrepromutate detect`"""

import sys
from pathlib import Path

from mlrepromutate.api.opening import open_project
from mlrepromutate.cli.console import out
from mlrepromutate.cli.declaring import Given, takes
from mlrepromutate.cli.progress import show_notice
from mlrepromutate.model.options import DETECT


@takes(DETECT)
def command(project: Path, given: Given) -> None:
    """List the choices that can be mutated. Runs no project code."""
    from mlrepromutate.api.mutating import detect_candidates
    from mlrepromutate.reports.detection import print_detection
    from mlrepromutate.sources.unified_diff import path_prefix, unified_diff

    opened = open_project(project, DETECT, given, show_notice, only_reads=True)
    detection, mutants = detect_candidates(opened)
    if not opened.settings.diff:
        print_detection(detection, out)
        return
    prefix = path_prefix(opened.root)
    for mutant in mutants:
        patch = f"# {mutant.candidate.id}\n{unified_diff(opened.root, mutant.edits, prefix)}"
        sys.stdout.buffer.write(patch.encode(errors="surrogateescape"))
