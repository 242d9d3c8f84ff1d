"""`mlrepromutate audit`"""

import sys
from pathlib import Path

from mlrepromutate.api.opening import open_project
from mlrepromutate.cli.console import out
from mlrepromutate.cli.declaring import Given, takes
from mlrepromutate.cli.progress import show_notice, shown_questions
from mlrepromutate.model.audit import Audit
from mlrepromutate.model.options import AUDIT
from mlrepromutate.model.text import printable


@takes(AUDIT)
def command(project: Path, given: Given) -> None:
    """Ask whether a result repeats, is honestly measured, is luck, and is checked."""
    from mlrepromutate.reports.audit_findings import verdict

    answer = audit_and_show(project, given)
    if given.get("strict") and (verdict(answer).status == "bad" or not answer.complete):
        sys.exit(1)


def audit_and_show(project: Path, given: Given) -> Audit:
    from mlrepromutate.api.audit import audit
    from mlrepromutate.cli.report_command import warn_if_not_anonymous
    from mlrepromutate.reports import audit_formats
    from mlrepromutate.reports.markdown import append_to_job_page

    opened = open_project(project, AUDIT, given, show_notice)
    with shown_questions(opened.options.verbose) as listener:
        answer = audit(opened, listener)
    audit_formats.show(answer, out)
    append_to_job_page(audit_formats.markdown(answer))
    page = opened.settings.html_out
    if answer.patch_file:
        out.print(f"A patch that runs have proven is in {printable(answer.patch_file)}.")
    if not page:
        out.print("Add --html-out audit.html for a page with the evidence.", style="dim")
    elif Path(page).is_file():
        out.print(f"The evidence is in {printable(page)}.")
        warn_if_not_anonymous(Path(page).read_text("utf-8"))
    return answer
