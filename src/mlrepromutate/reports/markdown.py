"""Markdown that fits a pull-request comment."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mlrepromutate.model.report import Mutation, Report
from mlrepromutate.model.text import count_of, some_of
from mlrepromutate.reports import findings
from mlrepromutate.reports.changes import change_text, leading
from mlrepromutate.reports.detection import edit_text
from mlrepromutate.reports.markup import code, fenced, prose, table

# GitHub refuses a comment of more than 65,536 characters.
MAX_BYTES = 60_000
_MAX_STEP_SUMMARY_BYTES = 2**20


def render(report: Report) -> str:
    groups = findings.grouped(report.mutations)
    for rows in (25, 10, 3, 1):
        text = "\n\n".join(_blocks(report, groups, rows)) + "\n"
        if len(text.encode()) <= MAX_BYTES:
            break
    return text


def append_step_summary(report: Report) -> None:
    if os.environ.get("GITHUB_STEP_SUMMARY"):
        append_to_job_page(render(report))


def append_to_job_page(markdown: str) -> None:
    """Adds it to the page of a GitHub Actions job, once. A summary is never worth a failed run."""
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with suppress(OSError), open(path, "a+b") as summary:
            summary.seek(0)
            if markdown.encode() not in summary.read(_MAX_STEP_SUMMARY_BYTES):
                summary.write(b"\n" + markdown.encode())


def _blocks(report: Report, groups: findings.Groups, rows: int) -> Iterator[str]:
    yield f"## MLReproMutate: {findings.headline(report)}"
    if unstable := findings.unstable_text(report):
        yield f"**{prose(unstable)}**"
    yield f"**{findings.score_text(report)}**"
    yield f"{prose(findings.outcomes_text(report))}, under {code(report.validation.command, 500)}."
    if in_tests := findings.tests_text(report):
        yield f"{in_tests}."
    if incomplete := findings.incomplete_text(report):
        yield f"**{incomplete}**"
    yield from (f"> Warning: {prose(warning)}" for warning in report.warnings[:rows])
    if report.baseline_failure is not None:
        yield f"**The baseline failed:** {prose(report.baseline_failure)}"
        if end := findings.output_end(report.validation.baseline, min(rows, 15)):
            yield fenced(end, "text")
        return
    yield from _survivors(groups, rows)
    yield from _others(groups, rows)
    step, commands = findings.next_step(report)
    if step and all(len(command) < 2000 for command in commands):
        yield step
        if commands:
            yield fenced(commands, "sh")
    if report.files_written:
        yield f"The command wrote into the project: {code(some_of(report.files_written, 5), 700)}"
    if report.summary.outcomes.get("survived"):
        yield f"_{findings.CAVEAT}_"


def _survivors(groups: findings.Groups, rows: int) -> Iterator[str]:
    if groups.changed:
        yield f"### Survived, results changed ({len(groups.changed):,})"
        cells = [[*_mutant(m), _changes(m), prose(m.evidence.advice or "")] for m in groups.changed[:rows]]
        yield table(["Where", "Change", "Results", "Advice"], cells, len(groups.changed))
    for title, survivors in (
        ("cannot tell what moved", groups.unknown),
        ("no visible change", groups.unchanged),
    ):
        if survivors:
            cells = [[*_mutant(m), prose(m.evidence.advice or m.reason)] for m in survivors[:rows]]
            yield _folded(
                f"Survived, {title}", survivors, table(["Where", "Change", "Advice"], cells, len(survivors))
            )
    if groups.unexecuted:
        files = findings.per_file(groups.unexecuted)
        listing = table(
            ["File", "Candidates"], [[code(path), f"{n:,}"] for path, n in files[:rows]], len(files)
        )
        yield _folded("Survived, never executed", groups.unexecuted, listing)


def _others(groups: findings.Groups, rows: int) -> Iterator[str]:
    for title, mutations in (("Killed", groups.killed), ("No score", groups.undecided + groups.equivalent)):
        if mutations:
            cells = [[*_mutant(m), m.outcome.name, prose(findings.verdict_text(m))] for m in mutations[:rows]]
            yield _folded(
                title, mutations, table(["Where", "Change", "Outcome", "Why"], cells, len(mutations))
            )


def _mutant(mutation: Mutation) -> list[str]:
    change = f"{prose(mutation.description)}: {code(edit_text(mutation))}"
    if moved := findings.moved_versions(mutation):
        change += f"<br>versions moved: {code(some_of(moved, 3))}"
    return [code(mutation.location) + " (test file)" * mutation.in_test, change]


def _changes(mutation: Mutation) -> str:
    lines = [code(change_text(change), 300) for change in leading(mutation.evidence.changes)[:3]]
    more = findings.changed_count(mutation) - len(lines)
    notes = [f"and {count_of(more, 'more result')}" * bool(more), findings.remark_on(mutation)]
    return "<br>".join([*lines, *filter(None, notes)])


def _folded(title: str, mutations: Sequence[Mutation], body: str) -> str:
    return f"<details><summary>{title} ({len(mutations):,})</summary>\n\n{body}\n\n</details>"
