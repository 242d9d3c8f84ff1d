import math
import random

import pytest

from mlrepromutate.engine.search import boundary, sift, smallest_set


def counting(function):
    def counted(argument):
        counted.calls += 1
        return function(argument)

    counted.calls = 0
    return counted


@pytest.mark.parametrize("count", [1, 2, 3, 10, 1000])
def test_the_boundary_is_found_by_halving(count):
    for first in random.Random(count).sample(range(count), min(count, 20)):
        has_moved = counting(lambda step, first=first: step >= first)
        assert boundary(count, has_moved) == range(first, first + 1)
        assert has_moved.calls <= math.ceil(math.log2(count))


def test_a_likely_step_is_tried_first():
    has_moved = counting(lambda step: True)
    assert boundary(64, has_moved, [100] + [1] * 63) == range(1) and has_moved.calls == 1


@pytest.mark.parametrize("seed", range(30))
def test_steps_that_cannot_be_tried_widen_the_answer_only_where_they_touch_it(seed):
    rng = random.Random(seed)
    first, broken = rng.randrange(40), set(rng.sample(range(39), 12))
    found = boundary(40, lambda step: None if step in broken else step >= first)
    assert first in found and set(found[:-1]) <= broken
    assert found.start - 1 not in broken and found[-1] not in broken


@pytest.mark.parametrize("seed", range(30))
def test_the_smallest_set_holds_exactly_the_items_that_act_together(seed):
    rng = random.Random(seed)
    needed = sorted(rng.sample(range(50), rng.randint(1, 3)))
    moves = counting(lambda items: set(needed) <= set(items))
    assert smallest_set(range(50), moves) == needed
    assert moves.calls <= 7 * len(needed)


def test_there_is_no_smallest_set_where_nothing_moves():
    assert smallest_set("abc", lambda items: False) == []


def test_sifting_reaches_each_harmful_item_alone():
    harmful, alone, tried = {3, 40}, [], []

    def still_in_doubt(groups):
        tried.extend(groups)
        doubtful = [group for group in groups if harmful & set(group)]
        alone.extend(group[0] for group in doubtful if len(group) == 1)
        return doubtful

    sift([range(64)], still_in_doubt)
    assert alone == [3, 40] and len(tried) == 23
