"""Values as the readers find them, and the names under which runs are compared."""

import hashlib
import math
import re
from collections.abc import Collection
from functools import lru_cache

from msgspec import Struct, structs

from mlrepromutate.model.report import Value
from mlrepromutate.model.text import one_line
from mlrepromutate.results.masks import BLANK, amount_and_unit, masked, unwrapped, with_masks_replaced

Results = dict[str, Value]

NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|nan|NaN|inf)"
COUNTER = (
    r"(?:(?:train|training|global|cv)[ _])?"
    r"(?:epoch|step|iter|iteration|fold|batch|trial|round|episode|cv(?= \d+/))"
)
HASH_PREFIX = "sha256:"
# Stands for a file itself, where a value has no name within it.
WHOLE = "value"
LONGEST_SERIES = 100
NOT_FINITE = ("nan", "inf", "-inf")
_SUMMARY = re.compile(
    r"\[(?:count|(?:rounded )?hash|min|max|(?:order-weighted |geometric )?mean|any|last|shape)\](?: #\d+)?$"
)
_PROGRESS = re.compile(
    r"(?: \[(?:last|summary|[\w ,]*(?:epoch|step|iter|iteration|batch|round|episode) [\d.]+)\])?(?: #\d+)?"
    r"(?<=.)",
    re.I,
)
# A list in one of these is a curve. Another may as well hold the scores of folds.
_LOG_OR_HISTORY = re.compile(r"\.(?:jsonl|ndjson|log)\b|history|curve|loss|metrics\.csv|progress", re.I)
_LONGEST_TEXT = 80
_NUMBER_CELL = re.compile(rf"({NUMBER})%?")


# A long log makes so many that the garbage collector would take a third of the time.
class Reading(Struct, frozen=True, gc=False):
    """Readings with one label form a series; `position` is an index, or words such as "epoch 3"."""

    label: str
    value: Value
    position: int | str | None = None
    # What followed the number, such as "ms". A date or a duration in several units has "time".
    unit: str = ""

    def labelled(self, label: str) -> "Reading":
        return structs.replace(self, label=label)


def number_in(text: str) -> Value:
    """The number that the whole text spells, or None."""
    found = _NUMBER_CELL.fullmatch(text)
    if found is None:
        return None
    digits = found[1].lstrip("+-")
    if digits.isdigit():
        return storable(int(found[1])) if len(digits) < 40 else hashed(text)
    return storable(float(found[1]))


def storable(number: int | float) -> Value:
    """JSON has no NaN or infinity, and its readers no integers beyond 64 bits."""
    fits = math.isfinite(number) if isinstance(number, float) else abs(number) < 2**63
    return number if fits else str(number)


def reading_of(label: str, text: str, position: int | str | None = None) -> Reading:
    """A cell or a string. It has no value where it is empty, or only a path, an id or a version."""
    text = unwrapped(text.strip())
    if (number := number_in(text)) is not None:
        return Reading(label, number, position)
    if len(text) > _LONGEST_TEXT:
        # One date in a long text would make all of it noise.
        lasting = with_masks_replaced(masked(text[:10_000]), "") + text[10_000:]
        return Reading(label, hashed(lasting) if lasting else None, position)
    masked_text = masked(text)
    if not text or BLANK in masked_text:
        # The words around a path or an id may be a result, as those of a generated sentence are.
        rest = with_masks_replaced(masked_text, "*")
        return Reading(
            label, one_line(rest) if re.search(r"[^\W\d]{2} | [^\W\d]{2}|<", rest) else None, position
        )
    if with_masks_replaced(masked_text, ""):
        return Reading(label, one_line(text), position)
    if amount := amount_and_unit(text):
        return Reading(label, number_in(amount[0]), position, amount[1])
    return Reading(label, one_line(text), position, "time")


def has_many_digits(value: Value) -> bool:
    """Too many for two runs to agree on by chance."""
    return isinstance(value, float) and float(f"{value:.4g}") != value


def is_hash(value: Value) -> bool:
    return isinstance(value, str) and value.startswith(HASH_PREFIX)


def hashed(content: str | bytes) -> str:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    return HASH_PREFIX + hashlib.sha256(data).hexdigest()[:16]


def is_summary(name: str) -> bool:
    """Whether the result stands for a whole series, and so is known only at its end."""
    return _SUMMARY.search(name) is not None


def is_on_a_curve(name: str) -> bool:
    """Whether the result is one of a series that follows a run's progress, and not a row of a table."""
    series = series_of(name)
    position = name[len(series) :]
    if re.fullmatch(r"\[\d+\]", position):
        return _LOG_OR_HISTORY.search(series) is not None
    return _PROGRESS.fullmatch(position) is not None


def matches(pattern: str, name: str) -> bool:
    """Only * is special, since names hold brackets."""
    first, *middle = pattern.split("*")
    if not middle:
        return name == pattern
    last, position = middle.pop(), len(first)
    for part in middle:
        if (position := name.find(part, position)) < 0:
            return False
        position += len(part)
    return name.startswith(first) and name[position:].endswith(last)


def names_matching(pattern: str, names: Collection[str]) -> list[str]:
    """A pattern stands for a whole series. Where none has that name, the file or heading may be left out."""
    found = [name for name in names if matches(pattern, name) or matches(pattern, series_of(name))]
    return found or [
        name for name in names if matches(f"*: {pattern}", series_of(name)) or matches(f"*: {pattern}", name)
    ]


@lru_cache(maxsize=1 << 16)
def series_of(name: str) -> str:
    """The label that `series.named` made this name from."""
    return re.sub(r"(?: ?\[[^\[\]]*\])?(?: #\d+)?$", "", name, count=1)
