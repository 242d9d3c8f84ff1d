"""From an experiment's command to CI: whether it repeats, a guard, the proof, and a workflow."""

import shlex
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

import mlrepromutate
from mlrepromutate.api import questions as api
from mlrepromutate.api.opening import open_project
from mlrepromutate.cli.console import out
from mlrepromutate.cli.guard_command import record_and_show, write_workflow_and_show
from mlrepromutate.cli.progress import show_notice, shown_progress
from mlrepromutate.cli.run_command import run_and_show
from mlrepromutate.cli.wizard import questions, suggestions
from mlrepromutate.cli.wizard.questions import Answers
from mlrepromutate.engine.configuration import configured_options
from mlrepromutate.model.diagnosis import Diagnosis
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.options import DIAGNOSE, RUN
from mlrepromutate.model.text import printable
from mlrepromutate.reports.diagnosis_formats import show
from mlrepromutate.sources.likely_commands import experiments

# A command that takes longer is offered --for, with this many seconds.
LONG_RUN_SECONDS = 30
_FLAGS = {"command": "-c", "for_seconds": "--for"}


def guard_experiment(root: Path) -> None:
    options = _working_command(root)
    _step("1. Does it repeat?", ["diagnose", "--patch", "fix.patch"], options)
    diagnosis = _diagnose(root, options)
    is_patched = bool(diagnosis.patch) and questions.confirm("Apply this patch to your files?")
    if is_patched:
        _apply(root, diagnosis.patch or "")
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


def _diagnose(root: Path, options: Answers) -> Diagnosis:
    with TemporaryDirectory() as folder, shown_progress(False, shows_warnings=False) as listener:
        given = {**options, "patch": Path(folder, "fix.patch")}
        diagnosis = api.diagnose(open_project(root, DIAGNOSE, given, show_notice), listener)
        # In the answer's copy of the patch, secrets are hidden.
        patch = given["patch"].read_bytes().decode(errors="surrogateescape") if diagnosis.patch else None
    show(diagnosis, out)
    return structs.replace(diagnosis, patch=patch)


def _apply(root: Path, patch: str) -> None:
    content = patch.encode(errors="surrogateescape")
    done = subprocess.run(["git", "apply"], cwd=root, input=content, capture_output=True)
    if done.returncode:
        raise MLReproMutateError(f"git did not apply the patch: {done.stderr.decode(errors='replace')}")


def _step(title: str, words: list[str], options: Answers) -> None:
    """Shows the command that does the same, for next time."""
    for name, value in options.items():
        for item in value if isinstance(value, tuple) else (value,):
            words += [_FLAGS.get(name, f"--{name}"), str(item)]
    out.print(f"\n{title}", style="bold")
    out.print(printable(f"   mlrepromutate {shlex.join(words)}\n"), style="cyan")
