"""`mlrepromutate expand`."""

import sys
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, Option

from mlrepromutate.cli.console import err, out
from mlrepromutate.model.text import count_of, printable


def command(
    seeds: Annotated[Path, Argument(help="Seed cases, in JSON, JSON Lines, YAML or CSV.")],
    seed: Annotated[int, Option(metavar="N", help="The seed of the random choices.")] = 42,
    max_cases: Annotated[
        int | None, Option(metavar="N", help="Keep this many, spread over seeds and strategies.")
    ] = None,
    family: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Use perturbation, edge-case, adversarial or format. Repeatable."),
    ] = None,
    strategy: Annotated[
        list[str] | None, Option(metavar="NAME", help="Use this strategy. Repeatable.")
    ] = None,
    skip: Annotated[
        list[str] | None, Option(metavar="NAME", help="Leave out this strategy or family. Repeatable.")
    ] = None,
    max_risk: Annotated[
        str, Option(metavar="low|medium|high", help="How far a case may stray from its seed's meaning.")
    ] = "high",
    diversity: Annotated[
        float, Option(metavar="X", help="The Jaccard similarity at which near-duplicates go.")
    ] = 0.85,
    json_out: Annotated[Path | None, Option(metavar="FILE", help="Write here, not to stdout.")] = None,
) -> None:
    """Grow a few test inputs into many, with no model."""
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
