"""Reads a line by the example of an earlier one that differs only in its digits.

A log repeats a few shapes of line. Cutting the numbers out at known places is many times as fast as parsing.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from operator import itemgetter

from msgspec import Struct

from mlrepromutate.model.report import Value
from mlrepromutate.results.masks import has_masks
from mlrepromutate.results.readings import Reading, number_in

_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.[0-9]+|\.[0-9]+|[0-9]+)(?:[eE][-+]?[0-9]+)?")
_COUNT_IN_A_POSITION = re.compile(r"(?<=[a-z] )[0-9]+")
# Whether such a comma is a decimal one depends on the digits.
_COMMA_IN_A_NUMBER = re.compile(r"[0-9],[0-9]")
# One in this many parsed lines of a shape is taken as an example, so that rare shapes cost nothing.
_LINES_PER_EXAMPLE = 8


def shapes_of(lines: Sequence[str]) -> list[bytes]:
    """Each line with 0 for every digit."""
    return "\n".join(lines).encode(errors="replace").translate(_DIGITS_TO_ZERO).split(b"\n")


class _Slot(Struct, frozen=True):
    """How one reading is cut out of a line."""

    label: str
    place: slice
    convert: Callable[[str], Value]
    unit: str
    position: int | str | None
    # Where the position holds counters, it is a template for %, and this cuts them out.
    counters: Callable[[str], object] | None


class _Examples(Struct, frozen=True):
    # Cuts out the digits that belong to labels, as in "top-5". Each combination has its own example.
    label_digits: Callable[[str], object]
    label_places: list[slice]
    slots: dict[object, list[_Slot]]


class KnownShapes:
    def __init__(self) -> None:
        self._examples: dict[bytes, _Examples] = {}
        self._parsed: Counter[bytes] = Counter()

    def read(self, line: str, shape: bytes) -> list[Reading] | None:
        """None where there is no example for the line yet."""
        examples = self._examples.get(shape)
        slots = examples.slots.get(examples.label_digits(line)) if examples else None
        if slots is None:
            return None
        readings = []
        for slot in slots:
            position = str(slot.position) % slot.counters(line) if slot.counters else slot.position
            readings.append(Reading(slot.label, slot.convert(line[slot.place]), position, slot.unit))
        return readings

    def is_due(self, shape: bytes) -> bool:
        """Counts a line that had to be parsed, and says whether to learn from it."""
        self._parsed[shape] += 1
        return self._parsed[shape] % _LINES_PER_EXAMPLE == 0

    def learn(self, line: str, masked_line: str, shape: bytes, readings: Sequence[Reading]) -> None:
        """Does nothing unless each number of the readings stands in the line exactly once."""
        if _COMMA_IN_A_NUMBER.search(masked_line):
            return
        unused = [slice(*found.span()) for found in _NUMBER.finditer(line)]
        slots = []
        for reading in readings:
            if (slot := _slot_for(reading, line, unused)) is None:
                return
            slots.append(slot)
        used = [slot.place for slot in slots] + [p for one in readings for p in _counters(one, line, unused)]
        places = [place for place in unused if place not in used and not has_masks(masked_line[place])]
        examples = self._examples.setdefault(shape, _Examples(itemgetter(slice(0), *places), places, {}))
        if examples.label_places == places:
            examples.slots[examples.label_digits(line)] = slots


def _slot_for(reading: Reading, line: str, numbers: Sequence[slice]) -> _Slot | None:
    places = [place for place in numbers if number_in(line[place]) == reading.value]
    counters = _counters(reading, line, numbers)
    counts = _COUNT_IN_A_POSITION.findall(str(reading.position))
    if len(places) != 1 or [line[place] for place in counters] != counts:
        return None
    position = reading.position
    if counters:
        position = _COUNT_IN_A_POSITION.sub("%s", str(position).replace("%", "%%"))
    text = line[places[0]]
    # A short number without an exponent is always finite, which spares the checks.
    is_plain = len(text) < 19 or ("." in text and len(text) < 300)
    convert: Callable[[str], Value] = number_in
    if is_plain and "e" not in text.lower():
        convert = float if "." in text else int
    return _Slot(
        reading.label, places[0], convert, reading.unit, position, itemgetter(*counters) if counters else None
    )


def _counters(reading: Reading, line: str, numbers: Sequence[slice]) -> list[slice]:
    """The places of the counts in a position such as "epoch 3, step 50"."""
    counts = _COUNT_IN_A_POSITION.findall(str(reading.position))
    return [place for count in counts for place in numbers if line[place] == count]
