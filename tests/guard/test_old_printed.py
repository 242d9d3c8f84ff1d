"""A released guard holds on unchanged output, although today's reader names or skips some numbers."""

import pytest
from support import read_results

from mlrepromutate.guard.old_formats import OldExpectation

STDOUT = """\
Loss after iteration 0: 0.430000
Loss after iteration 1000: 0.215000
SSF ........... 0.729
ROI gap ....... 0.113 GO
(420 train / 180 holdout)
31 GO
53 / 100
Generation time: 0.027 sec (0.033 average)
precision: 0.81
recall: 0.62
"""
STDERR = """\
/x/y.py:12: UserWarning: The loader does not have many workers.
Consider 3 more
  warnings.warn(msg, stacklevel=2)
"""
# As the release with guard format 2 named them.
STORED = {
    "Consider … more": 3,
    "GO": 0.113,
    "GO #2": 31,
    "Loss after iteration 0": 0.43,
    "Loss after iteration 1000": 0.215,
    "precision": 0.81,
    "printed value": 0.729,
    "printed value #2": 420,
    "printed value #3": 0.033,
    "printed value[0]": 53,
    "printed value[1]": 100,
    "recall": 0.62,
    "stacklevel": 2,
    "train": 180,
}
OLD = OldExpectation(STORED, reading=2)


def moved(stdout):
    aligned = OLD.aligned(read_results(stdout, STDERR), stdout + STDERR)
    return {change.name for change in OLD.changes(aligned)}


def test_unchanged_output_holds_and_what_is_no_longer_read_is_named():
    assert not moved(STDOUT)
    assert "stacklevel" in OLD.not_compared(read_results(STDOUT, STDERR), STDOUT + STDERR)


@pytest.mark.parametrize("number", ["0.215", "0.729", "0.113", "420", "180", "31", "53", "0.81"])
def test_each_move_is_noticed(number):
    assert moved(STDOUT.replace(number, number[:-1] + "7"))


def test_results_that_swap_their_values_have_moved():
    swapped = STDOUT.replace("precision: 0.81\nrecall: 0.62", "precision: 0.62\nrecall: 0.81")
    assert moved(swapped) == {"precision", "recall"}


def test_a_result_that_takes_the_value_of_another_has_moved():
    assert moved(STDOUT.replace("recall: 0.62", "recall: 0.81")) == {"recall"}


def test_a_result_that_is_no_longer_printed_has_vanished():
    assert moved(STDOUT.replace("SSF ........... 0.729\n", ""))
