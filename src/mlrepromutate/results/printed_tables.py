"""Finds tables in text: drawn with rules, or only aligned as pandas and scikit-learn print them."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

from mlrepromutate.results.masks import MASKED
from mlrepromutate.results.tables import Row, is_number

_WALLS = "|│┃║"
_RULE = re.compile(r"[\s|+:=_\-\u2500-\u257f]*")
_GAP = re.compile(f"[{_WALLS}\t]|  ")
_NO_HEADER = re.compile(rf"\d\.\d|[{MASKED}=\[{{]|:(?:\s|$)")
_CELL = re.compile(r"[^\s\d.+-]\S*(?: [^\s\d.+-]\S*)*|\S+")
_MOST_LINES_BETWEEN_ROWS = 3


class Table(NamedTuple):
    header: Row
    rows: list[Row]
    # The index of the line after it.
    end: int


class _Layout(NamedTuple):
    header: Row
    split: Callable[[str], Row]
    header_lines: int = 1


def may_head_a_table(line: str) -> bool:
    return bool(_GAP.search(line)) and not (_RULE.fullmatch(line) or _NO_HEADER.search(line))


def table_at(line_at: Callable[[int], str | None], start: int) -> Table | None:
    """`line_at` gives the masked line with that index, or None past the end."""
    first = line_at(start) or ""
    if not may_head_a_table(first) or _is_below_a_row(line_at, start):
        return None
    for header, split, header_lines in _layouts(first, line_at(start + 1) or ""):
        # pandas numbers the columns that have no names.
        if any(map(is_number, header)) and (header[0] or not re.match(r"\|?  ", first)):
            continue
        rows, end = _rows(line_at, start + header_lines, split, len(header))
        if any(row[0] for row in rows):
            return Table(header, rows, end)
        if rows:
            return Table(header[1:], [row[1:] for row in rows], end)
    return None


def _is_below_a_row(line_at: Callable[[int], str | None], index: int) -> bool:
    """Whether the line goes on with a framed table. Between two tables are two rules, or an empty line."""
    line = line_at(index) or ""
    # A row with an empty cell heads a section, as in the logs of Stable-Baselines3.
    if not (line.startswith(tuple(_WALLS)) and all(_between(_WALLS, line))):
        return False
    for above in (line_at(earlier) or "" for earlier in (index - 1, index - 2) if earlier >= 0):
        if not (above and _RULE.fullmatch(above)):
            return above.startswith(tuple(_WALLS)) and len(_between(_WALLS, above)) == len(
                _between(_WALLS, line)
            )
    return False


def _layouts(first: str, second: str) -> Iterator[_Layout]:
    for walls in (_WALLS, "\t"):
        if any(wall in first for wall in walls):
            yield _Layout(_between(walls, first), partial(_between, walls))
            return
    for heading in (r"\S+(?: \S+)*", r"\S+"):
        found = list(re.finditer(heading, first))
        yield _Layout(["", *(name[0] for name in found)], partial(_aligned, [name.start() for name in found]))
    if first.startswith("  ") and second.startswith("  ") and not re.search(r"\d\.\d", second):
        # Two levels, as after groupby().agg(): an upper name holds until the next one.
        lower = list(re.finditer(r"\S+", second))
        names = [" ".join([*[u[0] for u in found if u.start() < name.end()][-1:], name[0]]) for name in lower]
        yield _Layout(["", *names], partial(_aligned, [name.start() for name in lower]), 2)


def _rows(
    line_at: Callable[[int], str | None], start: int, split: Callable[[str], Row], width: int
) -> tuple[list[Row], int]:
    rows: list[Row] = []
    end = last_seen = start
    for index in count(start):
        if (line := line_at(index)) is None:
            break
        names_the_index = index == start and line.isidentifier()
        if not (_RULE.fullmatch(line) or names_the_index):
            row = split(line)
            if not any(map(is_number, row)) and _is_below_a_row(line_at, index):
                last_seen = index + 1
                continue
            if (
                len(row) != width
                or not any(map(is_number, row))
                or any(bool(r[0]) != bool(row[0]) for r in rows[:1])
            ):
                break
            rows.append(row)
            end = last_seen = index + 1
        elif index - last_seen >= _MOST_LINES_BETWEEN_ROWS:
            break
    return rows, end


def _between(walls: str, line: str) -> Row:
    return [cell.strip() for cell in re.split(f"[{walls}]", line.strip(" ").strip(_WALLS))]


def _aligned(starts: Sequence[int], line: str) -> Row:
    """The row's name, then a cell under each heading; nothing where the line does not fit."""
    if "  " not in line or re.search(r"[=\[{]|:\s", line):
        return []
    row = [""] * (len(starts) + 1)
    column = last_end = 0
    for cell in _CELL.finditer(line):
        while column < len(starts) and cell.end() > starts[column]:
            column += 1
        if column and row[column] and (cell.start() > last_end + 1 or is_number(row[column])):
            return []
        row[column], last_end = f"{row[column]} {cell[0]}".strip(), cell.end()
    return row
