"""A value written in a file, with its place: what the YAML, TOML, JSON and shell readers give."""

import re
from dataclasses import dataclass

from mlrepromutate.sources.document import Document

MAX_DEPTH = 100

Keys = tuple[str | int, ...]
Value = str | int | float | bool | None

_INTEGER = re.compile(r"[-+]?(0|[1-9](_?[0-9]){0,30})")
_FLOAT = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")


@dataclass(frozen=True, slots=True)
class Scalar:
    """`value` is written at `start` to `end` of the document, quotes and block header included."""

    document: Document
    start: int
    end: int
    value: Value
    # The way from the top of the file: names in mappings, and indexes in lists.
    keys: Keys

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]


def plain_value(text: str) -> Value:
    """The number or flag that unquoted text spells, or else the text."""
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"nested more than {MAX_DEPTH} levels deep")
