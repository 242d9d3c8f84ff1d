"""The code cells of a Jupyter notebook. An edit changes a cell's source and nothing else of the file."""

import json
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import accumulate

from mlrepromutate.model.candidates import Edit
from mlrepromutate.sources.document import Document
from mlrepromutate.sources.json_reader import json_tokens
from mlrepromutate.sources.listing import suffix_of
from mlrepromutate.sources.project import Project

_JSON_CHARACTER = re.compile(r"\\ud[89ab]..\\ud[c-f]..|\\u....|\\.|.", re.IGNORECASE | re.DOTALL)
_LANGUAGE_KEYS = (["metadata", "kernelspec", "language"], ["metadata", "language_info", "name"])

_REST = r"(?:\\\r?\n|[^\r\n])*"
_OTHER_LANGUAGE = re.compile(r"\s*%%(?!time|capture|prun|px|memit|wandb)")
_SHELL_CELL = re.compile(r"\s*%%(bash|sh)\b.*")
_SHELL_LINE = re.compile(rf"^[ \t]*(?:!|%run\b)({_REST})", re.MULTILINE)
_TIMED = re.compile(r"^([ \t]*)%(time|timeit|prun)(?= +[A-Za-z_])", re.MULTILINE)
_MAGIC = re.compile(
    rf"""^([ \t]*(?:[\w, ]+=[ \t]*)?)(?:!(?!=)|%%?[A-Za-z]){_REST}
       | ^([ \t]*)(?:\?.*|[\w.]+\?+[ \t\r]*$|(?:pip3?|conda|cd|ls|mkdir|cat)[ ]+[-\w./~"']{_REST})""",
    re.MULTILINE | re.VERBOSE,
)


class Cell(Document):
    """Numbered from 1 among all cells, Markdown included. Lines count from the top of the cell."""

    def __init__(self, file: Document, number: int, strings: list[re.Match[str]]) -> None:
        pieces = [json.loads(string.group()) for string in strings]
        super().__init__(file.path, "".join(pieces))
        self.cell, self._file, self._strings = number, file, strings
        self._starts = [0, *accumulate(map(len, pieces[:-1]))]
        self._places: dict[int, list[int]] = {}

    def edit(self, start: int, end: int, replacement: str) -> Edit:
        last = self._in_file(end, max(0, bisect_left(self._starts, end) - 1))
        first = self._in_file(start, bisect_right(self._starts, start) - 1) if start < end else last
        return self._file.edit(first, last, json.dumps(replacement)[1:-1])

    def _in_file(self, offset: int, piece: int) -> int:
        if piece not in self._places:
            string = self._strings[piece]
            characters = _JSON_CHARACTER.finditer(self._file.text, string.start() + 1, string.end())
            self._places[piece] = [character.start() for character in characters]
        return self._places[piece][offset - self._starts[piece]]


def code_cells(file: Document) -> list[Cell]:
    """None in a notebook of another language. Raises ValueError."""
    sources: defaultdict[int, list[re.Match[str]]] = defaultdict(list)
    numbers = []
    for keys, token in json_tokens(file.text):
        match keys:
            case ["cells", int(index), "source"] | ["cells", int(index), "source", int()]:
                if token.group().startswith('"'):
                    sources[index + 1].append(token)
            case ["cells", int(index), "cell_type"] if token.group() == '"code"':
                numbers.append(index + 1)
            case ["worksheets", *_]:
                raise ValueError("a notebook of format 3 or older; save it again with Jupyter")
            case ["metadata", *_] if keys in _LANGUAGE_KEYS and "python" not in token.group().lower():
                return []
    return [Cell(file, number, sources[number]) for number in numbers if sources[number]]


def without_magics(cell: str) -> str:
    """Plain Python in which all code keeps its line and column."""
    if _OTHER_LANGUAGE.match(cell):
        return ""
    cell = _TIMED.sub(lambda magic: f"{magic[1]}{'0':{len(magic[2])}};", cell)
    return _MAGIC.sub(lambda magic: (magic[1] or magic[2] or "") + "..." + "\n" * magic[0].count("\n"), cell)


def shell_spans(cell: str) -> list[tuple[int, int]]:
    """Where the cell holds command lines."""
    if header := _SHELL_CELL.match(cell):
        return [(header.end(), len(cell))]
    return [line.span(1) for line in _SHELL_LINE.finditer(cell)]


def notebook_cells(project: Project) -> list[Cell]:
    """The code cells of all notebooks that are searched."""
    cells = []
    for path in project.files:
        if suffix_of(path) == ".ipynb" and (file := project.read(path)):
            try:
                cells += code_cells(file)
            except ValueError as error:
                project.skip(path, str(error))
    return cells
