"""Results in printed output and in text files."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from mlrepromutate.model.literals import literal_in
from mlrepromutate.results.line_shapes import KnownShapes, shapes_of
from mlrepromutate.results.lines import may_hold_a_share, read_sentence, tidy_label
from mlrepromutate.results.logs import own_lines
from mlrepromutate.results.masks import masked
from mlrepromutate.results.printed_tables import may_head_a_table, table_at
from mlrepromutate.results.readings import Reading, reading_of
from mlrepromutate.results.rules import ReadingRules
from mlrepromutate.results.structures import DIGEST_LABEL, read_structure
from mlrepromutate.results.tables import read_table

_MOST_LINES_OF_A_VALUE = 200
_LONGEST_PIECE = 1000
_MAY_HOLD_A_VALUE = re.compile(r"[\d:=\[{]|nan|NaN|inf")
_LITERAL = re.compile(r"([^{\[\d]*?)([{\[]\s*(?:[{\[]\s*)*(?:['\"]|\d+:).*[}\]])\s*$", re.S)
_NUMPY_SCALAR = re.compile(r"\b(?:np\.\w+|array|tensor)(?=\()")
_WORD_VALUE = re.compile(r"\s*([A-Za-z][\w ]{0,60}?) ?[:=] *([A-Za-z][\w-]*|[0-9a-f]{8,})")
_CHOICE_LABEL = re.compile(r"best|select|chosen|winner|predict|label|answer", re.I)
# In "acc: 0,93" and "MAE 1.234,5", but not in a list, a row of CSV or "n: 12,000".
_DECIMAL_COMMA = re.compile(
    r"(?:(?<=[:=\s])|^(?=-?0,\d\d))(-?)(0|\d+(?=,(?!\d{3}\b))|\d{1,3}(?:\.\d{3})+|\d{4,}),(\d+)(?![.,]?\d|[\])])"
)
_WORDS = re.compile(r"[^\W\de]")
_LINES_BETWEEN_CHECKS = 2000


def read_text(
    text: str, unlabelled: str, rules: ReadingRules, check_stop: Callable[[], None]
) -> Iterator[Reading]:
    """A number with no words beside it is named by a heading above it, or else `unlabelled`."""
    lines = own_lines(text, rules)
    if max(map(len, lines), default=0) > _LONGEST_PIECE:
        lines = [piece for line in lines for piece in _in_pieces(line)]
    shapes = shapes_of(lines)
    # By heading, since that may be the label.
    known: dict[str, KnownShapes] = defaultdict(KnownShapes)
    index, heading = 0, ""

    def masked_at(index: int) -> str | None:
        return _masked(lines[index]) if index < len(lines) else None

    while index < len(lines):
        if index % _LINES_BETWEEN_CHECKS == 0:
            check_stop()
        line, shape, end = lines[index], shapes[index], index + 1
        if (readings := known[heading].read(line, shape)) is not None:
            yield from readings
        elif table := table_at(masked_at, index):
            yield from read_table(table.header, table.rows, rules)
            index, heading = table.end, ""
            continue
        else:
            end = _end_of_brackets(lines, index)
            masked_line = " ".join(map(_masked, lines[index:end]))
            line = " ".join(lines[index:end])
            readings = _read_line(line, masked_line, heading or unlabelled)
            yield from readings
            if known[heading].is_due(shape) and _stands_alone(lines[index], masked_line):
                known[heading].learn(line, masked_line, shape, readings)
        if line.endswith(":"):
            heading = tidy_label(_masked(line))
        elif heading and (not line or _WORDS.search(line)):
            heading = ""
        index = end


@lru_cache(maxsize=256)
def _masked(line: str) -> str:
    """With points for decimal commas. A line that is still long is a literal, and is read as that."""
    if len(line) > _LONGEST_PIECE:
        return ""
    return masked(_DECIMAL_COMMA.sub(_with_a_point, line) if "," in line else line)


def _with_a_point(number: re.Match[str]) -> str:
    sign, whole, fraction = number.groups()
    return f"{sign}{whole.replace('.', '')}.{fraction}".rjust(len(number[0]))


def _stands_alone(line: str, masked_line: str) -> bool:
    """Whether such a line reads the same whatever its digits are, and whatever lines follow it."""
    depends_on_digits = _DECIMAL_COMMA.search(line) or may_hold_a_share(masked_line)
    return _depth(line) <= 0 and not may_head_a_table(masked_line) and not depends_on_digits


def _read_line(line: str, masked_line: str, fallback: str) -> list[Reading]:
    if not _MAY_HOLD_A_VALUE.search(line):
        return []
    return _read_literal(line) or _read_word(line) or list(read_sentence(masked_line, fallback))


def _in_pieces(line: str) -> Iterator[str]:
    """A long line is cut between its values, which keeps the time for reading it in step with its length."""
    start = 0
    if len(line) > _LONGEST_PIECE and not _read_literal(line):
        while len(line) - start > _LONGEST_PIECE:
            end = start + _LONGEST_PIECE
            gaps = (
                line.rfind(gap, start + _LONGEST_PIECE // 2, end) for gap in (", ", " | ", "; ", ",", " ")
            )
            end = next((place + 1 for place in gaps if place > 0), end)
            yield line[start:end]
            start = end
    yield line[start:].lstrip() if start else line


def _end_of_brackets(lines: Sequence[str], start: int) -> int:
    """An array or dict may be printed over several lines."""
    depth = 0
    for index in range(start, min(len(lines), start + _MOST_LINES_OF_A_VALUE)):
        line = lines[index]
        if index > start and line[:1] not in ("", " ", "]", "}"):
            break
        depth += _depth(line)
        if depth <= 0:
            return index + 1
    return start + 1


def _depth(line: str) -> int:
    return line.count("[") + line.count("{") - line.count("]") - line.count("}")


def _read_literal(line: str) -> list[Reading]:
    found = _LITERAL.match(line) if line.endswith(("}", "]")) else None
    if found is None:
        return []
    label = tidy_label(masked(found[1][-_LONGEST_PIECE:]))
    for parse in (json.loads, _python_literal):
        try:
            readings = list(read_structure(parse(found[2]), label))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        # A reading without a value says that the line is understood and holds no result.
        return readings or [Reading(label, None)]
    return []


def _python_literal(text: str) -> object:
    if "\\" in text:
        raise ValueError("an odd escape would make Python warn")
    return literal_in(_NUMPY_SCALAR.sub("", text))


def _read_word(line: str) -> list[Reading]:
    """Most words after a colon describe the machine; these describe the outcome."""
    found = _WORD_VALUE.fullmatch(line)
    if found is None:
        return []
    label, word = found.groups()
    if DIGEST_LABEL.search(label):
        return [Reading(label, word[:64])]
    is_outcome = word in ("True", "False") or _CHOICE_LABEL.search(label)
    return [reading_of(label, word)] if is_outcome and "available" not in label else []
