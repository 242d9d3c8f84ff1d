"""From an experiment's command to CI: an audit, a guard, the proof, and a workflow."""

import shlex
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import mlrepromutate
from mlrepromutate.api import questions as api
from mlrepromutate.api.audit import audit
from mlrepromutate.api.opening import open_project
from mlrepromutate.cli.console import out
from mlrepromutate.cli.guard_command import record_and_show, write_workflow_and_show
from mlrepromutate.cli.progress import show_notice, shown_questions
from mlrepromutate.cli.run_command import run_and_show
from mlrepromutate.cli.why_command import explain_and_show
from mlrepromutate.cli.wizard import questions, suggestions
from mlrepromutate.cli.wizard.questions import Answers
from mlrepromutate.engine.configuration import configured_options
from mlrepromutate.model.audit import AuditAnswers
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.options import AUDIT, DIAGNOSE, RUN
from mlrepromutate.model.text import printable
from mlrepromutate.reports.audit_formats import show
from mlrepromutate.results.paths import GUARD_FILE
from mlrepromutate.sources.likely_commands import experiments

# A command that takes longer is offered --for, with this many seconds.
LONG_RUN_SECONDS = 30
_FLAGS = {"command": "-c", "for_seconds": "--for", "old_python": "--old-python"}


def guard_experiment(root: Path) -> None:
    options = _working_command(root)
    _step("1. Can the number be trusted?", ["audit", "--patch", "fix.patch"], options)
    answers, patch = _audit(root, options)
    diagnosis = answers.diagnose
    if diagnosis is None or (answers.sanity and answers.sanity.findings):
        # A guard would only preserve a number that is wrong.
        return
    if patch:
        out.print(f"\n{printable(patch.decode(errors='replace'))}")
    is_patched = bool(patch) and questions.confirm("Apply this patch to your files?")
    if is_patched:
        _apply(root, patch)
    if not (diagnosis.repeats or is_patched or questions.confirm("Guard the results that do repeat?")):
        return
    options |= questions.ask_results(diagnosis.results)
    name = suggestions.guard_name(root, options["command"])
    _step("2. Record the results as a guard", ["guard", "record", "--name", name], options)
    record_and_show(root, {"name": name, **options})
    check = {"command": suggestions.guard_check(name)}
    if questions.confirm("Prove it, by changing seeds, splits and other choices one at a time?"):
        _step("3. Would the guard notice?", ["run"], check)
        run_and_show(open_project(root, RUN, check, show_notice))
    if questions.confirm("Write a GitHub Actions workflow that checks the guard?"):
        _step("4. Keep it that way", ["guard", "workflow"], {})
        write_workflow_and_show(root)


def explain_move(root: Path) -> None:
    options = questions.ask_earlier_state(has_guard=(root / GUARD_FILE).is_file())
    if options:
        options = _working_command(root) | options
    _step("Why is it not what it was?", ["why"], options)
    explain_and_show(root, options)


def _working_command(root: Path) -> Answers:
    with out.status("Searching the project"):
        candidates = mlrepromutate.detect(root, on_event=show_notice).candidates
    configured, failed = configured_options(root), ""
    likely = experiments(root, candidates)
    exclusions = questions.ask_exclusions(root, candidates, configured)
    while True:
        command = questions.ask_command(root, "The experiment's command:", [] if failed else likely, failed)
        options: Answers = {"command": command, **exclusions}
        try:
            with out.status(f"Trying it in a copy of the project, for up to {LONG_RUN_SECONDS} s"):
                opened = open_project(root, DIAGNOSE, options, show_notice)
                is_long = api.runs_longer_than(opened, show_notice, LONG_RUN_SECONDS)
            break
        except MLReproMutateError as error:
            out.print(printable(str(error)), style="red")
            failed = command
    if is_long and questions.confirm(f"It runs for long. Use only its first {LONG_RUN_SECONDS} seconds?"):
        options["for_seconds"] = LONG_RUN_SECONDS
    return options


def _audit(root: Path, options: Answers) -> tuple[AuditAnswers, bytes]:
    """Also gives the patch as its file has it, since secrets are hidden in the answer's copy."""
    with TemporaryDirectory() as folder, shown_questions(verbose=False) as listener:
        patch_file = Path(folder, "fix.patch")
        answer = audit(open_project(root, AUDIT, {**options, "patch": patch_file}, show_notice), listener)
        patch = patch_file.read_bytes() if patch_file.exists() else b""
    show(answer, out)
    return answer.answers, patch


def _apply(root: Path, patch: bytes) -> None:
    done = subprocess.run(["git", "apply"], cwd=root, input=patch, capture_output=True)
    if done.returncode:
        raise MLReproMutateError(f"git did not apply the patch: {done.stderr.decode(errors='replace')}")


def _step(title: str, words: list[str], options: Answers) -> None:
    """Shows the command that does the same, for next time."""
    for name, value in options.items():
        for item in value if isinstance(value, tuple) else (value,):
            words += [_FLAGS.get(name, f"--{name}"), str(item)]
    out.print(f"\n{title}", style="bold")
    out.print(printable(f"   mlrepromutate {shlex.join(words)}\n"), style="cyan")
