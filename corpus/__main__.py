"""python -m corpus"""

import shutil
import signal
import sys

import click

from corpus.manifest import CASES
from corpus.results import save
from corpus.running import progress_folder, run_case
from corpus.tables import PAGE, TABLES, full_tables, page
from mlrepromutate.model.errors import MLReproMutateError


@click.command()
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)), metavar="[CASE]...")
@click.option("--differential", is_flag=True, help="Also compare the verdicts with those of --plain.")
@click.option("--sample", type=click.IntRange(min=1), help="Compare only so many mutants of each case.")
@click.option("--seed", default=0, help="The seed of that sample.")
@click.option("--tables-only", is_flag=True, help="Run nothing; write the tables from the stored results.")
def main(
    cases: tuple[str, ...], differential: bool, sample: int | None, seed: int, tables_only: bool
) -> None:
    """Run mlrepromutate on real projects. After an interruption, the same command carries on."""
    names = [] if tables_only else list(cases or CASES)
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
    TABLES.write_text(full_tables(), "utf-8")
    if status:
        print(f"The reports are in {progress}; remove that folder to run the finished cases again.")
    else:
        shutil.rmtree(progress)
    sys.exit(status)


signal.signal(signal.SIGTERM, signal.default_int_handler)
main()
