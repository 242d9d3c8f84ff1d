"""The summary on a terminal: one screen, with what matters most at the top."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Console
from rich.text import Text

from mlrepromutate.model.report import Mutation, Outcome, Report
from mlrepromutate.model.text import count_of, one_line, printable, some_of
from mlrepromutate.reports import findings
from mlrepromutate.reports.changes import change_text, leading
from mlrepromutate.reports.detection import edit_text
from mlrepromutate.reports.gates import label

MAX_ROWS = 40
CHANGES_SHOWN = 3
_LABEL_COLOURS = {"STRONG": "green", "ADEQUATE": "green", "MARGINAL": "yellow"}

_PLACE_OR_NAME = re.compile(r"'[^']*'|\S+\.\w+(?::cell \d+)?(?::\d+)?(?![\w(])")


@dataclass
class _Section:
    """A heading and its entries, of which the first `shown` have found room."""

    heading: Text
    entries: list[list[Text]]
    noun: str = ""
    shown: int = 0

    def lines(self) -> Iterator[Text]:
        yield self.heading
        said: set[str] = set()
        for first, *details in self.entries[: self.shown]:
            yield first
            for line in details:
                # Advice that differs only in the place or the result that it names is given once.
                gist = _PLACE_OR_NAME.sub("", line.plain)
                if line.style != "cyan" or gist not in said:
                    yield line
                said.add(gist)
        if 0 < self.shown < len(self.entries):
            yield Text(f"  ... and {len(self.entries) - self.shown:,} more{self.noun}", "dim")


def print_summary(report: Report, console: Console) -> None:
    if report.baseline_failure is not None:
        lines = [*_failed_baseline(report), *_notes(report), Text(findings.outcomes_text(report))]
    else:
        groups = findings.grouped(report.mutations)
        sections = [section for section in _sections(groups) if section.entries]
        closing = [*_notes(report), *_totals(report), *_next_steps(report)]
        opening = [Text(unstable, "bold yellow")] if (unstable := findings.unstable_text(report)) else []
        lines = _fitted([*opening, Text(f"{findings.headline(report)}.", "bold")], sections, closing, console)
    for line in lines:
        console.print(line, soft_wrap=True)


def _fitted(
    opening: list[Text], sections: list[_Section], closing: list[Text], console: Console
) -> list[Text]:
    """Deals out the rows in turns; the first section, which is the most urgent, takes two turns."""
    room = min(MAX_ROWS, console.height - 1) if console.is_terminal else MAX_ROWS

    def lines() -> list[Text]:
        listed = [line for section in sections for line in section.lines()]
        return [*opening, *listed, Text(), *closing] if listed else [*opening, *closing]

    def rows() -> int:
        return sum(max(1, -(-line.cell_len // console.width)) for line in lines())

    for section in sections[:1]:
        section.shown = 1
    waiting = sections[1:] + sections[:1] * 2
    while waiting := [section for section in waiting if section.shown < len(section.entries)]:
        section = waiting.pop(0)
        section.shown += 1
        if rows() <= room:
            waiting.append(section)
        else:
            section.shown -= 1
    return lines()


def _sections(groups: findings.Groups) -> list[_Section]:
    def section(title: str, colour: str, mutations: list[Mutation]) -> _Section:
        return _Section(
            Text(f"{title} ({len(mutations):,})", f"bold {colour}"), [_entry(m) for m in mutations]
        )

    files = [[Text(f"  {one_line(path)}: {n:,}")] for path, n in findings.per_file(groups.unexecuted)]
    never = Text(f"SURVIVED, never executed ({len(groups.unexecuted):,})", "bold")
    if groups.unexecuted and (advice := groups.unexecuted[0].evidence.advice) and len(files) == 1:
        files[0].append(_advice(advice))
    return [
        section("SURVIVED, results changed", "red", groups.changed),
        section("SURVIVED, cannot tell what moved", "yellow", groups.unknown),
        section("SURVIVED, no visible change", "yellow", groups.unchanged),
        _Section(never, files, " files"),
        section("KILLED", "green", groups.killed),
        *(
            section(outcome.name, "magenta", [m for m in groups.undecided if m.outcome is outcome])
            for outcome in (Outcome.ERROR, Outcome.TIMEOUT, Outcome.INVALID)
        ),
    ]


def _entry(mutation: Mutation) -> list[Text]:
    title = Text.assemble("  ", (one_line(mutation.location), "bold"), f"  {one_line(mutation.operator)}  ")
    title.append(edit_text(mutation, 36))
    if mutation.in_test:
        title.append("  (test file)", "dim")
    if remark := findings.remark_on(mutation):
        title.append(f"  ({remark})", "dim")
    details = []
    if moved := findings.moved_versions(mutation):
        details.append(Text(f"    versions moved: {some_of(moved, 3)}"))
    if mutation.outcome is not Outcome.SURVIVED:
        return [title, *details, Text(f"    {findings.verdict_text(mutation, tests=2)}")]
    changes = leading(mutation.evidence.changes)[:CHANGES_SHOWN]
    details += [Text(f"    {change_text(change)}") for change in changes]
    if changes and (more := findings.changed_count(mutation) - len(changes)):
        details[-1].append(f"  and {count_of(more, 'more result')}", "dim")
    if mutation.evidence.advice:
        details.append(_advice(mutation.evidence.advice))
    return [title, *details]


def _advice(advice: str) -> Text:
    return Text(f"    {one_line(advice, 400)}", "cyan")


def _failed_baseline(report: Report) -> Iterator[Text]:
    yield Text(f"BASELINE_FAIL: {printable(report.baseline_failure or '')}", "bold red")
    if end := findings.output_end(report.validation.baseline, 15):
        yield Text("The end of the command's output:")
        yield from (Text(f"  {line}") for line in end)


def _notes(report: Report) -> Iterator[Text]:
    for warning in report.warnings[:4]:
        yield Text(f"warning: {one_line(warning, 500)}", "yellow")
    if len(report.warnings) > 4:
        yield Text(f"... and {count_of(len(report.warnings) - 4, 'more warning')}", "yellow")
    if report.skipped:
        yield Text(f"Not searched: {some_of((file.path for file in report.skipped), 3)}", "yellow")
    if report.files_written:
        yield Text(f"The command wrote into the project: {some_of(report.files_written, 5)}", "yellow")
    if incomplete := findings.incomplete_text(report):
        yield Text(incomplete, "bold yellow")


def _totals(report: Report) -> Iterator[Text]:
    score = report.summary.score
    yield Text(findings.outcomes_text(report))
    colour = "" if score is None or not report.complete else _LABEL_COLOURS.get(label(score), "red")
    if findings.kills_all_that_moves(report):
        colour = "green"
    yield Text(findings.score_text(report), f"bold {colour}")
    if in_tests := findings.tests_text(report):
        yield Text(in_tests)
    if report.summary.outcomes.get("survived"):
        yield Text(findings.CAVEAT, "dim")


def _next_steps(report: Report) -> Iterator[Text]:
    step, commands = findings.next_step(report)
    if step:
        yield Text(step)
    if commands and os.path.realpath(report.project.path) != os.path.realpath("."):
        commands.insert(0, f"cd {printable(shlex.quote(report.project.path))}")
    yield from (Text(f"  {command}", "bold") for command in commands)
