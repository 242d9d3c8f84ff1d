"""A file as a row of tokens, so that two versions compare by what they say and not by their layout.

Python, notebooks and JSON lose their spacing and comments. In any other text, each character counts.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from mlrepromutate.sources.listing import suffix_of

_MOST_BYTES = 20_000_000
# In a larger file, a token is a whole line.
_MOST_BYTES_FOR_WORDS = 500_000
_NUMBER = r"(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?!\w)"
_CODE_TOKEN = re.compile(
    rf"""(?P<gap>(?:\s|\\\n|\#[^\n]*)*+)
    (?P<text>[rbfuRBFU]{{0,2}}(?:'''(?:\\.|.)*?'''|\"\"\"(?:\\.|.)*?\"\"\"|'(?:\\.|[^'\n])*+'|"(?:\\.|[^"\n])*+")
    |{_NUMBER}|\w+|->|(?:\*\*|//|<<|>>|[-+*/%&|^@<>=!:])=?|.|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_WORD = re.compile(rf"-?{_NUMBER}|\w+|[ \t]+|.", re.DOTALL)
_STRING = re.compile(r"""(\w*)('''|\"\"\"|'|")(.*)\2""", re.DOTALL)
_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
# In the text of a notebook, this statement begins each code cell, and lists its tags.
CELL_MARK = "__cell__"
LINE_START = "\n"


class Token(NamedTuple):
    # What is compared.
    key: str
    text: str
    # The spacing and the comments before it.
    gap: str
    line: int
    # Of a token that starts a line of Python: in how many blocks the line stands.
    depth: int = 0

    @property
    def nesting(self) -> int:
        return _NESTING.get(self.key, 0)


class TokenText:
    """A statement is a statement of Python without its body, an item of JSON, or a line of other text."""

    def __init__(self, path: str, text: str) -> None:
        self.notebook = _notebook_in(text) if suffix_of(path) == ".ipynb" else None
        is_small = len(text) <= _MOST_BYTES_FOR_WORDS
        self.is_python = self.notebook is not None or (suffix_of(path) == ".py" and is_small)
        self._is_json = suffix_of(path) == ".json" and is_small
        self._mark = "\ufeff" if text.startswith("\ufeff") else ""
        self.text = _code_of(self.notebook) if self.notebook else text.removeprefix(self._mark)
        self.text = self.text.replace("\r\n", "\n")
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        if self.is_python or self._is_json:
            self.tokens = _without_trailing_commas(list(_code_tokens(self.text, self.is_python)))
        else:
            self.tokens = list(_plain_tokens(self.text, is_small))

    @cached_property
    def statements(self) -> list[range]:
        """Each as the indexes of its tokens."""
        if self._is_json:
            starts = [0, *(index for index, token in enumerate(self.tokens) if token.key == ",")]
        else:
            starts = [index for index, token in enumerate(self.tokens) if token.key == LINE_START]
        ends = [*starts[1:], len(self.tokens)]
        return [range(start, end) for start, end in zip(starts, ends, strict=False) if start < end]

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _after_the_last_token(self) -> str:
        return f"\n{self.text}"[sum(len(token.gap) + len(token.text) for token in self.tokens) :]

    @cached_property
    def _indent_step(self) -> str:
        return next((token.text for token in self.tokens if token.depth == 1), "    ")

    def keys(self, span: range) -> tuple[str, ...]:
        return tuple(token.key for token in self.tokens[span.start : span.stop])

    def statement_at(self, index: int) -> range:
        return self.statements[max(0, bisect_right(self.statements, index, key=lambda one: one.start) - 1)]

    def depth_at(self, index: int) -> int:
        return self.tokens[self.statement_at(index).start].depth if self.tokens else 0

    def function_at(self, index: int) -> int:
        """The first token of the innermost function around this token, or else -1."""
        statement = bisect_right(self.statements, index, key=lambda one: one.start) - 1
        return self._functions[statement] if self.is_python and statement >= 0 else -1

    @cached_property
    def _functions(self) -> list[int]:
        functions, around = [], list[int]()
        for statement in self.statements:
            around = [
                start for start in around if self.tokens[start].depth < self.tokens[statement.start].depth
            ]
            if "def" in self.keys(statement[1:3]):
                around.append(statement.start)
            functions.append(around[-1] if around else -1)
        return functions

    def line_of(self, index: int) -> int:
        """Past the last token, that one's line."""
        return self.tokens[min(index, len(self.tokens) - 1)].line if self.tokens else 1

    def place_of(self, line: int) -> tuple[int | None, int]:
        """The number of the notebook's cell, and the line within it."""
        marks = [number for number, text in enumerate(self.lines[:line], 1) if text.startswith(CELL_MARK)]
        if not (self.notebook and marks):
            return None, line
        cells = [number for number, cell in enumerate(self.notebook["cells"], 1) if _is_code(cell)]
        return cells[len(marks) - 1], max(1, line - marks[-1])

    def content_with(self, tokens: Sequence[Token]) -> bytes:
        """The file as it would be with these tokens in place of its own."""
        pieces, indents = [], [""]
        for token in tokens:
            if self.is_python and token.key == LINE_START:
                indents = _indents_at(token, indents, self._indent_step)
                token = token._replace(text=indents[-1])
            pieces += [token.gap, token.text]
        text = "".join([*pieces, self._after_the_last_token]).removeprefix("\n")
        if self.notebook:
            return json.dumps({**self.notebook, "cells": list(_cells_in(text, self.notebook))}).encode()
        return (self._mark + text.replace("\n", self._line_end)).encode(errors="surrogateescape")


def token_text(path: str, content: bytes) -> TokenText | None:
    """None for a file that is binary or very large."""
    if len(content) > _MOST_BYTES or b"\0" in content:
        return None
    return TokenText(path, content.decode(errors="surrogateescape"))


def _indents_at(line_start: Token, indents: list[str], step: str) -> list[str]:
    """The indentation of each open block. The first line of a block decides it, if that fits."""
    if line_start.depth < len(indents):
        return indents[: line_start.depth + 1]
    fits = line_start.text.startswith(indents[-1]) and line_start.text != indents[-1]
    return [*indents, line_start.text if fits else indents[-1] + step]


def _plain_tokens(text: str, splits_words: bool) -> Iterator[Token]:
    for number, line in enumerate(text.removesuffix("\n").split("\n") if text else [], 1):
        yield Token(LINE_START, "", "\n", number)
        for word in _WORD.findall(line) if splits_words else [line]:
            yield Token(word, word, "", number)


def _code_tokens(text: str, has_blocks: bool) -> Iterator[Token]:
    """A regular expression and not `tokenize`, which refuses a broken commit and a notebook's magics."""
    line, nesting, indents = 0, 0, [0]
    for found in _CODE_TOKEN.finditer(f"\n{text}"):
        gap, word = found["gap"], found["text"]
        if not word:
            return
        line += gap.count("\n")
        if has_blocks and nesting <= 0 and re.search(r"(?m)(?<!\\)\n|#", gap):
            before, _, indent = gap.rpartition("\n")
            indents = [width for width in indents if width < len(indent)] + [len(indent)]
            yield Token(LINE_START, indent, f"{before}\n", line, len(indents) - 1)
            gap, nesting = "", 0
        yield Token(_key_of(word), word, gap, line)
        line += word.count("\n")
        nesting += _NESTING.get(word, 0)


def _key_of(word: str) -> str:
    """Formatters change quotes and the spelling of numbers."""
    if string := _STRING.fullmatch(word):
        return f'{string[1].lower().replace("u", "")}"{string[3]}"'
    if re.fullmatch(_NUMBER, word) and not word.isdigit() and "_" not in word:
        return repr(float(word))
    return word


def _without_trailing_commas(tokens: list[Token]) -> list[Token]:
    """A formatter adds one where it gives the closing bracket a line of its own. `(x,)` needs its comma."""
    kept: list[Token] = []
    has_comma, left_out = [False], ""
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        is_trailing = token.key == "," and following and following.nesting < 0 and "\n" in following.gap
        if is_trailing and has_comma[-1]:
            left_out = token.gap + token.text
            continue
        token, left_out = token._replace(gap=left_out + token.gap), ""
        kept.append(token)
        if token.nesting > 0:
            has_comma.append(False)
        elif token.nesting < 0 and len(has_comma) > 1:
            has_comma.pop()
        elif token.key == ",":
            has_comma[-1] = True
    return kept


def _notebook_in(text: str) -> dict[str, Any] | None:
    try:
        notebook: dict[str, Any] = json.loads(text.removeprefix("\ufeff"))
        _code_of(notebook)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    return notebook


def _is_code(cell: dict[str, Any]) -> bool:
    return bool(cell["cell_type"] == "code")


def _code_of(notebook: dict[str, Any]) -> str:
    return "".join(
        f"{CELL_MARK}({json.dumps(cell.get('metadata', {}).get('tags', []))})\n{''.join(cell['source'])}\n"
        for cell in filter(_is_code, notebook["cells"])
    )


def _cells_in(code: str, notebook: dict[str, Any]) -> Iterator[dict[str, Any]]:
    first, *others = re.split(rf"(?m)^{CELL_MARK}\((.*)\)\n?", code)
    tagged = [("", first)] if first.strip() else []
    for number, (tags, source) in enumerate([*tagged, *zip(others[::2], others[1::2], strict=True)]):
        metadata = {"tags": re.findall(r'"([^"]*)"', tags)}
        cell: dict[str, Any] = {
            "cell_type": "code",
            "metadata": metadata,
            "execution_count": None,
            "outputs": [],
        }
        has_ids = notebook.get("nbformat_minor", 0) >= 5
        yield cell | {"source": source.removesuffix("\n")} | ({"id": f"cell-{number}"} if has_ids else {})
