"""Gives each reading a name of its own, and condenses a long series, so that a run's results stay small."""

import math
import operator
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mlrepromutate.model.report import Value
from mlrepromutate.model.text import one_line
from mlrepromutate.results.readings import (
    LONGEST_SERIES,
    Reading,
    Results,
    hashed,
    is_on_a_curve,
    storable,
)
from mlrepromutate.results.rules import ReadingRules
from mlrepromutate.results.vocabulary import names_the_seed

_KEPT_OF_LONG_SERIES = 5
_MOST_LABELS = 1000
# In a longer series, one member that moves a little leaves the mean within rounding.
_LONGEST_WITHOUT_HASH = 1000
# Where the members span more than this factor, the mean says nothing of the small ones.
_WIDE_SPAN = 1e4
_ODD_FACTOR = math.pi / 4
_MOST_POINTS = 500
_LAST_COUNTER = re.compile(r"([A-Za-z_ ]+) (\d{1,18})$")
_OUTER_COUNTERS = ("epoch", "round", "episode")
_FIRST_COUNTER = re.compile(
    r"(?:(?P<name>.*?\d), )??[A-Za-z_ ]*?(?P<counter>epoch|round|episode|step|iter|iteration|batch)"
    r" (?P<count>\d{1,18})",
    re.I,
)


class Curve(NamedTuple):
    """A series that follows a run's progress, for drawing. A long one is thinned evenly up to its end."""

    # What is counted, such as "epoch", or "entry" where the program does not say.
    axis: str
    points: tuple[tuple[float, float], ...]
    # Where the epochs start anew, as for each fold or model: the name of each part, and its last value.
    part_ends: tuple[tuple[str, Value], ...] = ()


class NamedValues(NamedTuple):
    values: Results
    # By label, the unit that was written after its numbers.
    units: dict[str, str]
    curves: dict[str, Curve]


def named(readings: Iterable[Reading], rules: ReadingRules, prefix: str = "") -> NamedValues:
    """`prefix` is the file in which they stand. It only helps to tell a curve from the rows of a table."""
    found = NamedValues({}, {}, {})
    for label, members in _by_label(readings, rules).items():
        # "seed: 43" says that a seed was changed, and must not pass for the effect of that.
        if names_the_seed(label) and all(isinstance(member.value, int) for member in members):
            continue
        members_by_name = _kept_members(members, rules)
        found.values.update(members_by_name)
        if len(members) > LONGEST_SERIES and not rules.only_growing:
            for figure in summary(label, [member.value for member in members]):
                found.values[_name_of(figure)] = figure.value
        if members[0].unit:
            found.units[label] = members[0].unit
        if len(members) > 1 and is_on_a_curve(prefix + list(members_by_name)[-1]):
            found.curves[label] = _curve(members)
    return found


def condensed(label: str, values: Sequence[Value]) -> Iterator[Reading]:
    """The first members of an array, and figures that stand for the rest."""
    yield from (Reading(label, value, index) for index, value in enumerate(values[:_KEPT_OF_LONG_SERIES]))
    yield from summary(label, values)


def summary(label: str, values: Sequence[Value]) -> Iterator[Reading]:
    """Figures that move when any member or the order does, but not with rounding noise."""
    floats = [value for value in values if isinstance(value, float)]
    if len(floats) > _LONGEST_WITHOUT_HASH:
        yield Reading(label, _rounded_hash(floats), "rounded hash")
    yield Reading(label, len(values), "count")
    if len(floats) < len(values):
        exact = [value for value in values if not isinstance(value, float)]
        yield Reading(label, hashed(repr(exact)), "hash")
        if "nan" in exact:
            yield Reading(label, "nan", "any")
        floats = [float(value) for value in values if isinstance(value, int | float)]
    if floats:
        yield from _figures(label, floats)
    yield Reading(label, values[-1], "last")


def _rounded_hash(numbers: Sequence[float]) -> str:
    """Of the first three bytes of each number, which hold nearly four digits."""
    # What is zero but for rounding has no digits to keep.
    least = 1e-6 * max(max(numbers), -min(numbers))
    # Round numbers such as 0.5 lie just where those bytes change, and the factor moves them away from there.
    scaled = [number * _ODD_FACTOR if abs(number) > least else 0.0 for number in numbers]
    packed = struct.pack(f">{len(scaled)}d", *scaled)
    return hashed(packed[0::8] + packed[1::8] + packed[2::8])


