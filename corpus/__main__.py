"""python -m corpus"""

import shutil
import signal
from typing import Annotated

import typer

from corpus.manifest import CASES
from corpus.results import save
from corpus.running import progress_folder, run_case
from corpus.tables import PAGE, page
from mlrepromutate.model.errors import MLReproMutateError


def main(
    cases: Annotated[list[str] | None, typer.Argument(help="Cases to run; all by default.")] = None,
    differential: Annotated[
        bool, typer.Option(help="Also compare the verdicts with those of --plain.")
    ] = False,
    sample: Annotated[
        int | None, typer.Option(min=1, help="Compare only so many mutants of each case.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The seed of that sample.")] = 0,
    tables_only: Annotated[
        bool, typer.Option(help="Run nothing; write docs/corpus.md from the results.")
    ] = False,
) -> None:
    """Run mlrepromutate on real projects. After an interruption, the same command carries on."""
    names = [] if tables_only else cases or list(CASES)
    if unknown := [name for name in names if name not in CASES]:
        raise typer.BadParameter(f"no case is named {unknown[0]}; choose from {', '.join(CASES)}")
    differential = differential or sample is not None
    progress, status = progress_folder(names, differential, sample, seed), 0
    progress.mkdir(parents=True, exist_ok=True)
    for name in names:
        print(f"{name}: ", end="", flush=True)
        try:
            result = run_case(name, progress, differential, sample, seed)
        except MLReproMutateError as error:
            print(f"could not run: {error}")
            status = 2
            continue
        save(name, result)
        print(
            f"{sum(sum(counts.values()) for counts in result.counts.values())} mutants in {result.seconds} s"
        )
        for comparison in filter(None, (result.published, result.plain)):
            for disagreement in comparison.disagreements:
                print(f"  disagrees: {disagreement}")
                status = status or 1
    PAGE.write_text(page(), "utf-8")
    if status:
        print(f"The reports are in {progress}; remove that folder to run the finished cases again.")
    else:
        shutil.rmtree(progress)
    raise typer.Exit(status)


signal.signal(signal.SIGTERM, signal.default_int_handler)
typer.run(main)
