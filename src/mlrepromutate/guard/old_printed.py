"""Matches the printed numbers of an old guard by their values, where today's reader names them otherwise."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

from mlrepromutate.model.report import Value

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_WORD = re.compile(r"[^\W\d]+")
_NOT_PRINTED = re.compile(r"^printed value|\(stderr\)|\[.*\]")


def renamed_among(
    missed: Sequence[str], free: Sequence[str], now: Collection[str], holds: Callable[[str, str], bool]
) -> set[str]:
    """Those of the `missed` stored names whose values stand under one of today's `free` names."""
    todays_name_of: dict[str, str] = {}
    untaken = list(free)
    for name in missed:
        if match := next((one for one in untaken if holds(name, one)), None):
            todays_name_of[name] = match
            untaken.remove(match)
    return {
        name
        for name in todays_name_of
        # If the name now has a value that no stored result explains, it has moved.
        if (name not in now or name not in untaken) and not _is_part_of_a_swap(name, todays_name_of)
    }


def _is_part_of_a_swap(name: str, todays_name_of: Mapping[str, str]) -> bool:
    """Results that have exchanged their values have moved."""
    other = todays_name_of[name]
    while other != name and other in todays_name_of:
        other = todays_name_of[other]
    return other == name


def is_printed_but_not_read(name: str, stored: Value, output: str, now: Collection[Value]) -> bool:
    """Whether the number still stands beside the words of its name, as in a warning that is skipped today."""
    words = _WORD.findall(_NOT_PRINTED.sub("", name))
    lines = (line for line in output.splitlines() if all(word in line for word in words))
    printed = sum(float(number) == stored for line in lines for number in _NUMBER.findall(line))
    # A number without words could be any of today's results.
    return printed > (0 if words else sum(value == stored for value in now))
