"""Tells kills that show a check at work from those by a linter or a checksum, which only read the text."""

import re
from dataclasses import replace

from mlrepromutate.engine.bypasses import isolated_pythons
from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.shell import calls, is_plain_python
from mlrepromutate.model.candidates import Edit, Mutant
from mlrepromutate.model.report import Cause
from mlrepromutate.mutation.failure import cause_of, failed_tests, last_exception
from mlrepromutate.mutation.plan import Plan

_TEXT_TOOLS = {
    "black", "cmp", "diff", "flake8", "git", "grep", "md5sum", "mypy", "pyflakes", "pylint", "ruff",
    "sha1sum", "sha256sum", "shasum",
}  # fmt: skip
_LINT = re.compile(r"\b(?:F401|F841|E501|W0611|W0612|I001)\b|imported but unused|[Ww]ould (?:be )?reformat")


class KillCauses:
    def __init__(self, session: Session, plan: Plan) -> None:
        self._session, self._plan = session, plan
        # By file, a run in which it has an edit that means nothing.
        self._touched: dict[str, Run] = {}

    def cause_of_kill(self, mutant: Mutant, failure: Run) -> Cause:
        cause, command = cause_of(failure), self._plan.baseline.scenario.command
        may_have_read_the_text = failure.trace.is_blind or not is_plain_python(command)
        if failure.moved or not may_have_read_the_text:
            return cause
        if cause == "check" and (self._never_executed(mutant, failure) or _is_lint(failure, command)):
            return "text"
        return "text" if _fail_alike(failure, self._with_a_comment_in(mutant.candidate.target)) else cause

    def _never_executed(self, mutant: Mutant, failure: Run) -> bool:
        target, baseline = mutant.candidate.target, self._plan.baseline
        if failure.trace.isolated or isolated_pythons(baseline.scenario.command):
            return False
        if self._plan.reach_of(mutant).reached is False:
            return True
        return target in baseline.shown.trace.executed and target not in failure.trace.executed

    def _with_a_comment_in(self, path: str) -> Run:
        if path not in self._touched:
            file = self._session.root / path
            comment = b"# A comment.\n" if path.endswith(".py") else b"\n"
            edit = Edit(path, file.stat().st_size if file.exists() else 0, b"", comment)
            scenario = replace(self._plan.baseline.scenario, label="comment", edits=(edit,))
            self._touched[path] = self._session.run_plainly([scenario])[0]
        return self._touched[path]


def _is_lint(failure: Run, command: str) -> bool:
    only_reads_text = all(call.program in _TEXT_TOOLS for call in calls(command))
    return only_reads_text or _LINT.search(failure.execution.stdout + failure.execution.stderr) is not None


def _fail_alike(one: Run, other: Run) -> bool:
    def marks(run: Run) -> tuple[object, ...]:
        return (
            run.failed,
            run.execution.return_code,
            failed_tests(run),
            last_exception(run),
            run.trace.executed,
        )

    return marks(one) == marks(other)
