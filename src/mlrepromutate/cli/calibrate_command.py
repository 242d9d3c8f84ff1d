"""`mlrepromutate calibrate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from mlrepromutate.cli.console import err, out
from mlrepromutate.cli.declaring import Given, takes
from mlrepromutate.cli.json_output import json_output
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.listings import CalibratedMutation, CalibratedPrompt, ScorerCalibration
from mlrepromutate.model.options import CALIBRATE
from mlrepromutate.model.text import count_of, one_line

if TYPE_CHECKING:
    from mlrepromutate.mutation.calibration import Calibration


@takes(CALIBRATE)
def command(project: Path, given: Given) -> None:
    """Try a scorer on five prompt mutations of known severity."""
    from mlrepromutate.api.opening import open_project
    from mlrepromutate.cli.progress import show_notice
    from mlrepromutate.engine.configuration import check_for_run
    from mlrepromutate.engine.job import Job
    from mlrepromutate.engine.session import Session
    from mlrepromutate.execution.stopping import stop_on_signals
    from mlrepromutate.mutation.calibration import calibrate
    from mlrepromutate.mutation.scorer import doubts_about

    opened = open_project(project, CALIBRATE, given, show_notice)
    options = opened.options
    if options.eval is None:
        raise MLReproMutateError("--eval is missing: name the file that defines eval_fn(prompt, cases)")
    check_for_run(opened.root, options)
    missed, prompts = 0, []
    with (
        json_output(options.json_out, opened.inputs()) as write,
        stop_on_signals() as stop,
        Session(Job(opened.root, options, stop, show_notice)) as session,
    ):
        for calibration in calibrate(session):
            _show(calibration)
            for doubt in doubts_about(calibration.baseline, options.min_drop):
                err.print(f"warning: {doubt}", style="yellow")
            missed += sum(trial.is_serious_miss for trial in calibration.trials)
            prompts.append(_as_data(calibration))
        write(ScorerCalibration(holds=not missed, prompts=tuple(prompts)))
    if missed:
        out.print(
            f"The scorer missed {count_of(missed, 'mutation')} of high severity. "
            "Add cases that depend on the prompt before you rely on its scores.",
            style="red",
        )
        sys.exit(1)
    out.print("The scorer caught every mutation of high severity.", style="green")


def _as_data(calibration: "Calibration") -> CalibratedPrompt:
    mutations = tuple(
        CalibratedMutation(
            name=trial.name,
            severity=trial.severity,
            scores=trial.scores.values if trial.scores else None,
            caught=trial.caught,
        )
        for trial in calibration.trials
    )
    return CalibratedPrompt(
        location=calibration.location, scores=calibration.baseline.values, mutations=mutations
    )


def _show(calibration: "Calibration") -> None:
    from mlrepromutate.mutation.scorer import listed

    baseline = calibration.baseline
    out.print(
        f"{one_line(calibration.location)} scores {baseline.median:.2f} ({listed(baseline)})", style="bold"
    )
    for trial in calibration.trials:
        if trial.scores is None:
            word, scores = "-", "does not apply to this prompt"
        else:
            word = "CAUGHT" if trial.caught else "MISSED"
            scores = f"{baseline.median:.2f} -> {trial.scores.median:.2f} ({listed(trial.scores)})"
        out.print(f"  {word:7} {trial.severity:7} {trial.name:43} {scores}")
