"""CSV and TSV files, as programs and spreadsheets write them."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import dropwhile

from mlrepromutate.results.readings import LONGEST_SERIES, WHOLE, Reading, number_in
from mlrepromutate.results.rules import ReadingRules
from mlrepromutate.results.tables import Row, is_number, read_table

_DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?\r?\n')
_DECIMAL_COMMA = re.compile(r"-?(?:\d+|\d{1,3}(?:[. \xa0]\d{3})+),\d+(?:[eE][-+]?\d+)?%?")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_GROUPED_BY_POINTS = re.compile(r"-?[1-9]\d{0,2}(?:[. \xa0\u202f]\d{3})+")
# A cell of a row of units under the header.
_UNIT = re.compile(r"|-|%|\(.{0,12}\)|\[.{0,12}\]")
_MOST_HEADER_ROWS = 3


def read_csv(text: str, rules: ReadingRules) -> Iterator[Reading]:
    declared = _DECLARED_DELIMITER.match(text)
    text = text[declared.end() :] if declared else text
    delimiter = declared[1] if declared else _likeliest_delimiter(text)
    parsed = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    rows = [row for row in parsed if "".join(row).strip() and not row[0].startswith("# ")]
    if len(rows) > 2 and len(rows[0]) == 1 < len(rows[-1]):
        rows = list(dropwhile(lambda title: len(title) == 1, rows))
    if delimiter != "," and any(_has_a_decimal_comma(cell) for row in rows for cell in row):
        rows = [[_without_grouping(cell) for cell in row] for row in rows]
    rows = _with_one_header([[_plain_number(cell, delimiter) for cell in row] for row in rows])
    if _is_a_large_matrix(rows) and not rules.only_growing:
        return _read_matrix(rows)
    has_header = len(rows) > 1 and (not rows[0][0] or not any(map(is_number, rows[0])))
    if rules.only_growing and len(rows) < 2:
        return iter(())  # One line may be a header that no row has followed yet.
    return read_table(rows[0], rows[1:], rules) if has_header else read_table([], rows, rules)


def _likeliest_delimiter(text: str) -> str:
    sample = re.sub(r'"[^"]*"', "", text[:4096])
    return max("\t;,", key=lambda mark: sum(mark in line for line in sample.splitlines()))


def _has_a_decimal_comma(cell: str) -> bool:
    return "," in cell and bool(_DECIMAL_COMMA.fullmatch(cell)) and not _GROUPED.fullmatch(cell)


def _without_grouping(cell: str) -> str:
    """Beside 0,91 the cell 1.200 is more than a thousand."""
    return re.sub(r"[^-\d]", "", cell) if _GROUPED_BY_POINTS.fullmatch(cell) else cell


def _plain_number(cell: str, delimiter: str) -> str:
    """With semicolons between the cells, as R's write.csv2 writes them, a comma is a decimal one."""
    if "," not in cell or len(cell) > 40:
        return cell
    if _GROUPED.fullmatch(cell) and (delimiter != ";" or "." in cell):
        return cell.replace(",", "")
    return re.sub(r"[. \xa0]", "", cell).replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell


def _with_one_header(rows: list[Row]) -> list[Row]:
    """Drops a title that is padded to the table's width, and joins the rows of a header with levels."""
    count = next((n for n, row in enumerate(rows[: _MOST_HEADER_ROWS + 2]) if any(map(is_number, row))), 0)
    headers, body = rows[:count], rows[count:]
    while len(headers) > 1 and not any(headers[0][1:]):
        del headers[0]
    # A table of words has no row with a number to end its header, and a first row may lack its numbers.
    if len(headers) == 2 and all(_UNIT.fullmatch(cell) for cell in headers[1]):
        return [headers[0], *body]
    has_levels = len(headers) > 1 and ("" in headers[0] or len(set(headers[0])) < len(headers[0]))
    if not has_levels or (all(headers[1]) and not any(map(str.isalpha, "".join(headers[1][1:])))):
        return headers + body
    joined = [""] * len(headers[0])
    for level, header in enumerate(headers):
        name = ""
        for column, cell in enumerate(header[: len(joined)]):
            # In the top row, a name holds until the next one.
            name = cell.strip() or (name if level == 0 and column > 1 else "")
            joined[column] = f"{joined[column]} {name}".strip()
    return [joined, *body]


def _is_a_large_matrix(rows: list[Row]) -> bool:
    is_large = len(rows) > 1 and len(rows[0]) > 5 and sum(map(len, rows)) > LONGEST_SERIES
    return is_large and all(is_number(cell) for row in rows for cell in row)


def _read_matrix(rows: list[Row]) -> Iterator[Reading]:
    yield Reading(WHOLE, f"{len(rows)}x{len(rows[0])}", "shape")
    cells = (cell.strip() for row in rows for cell in row)
    yield from (Reading(WHOLE, number_in(cell), index) for index, cell in enumerate(cells))
