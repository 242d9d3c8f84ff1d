"""The formats of what `spread` found."""

from collections.abc import Callable
from pathlib import Path

from rich.console import Console

from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.spread import CurveSpread, ResultSpread, Spread
from mlrepromutate.model.text import one_line
from mlrepromutate.reports import latex
from mlrepromutate.reports import spread_findings as findings
from mlrepromutate.reports.answer_kind import AnswerKind
from mlrepromutate.reports.charts import Line
from mlrepromutate.reports.markup import aligned, code, prose, table
from mlrepromutate.reports.spread_version1 import upgrade
from mlrepromutate.reports.storage import Fields, parse_versioned, read_answer

_TERMINAL_ROWS = 20
_PAGE_ROWS = 100
_CHARTS = 24
_STRIP_WIDTH = 21
_STYLES = {"good": "green", "bad": "bold red", "unknown": "yellow"}
_HEADS_WITH_LUCK = (*findings.HEADS, "Was your seed lucky?")


def load(stored: Fields) -> Spread:
    spread = parse_versioned(stored, Spread)
    return upgrade(spread) if spread.schema_version == 1 else spread


def load_seed_noise(path: Path) -> dict[str, tuple[float, float]]:
    stored = read_answer(path)
    if stored.kind != "spread":
        raise MLReproMutateError(
            f"--spread: {path} was written by `{one_line(stored.kind, 40)}`, not by `spread --json-out`"
        )
    return {result.name: result.interval for result in stored.parse(load).results}


def show(spread: Spread, console: Console) -> None:
    if not spread.results and not spread.complete:
        console.print(f"{findings.verdict(spread).text}.", style="bold yellow")
        return
    console.print(f"{findings.headline(spread)}:", style="bold")
    rows = _rows_with(_strip, spread)
    for line in aligned([(*findings.HEADS, "o others, X own"), *rows], _TERMINAL_ROWS + 1):
        console.print(line)
    console.print(findings.METHOD, style="dim")
    for remark in findings.remarks(spread):
        console.print(remark, style="yellow")
    for warning in spread.warnings:
        console.print(f"warning: {one_line(warning, 500)}", style="yellow")
    for judgement in findings.judgements(spread):
        console.print(f"{judgement.text}.", style=_STYLES[judgement.status])


def _strip(result: ResultSpread) -> str:
    """The values along the interval."""
    places = (result.baseline, *result.values, *result.interval)
    low, high = min(places), max(places)
    if low == high:
        return "the same under all"
    marks = ["-"] * _STRIP_WIDTH
    for value, mark in [*((value, "o") for value in result.values), (result.baseline, "X")]:
        marks[round((value - low) / (high - low) * (_STRIP_WIDTH - 1))] = mark
    return "".join(marks)


def _rows_with(last_cell: Callable[[ResultSpread], str], spread: Spread) -> list[tuple[str, ...]]:
    results = findings.leading_results(spread)
    return [(*row, last_cell(result)) for row, result in zip(findings.rows(results), results, strict=True)]


def markdown(spread: Spread) -> str:
    rows = _rows_with(findings.luck, spread)
    cells = [[prose(name), *figures] for name, *figures in rows[:_PAGE_ROWS]]
    blocks = [
        f"## MLReproMutate: {prose(findings.verdict(spread).text)}",
        f"{prose(findings.headline(spread))}, of {code(spread.command, 500)}. {findings.METHOD}",
        table(list(_HEADS_WITH_LUCK), cells, len(rows)),
        *(f"- {prose(judgement.text)}." for judgement in findings.judgements(spread)),
        *(f"> {prose(text)}" for text in [*findings.remarks(spread), *spread.warnings]),
    ]
    return "\n\n".join(blocks) + "\n"


def latex_table(spread: Spread) -> str:
    results = findings.leading_results(spread)
    if not results:
        raise MLReproMutateError("this spread has no result, so there is no table")
    runs = "runs with different seeds" if spread.places else "repeated runs"
    caption = f"Mean ± standard deviation and 95% prediction interval, over the given number of {runs}."
    if spread.failed:
        caption += f" Runs that failed ({len(spread.failed)}) are left out."
    if not spread.complete:
        caption += " The measurement was ended before all its runs were made."
    if any(result.missing for result in results):
        caption += " Runs that gave no finite number for a result are left out of its row."
    return latex.table(findings.HEADS, findings.rows(results), caption)


def _page_values(spread: Spread) -> dict[str, object]:
    rows = _rows_with(findings.luck, spread)
    varying = [result for result in findings.leading_results(spread) if result.sd]
    curves = [
        curve for curve in spread.curves if any(len(run) > 1 and run != curve.baseline for run in curve.runs)
    ]
    return {
        "findings": findings,
        "heads": _HEADS_WITH_LUCK,
        "rows": rows[:_PAGE_ROWS],
        "left_out": len(rows[_PAGE_ROWS:]),
        "latex": latex_table(spread) if rows else "",
        "varying": varying[:_CHARTS],
        "curves": [(curve, _lines(curve)) for curve in curves[:_CHARTS]],
    }


def _lines(curve: CurveSpread) -> list[Line]:
    return [*(Line("other", run) for run in curve.runs if run), Line("own", curve.baseline)]


KIND = AnswerKind(
    name="spread",
    question="Is the number luck?",
    answer_type=Spread,
    verdict=findings.verdict,
    show=show,
    markdown=markdown,
    page_values=_page_values,
    other_formats={"latex": latex_table},
    load=load,
)
