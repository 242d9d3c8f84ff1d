"""What the page of a run shows: the values for `page/run.html`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath

from mlrepromutate.model.report import Execution, Mutation, Report
from mlrepromutate.model.text import head_and_tail, one_line
from mlrepromutate.reports import findings, gates
from mlrepromutate.reports.changes import leading, move
from mlrepromutate.reports.detection import edit_text

_MUTANTS_SHOWN = 12


@dataclass(frozen=True)
class _Row:
    """The outcomes of one operator or file."""

    name: str
    counts: Counter[str]

    @property
    def total(self) -> int:
        return self.counts.total()

    @property
    def score(self) -> float | None:
        decided = sum(
            self.counts[group] for group in ("killed", "changed", "unknown", "unchanged", "unexecuted")
        )
        return self.counts["killed"] / decided if decided else None


def page_values(report: Report) -> dict[str, object]:
    groups = findings.grouped(report.mutations)
    ordered = [mutation for group in findings.TITLES for mutation in getattr(groups, group)]
    largest = groups.changed[:_MUTANTS_SHOWN]
    return {
        # Only the folder's name: the page may be published, and its path says who wrote it.
        "project_name": PureWindowsPath(report.project.path).name,
        "groups": groups,
        "whole": _Row("", Counter(map(findings.group_of, ordered))),
        "ordered": ordered,
        "largest": largest,
        "bars": _bars(largest),
        "by_operator": _rows(ordered, lambda mutation: mutation.operator),
        "by_file": _rows(ordered, lambda mutation: mutation.target),
        "same_output": _first_with_same_output(report, ordered),
        "findings": findings,
        "percent": gates.percent,
        "edit_text": edit_text,
        "shown_output": _shown_output,
        "shown_fact": _shown_fact,
    }


def _bars(survivors: Sequence[Mutation]) -> list[tuple[str, float]]:
    """The largest move of each in percent, under its number in the list."""
    moves = [move(leading(survivor.evidence.changes)[0]) for survivor in survivors]
    return [(f"{number}.", 100 * share) for number, share in enumerate(moves, 1) if share is not None]


def _rows(mutations: Sequence[Mutation], key: Callable[[Mutation], str]) -> list[_Row]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for mutation in mutations:
        counts[key(mutation)][findings.group_of(mutation)] += 1
    rows = [_Row(name, count) for name, count in counts.items()]
    return sorted(
        rows, key=lambda row: (-row.counts["changed"], row.counts["unexecuted"] - row.total, -row.total)
    )


def _first_with_same_output(report: Report, mutations: Sequence[Mutation]) -> dict[str, str]:
    """Many mutants print the same. That output stands once; this gives the others its anchor."""

    def streams(execution: Execution) -> tuple[str, str]:
        return execution.stdout, execution.stderr

    baseline = report.validation.baseline
    first = {streams(baseline): "baseline"} if baseline else {}
    anchors = {
        m.id: first.setdefault(streams(m.execution), f"m-{m.id}")
        for m in mutations
        if m.execution and any(streams(m.execution))
    }
    return {name: anchor for name, anchor in anchors.items() if anchor != f"m-{name}"}


def _shown_output(text: str) -> str:
    return "\n".join(findings.as_on_screen(head_and_tail(text, 2_000, 8_000)))


def _shown_fact(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{key} {item}" for key, item in value.items()]
    return one_line(", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value), 600)
