"""Tables: in CSV files, drawn with rules, or only aligned as pandas and scikit-learn print them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from mlrepromutate.evidence.noise import MASK, is_noise_label
from mlrepromutate.evidence.readings import COUNTER, LONGEST_SERIES, Reading, number_in, text_value

Row = list[str]

_WALL = re.compile(r"[|│┃║]")
_RULE = re.compile(r"[\s|+:=_\-\u2500-\u257f]*")
_HEADING = re.compile(r"\S+(?: \S+)*")
_CELL = re.compile(r"[^\s\d.+-]\S*(?: [^\s\d.+-]\S*)*|\S+")
_VALUE_COLUMN = re.compile(r"|value|DataLoader 0", re.I)


def read_csv(text: str) -> Iterator[Reading]:
    sample = re.sub(r'"[^"]*"', "", text[:4096])
    delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in sample.splitlines()))
    rows = [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter) if any(row)]
    has_header = len(rows) > 1 and (not rows[0][0] or not any(map(_is_number, rows[0])))
    return read_table(rows[0], rows[1:]) if has_header else read_table([], rows)


def read_table(header: Row, rows: Sequence[Row]) -> Iterator[Reading]:
    """Each column is a series, and the first names the rows where it can."""
    columns = list(zip_longest(header, *rows, fillvalue=""))
    keys = _row_keys(columns[0], bool(header)) if len(columns) > 1 else None
    for number, (heading, *cells) in enumerate(columns):
        heading = heading.strip()
        if is_noise_label(heading) or (keys and number == 0 and len(rows) <= LONGEST_SERIES):
            continue
        for index, cell in enumerate(cells):
            key = keys[index] if keys else None
            if key and is_noise_label(key):
                continue
            if key and (_names_the_value(key, heading, len(columns))):
                yield Reading(key, text_value(cell))
            else:
                position = key or (index if len(rows) > 1 else None)
                yield Reading(heading or f"column {number + 1}", text_value(cell), position)


def printed_table(lines: Sequence[str], start: int) -> tuple[Row, list[Row], int] | None:
    """The header and rows of a table that begins at `start`, and the index of the line after it."""
    first = lines[start]
    if _RULE.fullmatch(first) or re.search(r"[=\[{]|:(?:\s|$)", first):
        return None
    wall = _WALL if _WALL.search(first) else re.compile("\t") if "\t" in first else None
    headings = list(_HEADING.finditer(first))
    header = _between(wall, first) if wall else ["", *(heading[0] for heading in headings)]
    is_indented = first.startswith("  ")
    if not (wall or is_indented or len(headings) > 1) or _holds_values(header, is_indented):
        return None
    rows, end = [], start + 1
    for index in range(start + 1, len(lines)):
        if _RULE.fullmatch(lines[index]):
            continue
        row = _between(wall, lines[index]) if wall else _aligned(headings, lines[index])
        if len(row) != len(header) or not any(map(_is_number, row)):
            break
        rows.append(row)
        end = index + 1
    if not rows:
        return None
    return (
        (header, rows, end) if any(row[0] for row in rows) else (header[1:], [row[1:] for row in rows], end)
    )


def _between(wall: re.Pattern[str], line: str) -> Row:
    return [cell.strip() for cell in wall.split(line.strip(" ").strip("|│┃║"))]


def _aligned(headings: Sequence[re.Match[str]], line: str) -> Row:
    """The row's name, then a cell under each heading; nothing where the line does not fit."""
    if "  " not in line or re.search(r"[=\[{]|:\s", line):
        return []
    row = [""] * (len(headings) + 1)
    column = 0
    for cell in _CELL.finditer(line):
        while column < len(headings) and cell.end() > headings[column].start():
            column += 1
        if column > 1 and row[column]:
            return []
        row[column] = f"{row[column]} {cell[0]}".strip()
    return row


def _holds_values(header: Row, is_indented: bool) -> bool:
    """pandas numbers the columns that have no names."""
    names = [name for name in header if name]
    return any(_is_number(name) and not (is_indented and name.isdigit()) for name in names) or any(
        re.search(rf"\d\.\d|{MASK}", name) for name in names
    )


def _row_keys(column: Sequence[str], has_header: bool) -> list[str] | None:
    heading, *cells = (cell.strip() for cell in column)
    if re.fullmatch(COUNTER, heading, re.I):
        return [f"{heading} {cell}" for cell in cells]
    if is_noise_label(heading) or any(text_value(cell) is None for cell in cells[:LONGEST_SERIES]):
        return None
    is_index = has_header and not heading
    return cells if is_index or (len(set(cells)) == len(cells) and not any(map(_is_number, cells))) else None


def _names_the_value(key: str, heading: str, columns: int) -> bool:
    # classification_report puts the accuracy in the column of F1.
    if (key, heading) == ("accuracy", "f1-score"):
        return True
    return columns == 2 and _VALUE_COLUMN.fullmatch(heading) is not None and not _is_number(key)


def _is_number(cell: str) -> bool:
    return number_in(cell.strip()) is not None
