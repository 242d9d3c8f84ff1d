"""`mlrepromutate eval`."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec import Struct

from mlrepromutate.cli.console import err, out
from mlrepromutate.cli.json_output import json_output
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.text import count_of, one_line, printable

if TYPE_CHECKING:
    from mlrepromutate.llm.saved_scores import SuiteDiff
    from mlrepromutate.llm.suite import Suite

DEFAULT_BUDGET = 100


@click.command()
@click.argument("suite", type=Path)
@click.option("--model", metavar="NAME", help="A LiteLLM model, in place of the suite's.")
@click.option("--api-base", metavar="URL", help="The model's server.")
@click.option("--runs", type=click.IntRange(min=1), metavar="N", help="Samples of each case.")
@click.option("--concurrency", type=click.IntRange(min=1), metavar="N", help="Calls at a time.")
@click.option("--estimate", is_flag=True, help="Give calls and cost, and make no call.")
@click.option("--save-baseline", is_flag=True, help="Store the pass rates.")
@click.option("--diff", is_flag=True, help="Exit 1 only if cases fell below the baseline.")
@click.option(
    "--threshold", type=float, metavar="P", help="The fall, in points, that --diff allows.  [default: 0]"
)
@click.option(
    "--baseline", type=Path, metavar="FILE", help="Where the baseline is.  [default: SUITE.baseline.json]"
)
@click.option("--json-out", metavar="FILE", help="Write the results, with the outputs; - is standard output.")
@click.option("--html-out", type=Path, metavar="FILE", help="Write the results as a page.")
@click.option(
    "--max-calls", type=click.IntRange(min=0), metavar="N", help="Exit 2 rather than make more calls."
)
@click.option(
    "--find-cases",
    type=Path,
    metavar="REPORT",
    help="Look for cases that kill this report's prompt survivors.",
)
@click.option(
    "--budget",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"The most calls for --find-cases.  [default: {DEFAULT_BUDGET}]",
)
@click.option("--proposer", metavar="NAME", help="The model that proposes cases.  [default: the suite's]")
def command(
    suite: Path,
    model: str | None,
    api_base: str | None,
    runs: int | None,
    concurrency: int | None,
    estimate: bool,
    save_baseline: bool,
    diff: bool,
    threshold: float | None,
    baseline: Path | None,
    json_out: str | None,
    html_out: Path | None,
    max_calls: int | None,
    find_cases: Path | None,
    budget: int | None,
    proposer: str | None,
) -> None:
    """Score a suite of cases for a language model.

    SUITE is a file in YAML.
    """
    from mlrepromutate.llm.no_verdict import no_verdict_on_error
    from mlrepromutate.llm.suite_file import load_suite

    with no_verdict_on_error():
        if threshold is not None and not (diff and 0 <= threshold <= 100):
            raise MLReproMutateError("--threshold takes 0 to 100 points, and needs --diff")
        if (budget or proposer) and not find_cases:
            raise MLReproMutateError(f"{'--budget' if budget else '--proposer'} needs --find-cases")
        if find_cases and (estimate or save_baseline or diff or json_out or html_out):
            raise MLReproMutateError(
                "--find-cases takes none of --estimate, --save-baseline, --diff, --json-out and --html-out"
            )
        settings = {
            "model": model,
            "api_base": api_base,
            "runs": runs,
            "concurrency": concurrency,
            "max_calls": max_calls,
        }
        loaded = load_suite(
            suite, **{name: value for name, value in settings.items() if value not in (None, "")}
        )
        if estimate:
            _estimate(loaded)
        elif find_cases:
            limits = [budget or DEFAULT_BUDGET, loaded.max_calls]
            _find_cases(loaded, find_cases, min(limit for limit in limits if limit is not None), proposer)
        else:
            stored = baseline or suite.with_suffix(".baseline.json")
            allowed_fall = (threshold or 0) if diff else None
            with json_output(json_out, inputs=[suite, stored]) as write:
                if not _score(loaded, suite, stored, save_baseline, allowed_fall, write, html_out):
                    sys.exit(1)


def _score(
    suite: "Suite",
    file: Path,
    stored: Path,
    save: bool,
    threshold: float | None,
    write: Callable[[Struct], None],
    html_out: Path | None,
) -> bool:
    """Whether the gate passes: the comparison where there is a threshold, or else every case."""
    from mlrepromutate.execution.model_calls import TERMS_VARIABLE, Calls
    from mlrepromutate.llm.saved_scores import baseline_of, compare, load_baseline
    from mlrepromutate.reports.pages import render_page
    from mlrepromutate.reports.storage import check_output, write_json

    old = None if threshold is None else load_baseline(stored)
    if save:
        check_output(stored, "--baseline", [file])
    if html_out:
        check_output(html_out, "--html-out", [file, stored])
    result = suite.run()
    for warning in result.warnings:
        err.print(f"warning: {warning}", style="yellow")
    out.print(str(result))
    # Under `run`, which gives the total itself, this would pass for a result.
    if result.calls and TERMS_VARIABLE not in os.environ:
        err.print(f"Made {Calls(result.calls, result.dollars)}.")
    if html_out:
        html_out.write_text(render_page("suite.html", result=result), "utf-8")
    write(result)
    now = baseline_of(result)
    held = old is None or _show_comparison(compare(old, now), threshold or 0)
    if save and held:
        write_json(now, stored)
    if save:
        out.print(printable(f"Baseline stored in {stored}" if held else f"{stored} stays as it was"))
    return result.passed if old is None else held


def _show_comparison(comparison: "SuiteDiff", threshold: float) -> bool:
    out.print()
    for name, before, after in comparison.moved:
        word = "fell" if after < before else "rose"
        out.print(f"{word}     {one_line(name)}: {float(before):.0f}% -> {float(after):.0f}%")
    for word, names in (("new", comparison.new), ("dropped", comparison.dropped)):
        for name in names:
            out.print(f"{word:8} {one_line(name)}")
    regressed = comparison.regressed(threshold)
    if not comparison.shared:
        err.print("warning: no case is in the baseline, so nothing was compared", style="yellow")
        return True
    verdict = "REGRESSION" if regressed else "Within the threshold" if comparison.lost else "No regression"
    lost = f"the cases that fell lost {float(comparison.lost):.1f} points, and " if comparison.lost else ""
    out.print(
        f"{verdict}: {float(comparison.before):.1f}% -> "
        f"{float(comparison.after):.1f}% on the {count_of(comparison.shared, 'case')} "
        f"shared with the baseline; {lost}a fall of {threshold:g} points is allowed",
        style="red" if regressed else "green",
    )
    return not regressed


def _estimate(suite: "Suite") -> None:
    from mlrepromutate.llm.estimate import estimate

    usages = estimate(suite)
    for usage in usages:
        cost = "price unknown" if usage.dollars is None else f"about ${usage.dollars:.4f}"
        tokens = f"about {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
        out.print(f"{one_line(usage.model)}: {count_of(usage.calls, 'call')}, {tokens}, {cost}")
    known = [usage.dollars for usage in usages if usage.dollars is not None]
    cost = f"about ${sum(known):.4f}" + " and the unknown part" * (len(known) < len(usages))
    calls = count_of(sum(usage.calls for usage in usages), "call")
    out.print(f"In all: {calls}, {cost if known or not usages else 'cost unknown'}. No call was made.")


def _find_cases(suite: "Suite", report: Path, budget: int, proposer: str | None) -> None:
    """What goes to stdout is YAML, ready to paste under `cases:`."""
    from mlrepromutate.llm.case_search import REPEATS, CaseSearch
    from mlrepromutate.reports.storage import load_report

    search = CaseSearch(suite, load_report(report).mutations, budget, proposer)
    for hunt, found in search.run():
        out.print(f"  # Kills {one_line(hunt.survivor.location)}: {one_line(hunt.survivor.description, 300)}")
        out.print(f"  # The original passed all {REPEATS} runs, the mutant none. Input: {found.description}.")
        out.print("\n".join(f"  {line}" for line in search.as_yaml(found).splitlines()))
    missed = [hunt for hunt in search.hunts if not hunt.found]
    for hunt in missed:
        why = f"{count_of(hunt.tried, 'input')} tried" + ", and the budget ran out" * hunt.has_more_to_try
        why = why if hunt.prompts else "no case of this suite sends that sentence with an input"
        err.print(f"No case for {one_line(hunt.survivor.location)} {one_line(hunt.survivor.operator)}: {why}")
    err.print(
        f"Found a case for {len(search.hunts) - len(missed)} of "
        f"{count_of(len(search.hunts), 'surviving prompt mutant')}, with {search.calls} of {budget} calls"
    )
