"""`mlrepromutate verify-judge`."""

import sys
from pathlib import Path
from statistics import fmean

import click

from mlrepromutate.cli.console import out
from mlrepromutate.cli.json_output import json_out_option, json_output
from mlrepromutate.model.listings import JudgedCondition, JudgeVerification
from mlrepromutate.model.text import count_of, one_line


@click.command()
@click.argument("suite", type=Path)
@click.option(
    "--runs",
    type=click.IntRange(min=1),
    default=3,
    show_default=True,
    metavar="N",
    help="Judgements of each output by each model.",
)
@click.option(
    "--model",
    multiple=True,
    metavar="NAME",
    help="Ask this model in place of each condition's own. Repeatable.",
)
@click.option(
    "--min-agreement",
    type=click.FloatRange(min=0, max=1),
    default=0.0,
    show_default=True,
    metavar="X",
    help="Exit 1 if the agreement, from 0 to 1, is lower.",
)
@json_out_option
def command(
    suite: Path, runs: int, model: tuple[str, ...], min_agreement: float, json_out: str | None
) -> None:
    """Repeat a suite's judgements, and report how far they agree.

    SUITE is a file in YAML that has judge conditions.
    """
    from mlrepromutate.llm.agreement import measure_agreement
    from mlrepromutate.llm.no_verdict import no_verdict_on_error
    from mlrepromutate.llm.suite_file import load_suite

    with json_output(json_out, inputs=[suite]) as write:
        with no_verdict_on_error():
            agreements = measure_agreement(load_suite(suite), runs, model or ())
        conditions = [
            JudgedCondition(
                case=one.case,
                condition=one.condition,
                agreement=one.share,
                verdicts={name: [check.passed for check in checks] for name, checks in one.checks.items()},
                scores={name: [check.score for check in checks] for name, checks in one.checks.items()},
            )
            for one in agreements
        ]
        overall = fmean(condition.agreement for condition in conditions)
        holds = round(overall, 9) >= min_agreement
        answer = JudgeVerification(holds=holds, agreement=overall, conditions=tuple(conditions))
        write(answer)
        _show(answer)
    if not holds:
        sys.exit(1)


def _show(answer: JudgeVerification) -> None:
    for judged in answer.conditions:
        out.print(f"{judged.agreement:4.0%}  {one_line(judged.case)}: {judged.condition}")
        for name, verdicts in judged.verdicts.items():
            scores = ", ".join(f"{score:.2f}" for score in judged.scores[name])
            out.print(
                f"      {one_line(name)}: passed {sum(verdicts)} of {len(verdicts)}, with scores {scores}"
            )
    out.print(
        f"Agreement {answer.agreement:.0%} over {count_of(len(answer.conditions), 'condition')}: "
        "the share of pairs of judgements with the same verdict"
    )
