"""`mlrepromutate expand`."""

import sys
from pathlib import Path

import click
import msgspec

from mlrepromutate.cli.console import err, out
from mlrepromutate.model.text import count_of, printable


@click.command()
@click.argument("seeds", type=Path)
@click.option(
    "--seed", type=int, default=42, show_default=True, metavar="N", help="The seed of the random choices."
)
@click.option("--max-cases", type=int, metavar="N", help="Keep this many, spread over seeds and strategies.")
@click.option(
    "--family",
    multiple=True,
    metavar="NAME",
    help="Use perturbation, edge-case, adversarial or format. Repeatable.",
)
@click.option("--strategy", multiple=True, metavar="NAME", help="Use this strategy. Repeatable.")
@click.option("--skip", multiple=True, metavar="NAME", help="Leave out this strategy or family. Repeatable.")
@click.option(
    "--max-risk",
    default="high",
    show_default=True,
    metavar="low|medium|high",
    help="How far a case may stray from its seed's meaning.",
)
@click.option(
    "--diversity",
    type=float,
    default=0.85,
    show_default=True,
    metavar="X",
    help="The Jaccard similarity at which near-duplicates go.",
)
@click.option("--json-out", type=Path, metavar="FILE", help="Write here, not to stdout.")
def command(
    seeds: Path,
    seed: int,
    max_cases: int | None,
    family: tuple[str, ...],
    strategy: tuple[str, ...],
    skip: tuple[str, ...],
    max_risk: str,
    diversity: float,
    json_out: Path | None,
) -> None:
    """Grow a few test inputs into many, with no model.

    SEEDS is a file of cases, in JSON, JSON Lines, YAML or CSV.
    """
    from mlrepromutate.llm.expansion import expand
    from mlrepromutate.reports.storage import check_output, write_json

    if json_out == Path("-"):
        json_out = None
    if json_out:
        check_output(json_out, "--json-out", [seeds])
    expansion = expand(
        seeds,
        seed=seed,
        max_cases=max_cases,
        family=family or (),
        strategy=strategy or (),
        skip=skip or (),
        max_risk=max_risk,
        diversity=diversity,
    )
    if json_out:
        write_json(expansion, json_out)
    else:
        sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(expansion)) + b"\n")
        sys.stdout.flush()
    report, console = expansion.report, out if json_out else err
    console.print(
        f"{count_of(report.cases, 'case')} from {count_of(report.seeds, 'seed')}, "
        f"after dropping {count_of(report.near_duplicates, 'near-duplicate')}"
    )
    if json_out:
        for name, count in report.by_strategy.items():
            console.print(f"{count:>6}  {name}")
        console.print(printable(f"Written to {json_out}"))
