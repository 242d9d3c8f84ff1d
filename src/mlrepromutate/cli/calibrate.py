"""`mlrepromutate calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from mlrepromutate.cli.console import err, out
from mlrepromutate.model.text import count_of, one_line

if TYPE_CHECKING:
    from mlrepromutate.llm.calibration import Calibration


def command(
    project: Annotated[Path, Argument(help="The project's folder.")] = Path(),
    eval: Annotated[
        str | None, Option(metavar="FILE", help="The file that defines eval_fn(prompt, cases).")
    ] = None,
    prompt: Annotated[
        list[str] | None, Option(metavar="FILE", help="Calibrate on this file's prompt. Repeatable.")
    ] = None,
    runs: Annotated[int | None, Option(metavar="N", help="Scores of each prompt.  [default: 3]")] = None,
    min_drop: Annotated[
        float | None, Option(metavar="X", help="The drop of their median that counts.  [default: 0.15]")
    ] = None,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="For each score.  [default: 300]")
    ] = None,
    python: Annotated[str | None, Option(metavar="PATH", help="The Python that runs the scorer.")] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="PATH", help="Leave this out of the sandbox. Repeatable.")
    ] = None,
    link: Annotated[
        list[str] | None, Option(metavar="PATH", help="Share this with the sandbox, uncopied. Repeatable.")
    ] = None,
) -> None:
    """Try a scorer on five prompt mutations of known severity. Exit 1 if it misses a severe one."""
    from mlrepromutate.execution.stopping import stop_on_signals
    from mlrepromutate.llm.calibration import calibrate
    from mlrepromutate.llm.scoring import doubts_about
    from mlrepromutate.model.options import Options

    given = {"eval": eval, "prompt": prompt, "runs": runs, "min_drop": min_drop, "timeout": timeout}
    given |= {"python": python, "exclude": exclude, "link": link}
    root, options = project.resolve(), Options(**{k: v for k, v in given.items() if v is not None})
    missed = 0
    with stop_on_signals() as stop:
        for calibration in calibrate(root, options, stop):
            _show(calibration)
            for doubt in doubts_about(calibration.baseline, options.min_drop):
                err.print(f"warning: {doubt}", style="yellow")
            missed += sum(trial.is_serious_miss for trial in calibration.trials)
    if missed:
        out.print(
            f"The scorer missed {count_of(missed, 'mutation')} of high severity. "
            "Add cases that depend on the prompt before you rely on its scores.",
            style="red",
        )
        raise Exit(1)
    out.print("The scorer caught every mutation of high severity.", style="green")


def _show(calibration: "Calibration") -> None:
    from mlrepromutate.llm.scoring import listed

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
