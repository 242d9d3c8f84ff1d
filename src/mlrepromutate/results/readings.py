"""Values as the readers find them, and the names under which runs are compared."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from mlrepromutate.model.report import Value
from mlrepromutate.model.text import one_line
from mlrepromutate.results.noise import MASK, is_current_time, masked
from mlrepromutate.results.rules import ReadingRules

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
_KEPT_OF_LONG_SERIES = 5
_MOST_LABELS = 1000
# In a longer series, one member that moves a little leaves the mean within rounding.
_LONGEST_WITHOUT_HASH = 1000
_SUMMARY = re.compile(
    r"\[(?:count|hash|rounded hash|min|max|order-weighted mean|mean|last|shape)\](?: #\d+)?$"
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


class Reading(NamedTuple):
    """Readings with one label form a series; `position` is an index, or words such as "epoch 3"."""

    label: str
    value: Value
    position: int | str | None = None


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


def text_value(text: str) -> Value:
    """A cell or string as a result: None where it is empty or holds noise."""
    text = text.strip()
    if (number := number_in(text)) is not None:
        return number
    if len(text) > _LONGEST_TEXT:
        return hashed(re.sub(f"{MASK}+", "", masked(text[:10_000])) + text[10_000:])
    return None if not text or MASK in masked(text) else one_line(text)


def is_hash(value: Value) -> bool:
    return isinstance(value, str) and value.startswith(HASH_PREFIX)


def hashed(content: str | bytes) -> str:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    return HASH_PREFIX + hashlib.sha256(data).hexdigest()[:16]


def named(readings: Iterable[Reading], rules: ReadingRules) -> Results:
    """Gives each reading a name of its own. A long series is condensed, so the size stays bounded."""
    series: dict[str, list[Reading]] = {}
    for reading in readings:
        if reading.value is not None and not is_current_time(reading.value):
            has_room = reading.label in series or len(series) < _MOST_LABELS or bool(rules.wanted)
            series.setdefault(reading.label if has_room else "other values", []).append(reading)
    results: Results = {}
    repeats: Counter[str] = Counter()

    def add(member: Reading, is_kept: bool = True) -> None:
        name = _with_position(member)
        name = one_line(name, 160) if is_kept or member.position is None else name
        repeats[name] += 1
        if is_kept:
            results[name if repeats[name] == 1 else f"{name} #{repeats[name]}"] = member.value

    for label, members in series.items():
        is_long, values = len(members) > LONGEST_SERIES, [member.value for member in members]
        if is_long and rules.is_version_1:
            members, is_long = list(condensed(label, values)), False
        for index, member in enumerate(members):
            add(member, not is_long or _stands_for_its_series(index, rules))
        if is_long and not rules.only_growing:
            for figure in chain(rounded_hash(label, values), _summary(label, values)):
                add(figure)
    return results


def _stands_for_its_series(index: int, rules: ReadingRules) -> bool:
    """The first members, then ever fewer. What is kept does not depend on how long the series becomes."""
    if rules.only_growing:
        return index < LONGEST_SERIES or index % (1 << (index.bit_length() - 4)) == 0
    return index < _KEPT_OF_LONG_SERIES or index.bit_count() == 1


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


def series_of(name: str) -> str:
    """The label that `named` made this name from."""
    return re.sub(r"(?: ?\[[^\[\]]*\])?(?: #\d+)?$", "", name, count=1)


def condensed(label: str, values: Sequence[Value]) -> Iterator[Reading]:
    """Figures that move when any member or the order does, but not with rounding noise."""
    yield from (Reading(label, value, index) for index, value in enumerate(values[:_KEPT_OF_LONG_SERIES]))
    yield from _summary(label, values)


def rounded_hash(label: str, values: Sequence[Value]) -> Iterator[Reading]:
    numbers = [value for value in values if isinstance(value, float)]
    if len(numbers) > _LONGEST_WITHOUT_HASH:
        # What is zero but for rounding has no digits to keep.
        least = 1e-6 * max(map(abs, numbers))
        rounded = (f"{number:.3e}" if abs(number) > least else "0" for number in numbers)
        yield Reading(label, hashed(" ".join(rounded)), "rounded hash")


def _summary(label: str, values: Sequence[Value]) -> Iterator[Reading]:
    yield Reading(label, len(values), "count")
    if exact := [value for value in values if not isinstance(value, float)]:
        yield Reading(label, hashed(repr(exact)), "hash")
    if numbers := [float(value) for value in values if isinstance(value, int | float)]:
        count, lowest, highest = len(numbers), min(numbers), max(numbers)
        yield Reading(label, lowest, "min")
        yield Reading(label, highest, "max")
        weighted = sum(number / count * (index / count) for index, number in enumerate(numbers, 1))
        for name, mean in (("order-weighted mean", weighted), ("mean", sum(n / count for n in numbers))):
            # The mean of centred data is nothing but rounding.
            yield Reading(label, 0.0 if abs(mean) < 1e-7 * max(-lowest, highest) else storable(mean), name)
    yield Reading(label, values[-1], "last")


def _with_position(reading: Reading) -> str:
    if reading.position is None:
        return reading.label
    gap = "" if isinstance(reading.position, int) else " "
    return f"{reading.label}{gap}[{reading.position}]"
