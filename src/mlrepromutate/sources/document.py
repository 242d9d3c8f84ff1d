"""Text that operators read, and the way back from its characters to the bytes of its file."""

import re
from bisect import bisect_right
from functools import cached_property

from mlrepromutate.model.candidates import Edit

_LINE_END = re.compile(r"\r\n|\r|\n")


class Document:
    """A decoded file. `text` keeps the file's own line ends and lacks its BOM; offsets count its characters.

    A subclass that shows only part of a file, such as a notebook cell, overrides `edit`.
    """

    cell: int | None = None

    def __init__(self, path: str, text: str, encoding: str = "utf-8", bom: bytes = b"") -> None:
        self.path, self.text, self.encoding, self.bom = path, text, encoding, bom

    def edit(self, start: int, end: int, replacement: str) -> Edit:
        line = self.line_at(start) - 1
        offset = self._byte_starts[line] + len(self._encode(self.text[self.line_starts[line] : start]))
        return Edit(self.path, offset, self._encode(self.text[start:end]), self._encode(replacement))

    def line_at(self, offset: int) -> int:
        """The line, from 1, that holds this offset. Only LF, CR and CRLF end a line."""
        return bisect_right(self.line_starts, offset)

    def lines_around(self, start: int, end: int) -> tuple[int, int]:
        """The span of the whole lines that hold start..end, without the last line end."""
        line_end = _LINE_END.search(self.text, max(start, end - 1))
        return self.line_starts[self.line_at(start) - 1], line_end.start() if line_end else len(self.text)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(found.end() for found in _LINE_END.finditer(self.text))]

    @cached_property
    def _byte_starts(self) -> list[int]:
        starts = [len(self.bom)]
        for start, end in zip(self.line_starts, self.line_starts[1:], strict=False):
            starts.append(starts[-1] + len(self._encode(self.text[start:end])))
        return starts

    def _encode(self, text: str) -> bytes:
        return text.encode(self.encoding)
