"""Searches for the changes that move a result: mutants, sources of variation, edits or packages.

Each function gets the experiment as a callback, and calls it as seldom as it can.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import TypeVar

Item = TypeVar("Item")


def boundary(
    count: int, has_moved: Callable[[int], bool | None], weights: Sequence[float] | None = None
) -> range:
    """Finds the first of `count` steps in a row after which the result has moved.

    The result is known to have moved after the last step, so that one is not tried. `has_moved` gives None
    for a step that cannot be tried. The range then holds every step that may be the first; otherwise it
    holds one. A step with more weight is likelier to be the one, and is found with fewer tries.
    """
    totals = [0, *accumulate(weights or [1] * count)]
    first, last = 0, count - 1
    skipped: list[int] = []
    while untried := [step for step in range(first, last) if step not in skipped]:
        middle = (totals[first] + totals[last + 1]) / 2
        # Broken steps come in stretches, so each one that was skipped makes the next try jump further.
        jump = 2 ** sum(first <= step < last for step in skipped) - 1
        by_distance = sorted(untried, key=lambda step: abs(totals[step + 1] - middle))
        step = by_distance[min(jump, len(by_distance) - 1)]
        moved = has_moved(step)
        if moved is None:
            skipped.append(step)
        elif moved:
            last = step
        else:
            first = step + 1
    return range(first, last + 1)


def smallest_set(
    items: Sequence[Item],
    moves: Callable[[list[Item]], bool | None],
    weights: Sequence[float] | None = None,
) -> list[Item]:
    """Finds items that move the result together, and of which none can be left out.

    All of `items` together are known to move it. `moves` gives None for a set that cannot be tried; items
    that cannot be tried apart stay together. The answer is empty only if not even all items move the result.
    """
    needed: list[Item] = []

    def moves_up_to(last: int) -> bool | None:
        return moves([*items[: last + 1], *needed])

    end = len(items)
    while end:
        found = boundary(end, moves_up_to, weights[:end] if weights else None)
        needed[:0] = items[found.start : found.stop]
        end = found.start
        if moves(needed):
            return needed
    return []


def sift(
    groups: Iterable[Sequence[Item]],
    still_in_doubt: Callable[[list[Sequence[Item]]], Iterable[Sequence[Item]]],
) -> None:
    """Clears many harmless items with few runs, by trying them in groups.

    `still_in_doubt` tries the groups of one round, and gives back those that moved the result. Their halves
    are the next round. It has to settle a group of one item itself.
    """
    waiting = list(groups)
    while waiting:
        doubtful = [group for group in still_in_doubt(waiting) if len(group) > 1]
        waiting = [
            half for group in doubtful for half in (group[: len(group) // 2], group[len(group) // 2 :])
        ]
