"""Recognises a change in only the order in which threads and processes print, which is not a result."""

import re
from collections import Counter
from collections.abc import Sequence

from mlrepromutate.engine.holding import SOURCE_OF, UsedSource
from mlrepromutate.engine.scenario import Run
from mlrepromutate.execution.trace import ProcessStarted
from mlrepromutate.model.report import Change
from mlrepromutate.results.readings import is_hash


def is_order_of_printing(changes: Sequence[Change], one: Run, other: Run) -> bool:
    """Whether the runs differ only in that whole printed lines have changed places."""
    if not changes:
        return False
    if any(change.name.startswith((*one.written, *other.written)) for change in changes):
        return False
    # A long series has a hash of all its values, which moves with their order too.
    values = [change for change in changes if not is_hash(change.baseline)]
    ours, theirs = Counter(_output(one)), Counter(_output(other))
    if ours == theirs and _output(one) != _output(other):
        return True
    # Lines with a timing differ in every run, so for them the values are compared instead of the text.
    if not values or Counter(c.baseline for c in values) != Counter(c.mutant for c in values):
        return False
    # A list that was gathered in another order, and then printed, is a result.
    reordered_within_a_line = {*map(_sorted_words, ours - theirs)} & {*map(_sorted_words, theirs - ours)}
    return not reordered_within_a_line


def has_several_printers(held: Run) -> bool:
    if len(held.trace.all(ProcessStarted)) > 1:
        return True
    return any(SOURCE_OF[source.key[0]] == "completion-order" for source in held.trace.all(UsedSource))


def _output(run: Run) -> list[str]:
    return f"{run.execution.stdout}\n{run.execution.stderr}".splitlines()


def _sorted_words(line: str) -> tuple[str, ...]:
    return tuple(sorted(re.findall(r"[\w.+-]+", line)))