def _figures(label: str, numbers: Sequence[float]) -> Iterator[Reading]:
    count, lowest, highest = len(numbers), min(numbers), max(numbers)
    yield Reading(label, lowest, "min")
    yield Reading(label, highest, "max")
    shares = [number / count for number in numbers]
    weighted = sum(map(operator.mul, shares, range(1, count + 1))) / count
    for name, mean in (("order-weighted mean", weighted), ("mean", sum(shares))):
        # The mean of centred data is nothing but rounding.
        yield Reading(label, 0.0 if abs(mean) < 1e-7 * max(-lowest, highest) else storable(mean), name)
    if lowest >= 0:
        positive = list(filter(None, numbers))
        if positive and highest > _WIDE_SPAN * min(positive):
            yield Reading(label, math.exp(sum(map(math.log, positive)) / len(positive)), "geometric mean")


def _by_label(readings: Iterable[Reading], rules: ReadingRules) -> dict[str, list[Reading]]:
    series: dict[str, list[Reading]] = {}
    for reading in readings:
        if reading.value is None:
            continue
        if reading.label in series:
            series[reading.label].append(reading)
        elif len(series) < _MOST_LABELS or rules.wanted:
            series[reading.label] = [reading]
        else:
            series.setdefault("other values", []).append(reading)
    for label, members in list(series.items()):
        # "train: 0.9" and "train: 3s" are two things.
        with_unit = [member for member in members if member.unit]
        if 0 < len(with_unit) < len(members):
            series[label] = [member for member in members if not member.unit]
            series[f"{label} with unit"] = [one.labelled(f"{label} with unit") for one in with_unit]
    return series


def _kept_members(members: Sequence[Reading], rules: ReadingRules) -> Results:
    """A name that comes again is numbered, counting the members that are not kept too."""
    kept: Results = {}
    keys: list[object] = [member.position for member in members]
    if len({member.label for member in members}) > 1:
        keys = [(member.label, member.position) for member in members]
    for index in _indices_to_keep(len(members), rules):
        member, number = members[index], keys[: index + 1].count(keys[index])
        kept[_name_of(member) if number == 1 else f"{_name_of(member)} #{number}"] = member.value
    return kept


def _indices_to_keep(count: int, rules: ReadingRules) -> Sequence[int]:
    """The first members, then ever fewer. What is kept does not depend on how long the series becomes."""
    if count <= LONGEST_SERIES:
        return range(count)
    if rules.only_growing:
        later = (i for i in range(LONGEST_SERIES, count) if i % (1 << (i.bit_length() - 4)) == 0)
        return [*range(LONGEST_SERIES), *later]
    return [*range(_KEPT_OF_LONG_SERIES), *(1 << power for power in range(3, (count - 1).bit_length()))]


def _name_of(reading: Reading) -> str:
    if reading.position is None:
        return one_line(reading.label, 160)
    gap = "" if isinstance(reading.position, int) else " "
    return one_line(f"{reading.label}{gap}[{reading.position}]", 160)


def _curve(members: Sequence[Reading]) -> Curve:
    """Its axis is the program's own counter where that keeps rising, and else the place in the series."""
    last = len(members) - 1
    indices = [*range(0, last, math.ceil(last / (_MOST_POINTS - 1))), last]
    drawn = [(index, value) for index in indices if isinstance(value := members[index].value, int | float)]
    counters = [found for index, _ in drawn if (found := _LAST_COUNTER.search(str(members[index].position)))]
    steps = [int(counter[2]) for counter in counters]
    if drawn and len(steps) == len(drawn) and steps == sorted(set(steps)):
        points = tuple((step, value) for step, (_, value) in zip(steps, drawn, strict=True))
        return Curve(counters[0][1].strip().lower(), points)
    return Curve("entry", tuple((index + 1, value) for index, value in drawn), _part_ends(members))


def _part_ends(members: Sequence[Reading]) -> tuple[tuple[str, Value], ...]:
    ends: list[tuple[str, Value]] = []
    last_name, last_count = "", math.inf
    for member in members:
        found = _FIRST_COUNTER.match(str(member.position))
        # A step or a batch also starts anew in each epoch, so alone it shows no new part.
        if not found or not (found["name"] or found["counter"].lower() in _OUTER_COUNTERS):
            return ()
        name, count = found["name"] or "", int(found["count"])
        if name != last_name or count < last_count:
            ends.append((name or f"part {len(ends) + 1}", None))
        ends[-1] = (ends[-1][0], member.value)
        last_name, last_count = name, count
    has_parts = 1 < len(ends) == len(dict(ends)) <= LONGEST_SERIES
    return tuple(ends) if has_parts else ()
