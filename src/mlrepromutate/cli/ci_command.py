"""`mlrepromutate ci`"""

import sys
from pathlib import Path

import click

from mlrepromutate.cli.console import out
from mlrepromutate.cli.json_output import json_out_option, json_output
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.listings import Gate
from mlrepromutate.model.report import Outcome, Report
from mlrepromutate.model.text import count_of, one_line
from mlrepromutate.reports import findings, gates
from mlrepromutate.reports.storage import load_report

SURVIVORS_LISTED = 30


@click.command()
@click.argument("report", type=Path, metavar="REPORT")
@click.option("--min-score", type=float, metavar="X", help="Fail below this score, from 0 to 1.")
@click.option(
    "--baseline", type=Path, metavar="OLD", help="Fail on survivors that did not survive in this report."
)
@json_out_option
def command(report: Path, min_score: float | None, baseline: Path | None, json_out: str | None) -> None:
    """Exit 1 where a report's score is too low, or it has new survivors.

    REPORT is a file written by --json-out.
    """
    if min_score is None and baseline is None:
        raise MLReproMutateError("name a gate: --min-score X, --baseline OLD, or both")
    if min_score is not None and not 0 <= min_score <= 1:
        raise MLReproMutateError(f"--min-score is a fraction from 0 to 1, such as 0.8, not {min_score:g}")
    with json_output(json_out, inputs=filter(None, [report, baseline])) as write:
        gate = _judge_and_show(load_report(report), load_report(baseline) if baseline else None, min_score)
        write(gate)
    if not gate.holds:
        sys.exit(1)


def _judge_and_show(new: Report, old: Report | None, min_score: float | None) -> Gate:
    failures = [gates.why_no_gate_passes(new)]
    passed = []
    if old is not None:
        failures.append(_list_new_survivors(new, old))
        passed.append("no new survivors")
    if min_score is not None:
        failures.append(gates.score_gate(new, min_score))
        passed.append(f"the score is at least {min_score * 100:g}%")
    out.print(findings.outcomes_text(new))
    out.print(findings.score_text(new), style="bold")
    if reasons := dict.fromkeys(filter(None, failures)):
        out.print(f"Gate failed: {'; '.join(reasons)}", style="bold red")
    else:
        out.print(f"Gate passed: {'; '.join(passed)}", style="bold green")
    survivors = tuple(mutation.id for mutation in gates.new_survivors(new, old)) if old else ()
    return Gate(holds=not reasons, reasons=tuple(reasons), score=new.summary.score, new_survivors=survivors)


def _list_new_survivors(new: Report, old: Report) -> str | None:
    groups = findings.grouped(gates.new_survivors(new, old))
    survivors = groups.survivors + groups.undecided
    for mutation in survivors[:SURVIVORS_LISTED]:
        excuse = (
            "" if gates.release_had(old, mutation.operator) else "  (a new operator, so it fails no gate)"
        )
        out.print(f"New {findings.story(mutation)[0]}  [{one_line(mutation.id)}]{excuse}")
    if len(survivors) > SURVIVORS_LISTED:
        out.print(f"... and {len(survivors) - SURVIVORS_LISTED:,} more")
    if survivors and (old.shard or not old.complete or old.baseline_failure is not None):
        out.print("warning: the --baseline report lacks verdicts, so these may not be new", style="yellow")
    failing = [mutation for mutation in survivors if gates.release_had(old, mutation.operator)]
    errors = sum(mutation.outcome is Outcome.ERROR for mutation in failing)
    with_errors = f", with {count_of(errors, 'error')} taken as survivors" if errors else ""
    return count_of(len(failing), "new survivor") + with_errors if failing else None
