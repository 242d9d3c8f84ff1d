"""The cells of a table, each named by its column and row."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from mlrepromutate.results.masks import has_masks, masked
from mlrepromutate.results.readings import COUNTER, LONGEST_SERIES, Reading, number_in, reading_of
from mlrepromutate.results.rules import ReadingRules

Row = list[str]

_VALUE_COLUMN = re.compile(r"|value|DataLoader 0", re.I)
# Such a column would give the rows other names in the next run.
_CHANGING_COLUMN = re.compile(
    r"(?i)(?:.*[ _])?(?:(?:date)?time|timestamp|date|host|hostname|username|commit|version|path|dir|device|"
    r"run(?:[ _](?:id|name))?|job(?:[ _](?:id|name))?)"
)


def read_table(header: Row, rows: Sequence[Row], rules: ReadingRules) -> Iterator[Reading]:
    """Each column is a series, and the first names the rows where it can. Rows may differ in length."""
    columns: dict[int, list[tuple[int, str]]] = defaultdict(list)
    for index, row in enumerate(rows):
        for number, cell in enumerate(row):
            columns[number].append((index, cell))
    width = max(len(header), len(columns))
    first_column = [row[0] if row else "" for row in (header, *rows)]
    keys = _row_keys(first_column, bool(header)) if width > 1 else None
    is_numbered = len(rows) > 1 or rules.only_growing
    for number, cells in columns.items():
        heading = header[number] if number < len(header) else ""
        heading = f"column {heading}" if heading.isdigit() else heading.strip()
        if keys and number == 0 and len(rows) <= LONGEST_SERIES:
            continue
        for index, cell in cells:
            key = keys[index] if keys else None
            if key and _names_the_value(key, heading, width):
                yield reading_of(key, cell)
            else:
                position = key or (index if is_numbered else None)
                yield reading_of(heading or f"column {number + 1}", cell, position)


def _row_keys(column: Sequence[str], has_header: bool) -> list[str] | None:
    heading, *cells = (cell.strip() for cell in column)
    if re.fullmatch(COUNTER, heading, re.I):
        return [f"{heading} {cell}" for cell in cells]
    if _CHANGING_COLUMN.fullmatch(heading):
        return None
    if any(not cell or has_masks(masked(cell)) for cell in cells[:LONGEST_SERIES]):
        return None
    is_index = has_header and not heading
    return cells if is_index or (len(set(cells)) == len(cells) and not any(map(is_number, cells))) else None


def _names_the_value(key: str, heading: str, columns: int) -> bool:
    # classification_report puts the accuracy in the column of F1.
    if (key, heading) == ("accuracy", "f1-score"):
        return True
    return columns == 2 and _VALUE_COLUMN.fullmatch(heading) is not None and not is_number(key)


def is_number(cell: str) -> bool:
    return number_in(cell.strip()) is not None
