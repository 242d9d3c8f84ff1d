"""The first rows of a project's CSV, TSV and JSON Lines files, with their places. The rest is never read."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mlrepromutate.sources.configs import is_record
from mlrepromutate.sources.document import Document
from mlrepromutate.sources.json_reader import json_tokens
from mlrepromutate.sources.listing import suffix_of
from mlrepromutate.sources.project import Project

_TABLES, _JSON_LINES = (".csv", ".tsv"), (".jsonl", ".ndjson")
_DELIMITERS = ",;\t"


class DataField(NamedTuple):
    start: int
    end: int
    # As it is written, quotes included.
    text: str


class Row(NamedTuple):
    start: int
    # After its line end.
    end: int
    cells: dict[str, DataField]


def data_files(project: Project) -> Iterator[tuple[Document, list[Row]]]:
    """Git-ignored files count too, since data usually is."""
    for path in project.data_files:
        is_data = suffix_of(path) in (*_TABLES, *_JSON_LINES) and not is_record(path)
        if is_data and (document := project.read_start(path)):
            try:
                yield document, list(_table(document) if suffix_of(path) in _TABLES else _objects(document))
            except ValueError as error:
                project.skip(path, str(error))


def _table(document: Document) -> Iterator[Row]:
    """The first row is taken for the header. If it is none, it only goes unmutated."""
    text = document.text
    first_line = text[: document.lines_around(0, 0)[1]]
    delimiter = "\t" if suffix_of(document.path) == ".tsv" else max(_DELIMITERS, key=first_line.count)
    # The csv module gives no positions. A quoted cell may hold delimiters and line ends.
    cell = re.compile(
        rf'("(?:[^"]|"")*+"(?=[{delimiter}\r\n]|\Z)|[^{delimiter}\r\n]*+)({delimiter}|\r\n|\r|\n|\Z)'
    )
    header: list[str] = []
    cells: list[DataField] = []
    for found in cell.finditer(text):
        cells.append(DataField(*found.span(1), found[1]))
        if found[2] == delimiter:
            continue
        is_blank_or_comment = (not cells[0].text.strip() and len(cells) == 1) or cells[0].text.startswith("#")
        if header and len(cells) == len(header) and not is_blank_or_comment:
            yield Row(cells[0].start, found.end(), dict(zip(header, cells, strict=True)))
        elif not header and not is_blank_or_comment:
            header = [name.text.strip().strip('"') for name in cells]
        cells = []


def _objects(document: Document) -> Iterator[Row]:
    starts = document.line_starts
    for start, end in zip(starts, [*starts[1:], len(document.text)], strict=True):
        if (line := document.text[start:end]).strip():
            cells = {
                str(keys[0]): DataField(start + token.start(), start + token.end(), token[0])
                for keys, token in json_tokens(line)
                if len(keys) == 1
            }
            yield Row(start, end, cells)
