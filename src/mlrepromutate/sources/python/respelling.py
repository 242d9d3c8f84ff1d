"""The child process of newer_syntax.py: a JSON list of texts in, one line of JSON for each out."""

import ast
import json
import sys

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

_HANDLERS = (cst.ExceptHandler, cst.ExceptStarHandler)
_STRINGS = ("ConcatenatedString", "FormattedString", "TemplatedString")


class _Respeller(cst.CSTVisitor):
    """Overwrites each newer construct with an older one of the same size."""

    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, text: str) -> None:
        self.lines = [list(line) for line in text.split("\n")]

    def on_visit(self, node: cst.CSTNode) -> bool:
        kind = type(node).__name__  # Older versions of LibCST lack some of the classes.
        if kind in ("TypeAlias", "StarredDictComp") or (kind in _STRINGS and not _is_known(node)):
            has_semicolon = isinstance(getattr(node, "semicolon", None), cst.Semicolon)
            self._empty_parentheses(node, ");" if has_semicolon else ")")
        elif kind in ("LazyImport", "LazyImportFrom"):
            self._begin_with(node, "0  ;")
        elif isinstance(node, cst.TypeParameters):
            self._type_parameters(node)
        elif isinstance(node, cst.BaseSimpleComp) and type(node.elt).__name__ == "StarredElement":
            self._begin_with(node.elt, " ")
        elif isinstance(node, _HANDLERS) and isinstance(node.type, cst.Tuple) and not node.type.lpar:
            self._empty_parentheses(node.type)
        return kind not in (*_STRINGS, "TypeAlias", "TypeParameters", "StarredDictComp")

    def _begin_with(self, node: cst.CSTNode, text: str) -> None:
        start = self.get_metadata(PositionProvider, node).start
        self.lines[start.line - 1][start.column : start.column + len(text)] = text

    def _empty_parentheses(self, node: cst.CSTNode, closing: str = ")") -> None:
        place = self.get_metadata(PositionProvider, node)
        for number in range(place.start.line, place.end.line + 1):
            line = self.lines[number - 1]
            first = place.start.column if number == place.start.line else 0
            last = place.end.column if number == place.end.line else len(line)
            line[first:last] = [" " * len(character.encode()) for character in line[first:last]]
        marks = [(place.start.line, place.start.column, "(")]
        marks += [
            (place.end.line, place.end.column - len(closing) + i, mark) for i, mark in enumerate(closing)
        ]
        for number, column, mark in marks:
            self.lines[number - 1][column] = mark + self.lines[number - 1][column][1:]

    def _type_parameters(self, node: cst.TypeParameters) -> None:
        """`[T](x)` becomes `(   x)`, which may span lines as the brackets did."""
        self._empty_parentheses(node)
        end = self.get_metadata(PositionProvider, node).end
        line = self.lines[end.line - 1]
        rest = "".join(line[end.column :])
        if rest.lstrip().startswith("("):
            line[end.column - 1] = line[end.column + rest.index("(")] = " "


def _is_known(string: cst.CSTNode) -> bool:
    try:
        ast.parse(f"({cst.Module([]).code_for_node(string)})")
    except SyntaxError:
        return False
    return True


def respell(text: str) -> str | None:
    respeller = _Respeller(text)
    try:
        MetadataWrapper(cst.parse_module(text), unsafe_skip_copy=True).visit(respeller)
    except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError):
        return None
    return "\n".join(map("".join, respeller.lines))


if __name__ == "__main__":
    sys.setrecursionlimit(10_000)
    for source in json.load(sys.stdin):
        print(json.dumps(respell(source)), flush=True)
