"""`audit`, as both programs and the command line call it."""

import shlex
from pathlib import Path

from mlrepromutate.api.asking import ask
from mlrepromutate.api.opening import OpenedProject
from mlrepromutate.api.questions import check_patch_file, write_patch
from mlrepromutate.auditing import phases
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.command import is_guard_check
from mlrepromutate.guard.guard_file import load_guards
from mlrepromutate.guard.portable import with_root
from mlrepromutate.model.audit import Audit
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.events import Listener
from mlrepromutate.model.options import AuditSettings
from mlrepromutate.model.text import one_line
from mlrepromutate.reports.storage import check_output, check_replaceable, write_output
from mlrepromutate.sources.likely_commands import experiments

_MOST_SUGGESTED = 5


def audit(opened: OpenedProject[AuditSettings], listener: Listener) -> Audit:
    opened, settings = _with_a_command(opened).with_checked_experiment(), opened.settings
    check_patch_file(opened, settings.patch)
    if settings.html_out:
        check_output(Path(settings.html_out), "--html-out", opened.inputs())
        check_replaceable(Path(settings.html_out), "--html-out", b"<!doctype html>")

    def question(session: Session) -> Audit:
        return phases.audit(session, settings, lambda diagnosis: write_patch(diagnosis, settings.patch))

    answer = ask(opened, listener, question, Audit(command=opened.options.command or ""))
    if settings.html_out:
        from mlrepromutate.reports.audit_formats import KIND
        from mlrepromutate.reports.pages import answer_page

        write_output(answer_page(KIND, answer).encode(), Path(settings.html_out))
    return answer


def _with_a_command(opened: OpenedProject[AuditSettings]) -> OpenedProject[AuditSettings]:
    """Without a configured experiment, it is the one that the project's only guard runs."""
    if opened.options.command and not is_guard_check(opened.options.command):
        return opened
    guards = list(load_guards(opened.root).values())
    if len(guards) == 1:
        return opened.with_options(
            command=with_root(guards[0].command, opened.root),
            result=opened.options.result or guards[0].result,
            for_seconds=opened.options.for_seconds or guards[0].for_seconds,
        )
    likely = [with_root(guard.command, opened.root) for guard in guards] or experiments(opened.root, ())
    suggestions = "".join(
        f"\n    mlrepromutate audit -c {one_line(shlex.quote(command), 300)}"
        for command in likely[:_MOST_SUGGESTED] or ["python train.py"]
    )
    raise MLReproMutateError(f"--command is missing: name the experiment, for example with{suggestions}")
