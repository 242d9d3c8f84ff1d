"""Text that operators read, and the way back from its characters to the bytes of its file."""

import re
from array import array
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

from mlrepromutate.model.candidates import Edit

_LINE_END = re.compile(r"\r\n|\r|\n")
# Characters between two known byte offsets. Not lines, since a file may be one line.
_BLOCK = 1024


class Document:
    """A decoded file. `text` keeps the file's own line ends and lacks its BOM; offsets count its characters.

    A subclass that shows only part of a file, such as a notebook cell, overrides `edit`.
    """

    cell: int | None = None

    def __init__(self, path: str, text: str, encoding: str = "utf-8", bom: bytes = b"") -> None:
        self.path, self.text, self.encoding, self.bom = path, text, encoding, bom
        self._mentions: dict[re.Pattern[str], bool] = {}

    def edit(self, start: int, end: int, replacement: str) -> Edit:
        block = start // _BLOCK
        offset = self._byte_starts[block] + len(self._encode(self.text[block * _BLOCK : start]))
        return Edit(self.path, offset, self._encode(self.text[start:end]), self._encode(replacement))

    def line_at(self, offset: int) -> int:
        """The line, from 1, that holds this offset. Only LF, CR and CRLF end a line."""
        return bisect_right(self.line_starts, offset)

    def lines_around(self, start: int, end: int) -> tuple[int, int]:
        """The span of the whole lines that hold start..end, without the last line end."""
        first, following = self.line_starts[self.line_at(start) - 1], self.line_at(max(start, end - 1))
        if following == len(self.line_starts):
            return first, len(self.text)
        last = self.line_starts[following]
        return first, last - (2 if self.text.endswith("\r\n", 0, last) else 1)

    def mentions(self, words: re.Pattern[str]) -> bool:
        if words not in self._mentions:
            self._mentions[words] = bool(words.search(self.text))
        return self._mentions[words]

    def offset_of(self, byte: int, line: int = 1) -> int:
        """The offset that lies so many UTF-8 bytes past the start of a line, as ast and tree-sitter count."""
        start = self.line_starts[line - 1]
        if self.text.isascii() or (byte <= _BLOCK and self.text[start : start + byte].isascii()):
            return start + byte
        return bisect_right(self._utf8_starts, self._utf8_starts[start] + byte) - 1

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *map(re.Match.end, _LINE_END.finditer(self.text))]

    @cached_property
    def _utf8_starts(self) -> "array[int]":
        return array("I", accumulate(map(len, map(str.encode, self.text)), initial=0))

    @cached_property
    def _byte_starts(self) -> list[int]:
        starts = [len(self.bom)]
        for start in range(0, len(self.text), _BLOCK):
            starts.append(starts[-1] + len(self._encode(self.text[start : start + _BLOCK])))
        return starts

    def _encode(self, text: str) -> bytes:
        return text.encode(self.encoding)
